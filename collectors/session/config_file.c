#include "collectors/session/config_file.h"

#ifdef XP_HAS_CJSON

#include <cjson/cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

enum { LARGEST_FILE = 64 << 10 };

/* cJSON reads each string. What is between them is read here, since it knows nothing of comments or a last comma, and
 * does not say what it expected. */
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
    if (*self->at != mark) return false;
    self->at++;
    return true;
}

/* Whether cJSON, which has not got to the end of this string, stopped at an escape. */
static bool stops_at_escape(const char *string, const char *stop) {
    return *stop == '\\' || string[strlen(string) - 1] == '\\';
}

/* cJSON takes a \u that lacks its four digits for \u0000, which would cut the string short. */
static bool has_null_escape(xp_text string) {
    for (const char *at = string.data; at < string.data + string.size; at++) {
        if (*at != '\\') continue;
        at++;
        if (*at == 'u' && (strspn(at + 1, "0123456789abcdefABCDEF") < 4 || strncmp(at, "u0000", 5) == 0)) return true;
    }
    return false;
}

static bool read_string(parser *self) {
    const char *start = self->at, *end = start;
    cJSON *string = cJSON_ParseWithOpts(start, &end, false);
    xp_text source = {start, (size_t)(end - start)};
    bool has_bad_escape = string ? has_null_escape(source) : stops_at_escape(start, end);
    bool ok = string && !has_bad_escape && !xp_text_has(source, "\n");
    if (ok) xp_buffer_append(self->out, string->valuestring, strlen(string->valuestring) + 1);
    cJSON_Delete(string);
    if (!ok && has_bad_escape && !xp_text_has(source, "\n")) return expected(self, "an escape such as \\\\ or \\u00e9");
    if (!ok) return expected(self, "the string's closing quote");
    self->at = end;
    return true;
}

/* What is no string is kept as it was written, so that a run named 1.10 does not become 1.1. */
static bool read_value(parser *self) {
    skip_space(self);
    if (*self->at == '"') return read_string(self);
    xp_text word = {self->at, strspn(self->at, "0123456789+-.Eaeflnrstu")};
    bool is_null = xp_text_is(word, "null"), is_number = word.size && *word.data <= '9';
    if (!is_null && !is_number && !xp_text_is(word, "true") && !xp_text_is(word, "false"))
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
        if (*self->at != '"') return expected(self, "an option's name in double quotes");
        if (!read_string(self)) return false;
        if (!take(self, ':')) return expected(self, "a colon");
        if (!read_value(self)) return false;
    }
    skip_space(self);
    return !*self->at || expected(self, "nothing after the object");
}

static bool read_bytes(const char *path, xp_buffer *bytes, xp_error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return xp_fail_errno(err, "cannot be opened");
    char block[4096];
    ssize_t size = 1;
    while (size > 0 && bytes->size <= LARGEST_FILE && !bytes->failed) {
        size = TEMP_FAILURE_RETRY(read(file, block, sizeof block));
        if (size > 0) xp_buffer_append(bytes, block, (size_t)size);
    }
    if (size < 0) xp_error_set_errno(err, "cannot be read");
    close(file);
    if (size < 0) return false;
    if (bytes->failed) return xp_fail_memory(err);
    return bytes->size <= LARGEST_FILE || xp_fail(err, XP_LIMIT, "is larger than a config file's limit of 64 KiB");
}

static bool convert_utf16(xp_buffer *bytes, xp_error *err) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return xp_fail_errno(err, "is in UTF-16, which this C library cannot convert");
    xp_buffer text = {0};
    size_t left = bytes->size & ~(size_t)1, room = 2 * left;
    char *from = bytes->data, *to = xp_buffer_extend(&text, room);
    bool ok = to && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (ok) text.size -= room;
    xp_buffer_free(bytes);
    *bytes = text;
    if (!to) return xp_fail_memory(err);
    return ok || xp_fail(err, XP_INVALID, "is not valid UTF-16");
}

static bool read_pairs(const char *path, xp_buffer *text, xp_option_list *pairs, xp_error *err) {
    if (!read_bytes(path, text, err)) return false;
    xp_text bytes = xp_buffer_text(text);
    bool is_utf16 = xp_text_starts(bytes, "\xfe\xff") || xp_text_starts(bytes, "\xff\xfe");
    if (is_utf16 && !convert_utf16(text, err)) return false;
    const char *start = xp_buffer_string(text);
    if (text->failed) return xp_fail_memory(err);
    if (strncmp(start, "\xef\xbb\xbf", 3) == 0) start += 3;
    if (!read_object(&(parser){start, start, &pairs->bytes, err})) return false;
    return xp_option_list_index(pairs) || xp_fail_memory(err);
}

bool xp_config_read(const char *path, xp_option_list *pairs, xp_error *err) {
    xp_buffer text = {0};
    bool ok = read_pairs(path, &text, pairs, err);
    xp_buffer_free(&text);
    return ok;
}

#else

bool xp_config_read(const char *path, xp_option_list *pairs, xp_error *err) {
    (void)path;
    (void)pairs;
    return xp_fail(err, XP_INVALID, "cannot be read, since this collector was built without cJSON");
}

#endif
