#include "collectors/sources/cupti/find_libraries.h"

#include "base/buffer.h"

#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Both of the driver's functions that we need of this shape fill in one number. */
typedef int driver_query(int *out);

static void *find_in_driver(const char *function, xp_error *err) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *found = driver ? dlsym(driver, function) : NULL;
    if (!found) xp_error_set(err, XP_NOT_FOUND, "%s", dlerror()); // NOLINT(concurrency-mt-unsafe): it is per thread
    return found;
}

static bool check_status(int status, const char *function, xp_error *err) {
    if (!status) return true;
    int (*describe)(int, const char **) = (int (*)(int, const char **))find_in_driver("cuGetErrorString", err);
    const char *text = NULL;
    if (describe) describe(status, &text);
    return xp_fail(err, XP_IO, "%s failed with error %d%s%s", function, status, text ? ": " : "", text ? text : "");
}

static int ask_driver(const char *function, xp_error *err) {
    driver_query *query = (driver_query *)find_in_driver(function, err);
    int answer = 0;
    if (!query || !check_status(query(&answer), function, err)) return 0;
    if (!answer) xp_error_set(err, XP_NOT_FOUND, "%s gave 0", function);
    return answer;
}

int xp_cuda_driver_version(xp_error *err) { return ask_driver("cuDriverGetVersion", err); }

/* cuInit opens the driver's control device, and leaves it open. The calling thread may have descriptors of its own, but
 * /proc/self shows the process's. */
bool xp_cuda_may_have_started(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) return true;
    bool has_device = false;
    for (struct dirent *entry; !has_device && (entry = readdir(folder));) {
        char path[sizeof "/proc/self/fd/" + NAME_MAX], target[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%s", entry->d_name);
        if (readlink(path, target, sizeof target - 1) < 0) continue;
        has_device = strstr(target, "/dev/nvidiactl") || strstr(target, "/dev/dxg");
    }
    closedir(folder);
    return has_device;
}

int xp_cuda_device_count(xp_error *err) {
    int (*start)(unsigned) = (int (*)(unsigned))find_in_driver("cuInit", err);
    return start && check_status(start(0), "cuInit", err) ? ask_driver("cuDeviceGetCount", err) : 0;
}

typedef struct {
    xp_cupti *found;
    xp_error *err; /* why the last file that exists could not be loaded */
    char name[32];
} search;

static bool load(search *self, const char *path, int flags) {
    struct link_map *map;
    void *handle = dlopen(path, RTLD_LAZY | flags);
    if (!handle || !dlsym(handle, "cuptiGetVersion") || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map)) {
        const char *cause = dlerror(); // NOLINT(concurrency-mt-unsafe): it is per thread
        if (cause && *path == '/') xp_error_set(self->err, XP_CORRUPT, "%s", cause);
        if (handle) dlclose(handle);
        return false;
    }
    self->found->handle = handle;
    snprintf(self->found->path, sizeof self->found->path, "%s", map->l_name);
    return true;
}

/* `folders` is a pattern, and `root` is not. A relative root would let the working folder supply code. */
static bool load_below(search *self, xp_text root, const char *folders) {
    if (!xp_text_starts(root, "/")) return false;
    xp_buffer pattern = {0};
    for (size_t i = 0; i < root.size; i++)
        xp_buffer_printf(&pattern, "%s%c", strchr("*?[]{},\\", root.data[i]) ? "\\" : "", root.data[i]);
    xp_buffer_printf(&pattern, "/%s/%s", folders, self->name);
    glob_t files = {0};
    bool loaded = false;
    if (glob(xp_buffer_string(&pattern), GLOB_BRACE, NULL, &files) == 0) // NOLINT(concurrency-mt-unsafe): it has no ~
        for (size_t i = 0; !loaded && i < files.gl_pathc; i++) loaded = load(self, files.gl_pathv[i], 0);
    globfree(&files);
    xp_buffer_free(&pattern);
    return loaded;
}

#define IN_WHEELS "nvidia/{cuda_cupti,cu[0-9]*}/lib"
#define IN_ENVIRONMENT "{lib,lib64,local/lib}/python3*/{site,dist}-packages/" IN_WHEELS
#define IN_TOOLKIT "{extras/CUPTI/lib64,lib64,lib,targets/*/lib}"

static bool load_from_list(search *self, const char *roots, const char *folders) {
    for (xp_text rest = xp_text_of(roots ? roots : ""); rest.size;)
        if (load_below(self, xp_text_cut(&rest, ':'), folders)) return true;
    return false;
}

/* A library's path tells the folder of packages that it came from, whichever environment that is. */
static int list_package_folder(struct dl_phdr_info *library, size_t size, void *list) {
    (void)size;
    const char *mark = strstr(library->dlpi_name, "-packages/");
    xp_buffer *folders = list;
    xp_text folder = {library->dlpi_name, mark ? (size_t)(mark - library->dlpi_name) + strlen("-packages") : 0};
    if (mark && !(folders->size && memmem(folders->data, folders->size, folder.data, folder.size)))
        xp_buffer_printf(folders, "%.*s:", XP_TEXT_ARG(folder));
    return 0;
}

