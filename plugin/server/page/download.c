/* A run's files as they are: one by itself, or several in a tar archive that is made as it is sent. */
#include "logdir/contents.h"
#include "server/page/page.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 512, PIECE = 256 << 10 };

typedef struct {
    const char *path;
    xp_buffer header;
    uint64_t size; /* as it was at the start, though a running capture adds to it */
} member;

typedef struct {
    xp_catalog catalog;
    xp_contents contents;
    XP_VEC(member) members;
    bool is_archive;
    size_t next;
    int file; /* that of members[next], or -1 before it starts */
    uint64_t left;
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
static const char *top_folder(const xp_listing *run) { return *base_name(run->place) ? base_name(run->place) : "run"; }

static bool add_member(download *self, const xp_listing *run, const xp_trace_file *file, xp_error *err) {
    struct stat status;
    if (file->refusal) return xp_fail(err, XP_INVALID, "%s %s", file->name, file->refusal);
    if (stat(file->path, &status) || access(file->path, R_OK)) return xp_fail_errno(err, "cannot read %s", file->name);
    if (!S_ISREG(status.st_mode)) return xp_fail(err, XP_INVALID, "%s is not a plain file", file->name);
    if (!xp_vec_push(&self->members, (member){file->path, .size = (uint64_t)status.st_size}))
        return xp_fail_memory(err);
    if (!self->is_archive) return true;
    xp_buffer name = {0}, *header = &xp_vec_last(&self->members)->header;
    xp_buffer_printf(&name, "%s/%s", top_folder(run), file->name + strlen(run->folder) + (*run->folder != '\0'));
    add_header(header, xp_buffer_string(&name), &status);
    bool ok = !name.failed && !header->failed;
    xp_buffer_free(&name);
    return ok || xp_fail_memory(err);
}

/* A file that has gone or shrunk fails the buffer, which breaks off the reply. */
static bool send_more(void *state, xp_buffer *out) {
    download *self = state;
    if (self->next == self->members.count) return add_zeros(out, self->is_archive ? 2 * BLOCK : 0), false;
    const member *current = &self->members.items[self->next];
    if (self->file < 0) {
        if ((self->file = open(current->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0) return out->failed = true, false;
        if (self->is_archive) xp_buffer_append(out, current->header.data, current->header.size);
        self->left = current->size;
    }
    if (self->left) {
        size_t wanted = XP_MIN(self->left, PIECE);
        char *room = xp_buffer_extend(out, wanted);
        ssize_t got = room ? read(self->file, room, wanted) : -1;
        if (got <= 0) return out->failed = true, false;
        out->size -= wanted - (size_t)got;
        self->left -= (uint64_t)got;
        return true;
    }
    if (self->is_archive) add_zeros(out, padding_after(current->size));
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
    xp_contents_free(&self->contents);
    xp_catalog_free(&self->catalog);
    free(self);
}

static uint64_t whole_size(const download *self) {
    uint64_t size = self->is_archive ? 2 * BLOCK : 0;
    for (size_t i = 0; i < self->members.count; i++) {
        const member *one = &self->members.items[i];
        size += one->header.size + one->size + (self->is_archive ? padding_after(one->size) : 0);
    }
    return size;
}

bool xp_answer_download(xp_request *request, xp_error *err) {
    download *self = malloc(sizeof *self);
    if (!self) return xp_fail_memory(err);
    *self = (download){.file = -1};
    request->stream = (xp_stream){.state = self, .more = send_more, .close = close_download};
    const xp_listing *run = xp_page_find(request, &self->catalog, err);
    if (!run || !xp_contents_list(&self->contents, run, err)) return false;
    self->is_archive = self->contents.files.count > 1 || run->files.items->folder_format;
    for (size_t i = 0; i < self->contents.files.count; i++)
        if (!add_member(self, run, &self->contents.files.items[i], err)) return false;
    request->stream.size = whole_size(self);
    request->content_type = self->is_archive ? "application/x-tar" : "application/octet-stream";
    if (self->is_archive) xp_buffer_printf(&request->file_name, "%s.tar", top_folder(run));
    else xp_buffer_puts(&request->file_name, base_name(run->files.items->name));
    return true;
}
