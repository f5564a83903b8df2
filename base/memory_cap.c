#include "base/memory_cap.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

static struct rlimit usual;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/* A sanitizer's shadow would count. */
void xp_cap_memory(size_t bytes) { (void)bytes; }
#else
void xp_cap_memory(size_t bytes) {
    enum { STACK_BYTES = 1 << 20, OWN_MAPPING_BYTES = 1 << 20, BYTES_FOR_AN_ARENA = 512 << 20 };
    if (usual.rlim_max || getrlimit(RLIMIT_DATA, &usual)) return;
    if (bytes < usual.rlim_cur) setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, usual.rlim_max});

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
#endif

void xp_uncap_memory(pid_t process) {
    if (usual.rlim_max) prlimit(process, RLIMIT_DATA, &usual, NULL);
}
