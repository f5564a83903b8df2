/* An event's arguments, on their way from its reader. */
#include "base/buffer.h"
#include "model/run.h"

typedef struct {
    xp_arg_visitor *visit;
    void *context;
    xp_buffer key, text;
} cleaner;

static const char *as_utf8(const char *string, xp_buffer *room) {
    xp_text text = xp_text_of(string);
    if (xp_utf8_clean_prefix(text) == text.size) return string;
    room->size = 0;
    xp_buffer_utf8(room, text);
    return xp_buffer_string(room);
}

static void visit_clean(void *context, const char *key, xp_value value) {
    cleaner *self = context;
    key = as_utf8(key, &self->key);
    if (value.type == XP_TEXT) value.text = as_utf8(value.text, &self->text);
    if (!self->key.failed && !self->text.failed) self->visit(self->context, key, value);
}

bool xp_event_args(const xp_run *run, xp_event event, xp_arg_visitor *visit, void *context, xp_error *err) {
    const xp_file *file = &run->files.items[event.track->file];
    if (!file->read_args) return true;
    cleaner self = {visit, .context = context};
    uint64_t source = event.track->events.origin[event.index].source;
    bool ok = (file->read_args(file->reader, event.track, source, visit_clean, &self, err) ||
               xp_context(err, "%s", file->name)) &&
              ((!self.key.failed && !self.text.failed) || xp_fail_memory(err));
    xp_buffer_free(&self.key);
    xp_buffer_free(&self.text);
    return ok;
}
