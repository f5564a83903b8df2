#include "base/memory_cap.h"

#include "base/sanitizer.h"
#include "base/vec.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { STACK_BYTES = 1 << 20 };

static struct rlimit usual;
static size_t cap;

void xp_cap_memory(size_t bytes) {
    enum { OWN_MAPPING_BYTES = 1 << 20, BYTES_FOR_AN_ARENA = 512 << 20 };
    if (xp_has_sanitizer()) return; /* its shadow would count */
    if (usual.rlim_max || getrlimit(RLIMIT_DATA, &usual)) return;
    cap = bytes;
    xp_allow_for_stacks();

    /* What glibc's heaps have once held goes on counting, so they must be few, and hold only small blocks. */
    mallopt(M_ARENA_MAX, (int)(bytes / BYTES_FOR_AN_ARENA + 1));
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * OWN_MAPPING_BYTES);

    /* Stacks count in full, and each connection has one. */
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void xp_allow_for_stacks(void) {
    enum { CACHED_BY_GLIBC = 40 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static size_t max_threads;
    struct stat folder;
    if (!cap) return;
    pthread_mutex_lock(&lock);
    size_t threads = stat("/proc/self/task", &folder) == 0 ? folder.st_nlink : 0; /* a link for each */
    max_threads = XP_MAX(max_threads, threads);
    size_t stacks = XP_MIN(max_threads, threads + CACHED_BY_GLIBC);
    setrlimit(RLIMIT_DATA, &(struct rlimit){XP_MIN(cap + stacks * STACK_BYTES, usual.rlim_cur), usual.rlim_max});
    pthread_mutex_unlock(&lock);
}

void xp_uncap_memory(pid_t process) {
    if (usual.rlim_max) prlimit(process, RLIMIT_DATA, &usual, NULL);
}
