/* What the page may save. */
#include "server/page/page.h"

enum { LONGEST_KEY = 8 << 10 };

typedef struct {
    const char *name;
    enum { TEXT, COLOUR, RUN } holds;
    bool is_by_run; /* its keys are runs' places, which the page never sees */
    size_t most_bytes;
} section;

static const section sections[] = {
    {"labels", TEXT, true, 400},        {"notes", TEXT, true, 16 << 10},    {"baselines", RUN, true, PATH_MAX},
    {"kind_colours", COLOUR, false, 7}, {"name_colours", COLOUR, false, 7}, {"pattern_colours", COLOUR, false, 7},
    {"queries", TEXT, false, 64 << 10},
};

static bool is_colour(const char *text) {
    return *text == '#' && strspn(text + 1, "0123456789abcdefABCDEF") == 6 && !text[7];
}

void xp_page_write_settings(xp_buffer *out, const xp_saved *settings, const char *problem) {
    xp_json_member(out, "settings", open, '{');
    xp_json_member(out, "problem", string, problem);
    for (const section *part = sections; part < sections + XP_COUNT(sections); part++) {
        if (part->is_by_run) continue;
        xp_json_member(out, part->name, open, '[');
        for (size_t i = 0; i < settings->all.count; i++) {
            const xp_saved_entry *setting = &settings->all.items[i];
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

static bool check_text(xp_text text, size_t most_bytes, xp_error *err) {
    if (text.size > most_bytes) return xp_fail(err, XP_INVALID, "the text may have at most %zu bytes", most_bytes);
    return xp_utf8_clean_prefix(text) == text.size || xp_fail(err, XP_INVALID, "the text should be UTF-8, without NUL");
}

static bool replace_by_place(xp_request *request, const char **name, xp_catalog *catalog, xp_error *err) {
    if (!xp_logdir_find(request->logdir, *name, catalog, err)) return false;
    *name = catalog->runs.items->place;
    return check_text(xp_text_of(*name), PATH_MAX, err) || xp_context(err, "the run's path");
}

static bool save(xp_request *request, const section *part, xp_saved_entry change, xp_error *err) {
    if (part->holds == COLOUR && *change.text && !is_colour(change.text))
        return xp_fail(err, XP_INVALID, "a colour should be like #1f66c1");
    if (part->holds == RUN && strcmp(change.key, change.text) == 0)
        return xp_fail(err, XP_INVALID, "a run cannot be its own baseline");
    xp_catalog run = {0}, other = {0};
    bool ok = (!part->is_by_run || replace_by_place(request, &change.key, &run, err)) &&
              (part->holds != RUN || !*change.text || replace_by_place(request, &change.text, &other, err)) &&
              xp_saved_change(change, err);
    xp_catalog_free(&run);
    xp_catalog_free(&other);
    return ok;
}

bool xp_answer_save(xp_request *request, xp_error *err) {
    xp_saved_entry change = {.text = request->upload.data};
    if (!xp_required(request, "section", &change.section, err) || !xp_required(request, "key", &change.key, err))
        return false;
    xp_json_raw(&request->body, "{}");
    for (const section *part = sections; part < sections + XP_COUNT(sections); part++)
        if (strcmp(part->name, change.section) == 0)
            return check_text(xp_text_of(change.key), LONGEST_KEY, err) &&
                   check_text(request->upload, part->most_bytes, err) && save(request, part, change, err);
    return xp_fail(err, XP_INVALID, "there is no section \"%s\"", change.section);
}
