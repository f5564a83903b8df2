/* Strings that are not plain: with escapes, beyond ASCII, or pasted between quotes with no escaping at all. */
#include "codec/json/bytes.h"

/* Further than this, what follows a quote is not looked at, and is taken to be in order. */
enum { LONGEST_KEY = 256 };

static bool is_key_at(json_scanner *self, size_t ahead) {
    if (json_peek(self, ahead) != '"') return false;
    for (size_t limit = ahead++ + LONGEST_KEY; ahead < limit; ahead++) {
        int byte = json_peek(self, ahead);
        if (byte == JSON_EOF) break;
        if (byte == '\\') ahead++;
        if (byte != '"') continue;
        byte = json_peek(self, json_after_space(self, ahead + 1));
        return byte == ':' || byte == JSON_EOF;
    }
    return true;
}

static bool is_one_of(int byte, const char *set) { return byte == JSON_EOF || (byte && strchr(set, byte)); }

/* A quote ends its string only if the document can go on from there. `ahead` is just after it. */
static bool ends_string(json_scanner *self, size_t ahead, bool is_key) {
    size_t at = json_after_space(self, ahead);
    int byte = json_peek(self, at);
    if (byte == JSON_EOF || is_key) return is_one_of(byte, ":,}");
    if (byte != ',' && byte != '}' && byte != ']') return at > ahead && !self->in_array && is_key_at(self, at);
    if (byte == (self->in_array ? '}' : ']')) return false;
    at = json_after_space(self, at + 1);
    int next = json_peek(self, at);
    if (byte != ',') return is_one_of(next, ",]}") || (byte == '}' && next == '{');
    return self->in_array || is_one_of(next, ",}") || is_key_at(self, at);
}

/* PyTorch writes \" as /". In a string that has had one, the next is no end if a quote that starts no key follows it on
 * its line. `ahead` is that of the quote. */
static bool is_slashed_quote(json_scanner *self, size_t ahead) {
    if (json_peek(self, ahead - 1) != '/') return false;
    size_t at = ahead + 1;
    while (!is_one_of(json_peek(self, at), "\"\n")) at++;
    return json_peek(self, at) == '"' && (json_peek(self, at - 1) == '/' || !is_key_at(self, at));
}

static int hex_digit(int byte) {
    if (json_is_digit(byte)) return byte - '0';
    return (byte | ' ') >= 'a' && (byte | ' ') <= 'f' ? (byte | ' ') - 'a' + 10 : -1;
}

/* The UTF-16 unit that the escape at `ahead` stands for, or -1. */
static int32_t escape_at(json_scanner *self, size_t ahead, size_t *length) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    int letter = json_peek(self, ahead) == '\\' ? json_peek(self, ahead + 1) : JSON_EOF;
    const char *known = letter > 0 ? strchr(letters, letter) : NULL;
    *length = known ? 2 : 6;
    if (letter != 'u') return known ? meanings[known - letters] : -1;
    int32_t unit = 0;
    for (size_t i = 2; i < 6; i++) {
        int digit = hex_digit(json_peek(self, ahead + i));
        if (digit < 0) return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

typedef struct {
    size_t end; /* the distance of the closing quote, or of the file's end */
    bool has_escapes, has_bare_backslash, has_bare_quote, has_control_byte, has_slashed_quote;
} extent;

static extent measure(json_scanner *self, bool is_key, bool literally) {
    extent found = {.end = 1, .has_bare_backslash = literally};
    for (;; found.end++) {
        found.end = (size_t)(json_plain_end(self->at + found.end) - self->at);
        int byte = json_peek(self, found.end);
        size_t length;
        bool may_end = byte == '"' && !(found.has_slashed_quote && is_slashed_quote(self, found.end));
        if (byte == JSON_EOF || (may_end && ends_string(self, found.end + 1, is_key))) return found;
        found.has_slashed_quote |= byte == '"' && json_peek(self, found.end - 1) == '/';
        found.has_bare_quote |= byte == '"';
        found.has_control_byte |= byte < ' ';
        if (byte != '\\' || found.has_bare_backslash) continue;
        if (escape_at(self, found.end, &length) < 0) found.has_bare_backslash = true;
        else {
            found.has_escapes = true;
            found.end += length - 1;
        }
    }
}

/* Pasted code or JSON has quotes that look like its end, as in {"a": "b"}. So if it has brackets open at `end`, it goes
 * on to the first likely quote after they close, provided that they close in order and on this line. */
static size_t balanced_end(json_scanner *self, size_t end) {
    char closers[64];
    size_t open = 0;
    for (size_t at = 1; at < end + JSON_LOOK_AHEAD; at++) {
        int byte = json_peek(self, at);
        if (byte == JSON_EOF || (at > end && byte == '\n')) break;
        if (byte == '[' || byte == '{') {
            if (open == sizeof closers) break;
            closers[open++] = byte == '[' ? ']' : '}';
        } else if (byte == ']' || byte == '}') {
            if (!open || closers[--open] != byte) break;
        } else if (byte == '"' && !open && at >= end) {
            if (ends_string(self, at + 1, false)) return at;
            if (is_key_at(self, at)) break;
        }
    }
    return end;
}

/* A path such as C:\temp\ seems to escape its closing quote, which shows only in the damage after it. */
static extent find_extent(json_scanner *self, bool is_key) {
    extent found = measure(self, is_key, false);
    if (found.has_escapes && (found.has_bare_quote || found.has_control_byte)) {
        extent literal = measure(self, is_key, true);
        if (literal.end < found.end) found = literal;
    }
    if (found.has_bare_quote && !is_key) found.end = balanced_end(self, found.end);
    return found;
}

static xp_text unescape(json_scanner *self, size_t end) {
    char *start = xp_arena_alloc(&self->unescaped, end, 1), *out = start;
    if (!start) {
        xp_fail_memory(&self->failure);
        return xp_text_of("");
    }
    for (size_t at = 1, length, low_length; at < end; at += length) {
        int32_t code = escape_at(self, at, &length);
        if (code < 0) {
            *out++ = self->at[at];
            length = 1;
            continue;
        }
        int32_t low = code >> 10 == 0xd800 >> 10 ? escape_at(self, at + length, &low_length) : 0;
        if (low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            length += low_length;
        } else if (code >> 11 == 0xd800 >> 11) {
            code = 0xfffd;
            self->repairs.count[JSON_BAD_UTF8]++;
        }
        out += xp_utf8_encode(out, (uint32_t)code);
    }
    return (xp_text){start, (size_t)(out - start)};
}

static bool is_utf8(xp_text text) {
    for (size_t length; text.size; text = xp_text_from(text, length))
        if (!(length = (uint8_t)*text.data < 0x80 ? 1 : xp_utf8_character(text))) return false;
    return true;
}

xp_text json_read_string(json_scanner *self, bool is_key) {
    extent found = find_extent(self, is_key);
    bool closed = json_peek(self, found.end) == '"';
    /* One backslash that escapes nothing shows that none was meant to: C:\Users\tom holds no tab. */
    bool escaped = found.has_escapes && !found.has_bare_backslash && !self->depth;
    xp_text text = escaped ? unescape(self, found.end) : (xp_text){self->at + 1, found.end - 1};
    if (closed) {
        self->repairs.count[JSON_BARE_QUOTE] += found.has_bare_quote;
        self->repairs.count[JSON_BARE_BACKSLASH] += found.has_bare_backslash;
        self->repairs.count[JSON_CONTROL_BYTE] += found.has_control_byte;
        self->repairs.count[JSON_BAD_UTF8] += !is_utf8(text);
    }
    self->at += found.end + closed;
    return text;
}
