#include "codec/byte_edits.h"

enum { PIECE = 1 << 20 };

void xp_edit_replace(xp_edits *edits, uint64_t offset, uint64_t size, xp_text text) {
    size_t start = edits->texts.size;
    xp_buffer_append(&edits->texts, text.data, text.size);
    if (!xp_vec_push(&edits->all, (xp_edit){offset, size, start, edits->texts.size})) edits->texts.failed = true;
}

void xp_edit_mask(xp_edits *edits, uint64_t offset, xp_secrecy secrecy, xp_text text) {
    if (!xp_count_secrets(secrecy, text)) return;
    xp_edit_replace(edits, offset, text.size, text);
    if (!edits->texts.failed) xp_mask_secrets(secrecy, edits->texts.data + edits->texts.size - text.size, text.size);
}

bool xp_edit_as_text(const xp_input *input, uint64_t offset, xp_edits *edits, xp_error *err) {
    xp_window window = {.input = input};
    while (offset < input->size) {
        size_t size = XP_MIN(PIECE, input->size - offset);
        const char *bytes = (const char *)xp_window_at(&window, offset, size, err);
        if (!bytes) break;
        /* Pieces end with a line or a string, so that no secret is cut in two. */
        size_t whole = size;
        while (size == PIECE && whole > PIECE / 2 && bytes[whole - 1] && bytes[whole - 1] != '\n') whole--;
        xp_edit_mask(edits, offset, XP_PLAIN, (xp_text){bytes, whole});
        offset += whole;
    }
    free(window.bytes);
    return offset >= input->size;
}

typedef struct {
    xp_window window;
    xp_buffer pending;
    xp_input *out;
    xp_error *err;
} copier;

static bool flush(copier *self) {
    if (self->pending.failed) return xp_fail_memory(self->err);
    size_t size = self->pending.size;
    self->pending.size = 0;
    return xp_input_append(self->out, self->pending.data, size, self->err);
}

static bool copy(copier *self, uint64_t start, uint64_t end) {
    for (size_t size; start < end; start += size) {
        size = XP_MIN(PIECE, end - start);
        const uint8_t *bytes = xp_window_at(&self->window, start, size, self->err);
        if (!bytes) return false;
        xp_buffer_append(&self->pending, bytes, size);
        if (self->pending.size >= PIECE && !flush(self)) return false;
    }
    return true;
}

static int compare_offsets(const void *left, const void *right) {
    return XP_ORDER(((const xp_edit *)left)->offset, ((const xp_edit *)right)->offset);
}

bool xp_edits_apply(xp_edits *edits, const xp_input *input, xp_input *out, xp_error *err) {
    copier self = {{.input = input, .read_ahead = PIECE}, .out = out, .err = err};
    uint64_t done = 0;
    bool ok = true;
    xp_vec_sort(&edits->all, compare_offsets);
    for (size_t i = 0; ok && i < edits->all.count; i++) {
        const xp_edit *edit = &edits->all.items[i];
        ok = copy(&self, done, edit->offset);
        xp_buffer_append(&self.pending, edits->texts.data + edit->start, edit->end - edit->start);
        done = edit->offset + edit->size;
    }
    if (ok) ok = copy(&self, done, input->size);
    if (ok) ok = flush(&self);
    free(self.window.bytes);
    xp_buffer_free(&self.pending);
    return ok;
}

void xp_edits_free(xp_edits *edits) {
    free(edits->all.items);
    xp_buffer_free(&edits->texts);
}
