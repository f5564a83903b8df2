#include "collectors/sources/injection.h"

#include "base/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool names_us(const char *path) {
    return xp_text_starts(xp_text_after_last(xp_text_of(path), "/"), "libxplainer.so");
}

/* setenv may free the list under a thread that is in getenv. This leaves the old one as it is. */
static void add_variable(const char *name, const char *value) {
    static struct list {
        struct list *older;
        char *entries[];
    } *volatile newest; /* so that a leak checker still finds them */

    size_t count = 0, size = strlen(name) + strlen(value) + sizeof "=";
    char **old = environ;
    while (old && old[count]) count++;
    struct list *new = calloc(1, sizeof *new + (count + 2) * sizeof *new->entries + size);
    if (!new) return;
    for (size_t i = 0; i < count; i++) new->entries[i] = old[i];
    new->entries[count] = (char *)&new->entries[count + 2];
    snprintf(new->entries[count], size, "%s=%s", name, value);
    new->older = newest;
    newest = new;
    __atomic_store_n(&environ, new->entries, __ATOMIC_RELEASE);
}

static Dl_info own;

/* dladdr waits for the loader, which a child holds while it loads us and waits to join its ancestors' captures. */
__attribute__((constructor(101))) static void find_own_file(void) { dladdr(&own, &own); }

bool xp_injection_claim(const char *variable) {
    const char *value = getenv(variable); // NOLINT(concurrency-mt-unsafe)
    if (value) return !*value || names_us(value);
    char path[PATH_MAX];
    if (own.dli_fname && names_us(own.dli_fname) && realpath(own.dli_fname, path)) add_variable(variable, path);
    return true;
}
