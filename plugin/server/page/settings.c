/* What the page may save. */
#include "server/page/page.h"
#include "workspace/run_keys.h"

enum { LONGEST_KEY = 8 << 10 };

typedef struct {
    const char *name;
    enum { TEXT, COLOUR, RUN } holds;
    bool is_by_run; /* the page names a run, and the file has its key: see run_keys.h */
    size_t max_bytes;
} section;

static const section sections[] = {
    {"labels", TEXT, true, 400},        {"notes", TEXT, true, 16 << 10},    {"baselines", RUN, true, PATH_MAX},
    {"kind_colours", COLOUR, false, 7}, {"name_colours", COLOUR, false, 7}, {"pattern_colours", COLOUR, false, 7},
    {"queries", TEXT, false, 64 << 10},
};

static bool is_colour(const char *text) {
    return *text == '#' && strspn(text + 1, "0123456789abcdefABCDEF") == 6 && !text[7];
}

void xp_page_write_settings(xp_request *request, const xp_settings *settings, const char *problem) {
    xp_buffer *out = &request->body;
    xp_json_member(out, "settings", open, '{');
    xp_json_member(out, "problem", string, problem);
    for (const section *part = sections; part < sections + XP_COUNT(sections); part++) {
        if (part->is_by_run) continue;
        xp_json_member(out, part->name, open, '[');
        /* Saved queries may be about any of the owner's logdirs. */
        bool is_shown = part->holds == COLOUR || !request->is_guest;
        for (size_t i = 0; is_shown && i < settings->all.count; i++) {
            const xp_setting *setting = &settings->all.items[i];
            if (strcmp(setting->section, part->name) != 0 || (part->holds == COLOUR && !is_colour(setting->text)))
                continue;
            xp_json_open(out, '[');
            xp_json_string(out, setting->key);
            xp_json_string(out, setting->text);
            xp_buffer_putc(out, ']');
        }
        xp_buffer_putc(out, ']');
    }
    xp_buffer_putc(out, '}');
}

static bool check_text(xp_text text, size_t max_bytes, xp_error *err) {
    if (text.size > max_bytes) return xp_fail(err, XP_INVALID, "the text may have at most %zu bytes", max_bytes);
    return xp_utf8_clean_prefix(text) == text.size || xp_fail(err, XP_INVALID, "the text should be UTF-8, without NUL");
}

static const section *find_section(const char *name, xp_error *err) {
    for (const section *part = sections; part < sections + XP_COUNT(sections); part++)
        if (strcmp(part->name, name) == 0) return part;
    xp_error_set(err, XP_INVALID, "there is no section \"%s\"", name);
    return NULL;
}

static bool check_change(const section *part, const char *key, xp_text text, xp_error *err) {
    if (!check_text(xp_text_of(key), LONGEST_KEY, err)) return false;
    if (!check_text(text, part->max_bytes, err)) return false;
    if (part->holds == COLOUR && text.size && !is_colour(text.data))
        return xp_fail(err, XP_INVALID, "a colour should be like #1f66c1");
    if (part->holds == RUN && xp_text_is(text, key))
        return xp_fail(err, XP_INVALID, "a run cannot be its own baseline");
    return true;
}

/* Returns the change's section; NULL unless it is fit to be saved. */
static const section *read_change(const xp_request *request, xp_setting *change, xp_error *err) {
    change->text = request->upload.data;
    if (!xp_required(request, "section", &change->section, err)) return NULL;
    if (!xp_required(request, "key", &change->key, err)) return NULL;
    const section *part = find_section(change->section, err);
    return part && check_change(part, change->key, request->upload, err) ? part : NULL;
}

/* Replies with the change as the file has it, and with what it replaced, which api/revert can put back. */
static bool store(xp_request *request, xp_setting change, xp_error *err) {
    xp_buffer before = {0}, *out = &request->body;
    bool ok = xp_settings_change(XP_SETTINGS, change, &before, err);
    xp_json_open(out, '{');
    xp_json_member(out, "section", string, change.section);
    xp_json_member(out, "key", string, change.key);
    xp_json_member(out, "before", text, xp_buffer_text(&before));
    xp_json_member(out, "after", string, change.text);
    xp_buffer_putc(out, '}');
    out->failed |= before.failed;
    xp_buffer_free(&before);
    return ok;
}

/* Makes `*name` point to the run's key, in `storage`. */
static bool replace_by_key(xp_request *request, const char **name, xp_buffer *storage, xp_error *err) {
    xp_catalog catalog = {0};
    xp_run_keys keys = {0};
    bool ok = xp_logdir_find(request->logdir, *name, &catalog, err);
    if (ok) ok = check_text(xp_text_of(catalog.runs.items->place), PATH_MAX, err) || xp_context(err, "the run's path");
    if (ok) ok = xp_run_keys_find(&keys, &catalog, err);
    if (ok) ok = xp_run_key_record(&keys, keys.all.items, err);
    if (ok) xp_buffer_puts(storage, keys.all.items->key);
    *name = xp_buffer_string(storage);
    xp_run_keys_free(&keys);
    xp_catalog_free(&catalog);
    return storage->failed ? xp_fail_memory(err) : ok;
}

bool xp_answer_save(xp_request *request, xp_error *err) {
    xp_setting change;
    const section *part = read_change(request, &change, err);
    if (!part) return false;
    xp_buffer run = {0}, baseline = {0};
    bool ok = true;
    if (part->is_by_run) ok = replace_by_key(request, &change.key, &run, err);
    if (ok && part->holds == RUN && *change.text) ok = replace_by_key(request, &change.text, &baseline, err);
    if (ok) ok = store(request, change, err);
    xp_buffer_free(&run);
    xp_buffer_free(&baseline);
    return ok;
}

/* It takes keys and not names, since by now a name may be another run's. */
bool xp_answer_revert(xp_request *request, xp_error *err) {
    xp_setting change;
    if (!read_change(request, &change, err)) return false;
    return store(request, change, err);
}
