/* NVTX: the ranges and marks that a program names itself. */
#include "formats/nsight/reader.h"

#include <ctype.h>
#include <strings.h>

enum { TYPE = NS_OWN_COLUMNS, TEXT, TEXT_ID, DOMAIN };

/* The values of eventType that we tell apart. Those with FILE come from NVTX's text files. */
enum {
    MARK = 34,
    THREAD_NAME = 39,
    NESTED_RANGE = 59,
    FREE_RANGE = 60,
    FILE_MARK = 65,
    FILE_NESTED_RANGE = 70,
    FILE_FREE_RANGE = 71,
    DOMAIN_NAME = 75
};

static xd_rows select_rows(ns_reader *self, const ns_table *table) {
    return xd_select(self->database, table->name, NS_COLUMNS("eventType", "text", "textId", "domainId"));
}

static const char *text_of(const ns_reader *self, const xd_rows *rows) {
    const char *text = xd_text(rows, TEXT);
    if (!text) text = xd_name(self->strings, xd_integer(rows, TEXT_ID));
    return text && *text ? text : "(unnamed)";
}

static int64_t domain_key(const xd_rows *rows) {
    return (int64_t)xp_hash_pair((uint64_t)ns_process_of(xd_integer(rows, NS_OWNER)),
                                 (uint64_t)xd_integer(rows, DOMAIN));
}

static bool add_name(xd_names *names, int64_t id, const char *text) {
    text = xp_strings_add(&names->pool, xp_text_of(text));
    return text && xp_vec_push(&names->texts, text) &&
           xp_map_put(&names->indexes, (uint64_t)id, (uint32_t)names->texts.count - 1);
}

bool ns_read_range_names(ns_reader *self, const ns_table *table) {
    xd_rows rows = select_rows(self, table);
    bool ok = true;
    while (ok && xd_next(&rows)) {
        int64_t type = xd_integer(&rows, TYPE);
        if (type == DOMAIN_NAME) ok = add_name(&self->domain_names, domain_key(&rows), text_of(self, &rows));
        if (type == THREAD_NAME) ok = add_name(&self->thread_names, xd_integer(&rows, NS_OWNER), text_of(self, &rows));
    }
    ns_end_lookup(self, &rows);
    return ok;
}

/* PyTorch's emit_nvtx appends what differs from call to call: "aten::mm, seq = 7, op_id = 9, sizes = ...". */
static xp_text without_details(const char *text) {
    static const char *const keys[] = {", op_id = ", ", seq = ", ", stashed seq = ", ", sizes = "};
    xp_text name = xp_text_of(text);
    for (size_t i = 0; i < XP_COUNT(keys); i++) {
        const char *at = strstr(text, keys[i]);
        if (at && at > text) name.size = XP_MIN(name.size, (size_t)(at - text));
    }
    return name;
}

/* Takes one of `words` off the front in any case, with the punctuation after it. */
static bool take_word(xp_text *text, const char *const *words) {
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (size > text->size || strncasecmp(text->data, *words, size) != 0) continue;
        while (size < text->size && !isalnum((unsigned char)text->data[size])) size++;
        *text = xp_text_from(*text, size);
        return true;
    }
    return false;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Level 0 unless it names a step. A bare "step" is as often the optimiser's, and "training_step" the forward pass. */
static xp_marker marker_of(xp_text name) {
    enum { UNNUMBERED = 1, NUMBERED };
    xp_marker marker = {.number = XP_UNKNOWN};
    take_word(&name, WORDS("training", "train", "global", "profiler"));
    bool is_iteration = take_word(&name, WORDS("iteration", "iter"));
    if (!is_iteration && !take_word(&name, WORDS("step", "batch"))) return marker;
    if (xp_text_to_i64(name, &marker.number)) marker.level = NUMBERED;
    else marker = (xp_marker){.level = is_iteration && !name.size ? UNNUMBERED : 0, .number = XP_UNKNOWN};
    return marker;
}

