#include "collectors/sources/sampler/libdw.h"

#include "base/error.h"
#include "base/sanitizer.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

xp_libdw xp_dw;

/* The loader's own __tls_get_addr, which no sanitizer watches, and its numbers for libdw and libelf. */
static struct {
    void *(*address_of)(const size_t module_and_offset[2]);
    size_t modules[2];
} tls;

static void find_tls(void *library) {
    *(void **)&tls.address_of = dlsym(library, "__tls_get_addr");
    const char *const members[] = {"dwarf_begin_elf", "elf_begin"};
    for (size_t i = 0; i < XP_COUNT(members); i++) {
        Dl_info info;
        void *map = NULL;
        if (dladdr1(dlsym(library, members[i]), &info, &map, RTLD_DL_LINKMAP))
            dlinfo(map, RTLD_DI_TLS_MODID, &tls.modules[i]);
    }
}

/* The leak checkers of GCC 12 and clang 14 take a thread-local block that starts 16 bytes into a page for one of
 * glibc 2.19's, read a range from the header that it lacks, and crash when they scan that. */
bool xp_libdw_suits_thread(void) {
    if (!tls.address_of) return true;
    void *volatile first = malloc(1); /* a thread's first small block is usually just there */
    bool suits = true;
    for (size_t i = 0; i < XP_COUNT(tls.modules); i++)
        if (tls.modules[i] && (uintptr_t)tls.address_of((size_t[]){tls.modules[i], 0}) % 4096 == 16) suits = false;
    free(first);
    return suits;
}

bool xp_libdw_load(void) {
    static bool is_loaded;
    if (is_loaded) return true;
    void *library = dlopen("$ORIGIN/libxplainer-dw.so.1", RTLD_NOW | RTLD_LOCAL);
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
    if (xp_has_sanitizer()) find_tls(library);
    is_loaded = xp_dw.elf_version(EV_CURRENT) != EV_NONE;
    return is_loaded;
}
