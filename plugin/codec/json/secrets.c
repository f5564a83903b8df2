/* One walk over a value serves to show it, to count its secrets and to clean its file, so the three agree. */
#include "codec/json/secrets.h"

#include "base/json_writer.h"
#include "codec/json/bytes.h"

enum { MAX_DEPTH = 200, MAX_KEY = 128 };

typedef struct {
    uint64_t start, end;
} span;

/* A repair may cut a secret in two, or part it from its name. So neighbouring texts that were repaired are also
 * searched together, as the file has them. */
typedef struct {
    XP_VEC(span) spans;
    span current;    /* from the text before the first that was repaired */
    size_t texts;    /* that were repaired, in `current` */
    int64_t repairs; /* so far */
} damage;

typedef struct {
    json_scanner *json;
    xp_buffer *out;  /* may be NULL */
    xp_edits *edits; /* may be NULL */
    bool forgets;    /* nobody holds a text of the scanner's */
    int64_t count;
    bool is_too_deep;
    xp_buffer room, quoted;
    bool has_top_variables; /* the document's own members include an environment's */
    damage damage;          /* only with `edits` */
} walker;

static void add_damage(walker *self, span place) {
    if (!xp_vec_push(&self->damage.spans, place)) self->edits->texts.failed = true;
}

static void end_damage(walker *self) {
    if (self->damage.texts > 1) add_damage(self, self->damage.current);
    self->damage.texts = 0;
}

/* Of the text that has been read since `start`. */
static void note_damage(walker *self, uint64_t start) {
    const int64_t *count = self->json->repairs.count;
    int64_t repairs =
        count[JSON_BARE_QUOTE] + count[JSON_BARE_WORD] + count[JSON_MISSING_VALUE] + count[JSON_PUNCTUATION];
    if (repairs == self->damage.repairs) {
        end_damage(self);
        self->damage.current.start = start;
    } else {
        self->damage.texts++;
    }
    self->damage.repairs = repairs;
    self->damage.current.end = json_offset(self->json);
}

/* A Python string is read as a bare word, with its quotes. */
static xp_text unquoted(xp_text text) {
    bool is_quoted = text.size > 2 && *text.data == '\'' && xp_text_ends(text, "'");
    return is_quoted ? (xp_text){text.data + 1, text.size - 2} : text;
}

static xp_text quote(walker *self, const char *before, xp_text text, const char *after) {
    self->quoted.size = 0;
    xp_json_text(&self->quoted, text);
    self->room.size = 0;
    xp_buffer_puts(&self->room, before);
    xp_buffer_append(&self->room, self->quoted.data, self->quoted.size);
    xp_buffer_puts(&self->room, after);
    return xp_buffer_text(&self->room);
}

/* A key or a value that has been read since `start`, and the punctuation that was read with it. */
static void take_text(walker *self, uint64_t start, xp_secrecy secrecy, const char *before, xp_text text,
                      const char *after) {
    if (self->edits) note_damage(self, start);
    size_t count = xp_hide_secrets(secrecy, &text, &self->room);
    self->count += (int64_t)count;
    if (!self->out && !(count && self->edits)) return;
    xp_text spelt = quote(self, before, text, after);
    if (self->out) xp_buffer_append(self->out, spelt.data, spelt.size);
    else xp_edit_replace(self->edits, start, json_offset(self->json) - start, spelt);
}

static void print(const walker *self, xp_text text) {
    if (self->out) xp_buffer_append(self->out, text.data, text.size);
}

static void walk(walker *self, uint64_t start, json_value value, xp_secrecy secrecy, xp_text own_key, unsigned depth);

/* Lists of sizes and types fill a trace, so a walk that only counts passes over such items at once. A short first item
 * may still be a program or a pair's name. */
static bool is_trivial(json_value item, bool is_first) {
    if (item.type != JSON_STRING) return item.type < JSON_STRING;
    return item.text.size < XP_SHORTEST_SECRET && !xp_text_starts(item.text, "-") && !(is_first && item.text.size);
}

/* Of the item just read. */
static bool is_last_item(json_scanner *json) {
    int byte = json_peek(json, json_after_space(json, 0));
    return byte == ']' || byte == JSON_EOF;
}

