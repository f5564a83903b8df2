/* The grammar. Each step has a fast path for tidy input that is in the buffer, and a slow one that gives the same
 * result for that and repairs the rest. */
#include "codec/json/bytes.h"

enum { DEEPEST = 200 };

static void repair(json_scanner *self, json_repair kind) { self->repairs.count[kind]++; }

/* Passes white space, and returns the byte after it. */
static inline int next_byte(json_scanner *self) {
    for (;;) {
        const char *at = self->at;
        while (json_is_space(*at)) at++;
        self->at = at;
        if (at < self->end) return (uint8_t)*at;
        if (!json_refill(self, 0)) return JSON_EOF;
    }
}

static bool is_number(xp_text text) {
    const char *at = text.data + (*text.data == '-'), *end = json_digits_end(at);
    if (end > at && *end == '.') end = json_digits_end(at = end + 1);
    if (end > at && (*end | ' ') == 'e') end = json_digits_end(at = end + 1 + (end[1] == '-' || end[1] == '+'));
    return end > at && end == text.data + text.size;
}

/* Whatever stands without quotes, up to the next punctuation or the end of the line. */
static xp_text read_word(json_scanner *self, bool is_key) {
    size_t size = 0;
    for (int byte; (byte = json_peek(self, size)) >= ' ' && !strchr(is_key ? ",]}\":" : ",]}\"", byte);) size++;
    xp_text word = {self->at, size};
    self->at += size;
    while (word.size && word.data[word.size - 1] == ' ') word.size--;
    return word;
}

static inline json_value open_container(json_scanner *self, const char *bracket) {
    self->at = bracket + 1;
    self->fresh = true;
    return (json_value){*bracket == '{' ? JSON_OBJECT : JSON_ARRAY, {"", 0}};
}

static json_value read_slowly(json_scanner *self) {
    int byte = next_byte(self);
    if (byte == '"') return (json_value){JSON_STRING, json_read_string(self, false)};
    if (byte == '{' || byte == '[') return open_container(self, self->at);
    xp_text word = read_word(self, false);
    if (word.size && is_number(word)) return (json_value){JSON_NUMBER, word};
    if (xp_text_is(word, "true") || xp_text_is(word, "false")) return (json_value){JSON_BOOLEAN, word};
    if (xp_text_is(word, "null")) return (json_value){JSON_NULL, {"", 0}};
    if (self->at < self->end) repair(self, word.size ? JSON_BARE_WORD : JSON_MISSING_VALUE);
    return (json_value){word.size ? JSON_STRING : JSON_NULL, word};
}

/* Whether `, "key":` comes next, which is how most strings in an object end. */
static inline bool member_follows(const char *at) {
    if (*at++ != ',') return false;
    while (json_is_space(*at)) at++;
    if (*at != '"') return false;
    at = json_plain_end(at + 1);
    return at[0] == '"' && at[1] == ':';
}

json_value json_read(json_scanner *self) {
    const char *at = self->at + (*self->at == ' '), *end;
    self->fresh = false;
    if (*at == '"') {
        end = json_plain_end(++at);
        if (*end != '"' || !(self->in_array ? end[1] == ',' : member_follows(end + 1))) return read_slowly(self);
        self->at = end + 1;
        return (json_value){JSON_STRING, {at, (size_t)(end - at)}};
    }
    if (*at == '{' || *at == '[') return open_container(self, at);
    if (!(end = json_number_end(at))) return read_slowly(self);
    self->at = end;
    return (json_value){JSON_NUMBER, {at, (size_t)(end - at)}};
}

/* Moves to the next entry of an array or object, or past its end. The wrong bracket ends it too, and is left for the
 * one around it, as is an object where a key should be. */
