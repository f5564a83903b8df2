#include "base/task.h"

#include "base/vec.h"

static _Thread_local xp_task *current;

xp_task *xp_task_current(void) { return current; }

xp_task *xp_task_adopt(xp_task *task) {
    xp_task *before = current;
    current = task;
    return before;
}

void xp_task_begin_file(size_t index, size_t count) {
    if (!current) return;
    current->file = index;
    current->file_count = count;
}

void xp_task_begin_stage(const char *stage, size_t total) {
    if (!current) return;
    current->done = 0;
    current->total = total;
    current->stage = stage;
}

void xp_task_advance(size_t amount) {
    if (current) current->done += amount;
}

bool xp_task_goes_on(xp_error *err) {
    return !current || !current->is_cancelled || xp_fail(err, XP_CANCELLED, "reading it was cancelled");
}

bool xp_task_reserve(size_t bytes, xp_error *err) {
    if (!current) return true;
    current->reserved += bytes;
    return current->make_room(current, err);
}

void xp_task_describe(const xp_task *task, xp_buffer *out) {
    size_t done = task->done, total = task->total, file_count = task->file_count;
    const char *stage = task->stage;
    if (file_count > 1) xp_buffer_printf(out, "file %zu of %zu, ", task->file + 1, file_count);
    xp_buffer_puts(out, stage ? stage : "starting");
    if (total) xp_buffer_printf(out, ", %zu%%", 100 * XP_MIN(done, total) / total);
}