/* This code is in <prefix>/bin/xplainer or <prefix>/lib/libxplainer.so. */
static void find_own_prefix(char prefix[static PATH_MAX]) {
    Dl_info info;
    struct link_map *map;
    bool is_library = dladdr1((void *)find_own_prefix, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
    if (!realpath(is_library ? map->l_name : "/proc/self/exe", prefix)) *prefix = '\0';
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix, '/');
        if (slash) *slash = '\0';
    }
}

static bool load_installed(search *self, const char *python_path) {
    char prefix[PATH_MAX];
    xp_buffer in_use = {0};
    find_own_prefix(prefix);
    dl_iterate_phdr(list_package_folder, &in_use);
    const char *const places[][2] = {
        {xp_buffer_string(&in_use), IN_WHEELS},
        {python_path, IN_WHEELS},
        {secure_getenv("PYTHONPATH"), IN_WHEELS},
        {prefix, IN_ENVIRONMENT},
        {secure_getenv("VIRTUAL_ENV"), IN_ENVIRONMENT},
        {secure_getenv("CONDA_PREFIX"), IN_ENVIRONMENT},
        {secure_getenv("CUDA_HOME"), IN_TOOLKIT},
        {secure_getenv("CUDA_PATH"), IN_TOOLKIT},
        {prefix, IN_TOOLKIT},
        {secure_getenv("CONDA_PREFIX"), IN_TOOLKIT},
        {"/usr/local:/opt", "cuda*/" IN_TOOLKIT},
    };
    bool loaded = false;
    for (size_t i = 0; !loaded && i < XP_COUNT(places); i++) loaded = load_from_list(self, places[i][0], places[i][1]);
    xp_buffer_free(&in_use);
    return loaded || load(self, self->name, 0);
}

static bool has_runtime(int major) {
    char name[32];
    snprintf(name, sizeof name, "libcudart.so.%d", major);
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    return handle && dlclose(handle) == 0;
}

static search search_for(int major, xp_cupti *found, xp_error *err) {
    search self = {found, err, .name = ""};
    found->major = major;
    snprintf(self.name, sizeof self.name, "libcupti.so.%d", major);
    return self;
}

bool xp_open_cupti(xp_cupti *out, int driver_version, const char *python_path, xp_error *err) {
    int newest = XP_NEWEST_CUDA, oldest = XP_OLDEST_CUDA;
    if (driver_version && driver_version / 1000 < newest) newest = driver_version / 1000;
    for (int major = XP_NEWEST_CUDA; major >= XP_OLDEST_CUDA; major--) {
        search self = search_for(major, out, err);
        if (load(&self, self.name, RTLD_NOLOAD)) return true;
        if (has_runtime(major)) newest = oldest = major;
    }
    if (newest < oldest)
        return xp_fail(err, XP_INVALID, "the driver runs only CUDA %d, and %d is needed", newest, oldest);
    if (newest == oldest) xp_error_set(err, XP_NOT_FOUND, "there is no libcupti for CUDA %d", newest);
    else xp_error_set(err, XP_NOT_FOUND, "there is no libcupti for CUDA %d or %d", oldest, newest);
    for (int major = newest; major >= oldest; major--) {
        search self = search_for(major, out, err);
        if (load_installed(&self, python_path)) return true;
    }
    return false;
}

/* The number after `key` at the start of one of the file's lines. */
static bool read_setting(const char *path, const char *key, int base, unsigned long long *value) {
    FILE *file = fopen(path, "re");
    char line[256];
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        if ((found = xp_text_starts(xp_text_of(line), key))) *value = strtoull(line + strlen(key), NULL, base);
    if (file) fclose(file);
    return found;
}

/* The driver wants its capabilities in the machine's own user namespace, which maps every user to itself. */
static bool is_privileged(void) {
    enum { PERFMON = 38 }; /* older headers lack CAP_PERFMON */
    unsigned long long held = 0;
    char map[128] = "";
    FILE *file = fopen("/proc/self/uid_map", "re");
    bool is_contained = file && fgets(map, sizeof map, file) && !strstr(map, " 4294967295");
    if (file) fclose(file);
    return !is_contained && read_setting("/proc/self/status", "CapEff:", 16, &held) &&
           (held & (1ULL << CAP_SYS_ADMIN | 1ULL << PERFMON));
}

xp_counter_access xp_cuda_counter_access(const char *settings) {
    unsigned long long admin_only;
    if (!read_setting(settings, "RmProfilingAdminOnly:", 10, &admin_only)) return XP_COUNTERS_UNKNOWN;
    return !admin_only || is_privileged() ? XP_COUNTERS_ALLOWED : XP_COUNTERS_DENIED;
}
