#include "store/memory_budget.h"

#include "base/memory_cap.h"
#include "store/user_folders.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SETTING "XPLAINER_MEMORY_MB"

enum { MB = 1000 * 1000, MIN_MB = 64, MAX_FILE_BYTES = 1 << 16 };

static size_t memory;

/* A group is also held to the limits of those above it, where Slurm and systemd put theirs. */
static void apply_limits(const char *mount, xp_text group, const char *file_name) {
    for (;; group.size -= xp_text_after_last(group, "/").size + 1) {
        char path[PATH_MAX];
        xp_buffer text = {0};
        snprintf(path, sizeof path, "%s%.*s/%s", mount, XP_TEXT_ARG(group), file_name);
        bool is_read = xp_read_small_file(AT_FDCWD, path, MAX_FILE_BYTES, &text);
        size_t limit = is_read ? strtoull(xp_buffer_string(&text), NULL, 10) : 0; /* "max" reads as 0 */
        if (limit && limit < memory) memory = limit;
        xp_buffer_free(&text);
        if (!xp_text_starts(group, "/")) return;
    }
}

static bool is_valid(const char *setting, int64_t *megabytes) {
    return xp_text_to_i64(xp_text_of(setting), megabytes) && *megabytes >= MIN_MB && *megabytes < INT64_MAX / MB;
}

static void find_memory(void) {
    const char *setting = getenv(SETTING);
    int64_t megabytes;
    if (setting && is_valid(setting, &megabytes)) {
        memory = (size_t)megabytes * MB;
        return;
    }
    memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    xp_buffer groups = {0};
    xp_read_small_file(AT_FDCWD, "/proc/self/cgroup", MAX_FILE_BYTES, &groups);
    for (xp_text lines = xp_buffer_text(&groups); lines.size;) {
        xp_text group = xp_text_cut(&lines, '\n');
        xp_text_cut(&group, ':');
        xp_text controllers = xp_text_cut(&group, ':');
        if (!controllers.size) apply_limits("/sys/fs/cgroup", group, "memory.max");
        if (xp_text_has(controllers, "memory")) apply_limits("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    xp_buffer_free(&groups);
}

static size_t all_memory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_memory);
    return memory;
}

bool xp_keep_within_memory(xp_error *err) {
    const char *setting = getenv(SETTING);
    if (setting && *setting && !is_valid(setting, &(int64_t){0}))
        return xp_fail(err, XP_INVALID, SETTING " should be a whole number from %d up, not \"%s\"", MIN_MB, setting);
    xp_cap_memory(all_memory() / 10 * 9);
    return true;
}

size_t xp_memory_budget(void) { return all_memory() / 3 * 2; }

bool xp_check_budget(xp_loading *loading, xp_error *err) {
    if (loading->reserved <= xp_memory_budget()) return true;
    return xp_fail(err, XP_OVER_BUDGET,
                   "the run needs %s %zu MB of memory, and runs may take %zu MB: two thirds of the machine's, of the "
                   "container's or of " SETTING,
                   loading->file + 1 < loading->file_count ? "over" : "about", loading->reserved / MB,
                   xp_memory_budget() / MB);
}

void xp_explain_shortage(xp_error *err) {
    xp_error plain = *err;
    if (err->code == XP_NO_MEMORY)
        xp_error_set(err, XP_OVER_BUDGET,
                     "%s; this needs more than the %zu MB of the machine, the container or " SETTING, plain.message,
                     all_memory() / MB);
}
