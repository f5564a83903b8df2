#include "store/user_folders.h"

#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_CACHE_MB = 10 << 10 };

bool xp_home_path(xp_home home, const char *below, char path[static PATH_MAX], xp_error *err) {
    static const struct {
        const char *variable, *usual, *purpose;
    } homes[] = {[XP_CACHE] = {"XDG_CACHE_HOME", "/.cache", "a cache"},
                 [XP_DATA] = {"XDG_DATA_HOME", "/.local/share", "a folder for settings"}};
    const char *base = getenv(homes[home].variable), *usual = "";
    struct passwd entry, *user = NULL;
    char room[4096];
    if (!base || *base != '/') {
        base = getenv("HOME");
        usual = homes[home].usual;
    }
    if (!base && getpwuid_r(getuid(), &entry, room, sizeof room, &user) == 0 && user) base = user->pw_dir;
    return (base && *base == '/' && snprintf(path, PATH_MAX, "%s%s/xplainer/%s", base, usual, below) < PATH_MAX) ||
           xp_fail(err, XP_INVALID, "needs %s; set $%s", homes[home].purpose, homes[home].variable);
}

bool xp_cache_limit(int64_t *bytes, xp_error *err) {
    const char *text = getenv("XPLAINER_CACHE_MB");
    int64_t megabytes = USUAL_CACHE_MB;
    if (text && *text && (!xp_text_to_i64(xp_text_of(text), &megabytes) || megabytes < 0))
        return xp_fail(err, XP_INVALID, "XPLAINER_CACHE_MB should be a whole number, not \"%s\"", text);
    *bytes = XP_MIN(megabytes, INT64_MAX >> 20) << 20;
    return true;
}

bool xp_make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool exists = mkdir(path, 0700) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists) return false;
    }
    return true;
}

static bool read_to_end(int file, size_t max, xp_buffer *out) {
    char block[16 << 10];
    size_t total = 0;
    for (ssize_t got; (got = read(file, block, sizeof block));) {
        if (got < 0) return false;
        if ((total += (size_t)got) > max) {
            errno = EFBIG;
            return false;
        }
        xp_buffer_append(out, block, (size_t)got);
    }
    return !out->failed || (errno = ENOMEM, false);
}

bool xp_read_small_file(int folder, const char *path, size_t max, xp_buffer *out) {
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) return false;
    bool ok = read_to_end(file, max, out);
    close(file);
    return ok;
}

static bool write_all(int file, xp_text rest) {
    for (ssize_t written; rest.size; rest = xp_text_from(rest, (size_t)written))
        if ((written = write(file, rest.data, rest.size)) < 0) return false;
    return true;
}

bool xp_replace_file(xp_home home, const char *path, xp_text contents) {
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    int file = xp_make_parents(draft) ? mkostemp(draft, O_CLOEXEC) : -1;
    if (file < 0) return false;
    bool ok = write_all(file, contents);
    if (ok && home != XP_CACHE) ok = fsync(file) == 0;
    if (ok) ok = rename(draft, path) == 0;
    int cause = errno;
    if (!ok) unlink(draft);
    close(file);
    errno = cause;
    return ok;
}