static bool names_input(xp_text name) {
    if (xp_text_starts(name, "enumerate(Data") || xp_text_starts(name, "IteratorGetNext")) return true;
    if (take_word(&name, WORDS("data"))) return take_word(&name, WORDS("loader", "loading", "load")) && !name.size;
    return take_word(&name, WORDS("load", "get", "next")) && take_word(&name, WORDS("data", "batch")) && !name.size;
}

static xp_kind kind_of(xp_text name) {
    if (marker_of(name).level) return XP_KIND_STEP;
    if (names_input(name)) return XP_KIND_INPUT;
    if (xp_text_starts(name, "nccl") || xp_text_starts(name, "c10d::")) return XP_KIND_COLLECTIVE;
    return xp_text_starts(name, "aten::") ? XP_KIND_COMPUTE : XP_KIND_HOST;
}

static uint32_t symbol_of(ns_reader *self, const xd_rows *rows, bool is_mark, bool is_free) {
    xp_text name = without_details(text_of(self, rows));
    const char *domain = xd_name(&self->domain_names, domain_key(rows));
    uint64_t key = xp_hash_pair(xp_text_hash(name), (uintptr_t)domain << 2 | is_mark << 1 | is_free);
    uint32_t known = xp_map_get(&self->symbols, key);
    if (known != XP_NONE) return known;
    xp_symbol symbol = {xp_intern(self->run, name), .kind = (uint8_t)(is_mark ? XP_KIND_HOST : kind_of(name)),
                        .detached = is_free};
    symbol.label = domain ? xp_intern_format(self->run, "%s: %.*s", domain, XP_TEXT_ARG(name)) : symbol.name;
    xp_op op = {symbol.label, symbol.label, .category = symbol.label, .flops = XP_UNKNOWN, .moved_bytes = XP_UNKNOWN};
    return ns_add_symbol(self, key, symbol, is_mark || symbol.kind == XP_KIND_STEP ? NULL : &op);
}

typedef XP_VEC(xp_event) event_list;

static bool add_row(ns_reader *self, const ns_table *table, const xd_rows *rows, event_list *unended) {
    int64_t type = xd_integer(rows, TYPE);
    bool has_end = xd_integer(rows, NS_END) != XP_UNKNOWN, is_free = type == FREE_RANGE || type == FILE_FREE_RANGE;
    bool is_range = has_end || is_free || type == NESTED_RANGE || type == FILE_NESTED_RANGE;
    if (!is_range && type != MARK && type != FILE_MARK && type != XP_UNKNOWN) return true; /* it names something */
    xp_track *track = ns_thread(self, xd_integer(rows, NS_OWNER));
    if (!track) return false;
    xp_event event = {track, track->events.count};
    if (!ns_add_event(self, table, rows, track, symbol_of(self, rows, !is_range, is_free))) return false;
    if (!is_range || event.index == track->events.count) return true;
    if (!has_end) return xp_vec_push(unended, event);

    const xp_symbol *symbol = xp_symbol_at(self->run, &track->events, event.index);
    if (symbol->kind != XP_KIND_STEP) return true;
    xp_marker marker = marker_of(xp_text_of(symbol->name));
    marker.index = event.index;
    if (marker.number != XP_UNKNOWN) marker.name = symbol->name;
    return xp_vec_push(&track->notes->markers, marker);
}

bool ns_read_ranges(ns_reader *self, const ns_table *table) {
    xd_rows rows = select_rows(self, table);
    event_list unended = {0};
    bool ok = true;
    while (ok && xd_next(&rows)) ok = add_row(self, table, &rows, &unended);
    for (size_t i = 0; i < unended.count; i++) {
        xp_events *events = &unended.items[i].track->events;
        events->duration[unended.items[i].index] = self->latest - events->start[unended.items[i].index];
    }
    self->unended += (int64_t)unended.count;
    free(unended.items);
    return xd_finish(&rows, self->run, self->file->name) && ok;
}
