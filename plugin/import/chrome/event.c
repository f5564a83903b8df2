/* Single events, parsed in full from their place in the file. */
#include "codec/json/secrets.h"
#include "import/chrome/reader.h"

#include <strings.h>

enum { DEEPEST_FLATTENED = 4, TYPICAL_EVENT = 1 << 10 };

static bool is_key(xp_text key, const char *name) {
    return key.size == strlen(name) && strncasecmp(key.data, name, key.size) == 0;
}

/* One argument stands for all of an environment, under the key so far without its last dot. */
static void add_environment(chrome_parser *self) {
    if (self->key.size) xp_buffer_append(&self->texts, self->key.data, self->key.size - 1);
    else xp_buffer_puts(&self->texts, "environ");
    xp_buffer_putc(&self->texts, '\0');
    xp_buffer_append(&self->texts, XP_HIDDEN, sizeof XP_HIDDEN);
    self->texts.failed |= !xp_vec_push(&self->args, (chrome_arg){.type = JSON_STRING});
}

/* Keys and texts go into one buffer, each with a NUL after it. The buffer may move, so pointers come later. */
static void add_args(chrome_parser *self, unsigned depth) {
    size_t prefix = self->key.size, texts_size = self->texts.size, arg_count = self->args.count;
    unsigned signs = 0;
    for (xp_text key; json_member(&self->json, &key); self->key.size = prefix) {
        json_value value = json_read(&self->json);
        signs |= xp_environment_sign(key);
        xp_buffer_utf8(&self->key, key);
        xp_secrecy secrecy = value.type < JSON_ARRAY ? XP_PLAIN : xp_key_secrecy(xp_buffer_text(&self->key));
        if (value.type == JSON_OBJECT && !secrecy && depth < DEEPEST_FLATTENED) {
            xp_buffer_putc(&self->key, '.');
            add_args(self, depth + 1);
            continue;
        }
        xp_buffer_append(&self->texts, self->key.data, self->key.size);
        xp_buffer_putc(&self->texts, '\0');
        if (value.type < JSON_ARRAY) xp_buffer_utf8(&self->texts, value.text);
        else json_print(&self->json, value, secrecy, &self->texts);
        xp_buffer_putc(&self->texts, '\0');
        self->texts.failed |= !xp_vec_push(&self->args, (chrome_arg){.type = value.type});
    }
    if (signs != XP_WHOLE_ENVIRONMENT) return;
    self->texts.size = texts_size;
    self->args.count = arg_count;
    add_environment(self);
}

static void take_field(chrome_parser *self, xp_text key, xp_text text) {
    chrome_event *event = &self->event;
    if (is_key(key, "ph") && text.size) event->phase = *text.data;
    else if (is_key(key, "name")) event->name = text;
    else if (is_key(key, "cat")) event->category = text;
    else if (is_key(key, "pid")) event->pid = text;
    else if (is_key(key, "tid")) event->tid = text;
    else if (is_key(key, "id")) self->id = text;
    else if (is_key(key, "bp")) self->binds_to_enclosing = xp_text_is(text, "e");
}

bool chrome_parse(chrome_parser *self, uint64_t source) {
    const xp_text empty = {"", 0};
    self->event = (chrome_event){0, empty, empty, empty, empty, "", "", "", NULL, 0};
    self->id = empty;
    self->binds_to_enclosing = false;
    self->args.count = self->texts.size = 0;
    json_seek(&self->json, source);
    json_read(&self->json);
    for (xp_text key; json_member(&self->json, &key);) {
        json_value value = json_read(&self->json);
        if (value.type < JSON_ARRAY) take_field(self, key, value.text);
        else if (value.type == JSON_OBJECT && is_key(key, "args")) add_args(self, 0);
        else json_skip(&self->json, value);
    }
    if (self->texts.failed || self->key.failed) return false;
    const char *text = self->texts.data;
    for (size_t i = 0; i < self->args.count; i++) {
        self->args.items[i].key = text;
        self->args.items[i].text = text += strlen(text) + 1;
        text += strlen(text) + 1;
    }
    self->event.args = self->args.items;
    self->event.arg_count = self->args.count;
    return true;
}

chrome_parser chrome_parser_open(const xp_input *input) {
    /* Any offset but 0, where the scanner would look for a byte order mark. */
    chrome_parser self = {.json = json_scanner_open(input, input->size)};
    self.json.read_ahead = TYPICAL_EVENT;
    return self;
}

bool chrome_parser_close(chrome_parser *self, xp_error *err) {
    free(self->args.items);
    xp_buffer_free(&self->key);
    xp_buffer_free(&self->texts);
    return json_scanner_close(&self->json, err);
}

xp_text chrome_arg_text(const chrome_event *event, const char *key) {
    for (size_t i = 0; i < event->arg_count; i++)
        if ((*event->args[i].key | ' ') == (*key | ' ') && strcasecmp(event->args[i].key, key) == 0)
            return xp_text_of(event->args[i].text);
    return xp_text_of("");
}

/* An integer too large for 64 bits keeps its digits, as text. */
static xp_value value_of(const chrome_arg *arg) {
    xp_text text = xp_text_of(arg->text);
    int64_t integer;
    if (arg->type == JSON_NULL) return xp_null();
    if (arg->type == JSON_BOOLEAN) return xp_boolean(*arg->text == 't');
    if (arg->type != JSON_NUMBER) return xp_string(arg->text);
    if (xp_text_to_i64(text, &integer) && integer != XP_UNKNOWN) return xp_integer(integer);
    return strpbrk(arg->text, ".eE") && !isnan(json_to_real(text)) ? xp_real(json_to_real(text)) : xp_string(arg->text);
}

static int compare_keys(const void *left, const void *right) {
    return XP_ORDER(((const xp_pair *)left)->key, ((const xp_pair *)right)->key);
}

bool chrome_read_args(void *file, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    (void)track;
    const chrome_file *self = file;
    const xp_pair *end =
        self->ends.count ? bsearch(&(xp_pair){source, 0}, self->ends.items, self->ends.count, sizeof *end, compare_keys)
                         : NULL;
    const uint64_t sources[] = {source, end ? end->value : 0};
    chrome_parser parser = chrome_parser_open(&self->input);
    bool ok = xp_input_check_unchanged(&self->input, err);
    for (size_t i = 0; ok && i < (end ? 2 : 1); i++) {
        ok = chrome_parse(&parser, sources[i]) || xp_fail_memory(err);
        for (size_t a = 0; ok && a < parser.args.count; a++)
            visit(context, parser.args.items[a].key, value_of(&parser.args.items[a]));
    }
    return chrome_parser_close(&parser, err) && ok;
}
