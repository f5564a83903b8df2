/* A run's files without their secrets: one by itself, or several in a tar archive that is made as it is sent. */
#include "server/page/page.h"
#include "workspace/shareable_files.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 512, PIECE = 256 << 10 };

typedef struct {
    const xp_download_file *shared;
    xp_buffer header;
} member;

typedef struct {
    xp_catalog catalog;
    xp_download sharing;
    XP_VEC(member) members;
    bool is_archive;
    size_t next;
    int file; /* that of members[next], or -1 before it starts */
    uint64_t sent;
} download;

static size_t padding_after(uint64_t size) { return -size % BLOCK; }

static void add_zeros(xp_buffer *out, size_t count) {
    char *zeros = count ? xp_buffer_extend(out, count) : NULL;
    if (zeros) memset(zeros, 0, count);
}

/* POSIX's ustar header. What does not fit in it is in the pax header that comes first. */
static void add_block(xp_buffer *out, char type, const char *name, uint64_t size, int64_t modified) {
    enum { MODE = 100, SIZE = 124, MODIFIED = 136, CHECKSUM = 148, TYPE = 156, MAGIC = 257, VERSION = 263 };
    const uint64_t largest = 077777777777;
    char block[BLOCK] = {0};
    snprintf(block, MODE, "%.99s", name);
    memcpy(block + MODE, "0000644", sizeof "0000644");
    snprintf(block + SIZE, 12, "%011" PRIo64, size & largest);
    snprintf(block + MODIFIED, 12, "%011" PRIo64, (uint64_t)modified & largest);
    memset(block + CHECKSUM, ' ', TYPE - CHECKSUM);
    block[TYPE] = type;
    memcpy(block + MAGIC, "ustar", sizeof "ustar");
    memset(block + VERSION, '0', 2);
    unsigned sum = 0;
    for (size_t i = 0; i < BLOCK; i++) sum += (unsigned char)block[i];
    snprintf(block + CHECKSUM, 7, "%06o", sum & 0777777);
    xp_buffer_append(out, block, sizeof block);
}

/* A record starts with its own length, the digits included. */
static void add_record(xp_buffer *records, const char *key, const char *value) {
    int rest = snprintf(NULL, 0, " %s=%s\n", key, value), length = rest;
    while (length != rest + snprintf(NULL, 0, "%d", length)) length++;
    xp_buffer_printf(records, "%d %s=%s\n", length, key, value);
}

static void add_header(xp_buffer *out, const char *name, const struct stat *status) {
    xp_buffer records = {0};
    char size[24];
    snprintf(size, sizeof size, "%" PRId64, (int64_t)status->st_size);
    add_record(&records, "path", name);
    add_record(&records, "size", size);
    add_block(out, 'x', "PaxHeader", records.size, status->st_mtime);
    xp_buffer_append(out, records.data, records.size);
    add_zeros(out, padding_after(records.size));
    add_block(out, '0', name, (uint64_t)status->st_size, status->st_mtime);
    out->failed |= records.failed;
    xp_buffer_free(&records);
}

static const char *base_name(const char *path) { return xp_text_after_last(xp_text_of(path), "/").data; }

/* Formats go by a folder's name, so the archive keeps the run's. */
static const char *top_folder(const xp_run_listing *run) {
    return *base_name(run->place) ? base_name(run->place) : "run";
}

static bool add_member(download *self, const xp_run_listing *run, xp_download_file *shared, xp_error *err) {
    if (!xp_vec_push(&self->members, (member){.shared = shared})) return xp_fail_memory(err);
    xp_buffer name = {0}, *header = &xp_vec_last(&self->members)->header;
    xp_buffer_printf(&name, "%s/%s", top_folder(run), xp_buffer_string(&shared->name));
    if (self->is_archive) add_header(header, xp_buffer_string(&name), &shared->status);
    bool ok = !shared->name.failed && !name.failed && !header->failed;
    xp_buffer_free(&name);
    return ok || xp_fail_memory(err);
}

static bool break_off(xp_buffer *out) {
    out->failed = true;
    return false;
}

/* A file that has gone or changed breaks off the reply. */
static bool send_more(void *state, xp_buffer *out) {
    download *self = state;
    if (self->next == self->members.count) {
        add_zeros(out, self->is_archive ? 2 * BLOCK : 0);
        return false;
    }
    const member *current = &self->members.items[self->next];
    uint64_t size = (uint64_t)current->shared->status.st_size;
    if (self->file < 0) {
        self->file = xp_download_open(current->shared);
        if (self->file < 0) return break_off(out);
        if (self->is_archive) xp_buffer_append(out, current->header.data, current->header.size);
        self->sent = 0;
    }
    if (self->sent < size) {
        size_t wanted = XP_MIN(size - self->sent, PIECE);
        char *room = xp_buffer_extend(out, wanted);
        ssize_t got = room ? pread(self->file, room, wanted, (off_t)self->sent) : -1;
        if (got <= 0 || !xp_download_is_unchanged(self->file, current->shared)) return break_off(out);
        out->size -= wanted - (size_t)got;
        self->sent += (uint64_t)got;
        return true;
    }
    if (self->is_archive) add_zeros(out, padding_after(size));
    close(self->file);
    self->file = -1;
    self->next++;
    return true;
}

static void close_download(void *state) {
    download *self = state;
    if (self->file >= 0) close(self->file);
    for (size_t i = 0; i < self->members.count; i++) xp_buffer_free(&self->members.items[i].header);
    free(self->members.items);
    xp_download_free(&self->sharing);
    xp_catalog_free(&self->catalog);
    free(self);
}

static uint64_t whole_size(const download *self) {
    uint64_t size = self->is_archive ? 2 * BLOCK : 0;
    for (size_t i = 0; i < self->members.count; i++) {
        const member *one = &self->members.items[i];
        uint64_t own = (uint64_t)one->shared->status.st_size;
        size += one->header.size + own + (self->is_archive ? padding_after(own) : 0);
    }
    return size;
}

bool xp_answer_download(xp_request *request, xp_error *err) {
    download *self = malloc(sizeof *self);
    if (!self) return xp_fail_memory(err);
    *self = (download){.file = -1};
    request->stream = (xp_reply_stream){.state = self, .more = send_more, .close = close_download};
    const xp_run_listing *run = xp_page_find(request, &self->catalog, err);
    if (!run || !xp_download_prepare(&self->sharing, run, err)) return false;
    self->is_archive = self->sharing.files.count > 1 || run->files.items->folder_format;
    for (size_t i = 0; i < self->sharing.files.count; i++)
        if (!add_member(self, run, &self->sharing.files.items[i], err)) return false;
    request->stream.size = whole_size(self);
    request->content_type = self->is_archive ? "application/x-tar" : "application/octet-stream";
    if (self->is_archive) xp_buffer_printf(&request->file_name, "%s.tar", top_folder(run));
    else xp_buffer_puts(&request->file_name, base_name(xp_buffer_string(&self->sharing.files.items->name)));
    return true;
}