static void walk_items(walker *self, xp_secrecy secrecy, unsigned depth) {
    xp_field_history history = {0};
    bool only_counts = !self->out && !self->forgets && !secrecy;
    xp_secrecy paired = XP_PLAIN; /* by the first item, for the second */
    for (size_t i = 0; json_item(self->json); i++) {
        uint64_t start = json_offset(self->json);
        json_value item = json_read(self->json);
        bool is_paired = i == 1 && paired;
        if (only_counts && !history.flagged && !history.line.command && !is_paired) {
            if (is_trivial(item, !i)) continue;
            if (item.type == JSON_ARRAY && depth < MAX_DEPTH) {
                walk_items(self, secrecy, depth + 1);
                continue;
            }
        }
        if (self->out && i) xp_buffer_puts(self->out, ", ");
        xp_text word = unquoted(item.text);
        if (!i && item.type == JSON_STRING) paired = xp_pair_secrecy(word);
        bool may_matter = item.type == JSON_STRING || history.flagged;
        xp_secrecy implied = may_matter ? xp_implied_secrecy(&history, xp_text_of("value"), word) : XP_PLAIN;
        if (is_paired && (item.type >= JSON_ARRAY || is_last_item(self->json))) implied = XP_MAX(implied, paired);
        walk(self, start, item, XP_MAX(secrecy, implied), xp_text_of(""), depth);
        if (self->forgets) json_forget(self->json);
    }
}

/* Returns whether, in a file that is being cleaned, they were an environment. */
static bool walk_members(walker *self, xp_secrecy secrecy, xp_text parent, unsigned depth) {
    xp_field_history history = {0};
    char kept[MAX_KEY]; /* the scanner may forget its own copy */
    parent.size = parent.size < MAX_KEY ? parent.size : 0;
    parent.data = memcpy(kept, parent.data, parent.size);
    uint64_t start = json_offset(self->json);
    const char *comma = "";
    unsigned signs = 0;
    for (xp_text key; json_member(self->json, &key); comma = ", ") {
        take_text(self, start, XP_PLAIN, comma, key, ": ");
        key = unquoted(key);
        if (self->edits) signs |= xp_environment_sign(key);
        start = json_offset(self->json);
        json_value value = json_read(self->json);
        xp_secrecy named = xp_member_secrecy(secrecy, parent, key);
        if (depth == 1 && self->has_top_variables && xp_member_secrecy(XP_MAYBE_ENVIRONMENT, parent, key) == XP_SECRET)
            named = XP_SECRET;
        xp_secrecy implied = xp_implied_secrecy(&history, key, unquoted(value.text));
        walk(self, start, value, XP_MAX(named, implied), key, depth);
        if (self->forgets) json_forget(self->json);
        start = json_offset(self->json);
    }
    return signs == XP_WHOLE_ENVIRONMENT;
}

/* An environment under any key shows only as it is read, so it is then read again. */
static void walk_object(walker *self, xp_secrecy secrecy, xp_text own_key, unsigned depth) {
    uint64_t brace = json_offset(self->json) - 1;
    size_t edit_count = self->edits ? self->edits->all.count : 0;
    if (!walk_members(self, secrecy, own_key, depth) || !self->edits || secrecy == XP_SECRET) return;
    self->edits->all.count = edit_count;
    end_damage(self);
    json_seek(self->json, brace);
    json_read(self->json);
    self->has_top_variables |= depth == 1; /* the events are among those members, and must stay */
    walk_members(self, depth == 1 ? secrecy : XP_SECRET, xp_text_of(""), depth);
}

static void walk(walker *self, uint64_t start, json_value value, xp_secrecy secrecy, xp_text own_key, unsigned depth) {
    if (value.type == JSON_STRING || (value.type == JSON_NUMBER && secrecy == XP_SECRET)) {
        take_text(self, start, secrecy, "", value.text, "");
    } else if (value.type == JSON_NULL || depth == MAX_DEPTH) {
        self->is_too_deep |= value.type >= JSON_ARRAY;
        json_skip(self->json, value);
        print(self, xp_text_of("null"));
    } else if (value.type < JSON_ARRAY) {
        print(self, value.text);
    } else if (value.type == JSON_ARRAY) {
        print(self, xp_text_of("["));
        walk_items(self, secrecy, depth + 1);
        print(self, xp_text_of("]"));
    } else {
        print(self, xp_text_of("{"));
        walk_object(self, secrecy, own_key, depth + 1);
        print(self, xp_text_of("}"));
    }
}

/* False when out of memory. */
static bool walk_value(walker *self, uint64_t start, json_value value, xp_secrecy secrecy) {
    walk(self, start, value, secrecy, xp_text_of(""), 0);
    bool ok = !self->room.failed && !self->quoted.failed;
    xp_buffer_free(&self->room);
    xp_buffer_free(&self->quoted);
    return ok;
}

