/* What is done with the secrets that the rules find. */
#include "secrets/rules.h"

typedef struct {
    xp_secret_search search;
    bool is_whole; /* its key says that all of it is one secret */
} finder;

static finder find_in(xp_secrecy secrecy, xp_text text) {
    return (finder){{.text = text}, secrecy && xp_is_secret_value(secrecy, text)};
}

static bool next(finder *self, xp_text *found) {
    if (!self->is_whole) return xp_next_secret(&self->search, found);
    *found = self->search.text;
    *self = (finder){0};
    return true;
}

/* In a format of fixed lengths, a number is hidden by making it 0. */
static bool is_hidden(xp_text secret) {
    if (xp_text_is(secret, "0")) return true;
    for (size_t i = 0; i < secret.size; i++)
        if (secret.data[i] != '*') return false;
    return true;
}

size_t xp_count_secrets(xp_secrecy secrecy, xp_text text) {
    finder self = find_in(secrecy, text);
    size_t count = 0;
    for (xp_text found; next(&self, &found);) count += !is_hidden(found);
    return count;
}

size_t xp_mask_secrets(xp_secrecy secrecy, char *bytes, size_t size) {
    finder self = find_in(secrecy, (xp_text){bytes, size});
    size_t count = 0;
    for (xp_text found; next(&self, &found);) {
        count += !is_hidden(found);
        memset(bytes + (found.data - bytes), '*', found.size);
    }
    return count;
}

size_t xp_hide_secrets(xp_secrecy secrecy, xp_text *text, xp_buffer *room) {
    finder self = find_in(secrecy, *text);
    const char *copied = text->data;
    size_t count = 0;
    for (xp_text found; next(&self, &found);) {
        if (copied == text->data) room->size = 0;
        xp_buffer_append(room, copied, (size_t)(found.data - copied));
        xp_buffer_puts(room, XP_HIDDEN);
        copied = found.data + found.size;
        count += !is_hidden(found);
    }
    if (copied == text->data) return 0;
    xp_buffer_append(room, copied, (size_t)(text->data + text->size - copied));
    text->data = xp_buffer_string(room);
    text->size = room->failed ? 0 : room->size;
    return count;
}

const char *xp_without_secrets(const char *string, xp_buffer *room) {
    xp_text text = xp_text_of(string);
    xp_hide_secrets(XP_PLAIN, &text, room);
    return text.data;
}

void xp_mask_source_code(char *bytes, size_t size) {
    xp_secret_search search = {{bytes, size}, .is_code = true};
    for (xp_text found; xp_next_secret(&search, &found);)
        for (char *at = bytes + (found.data - bytes); at < found.data + found.size; at++)
            if (*at != '\n') *at = '*';
}

void xp_mask_secrets_of(xp_text origin, char *message) {
    enum { MIN_PIECE = 4 }; /* a shorter one would be found in any sentence */
    finder self = find_in(XP_PLAIN, origin);
    for (xp_text found; next(&self, &found);)
        for (size_t start = 0, end = 0; start < found.size; start = ++end) {
            while (end < found.size && !is_in(found.data[end], ":/@?#")) end++;
            if (end - start < MIN_PIECE) continue;
            for (char *at = message; (at = memmem(at, strlen(at), found.data + start, end - start)); at += end - start)
                memset(at, '*', end - start);
        }
}
