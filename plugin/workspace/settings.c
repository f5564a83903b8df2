#include "workspace/settings.h"

#include "base/json_writer.h"
#include "store/remote/object_store.h"
#include "store/user_folders.h"

#include "codec/json/document.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VERSION = 1, MAX_BYTES = 16 << 20 };

/* The file may be a link into a repository of dotfiles, which must stay one. */
static bool locate(const char *file, char path[static PATH_MAX], xp_error *err) {
    char usual[PATH_MAX];
    if (!xp_home_path(XP_DATA, file, usual, err)) return false;
    if (!realpath(usual, path)) memcpy(path, usual, sizeof usual);
    return true;
}

static int compare_settings(const void *left, const void *right) {
    const xp_setting *a = left, *b = right;
    int order = strcmp(a->section, b->section);
    return order ? order : strcmp(a->key, b->key);
}

/* A run's place has no credentials, but one that was saved earlier may. NULL when out of memory. */
static const char *keep_text(xp_settings *settings, const char *text, bool may_be_place) {
    xp_buffer room = {0};
    if (may_be_place && xp_is_url(text) && !strstr(text, XP_HIDDEN)) text = xp_without_secrets(text, &room);
    const char *copy = room.failed ? NULL : xp_arena_text(&settings->arena, xp_text_of(text));
    xp_buffer_free(&room);
    return copy;
}

static xp_code add_section(xp_settings *settings, const cJSON *section) {
    if (!cJSON_IsObject(section)) return XP_CORRUPT;
    for (const cJSON *member = section->child; member; member = member->next) {
        if (!cJSON_IsString(member)) return XP_CORRUPT;
        xp_setting setting = {keep_text(settings, section->string, false), keep_text(settings, member->string, true),
                              keep_text(settings, member->valuestring, strcmp(section->string, "baselines") == 0)};
        if (!setting.section || !setting.key || !setting.text) return XP_NO_MEMORY;
        if (!xp_vec_push(&settings->all, setting)) return XP_NO_MEMORY;
    }
    return XP_OK;
}

static xp_code parse(xp_buffer *json, xp_settings *settings, int64_t *version) {
    xp_error failure;
    cJSON *document = xp_document_parse(json, &failure);
    if (!document) return failure.code;
    *version = xp_member_integer(document, "version");
    bool is_utf8 = xp_utf8_clean_prefix(xp_buffer_text(json)) == json->size;
    xp_code code = *version > VERSION || (*version == VERSION && is_utf8) ? XP_OK : XP_CORRUPT;
    for (const cJSON *section = document->child; section && !code && *version == VERSION; section = section->next)
        if (strcmp(section->string, "version") != 0) code = add_section(settings, section);
    cJSON_Delete(document);
    return code;
}

/* Fails with XP_CORRUPT only if the file is damaged. */
static bool load(const char *path, xp_buffer *json, xp_settings *settings, xp_error *err) {
    if (!xp_read_small_file(AT_FDCWD, path, MAX_BYTES, json))
        return errno == ENOENT || xp_fail_errno(err, "cannot read %s", path);
    int64_t version = 0;
    xp_code code = parse(json, settings, &version);
    if (code) xp_settings_free(settings);
    if (code == XP_CORRUPT)
        return xp_fail(err, code,
                       "%s is damaged; unless you repair it, the next change copies it aside and starts anew", path);
    if (code) return xp_fail_memory(err);
    xp_vec_sort(&settings->all, compare_settings);
    return version <= VERSION ||
           xp_fail(err, XP_INVALID, "%s is of version %" PRId64 "; reading or changing it needs a newer xplainer", path,
                   version);
}

bool xp_settings_read(const char *file, xp_settings *settings, xp_error *err) {
    char path[PATH_MAX];
    xp_buffer json = {0};
    *settings = (xp_settings){0};
    bool ok = locate(file, path, err);
    if (ok) ok = load(path, &json, settings, err);
    struct stat status;
    if (ok && stat(path, &status) == 0) settings->modified = status.st_mtime;
    xp_buffer_free(&json);
    return ok;
}

void xp_settings_free(xp_settings *settings) {
    free(settings->all.items);
    xp_arena_free(&settings->arena);
    *settings = (xp_settings){0};
}

