#include "collectors/sources/cupti/library.h"

#include "collectors/sources/cupti/find_libraries.h"
#include "collectors/sources/source_api.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct xp_driver_functions xp_cu;
struct xp_cupti_functions xp_cupti_api;
uint32_t xp_cupti_version;

static xp_cupti library;
static char *(*demangler)(const char *name, char *room, size_t *size, int *status);

/* Sets `*missing` if there is none. */
static void *find(void *handle, const char *name, const char **missing) {
    void *function = dlsym(handle, name);
    if (!function) *missing = name;
    return function;
}

#define FIND_IN_DRIVER(name) xp_cu.name = (__typeof__(xp_cu.name))find(driver, "cu" #name, &missing);
#define FIND_IN_CUPTI(name)                                                                                            \
    xp_cupti_api.name = (__typeof__(xp_cupti_api.name))find(library.handle, "cupti" #name, &missing);

bool xp_load_driver(void) {
    static bool is_loaded;
    void *driver = is_loaded ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver) return is_loaded;
    const char *missing = NULL;
    XP_DRIVER_FUNCTIONS(FIND_IN_DRIVER)
    return is_loaded = !missing;
}

static void find_optional_functions(void) {
    const char *missing;
    FIND_IN_CUPTI(ActivityEnableRuntimeApi)
    FIND_IN_CUPTI(ActivityEnableDriverApi)
    FIND_IN_CUPTI(ActivityEnableAllSyncRecords)
    FIND_IN_CUPTI(ActivityEnableRuntimeApi_v2)
    FIND_IN_CUPTI(ActivityEnableDriverApi_v2)
    FIND_IN_CUPTI(ActivityGetNumDroppedRecords_v2)
    void *cpp = dlopen("libstdc++.so.6", RTLD_LAZY);
    demangler = (__typeof__(demangler))find(cpp ? cpp : RTLD_DEFAULT, "__cxa_demangle", &missing);
}

bool xp_load_tracing(xp_error *err) {
    static bool is_loaded;
    if (is_loaded) return true;
    int driver_version = 0;
    if (xp_cu.DriverGetVersion) xp_cu.DriverGetVersion(&driver_version);
    if (!xp_open_cupti(&library, driver_version, NULL, err)) return false;
    const char *missing = NULL;
    XP_TRACING_FUNCTIONS(FIND_IN_CUPTI)
    xp_cupti_api.GetVersion(&xp_cupti_version);
    if (xp_cupti_version >= XP_CUPTI_13_3) {
        XP_SHARING_FUNCTIONS(FIND_IN_CUPTI)
    }
    find_optional_functions();
    return is_loaded = !missing || xp_fail(err, XP_INVALID, "%s has no %s", library.path, missing);
}

/* CUPTI asks for these by bare names, which the loader does not find in a wheel unless they are loaded already. */
static void load_beside_cupti(const char *name) {
    char path[PATH_MAX + NAME_MAX];
    const char *slash = strrchr(library.path, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - library.path) : 0, library.path, name);
    if (!dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) dlopen(path, RTLD_LAZY);
}

bool xp_load_metrics(xp_error *err) {
    static bool is_loaded;
    if (is_loaded) return true;
    if (!XP_HAS_METRICS) return xp_fail(err, XP_INVALID, "xplainer was built with a CUDA older than 12.6 update 2");
    const char *missing = NULL;
    XP_METRICS_FUNCTIONS(FIND_IN_CUPTI)
    if (missing) return xp_fail(err, XP_INVALID, "%s is older than CUDA 12.6 update 2", library.path);
    load_beside_cupti("libnvperf_host.so");
    load_beside_cupti("libnvperf_target.so");
    return is_loaded = true;
}

bool xp_cupti_check(CUptiResult result, const char *function, xp_error *err) {
    if (result == CUPTI_SUCCESS) return true;
    const char *name = NULL;
    xp_cupti_api.GetResultString(result, &name);
    return xp_fail(err, result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? XP_LIMIT : XP_IO, "%s failed with %s (%d)",
                   function, name ? name : "an error", (int)result);
}

char *xp_demangle(const char *name) {
    return demangler && strncmp(name, "_Z", 2) == 0 ? demangler(name, NULL, NULL, &(int){0}) : NULL;
}

void xp_gpu_warn(const char *format, ...) {
    char message[sizeof(xp_error) + 400] = "xplainer: ";
    va_list args;
    va_start(args, format);
    vsnprintf(message + strlen(message), sizeof message - strlen(message), format, args);
    va_end(args);
    xp_source_warn(XP_SOURCE_DEVICE, message);
}
