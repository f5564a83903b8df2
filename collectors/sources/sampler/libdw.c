#include "collectors/sources/sampler/libdw.h"

#include "base/error.h"

#include <dlfcn.h>

xp_libdw xp_dw;

bool xp_libdw_load(void) {
    static bool is_loaded;
    if (is_loaded) return true;
    void *library = dlopen("$ORIGIN/libxplainer-dw.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        dlerror(); // NOLINT(concurrency-mt-unsafe): or the job would find our error
        return false;
    }
#define ROW(name) {#name, (void **)&xp_dw.name},
    static const struct {
        const char *name;
        void **address;
    } functions[] = {XP_LIBDW_FUNCTIONS(ROW)};
    for (size_t i = 0; i < XP_COUNT(functions); i++) {
        *functions[i].address = dlsym(library, functions[i].name);
        if (!*functions[i].address) return false;
    }
    is_loaded = xp_dw.elf_version(EV_CURRENT) != EV_NONE;
    return is_loaded;
}
