/* The part of the file that the scanner has in memory. */
#include "codec/json/bytes.h"

enum { READ_AHEAD = 1 << 17, NEARLY_SPENT = 1 << 11 };

static const char nothing[JSON_PADDING];

static void empty_at(json_scanner *self, uint64_t offset) {
    self->at = self->end = nothing;
    self->end_offset = offset;
}

json_scanner json_scanner_open(const xp_input *input, uint64_t offset) {
    json_scanner self = {.read_ahead = READ_AHEAD, .fresh = true, .input = input, .lent = true};
    char mark[3];
    if (!offset && input->size >= sizeof mark && xp_input_read(input, 0, mark, sizeof mark, &self.failure) &&
        xp_text_is((xp_text){mark, sizeof mark}, "\xef\xbb\xbf"))
        offset = sizeof mark;
    empty_at(&self, offset);
    return self;
}

static void release_texts(json_scanner *self) {
    while (self->retired.count) free(self->retired.items[--self->retired.count]);
    if (self->unescaped.blocks) xp_arena_free(&self->unescaped);
    self->lent = false;
}

bool json_scanner_close(json_scanner *self, xp_error *err) {
    release_texts(self);
    free((void *)self->retired.items);
    free(self->bytes);
    if (self->failure.code) *err = self->failure;
    return !self->failure.code;
}

/* Makes `bytes` hold `size`, starting with what is unread. */
static bool make_room(json_scanner *self, size_t size) {
    size_t unread = (size_t)(self->end - self->at);
    char *old = self->bytes;
    if (self->lent || size > self->capacity) {
        char *bytes = xp_vec_reserve(&self->retired, self->retired.count + 1) ? malloc(size) : NULL;
        if (!bytes) return xp_fail_memory(&self->failure);
        self->bytes = bytes;
        self->capacity = size;
    }
    memmove(self->bytes, self->at, unread);
    if (self->lent) self->retired.items[self->retired.count++] = old;
    else if (old != self->bytes) free(old);
    self->at = self->bytes;
    self->end = self->at + unread;
    /* Nothing that json_skip reads is handed out, so a skipped value of any size needs one buffer. */
    self->lent &= !self->depth;
    return true;
}

bool json_refill(json_scanner *self, size_t ahead) {
    if (self->failure.code || self->end_offset >= self->input->size) return false;
    size_t unread = (size_t)(self->end - self->at);
    size_t more = XP_MIN(XP_MAX(self->read_ahead, ahead + 1), self->input->size - self->end_offset);
    if (!make_room(self, unread + more + JSON_PADDING)) return false;
    if (xp_input_read(self->input, self->end_offset, self->bytes + unread, more, &self->failure)) {
        self->end += more;
        self->end_offset += more;
    }
    memset(self->bytes + (self->end - self->at), 0, JSON_PADDING);
    return ahead < (size_t)(self->end - self->at);
}

void json_forget(json_scanner *self) {
    release_texts(self);
    /* Now the buffer can be used again; in the middle of a record it would have to be replaced. */
    if (self->end - self->at < NEARLY_SPENT && self->read_ahead > NEARLY_SPENT) json_refill(self, 0);
    self->lent = true;
}

void json_seek(json_scanner *self, uint64_t offset) {
    size_t held = self->end == nothing ? 0 : (size_t)(self->end - self->bytes);
    if (offset <= self->end_offset && self->end_offset - offset <= held)
        self->at = self->end - (self->end_offset - offset);
    else empty_at(self, offset);
    self->fresh = self->in_array = true;
    json_forget(self);
}