void json_print(json_scanner *self, json_value value, xp_secrecy secrecy, xp_buffer *out) {
    if (!walk_value(&(walker){self, .out = out}, 0, value, secrecy)) out->failed = true;
}

int64_t json_count_secrets(json_scanner *self, json_value value, xp_secrecy secrecy) {
    walker counter = {.json = self};
    walk_value(&counter, 0, value, secrecy);
    return counter.count;
}

bool json_count_secrets_at(const xp_input *input, uint64_t offset, xp_secrecy secrecy, int64_t *count, xp_error *err) {
    enum { TYPICAL_VALUE = 1 << 12 };
    json_scanner json = json_scanner_open(input, offset);
    json.read_ahead = TYPICAL_VALUE;
    walker counter = {&json, .forgets = true};
    walk_value(&counter, offset, json_read(&json), secrecy);
    *count += counter.count;
    return json_scanner_close(&json, err);
}

/* Adds an edit for each star of `masked` that none of the first `count` edits covers. Those are in order, and `*next`
 * is the first that does not end before `offset`. Punctuation stays, so that the file is read as before. */
static void add_stars(xp_edits *edits, size_t count, size_t *next, uint64_t offset, const char *bytes, xp_text masked) {
    for (size_t i = 0; i < masked.size; i++) {
        if (masked.data[i] == bytes[i] || strchr("\"{}[],: \n", bytes[i])) continue;
        const xp_edit *all = edits->all.items;
        while (*next < count && all[*next].offset + all[*next].size <= offset + i) ++*next;
        if (*next == count || all[*next].offset > offset + i) xp_edit_replace(edits, offset + i, 1, xp_text_of("*"));
    }
}

static int compare_starts(const void *left, const void *right) {
    return XP_ORDER(((const span *)left)->start, ((const span *)right)->start);
}

static bool mask_damage(walker *self, const xp_input *input, xp_error *err) {
    xp_window window = {.input = input};
    xp_buffer masked = {0};
    size_t count = self->edits->all.count, next = 0;
    uint64_t done = 0;
    bool ok = true;
    xp_vec_sort(&self->damage.spans, compare_starts);
    for (size_t i = 0; i < self->damage.spans.count; i++) {
        span place = self->damage.spans.items[i];
        place.start = XP_MAX(place.start, done);
        if (place.start >= place.end) continue;
        done = place.end;
        const char *bytes = (const char *)xp_window_at(&window, place.start, place.end - place.start, err);
        ok = bytes != NULL;
        if (!ok) break;
        masked.size = 0;
        xp_buffer_append(&masked, bytes, place.end - place.start);
        if (masked.failed) break;
        xp_mask_secrets(XP_PLAIN, masked.data, masked.size);
        add_stars(self->edits, count, &next, place.start, bytes, (xp_text){masked.data, masked.size});
    }
    if (masked.failed) ok = xp_fail_memory(err);
    xp_buffer_free(&masked);
    free(window.bytes);
    return ok;
}

/* A stray bracket ends the document early, and the readers go on after it. So does this, at each later bracket. */
bool json_find_edits(const xp_input *input, xp_edits *edits, xp_error *err) {
    json_scanner json = json_scanner_open(input, 0);
    walker self = {&json, .edits = edits, .forgets = true};
    bool ok = walk_value(&self, 0, json_read(&json), XP_PLAIN);
    while (ok) {
        size_t gap = 0;
        for (int byte; (byte = json_peek(&json, gap)) != JSON_EOF && byte != '{';) gap++;
        xp_edit_mask(edits, json_offset(&json), XP_PLAIN, (xp_text){json.at, gap});
        if (json_peek(&json, gap) == JSON_EOF) break;
        uint64_t start = json_offset(&json);
        bool has_key = memchr(json.at, ':', gap); /* which may be that of the next value */
        json_seek(&json, start + gap);
        ok = walk_value(&self, 0, json_read(&json), XP_PLAIN);
        if (has_key) add_damage(&self, (span){start, json_offset(&json)});
    }
    end_damage(&self);
    bool is_read = json_scanner_close(&json, err);
    if (is_read) is_read = mask_damage(&self, input, err);
    free(self.damage.spans.items);
    if (!is_read) return false;
    if (self.is_too_deep) return xp_fail(err, XP_CORRUPT, "is nested over %d deep", MAX_DEPTH);
    return ok || xp_fail_memory(err);
}
