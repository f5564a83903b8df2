#include "collectors/session/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 10 };

typedef struct {
    const char *start, *at; /* the text ends in NUL */
    xp_buffer *out;
    xp_error *err;
} parser;

static bool expected(const parser *self, const char *what) {
    unsigned line = 1;
    for (const char *at = self->start; at < self->at; at++) line += *at == '\n';
    return xp_fail(self->err, XP_INVALID, "line %u: expected %s", line, what);
}

static void skip_space(parser *self) {
    for (const char *end;;) {
        self->at += strspn(self->at, " \t\r\n");
        if (strncmp(self->at, "//", 2) == 0) self->at += strcspn(self->at, "\r\n");
        else if (strncmp(self->at, "/*", 2) == 0 && (end = strstr(self->at + 2, "*/"))) self->at = end + 2;
        else return;
    }
}

static bool take(parser *self, char mark) {
    skip_space(self);
    return *self->at == mark && self->at++;
}

/* Appends one unit of UTF-16 as UTF-8. `*high` holds the first of a pair until the second comes. */
static void put_unit(xp_buffer *out, uint32_t unit, uint32_t *high) {
    bool is_low = unit >> 10 == 0x37 && *high;
    uint32_t code = is_low ? 0x10000 + ((*high & 0x3ff) << 10 | (unit & 0x3ff)) : unit;
    *high = unit >> 10 == 0x36 ? unit : 0;
    if (*high) return;
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    xp_buffer_putc(out, (char)((more ? 0xff80 >> more : 0) | code >> 6 * more));
    while (more--) xp_buffer_putc(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static bool read_escape(parser *self, uint32_t *high) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = *self->at ? strchr(letters, *self->at) : NULL;
    if (letter) {
        xp_buffer_putc(self->out, meanings[letter - letters]);
        self->at++;
        return true;
    }
    char digits[5] = {0};
    if (*self->at == 'u' && strspn(self->at + 1, "0123456789abcdefABCDEF") >= 4) memcpy(digits, self->at + 1, 4);
    uint32_t unit = (uint32_t)strtoul(digits, NULL, 16);
    if (!unit) return expected(self, "an escape such as \\\\ or \\u00e9");
    put_unit(self->out, unit, high);
    self->at += 5;
    return true;
}

static bool read_string(parser *self) {
    for (uint32_t high = 0; *self->at != '"';) {
        char byte = *self->at;
        if (!byte || byte == '\n') return expected(self, "the string's closing quote");
        self->at++;
        if (byte != '\\') xp_buffer_putc(self->out, byte);
        else if (!read_escape(self, &high)) return false;
    }
    self->at++;
    xp_buffer_putc(self->out, '\0');
    return true;
}

static bool read_value(parser *self) {
    if (take(self, '"')) return read_string(self);
    xp_text word = {self->at, strspn(self->at, "0123456789+-.Eaeflnrstu")};
    bool is_null = xp_text_is(word, "null");
    if (!word.size || !(is_null || xp_text_is(word, "true") || xp_text_is(word, "false") || *word.data <= '9'))
        return expected(self, "a string in double quotes, a number, true, false or null");
    xp_buffer_append(self->out, word.data, is_null ? 0 : word.size);
    xp_buffer_putc(self->out, '\0');
    self->at += word.size;
    return true;
}

static bool read_object(parser *self) {
    if (!take(self, '{')) return expected(self, "an object, such as {\"logdir\": \"logs\"}");
    for (bool may_go_on = true; !take(self, '}'); may_go_on = take(self, ',')) {
        if (!may_go_on) return expected(self, "a comma or a closing brace");
        if (!take(self, '"')) return expected(self, "an option's name in double quotes");
        if (!read_string(self) || !(take(self, ':') || expected(self, "a colon")) || !read_value(self)) return false;
    }
    skip_space(self);
    return !*self->at || expected(self, "nothing after the object");
}

static void decode(xp_text bytes, xp_buffer *text) {
    const unsigned char *at = (const unsigned char *)bytes.data;
    bool is_big = xp_text_starts(bytes, "\xfe\xff");
    if (is_big || xp_text_starts(bytes, "\xff\xfe")) {
        uint32_t high = 0;
        for (size_t i = 2; i + 1 < bytes.size; i += 2)
            put_unit(text, (uint32_t)at[i + !is_big] << 8 | at[i + is_big], &high);
        return;
    }
    if (xp_text_starts(bytes, "\xef\xbb\xbf")) bytes = xp_text_from(bytes, 3);
    xp_buffer_append(text, bytes.data, bytes.size);
}

static bool read_text(const char *path, xp_buffer *text, xp_error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return xp_fail_errno(err, "cannot be opened");
    xp_buffer bytes = {0};
    char block[4096];
    ssize_t size = 0;
    while (bytes.size <= LARGEST_FILE && !bytes.failed &&
           (size = TEMP_FAILURE_RETRY(read(file, block, sizeof block))) > 0)
        xp_buffer_append(&bytes, block, (size_t)size);
    bool ok = (size >= 0 || xp_fail_errno(err, "cannot be read")) && (!bytes.failed || xp_fail_memory(err)) &&
              (bytes.size <= LARGEST_FILE || xp_fail(err, XP_LIMIT, "is larger than a config file's limit of 64 KiB"));
    close(file);
    decode(xp_buffer_text(&bytes), text);
    xp_buffer_free(&bytes);
    return ok;
}

bool xp_config_read(const char *path, xp_option_list *pairs, xp_error *err) {
    xp_buffer text = {0};
    bool ok = read_text(path, &text, err);
    const char *start = xp_buffer_string(&text);
    ok = ok && (!text.failed || xp_fail_memory(err)) && read_object(&(parser){start, start, &pairs->bytes, err}) &&
         (xp_option_list_index(pairs) || xp_fail_memory(err));
    xp_buffer_free(&text);
    return ok;
}
