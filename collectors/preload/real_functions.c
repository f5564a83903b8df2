#include "collectors/preload/real_functions.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

_Thread_local int xp_preload_depth __attribute__((tls_model("initial-exec")));

/* The linker names the two ends of the section that holds every slot. */
extern xp_real_slot first_slot[] __asm__("__start_xp_real_slots") __attribute__((visibility("hidden")));
extern xp_real_slot end_of_slots[] __asm__("__stop_xp_real_slots") __attribute__((visibility("hidden")));

static void fill(xp_real_slot *slot) {
    const char *name = slot->name;
    /* Without a version, older C libraries give the condition variables of 2002. */
    void *function = strncmp(name, "pthread_cond_", 13) == 0 ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
    /* And the posix_spawn that runs any file through the shell. */
    if (strncmp(name, "posix_spawn", 11) == 0) function = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
    if (!function) function = dlsym(RTLD_NEXT, name);
    slot->function = function;
}

/* A look-up takes the loader's lock, which a thread in dlopen may hold while it waits for the caller. So the first
 * call, which comes before the process has a second thread, looks them all up. */
void *xp_find_real(xp_real_slot *wanted) {
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    int callers_errno = errno;
    xp_preload_depth++;
    fill(wanted);
    if (!atomic_flag_test_and_set(&has_begun))
        for (xp_real_slot *slot = first_slot; slot != end_of_slots; slot++) fill(slot);
    xp_preload_depth--;
    errno = callers_errno;
    return wanted->function;
}
