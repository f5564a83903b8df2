/* python_startup.c: sees to it that each Python under `xplainer capture` loads the package, or else says why it has
 * not. */
#include "collectors/sources/source_api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A launch script may have set a PYTHONPATH of its own. Python has yet to read it, and has no thread but this. */
__attribute__((constructor)) static void restore_boot_folder(void) {
    const char *folder = getenv("_XPLAINER_BOOT"), *old = getenv("PYTHONPATH");
    if (!folder) return;
    if (!dlsym(RTLD_DEFAULT, "Py_Initialize")) {
        dlerror(); /* or the job would find our failure there */
        return;
    }
    size_t size = strlen(folder);
    if (old && strncmp(old, folder, size) == 0 && (old[size] == ':' || !old[size])) return;
    char *path;
    if (asprintf(&path, "%s%s%s", folder, old && *old ? ":" : "", old ? old : "") < 0) return;
    setenv("PYTHONPATH", path, true);
    free(path);
}

static bool has_framework(void) {
    static const char *const libraries[] = {"libtorch_python.so", "libtensorflow_framework.so.2", "libjax_common.so"};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD)) return true;
    return false;
}

/* It runs before the collector's own, since this library depends on that one. */
__attribute__((destructor)) static void warn_if_unobserved(void) {
    if (!xp_source_is_enabled(XP_SOURCE_USER) || xp_process_is_observed()) return;
    if (!dlsym(RTLD_DEFAULT, "Py_Initialize") || !has_framework()) return;
    xp_source_warn(XP_SOURCE_USER, "xplainer: no steps or ops were recorded, because this Python did not load the "
                                   "package. Run it without -I, -E or -S, or put `import xplainer` in the program.");
}
