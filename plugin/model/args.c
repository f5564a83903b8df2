/* An event's arguments, on their way from its reader. */
#include "base/buffer.h"
#include "model/run.h"
#include "secrets/filter.h"

typedef struct {
    xp_arg_visitor *visit;
    void *context;
    xp_field_history history;
    xp_buffer key, text, shown_key, shown_text;
} cleaner;

static const char *as_utf8(const char *string, xp_buffer *room) {
    xp_text text = xp_text_of(string);
    if (xp_utf8_clean_prefix(text) == text.size) return string;
    room->size = 0;
    xp_buffer_utf8(room, text);
    return xp_buffer_string(room);
}

static bool has_failed(const cleaner *self) {
    return self->key.failed || self->text.failed || self->shown_key.failed || self->shown_text.failed;
}

static void visit_clean(void *context, const char *key, xp_value value) {
    cleaner *self = context;
    key = as_utf8(key, &self->key);
    xp_text name = xp_text_of(key), text = xp_text_of(value.type == XP_TEXT ? as_utf8(value.text, &self->text) : "");
    xp_secrecy named = xp_key_secrecy(name), implied = xp_implied_secrecy(&self->history, name, text);
    xp_secrecy secrecy = XP_MAX(named, implied);
    if (value.type == XP_TEXT) {
        xp_hide_secrets(secrecy, &text, &self->shown_text);
        value.text = text.data;
    } else if (secrecy == XP_SECRET && (value.type == XP_INTEGER || value.type == XP_REAL)) {
        value = xp_string(XP_HIDDEN);
    }
    xp_hide_secrets(XP_PLAIN, &name, &self->shown_key);
    if (!has_failed(self)) self->visit(self->context, name.data, value);
}

bool xp_event_args(const xp_run *run, xp_event_ref event, xp_arg_visitor *visit, void *context, xp_error *err) {
    const xp_file *file = &run->files.items[event.track->file];
    if (!file->read_args) return true;
    cleaner self = {visit, .context = context};
    uint64_t source = event.track->events.origin[event.index].source;
    bool ok = file->read_args(file->reader, event.track, source, visit_clean, &self, err);
    if (!ok) xp_error_prefix(err, "%s", file->name);
    else if (has_failed(&self)) ok = xp_fail_memory(err);
    xp_buffer_free(&self.key);
    xp_buffer_free(&self.text);
    xp_buffer_free(&self.shown_key);
    xp_buffer_free(&self.shown_text);
    return ok;
}
