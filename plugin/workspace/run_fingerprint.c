/* A fingerprint is a list of "NAME:SIZE:DIGEST " in hexadecimal. NAME is a hash of a file's name, and DIGEST covers the
 * file's first SIZE bytes. A SIZE of 0 stands for a file whose bytes are still to come, and DIGEST is then of its
 * folder's inode and time of birth. */
#include "workspace/run_fingerprint.h"

#include "store/discovery/scanner.h"
#include "store/remote/object_store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define PARTIAL ".partial"

enum { MAX_TRACES = 4, SAMPLE_COUNT = 16, SAMPLE_BYTES = 1024 };

typedef struct {
    uint64_t name, size, digest;
} mark;

static xp_text name_of(const xp_trace_file *file) { return xp_text_after_last(xp_text_of(file->name), "/"); }

/* 0 if it cannot be read. */
static uint64_t size_of(const xp_tree *tree, const xp_trace_file *file) {
    struct stat status;
    if (file->refusal) return 0;
    bool exists = tree ? xp_tree_status(tree, file->path, &status) : stat(file->path, &status) == 0;
    return exists ? (uint64_t)status.st_size : 0;
}

/* Each digest is 0 after a failure. */
static uint64_t digest_of_folder(const xp_run_listing *run) {
    struct statx status = {0};
    if (statx(AT_FDCWD, run->place, 0, STATX_INO | STATX_BTIME, &status)) return 0;
    return xp_hash_pair(xp_hash_pair(status.stx_ino, (uint64_t)status.stx_btime.tv_sec), status.stx_btime.tv_nsec);
}

static uint64_t digest_of_samples(int file, uint64_t size) {
    uint64_t digest = size;
    for (uint64_t i = 1; i <= SAMPLE_COUNT; i++) {
        char sample[SAMPLE_BYTES];
        uint64_t end = size * i / SAMPLE_COUNT;
        size_t length = XP_MIN(end, sizeof sample);
        if (pread(file, sample, length, (off_t)(end - length)) != (ssize_t)length) return 0;
        digest = xp_hash_pair(digest, xp_text_hash((xp_text){sample, length}));
    }
    return digest;
}

static uint64_t digest_of_file(const xp_tree *tree, const xp_trace_file *file, uint64_t size) {
    if (file->refusal) return 0;
    if (tree) {
        const xp_object *object = xp_tree_object(tree, file->path);
        return object ? xp_hash_pair((uint64_t)object->size, (uint64_t)object->version) : 0;
    }
    int opened = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (opened < 0) return 0;
    uint64_t digest = digest_of_samples(opened, size);
    close(opened);
    return digest;
}

static void print_mark(xp_buffer *out, mark made) {
    if (made.digest) xp_buffer_printf(out, "%" PRIx64 ":%" PRIx64 ":%" PRIx64 " ", made.name, made.size, made.digest);
}

/* A folder's small parts may be the same in every run. */
static const xp_trace_file *largest_file(const xp_tree *tree, const xp_trace_file *trace) {
    const xp_trace_file *largest = trace->part_count ? trace->parts : trace;
    for (size_t i = 1; i < trace->part_count; i++)
        if (size_of(tree, &trace->parts[i]) > size_of(tree, largest)) largest = &trace->parts[i];
    return largest;
}

void xp_fingerprint_take(const xp_run_listing *run, xp_buffer *out) {
    const xp_tree *tree = xp_remote_hold(run->root);
    for (size_t i = 0; i < XP_MIN(run->files.count, (size_t)MAX_TRACES); i++) {
        const xp_trace_file *file = largest_file(tree, &run->files.items[i]);
        xp_text name = name_of(file);
        uint64_t size = size_of(tree, file);
        if (size) print_mark(out, (mark){xp_text_hash(name), size, digest_of_file(tree, file, size)});
        else print_mark(out, (mark){xp_text_hash(name), 0, digest_of_folder(run)});
        if (!xp_text_ends(name, PARTIAL)) continue;
        /* A capture ends by rewriting its file under the final name. */
        name.size -= strlen(PARTIAL);
        print_mark(out, (mark){xp_text_hash(name), 0, digest_of_folder(run)});
    }
    xp_remote_let_go(run->root);
}

static bool has_mark(const xp_tree *tree, const xp_run_listing *run, const xp_trace_file *file, mark wanted) {
    if (xp_text_hash(name_of(file)) != wanted.name) return false;
    return wanted.digest == (wanted.size ? digest_of_file(tree, file, wanted.size) : digest_of_folder(run));
}

static bool run_has_mark(const xp_tree *tree, const xp_run_listing *run, mark wanted) {
    for (const xp_trace_file *trace = run->files.items; trace < run->files.items + run->files.count; trace++) {
        if (!trace->part_count && has_mark(tree, run, trace, wanted)) return true;
        for (size_t i = 0; i < trace->part_count; i++)
            if (has_mark(tree, run, &trace->parts[i], wanted)) return true;
    }
    return false;
}

static uint64_t cut_number(xp_text *rest, char separator) {
    return strtoull(xp_text_cut(rest, separator).data, NULL, 16);
}

xp_run_identity xp_fingerprint_match(const xp_run_listing *run, const char *fingerprint) {
    const xp_tree *tree = xp_remote_hold(run->root);
    xp_run_identity match = XP_OTHER_RUN;
    for (xp_text rest = xp_text_of(fingerprint); rest.size && match == XP_OTHER_RUN;) {
        mark wanted;
        wanted.name = cut_number(&rest, ':');
        wanted.size = cut_number(&rest, ':');
        wanted.digest = cut_number(&rest, ' ');
        if (run_has_mark(tree, run, wanted)) match = wanted.size ? XP_SAME_RUN : XP_SAME_RUN_REWRITTEN;
    }
    xp_remote_let_go(run->root);
    return match;
}