static bool next_entry(json_scanner *self, bool in_array) {
    size_t commas = 0, strays = 0, wanted = !self->fresh;
    int byte;
    for (; (byte = next_byte(self)) == ',' || byte == ':' || (byte >= 0 && byte < ' '); self->at++)
        byte == ',' ? commas++ : strays++;
    self->fresh = false;
    self->in_array = in_array;
    if (byte == JSON_EOF) {
        self->repairs.count[JSON_CUT_OFF] = 1;
        return false;
    }
    bool closes = byte == (in_array ? ']' : '}');
    bool misplaced = in_array ? byte == '}' : byte == ']' || byte == '{' || byte == '[';
    if (strays || misplaced || commas != (closes ? 0 : wanted)) repair(self, JSON_PUNCTUATION);
    self->at += closes;
    return !closes && !misplaced;
}

bool json_item(json_scanner *self) { return next_entry(self, true); }

bool json_member(json_scanner *self, xp_text *key) {
    if (!next_entry(self, false)) return false;
    const char *end = json_plain_end(self->at + 1);
    if (*self->at == '"' && end[0] == '"' && end[1] == ':') {
        *key = (xp_text){self->at + 1, (size_t)(end - self->at) - 1};
        self->at = end + 2;
        return true;
    }
    bool quoted = *self->at == '"';
    *key = quoted ? json_read_string(self, true) : read_word(self, true);
    int byte = next_byte(self);
    if (byte != JSON_EOF && (!quoted || byte != ':')) repair(self, JSON_PUNCTUATION);
    self->at += byte == ':';
    return true;
}

/* After an array's end, the distance of a record that shows the end to be false, or SIZE_MAX. It comes at once, or
 * after a brace that closes nothing opened since. */
static size_t stranded_record(json_scanner *self) {
    size_t at = 0, open = 0;
    bool after_comma = false, quoted = false;
    for (int byte; (byte = json_peek(self, at)) == ',' || byte == '}' || byte == ']' || json_is_space(byte); at++)
        after_comma |= byte == ',';
    if (json_peek(self, at) == '{') return at;
    /* Unless a key comes next, this is the middle of a string, and quotes tell nothing. */
    bool trusts_quotes = after_comma && json_peek(self, at) == '"';
    for (int byte; at < JSON_LOOK_AHEAD && (byte = json_peek(self, at)) != JSON_EOF; at++) {
        quoted ^= trusts_quotes && byte == '"';
        if (quoted) at += byte == '\\';
        else if (byte == '{') open++;
        else if (byte == '}' && open) open--;
        else if (byte == '}') {
            size_t comma = json_after_space(self, at + 1), next = json_after_space(self, comma + 1);
            if (json_peek(self, comma) == ',' && json_peek(self, next) == '{') return next;
        }
    }
    return SIZE_MAX;
}

bool json_record(json_scanner *self) {
    json_forget(self);
    if (json_item(self)) return true;
    size_t ahead = stranded_record(self);
    if (ahead == SIZE_MAX) return false;
    repair(self, JSON_PUNCTUATION);
    self->at += ahead;
    return true;
}

/* Past any sensible depth only brackets are counted, which takes no stack. */
static void skip_blindly(json_scanner *self) {
    repair(self, JSON_TOO_DEEP);
    for (size_t open = 1; open && next_byte(self) != JSON_EOF;) {
        char byte = *self->at;
        self->in_array = true;
        if (byte == '"') json_read_string(self, true);
        else self->at++;
        open += (size_t)((byte == '[' || byte == '{') - (byte == ']' || byte == '}'));
    }
    self->fresh = false;
}

void json_skip(json_scanner *self, json_value value) {
    if (value.type < JSON_ARRAY) return;
    xp_text key;
    if (self->depth++ >= DEEPEST) skip_blindly(self);
    else
        while (value.type == JSON_ARRAY ? json_item(self) : json_member(self, &key)) json_skip(self, json_read(self));
    if (!--self->depth) self->lent = true;
}

void json_finish(json_scanner *self) {
    if (next_byte(self) != JSON_EOF) repair(self, JSON_TRAILING_TEXT);
}

bool json_recognises(xp_text head) {
    if (xp_text_starts(head, "\xef\xbb\xbf")) head = xp_text_from(head, 3);
    while (head.size && json_is_space(*head.data)) head = xp_text_from(head, 1);
    return xp_text_starts(head, "{") || xp_text_starts(head, "[");
}