const char *xp_settings_get(const xp_settings *settings, const char *section, const char *key) {
    if (!settings->all.count) return NULL;
    const xp_setting *found = bsearch(&(xp_setting){section, key, NULL}, settings->all.items, settings->all.count,
                                      sizeof *found, compare_settings);
    return found ? found->text : NULL;
}

static bool apply(xp_settings *settings, xp_setting change) {
    size_t kept = 0;
    for (size_t i = 0; i < settings->all.count; i++)
        if (compare_settings(&settings->all.items[i], &change)) settings->all.items[kept++] = settings->all.items[i];
    settings->all.count = kept;
    if (*change.text && !xp_vec_push(&settings->all, change)) return false;
    xp_vec_sort(&settings->all, compare_settings);
    return true;
}

/* xp_json_string would put a comma after white space. */
static void print_string(xp_buffer *out, const char *before, const char *string) {
    xp_buffer quoted = {0};
    xp_json_string(&quoted, string);
    xp_buffer_printf(out, "%s%s", before, xp_buffer_string(&quoted));
    out->failed |= quoted.failed;
    xp_buffer_free(&quoted);
}

/* A line for each, so that people can read and repair it. */
static void print_settings(xp_buffer *out, const xp_settings *settings) {
    xp_buffer_printf(out, "{\n  \"version\": %d", VERSION);
    for (size_t i = 0; i < settings->all.count; i++) {
        const xp_setting *setting = &settings->all.items[i];
        bool starts_section = !i || strcmp(setting->section, setting[-1].section) != 0;
        if (starts_section) print_string(out, i ? "\n  },\n  " : ",\n  ", setting->section);
        print_string(out, starts_section ? ": {\n    " : ",\n    ", setting->key);
        print_string(out, ": ", setting->text);
    }
    xp_buffer_puts(out, settings->all.count ? "\n  }\n}\n" : "\n}\n");
}

static bool copy_aside(const char *path, xp_text json, xp_error *err) {
    char aside[PATH_MAX + 32];
    unsigned number = 0;
    do snprintf(aside, sizeof aside, "%s.damaged-%u", path, ++number);
    while (access(aside, F_OK) == 0);
    return xp_replace_file(XP_DATA, aside, json) || xp_fail_errno(err, "cannot write %s", aside);
}

static bool rewrite(const char *path, xp_setting change, xp_buffer *before, xp_error *err) {
    xp_settings settings = {0};
    xp_buffer old = {0}, new = {0};
    bool ok = load(path, &old, &settings, err);
    if (!ok && err->code == XP_CORRUPT) ok = copy_aside(path, xp_buffer_text(&old), err);
    const char *old_text = xp_settings_get(&settings, change.section, change.key);
    if (before && old_text) xp_buffer_puts(before, old_text);
    new.failed = !apply(&settings, change);
    print_settings(&new, &settings);
    if (ok && new.failed) ok = xp_fail_memory(err);
    if (ok && new.size > MAX_BYTES) ok = xp_fail(err, XP_LIMIT, "%s would pass %d MiB", path, MAX_BYTES >> 20);
    if (ok) ok = xp_replace_file(XP_DATA, path, xp_buffer_text(&new)) || xp_fail_errno(err, "cannot write %s", path);
    xp_settings_free(&settings);
    xp_buffer_free(&old);
    xp_buffer_free(&new);
    return ok;
}

/* The lock is a file of its own, since the settings' is replaced. */
bool xp_settings_change(const char *file, xp_setting change, xp_buffer *before, xp_error *err) {
    char path[PATH_MAX], lock_path[PATH_MAX];
    if (!locate(file, path, err)) return false;
    if (!xp_home_path(XP_DATA, "settings.lock", lock_path, err)) return false;
    int lock = xp_make_parents(lock_path) ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    bool ok = lock >= 0 && flock(lock, LOCK_EX) == 0
                  ? rewrite(path, change, before, err)
                  : xp_fail_errno(err, "cannot lock %s (set $XDG_DATA_HOME)", lock_path);
    if (lock >= 0) close(lock);
    return ok;
}
