#include "collectors/preload/real_functions.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

_Thread_local int xp_preload_depth __attribute__((tls_model("initial-exec")));

void *xp_find_real(void *_Atomic *slot, const char *name) {
    int callers_errno = errno;
    xp_preload_depth++;
    /* Without a version, older C libraries give the condition variables of 2002. */
    void *function = strncmp(name, "pthread_cond_", 13) == 0 ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
    /* And the posix_spawn that runs any file through the shell. */
    if (strncmp(name, "posix_spawn", 11) == 0) function = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
    if (!function) function = dlsym(RTLD_NEXT, name);
    xp_preload_depth--;
    errno = callers_errno;
    *slot = function;
    return function;
}
