#include "store/disk_cache.h"

#include "store/user_folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_BYTES = 256 << 20, MAX_BYTES_OF_ONE = 32 << 20, BLOCK_BYTES = 4 << 10, NAME_BYTES = 32 };

uint64_t xp_disk_cache_key(const xp_run_listing *run, xp_text question) {
    struct stat program = {0};
    stat("/proc/self/exe", &program);
    const uint64_t words[] = {(uint64_t)program.st_size,
                              (uint64_t)program.st_mtim.tv_sec,
                              (uint64_t)program.st_mtim.tv_nsec,
                              xp_text_hash(xp_text_of(XPLAINER_VERSION)),
                              xp_text_hash(xp_text_of(run->place)),
                              run->signature,
                              xp_text_hash(question)};
    return xp_text_hash((xp_text){(const char *)words, sizeof words});
}

static bool locate(uint64_t key, char path[static PATH_MAX]) {
    char below[NAME_BYTES];
    snprintf(below, sizeof below, "answers/%016" PRIx64, key);
    return xp_home_path(XP_CACHE, below, path, &(xp_error){0});
}

/* A file ends in this. */
static uint64_t seal_of(uint64_t key, const xp_buffer *answer) {
    return xp_hash_pair(key, xp_text_hash(xp_buffer_text(answer)));
}

bool xp_disk_cache_get(uint64_t key, xp_buffer *out) {
    char path[PATH_MAX];
    uint64_t seal;
    if (locate(key, path) && xp_read_small_file(AT_FDCWD, path, MAX_BYTES_OF_ONE, out) && out->size > sizeof seal) {
        memcpy(&seal, out->data + (out->size -= sizeof seal), sizeof seal);
        if (seal == seal_of(key, out)) {
            utimensat(AT_FDCWD, path, NULL, 0);
            return true;
        }
    }
    xp_buffer_free(out);
    return false;
}

typedef struct {
    struct timespec used;
    int64_t bytes;
    char name[NAME_BYTES];
} kept_file;

static int latest_first(const void *left, const void *right) {
    struct timespec a = ((const kept_file *)left)->used, b = ((const kept_file *)right)->used;
    return a.tv_sec != b.tv_sec ? XP_ORDER(b.tv_sec, a.tv_sec) : XP_ORDER(b.tv_nsec, a.tv_nsec);
}

static void trim(int64_t room) {
    char path[PATH_MAX];
    DIR *folder = xp_home_path(XP_CACHE, "answers", path, &(xp_error){0}) ? opendir(path) : NULL;
    if (!folder) return;
    int fd = dirfd(folder);
    XP_VEC(kept_file) files = {0};
    for (const struct dirent *entry; fd >= 0 && (entry = readdir(folder));) {
        struct stat status;
        size_t length = strlen(entry->d_name);
        if (length >= NAME_BYTES || fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode) ||
            !xp_vec_push(&files, (kept_file){status.st_mtim, .bytes = XP_MAX(status.st_size, BLOCK_BYTES)}))
            continue;
        memcpy(xp_vec_last(&files)->name, entry->d_name, length);
    }
    xp_vec_sort(&files, latest_first);
    for (size_t i = 0; i < files.count; i++)
        if ((room -= files.items[i].bytes) < 0) unlinkat(fd, files.items[i].name, 0);
    free(files.items);
    closedir(folder);
}

/* Looking at every file is slow, so each trimming frees a quarter of the room, which lasts a while. */
static bool make_room(size_t size) {
    static atomic_int_least64_t spare;
    int64_t limit, bytes = XP_MAX((int64_t)size, BLOCK_BYTES);
    if (!xp_cache_limit(&limit, &(xp_error){0})) return false;
    limit = XP_MIN(limit, MAX_BYTES);
    if (bytes > XP_MIN(limit / 4, MAX_BYTES_OF_ONE)) return false;
    if (atomic_fetch_sub(&spare, bytes) >= bytes) return true;
    spare = limit / 4 - bytes;
    trim(limit - limit / 4);
    return true;
}

void xp_disk_cache_put(uint64_t key, xp_buffer *answer) {
    char path[PATH_MAX];
    uint64_t seal = 0;
    if (answer->failed || !locate(key, path)) return;
    if (!make_room(answer->size + sizeof seal)) return;
    seal = seal_of(key, answer);
    xp_buffer_append(answer, &seal, sizeof seal);
    if (answer->failed) return;
    xp_replace_file(XP_CACHE, path, xp_buffer_text(answer));
    answer->size -= sizeof seal;
}
