#include "codec/sqlite/vfs.h"

#include "base/vec.h"

#include <stdio.h>

typedef struct {
    sqlite3_file base;
    const xp_input *input;
} input_file;

void (*sqlite_before_read)(uint64_t offset, size_t size);

static const xp_input *input_of(const sqlite3_file *file) { return ((const input_file *)file)->input; }

static int read_bytes(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
    const xp_input *input = input_of(file);
    size_t present = (uint64_t)offset < input->size ? XP_MIN((size_t)size, input->size - (uint64_t)offset) : 0;
    if (sqlite_before_read) sqlite_before_read((uint64_t)offset, present);
    xp_error err;
    if (!xp_input_read(input, (uint64_t)offset, bytes, present, &err)) return SQLITE_IOERR_READ;
    memset((char *)bytes + present, 0, (size_t)size - present);
    return present < (size_t)size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int tell_size(sqlite3_file *file, sqlite3_int64 *size) {
    *size = (sqlite3_int64)input_of(file)->size;
    return SQLITE_OK;
}

static int close_file(sqlite3_file *file) {
    (void)file;
    return SQLITE_OK;
}
static int lock_file(sqlite3_file *file, int level) {
    (void)file, (void)level;
    return SQLITE_OK;
}
static int control_file(sqlite3_file *file, int what, void *with) {
    (void)file, (void)what, (void)with;
    return SQLITE_NOTFOUND;
}
/* SQLite then takes no lock and looks for no journal. */
static int describe_file(sqlite3_file *file) {
    (void)file;
    return SQLITE_IOCAP_IMMUTABLE;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted) {
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = close_file,
                                               .xRead = read_bytes,
                                               .xFileSize = tell_size,
                                               .xLock = lock_file,
                                               .xUnlock = lock_file,
                                               .xFileControl = control_file,
                                               .xDeviceCharacteristics = describe_file};
    const sqlite_vfs *self = (const sqlite_vfs *)vfs;
    if (!name) return self->system->xOpen(self->system, NULL, file, flags, granted);
    file->pMethods = NULL;
    if (!(flags & SQLITE_OPEN_MAIN_DB)) return SQLITE_CANTOPEN;
    *(input_file *)file = (input_file){{&methods}, self->input};
    if (granted) *granted = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
}

static int keep_name(sqlite3_vfs *vfs, const char *name, int size, char *full) {
    (void)vfs;
    return snprintf(full, (size_t)size, "%s", name) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

bool sqlite_vfs_register(sqlite_vfs *vfs, const xp_input *input) {
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    if (!system) return false;
    /* The system's own name, size and methods never change, unlike its link to the next in SQLite's list. */
    *vfs = (sqlite_vfs){{.iVersion = 1,
                         .szOsFile = XP_MAX(system->szOsFile, (int)sizeof(input_file)),
                         .mxPathname = system->mxPathname,
                         .zName = vfs->name,
                         .xOpen = open_file,
                         .xAccess = system->xAccess,
                         .xFullPathname = keep_name,
                         .xRandomness = system->xRandomness,
                         .xSleep = system->xSleep,
                         .xCurrentTime = system->xCurrentTime},
                        system,
                        .input = input};
    snprintf(vfs->name, sizeof vfs->name, "input-%p", (void *)vfs);
    return sqlite3_vfs_register(&vfs->base, false) == SQLITE_OK;
}

void sqlite_vfs_unregister(sqlite_vfs *vfs) { sqlite3_vfs_unregister(&vfs->base); }
