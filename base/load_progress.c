#include "base/load_progress.h"

#include "base/vec.h"

static _Thread_local xp_loading *current;

xp_loading *xp_loading_current(void) { return current; }

xp_loading *xp_loading_adopt(xp_loading *loading) {
    xp_loading *before = current;
    current = loading;
    return before;
}

void xp_loading_begin_file(size_t index, size_t count) {
    if (!current) return;
    current->file = index;
    current->file_count = count;
}

void xp_loading_begin_stage(const char *stage, size_t total) {
    if (!current) return;
    current->done = 0;
    current->total = total;
    current->stage = stage;
}

void xp_loading_advance(size_t amount) {
    if (current) current->done += amount;
}

bool xp_loading_goes_on(xp_error *err) {
    return !current || !current->is_cancelled || xp_fail(err, XP_CANCELLED, "reading it was cancelled");
}

bool xp_loading_reserve(size_t bytes, xp_error *err) {
    if (!current) return true;
    current->reserved += bytes;
    return current->make_room(current, err);
}

void xp_loading_describe(const xp_loading *loading, xp_buffer *out) {
    size_t done = loading->done, total = loading->total, file_count = loading->file_count;
    const char *stage = loading->stage;
    if (file_count > 1) xp_buffer_printf(out, "file %zu of %zu, ", loading->file + 1, file_count);
    xp_buffer_puts(out, stage ? stage : "starting");
    if (total) xp_buffer_printf(out, ", %zu%%", 100 * XP_MIN(done, total) / total);
}
