#include "import/conventions/code_notes.h"

#include "model/build.h"
#include "model/source_location.h"

enum { SOURCE, CODE, NAME, FUNCTION, CHANGE, HAS_RUN, INPUTS, IN_PIPELINE, WIDTH, LONGEST, MEAN, FIELD_COUNT };

typedef struct {
    xp_run *run;
    const char *fields[FIELD_COUNT]; /* of the latest note; NULL where it has none */
    XP_VEC(const char *) texts;
    xp_map source_of_name, inputs_of_name, pipeline_names; /* of an op or a layer, by its hash */
    xp_map known_lines;
    bool failed;
} note_reader;

static void take_field(void *context, const char *key, xp_value value) {
    static const char *const keys[FIELD_COUNT] = {"source", "code",        "name",  "function", "change", "has_run",
                                                  "inputs", "in_pipeline", "width", "longest",  "mean"};
    note_reader *self = context;
    for (size_t i = 0; value.type == XP_TEXT && *value.text && i < FIELD_COUNT; i++)
        if (!strcmp(key, keys[i])) self->failed |= !(self->fields[i] = xp_intern(self->run, xp_text_of(value.text)));
}

static bool add_code(note_reader *self, xp_location at) {
    uint64_t key = (uintptr_t)self->fields[SOURCE];
    if (xp_map_get(&self->known_lines, key) != XP_NONE) return true;
    xp_code_line line = {xp_intern(self->run, at.file), self->fields[CODE], at.line, self->fields[HAS_RUN]};
    return line.file && xp_map_put(&self->known_lines, key, 0) && xp_vec_push(&self->run->code, line);
}

static bool remember(note_reader *self, xp_map *of_name, const char *text) {
    uint64_t key = xp_text_hash(xp_text_of(self->fields[NAME]));
    return !text || (xp_map_put(of_name, key, (uint32_t)self->texts.count) && xp_vec_push(&self->texts, text));
}

static int64_t count_in(const char *text) {
    int64_t count;
    return text && xp_text_to_i64(xp_text_of(text), &count) ? count : 0;
}

static bool add_padding(const note_reader *self, uint32_t host) {
    xp_padding seen = {host, count_in(self->fields[WIDTH]), count_in(self->fields[LONGEST]),
                       count_in(self->fields[MEAN])};
    bool is_sound = 0 <= seen.mean && seen.mean <= seen.longest && seen.longest <= seen.width && seen.longest;
    return !is_sound || xp_vec_push(&self->run->paddings, seen);
}

static bool add_note(note_reader *self, xp_event_ref event) {
    const char *const *fields = self->fields;
    xp_location at;
    bool has_line = fields[SOURCE] && xp_parse_location(xp_text_of(fields[SOURCE]), &at) && at.line;
    if (has_line && fields[CODE]) return add_code(self, at);
    if (fields[NAME])
        return remember(self, &self->source_of_name, has_line ? fields[SOURCE] : NULL) &&
               remember(self, &self->inputs_of_name, fields[INPUTS]) &&
               remember(self, &self->pipeline_names, fields[IN_PIPELINE]);
    if (fields[WIDTH]) return add_padding(self, event.track->host);
    xp_compilation again = {event.track->host, event.track->events.start[event.index], fields[FUNCTION], fields[CHANGE],
                            has_line ? fields[SOURCE] : NULL};
    return !again.function || xp_vec_push(&self->run->compilations, again);
}

static bool read_track(note_reader *self, xp_track *track, xp_error *err) {
    for (uint32_t i = 0; i < track->events.count; i++) {
        if (xp_symbol_at(self->run, &track->events, i)->loop_role != XP_NOTES_CODE) return true;
        memset((void *)self->fields, 0, sizeof self->fields);
        if (!xp_event_args(self->run, (xp_event_ref){track, i}, take_field, self, err)) return false;
        if (self->failed || !add_note(self, (xp_event_ref){track, i})) return xp_fail_memory(err);
    }
    return true;
}

static const char *source_named(const note_reader *self, xp_text name) {
    uint32_t id = xp_map_get(&self->source_of_name, xp_text_hash(name));
    return id == XP_NONE ? NULL : self->texts.items[id];
}

static xp_text without_last_part(xp_text path) {
    return xp_text_head(path, path.size - XP_MIN(xp_text_after_last(path, "/").size + 1, path.size));
}

/* Calls put scopes before an op's own name, and a gradient's name goes on after its op's. */
static const char *source_of_op(const note_reader *self, xp_text name) {
    enum { MAX_SCOPES = 4 };
    for (int skipped = 0; name.size && skipped < MAX_SCOPES; skipped++, xp_text_cut(&name, '/')) {
        const char *source = source_named(self, name);
        if (!source && xp_text_has(without_last_part(name), "/")) source = source_named(self, without_last_part(name));
        if (source && (!skipped || xp_text_has(name, "/") || skipped == 1)) return source;
    }
    return NULL;
}

/* Keras numbers a layer's scope when it is called again, as when a function is traced. */
static const char *source_of_layer(const note_reader *self, xp_text layers) {
    for (; layers.size; layers = without_last_part(layers)) {
        xp_text layer = xp_text_after_last(layers, "/"), number = xp_text_after_last(layer, "_");
        const char *source = source_named(self, layer);
        if (!source && number.size < layer.size && xp_text_to_i64(number, &(int64_t){0}))
            source = source_named(self, xp_text_head(layer, layer.size - number.size - 1));
        if (source) return source;
    }
    return NULL;
}

/* A fused op has the name of one of its parts, and not that one's inputs. */
static void add_inputs(const note_reader *self, xp_op *op) {
    for (xp_text name = xp_text_of(op->name); name.size && !op->expression && op->type; xp_text_cut(&name, '/')) {
        uint32_t id = xp_map_get(&self->inputs_of_name, xp_text_hash(name));
        xp_text inputs = xp_text_of(id == XP_NONE ? "" : self->texts.items[id]), type = xp_text_cut(&inputs, '(');
        if (type.size && memmem(op->type, strlen(op->type), type.data, type.size)) op->expression = type.data;
    }
}

static void place_op(const note_reader *self, xp_op *op) {
    xp_location at;
    if (!op->name) return;
    op->is_in_pipeline = xp_map_get(&self->pipeline_names, xp_text_hash(xp_text_of(op->name))) != XP_NONE;
    if (op->name == op->type && !op->is_in_pipeline) return; /* an eager op */
    add_inputs(self, op);
    if (op->source && xp_parse_location(xp_text_of(op->source), &at) && !xp_is_library(at.file)) return;
    const char *source = source_of_op(self, xp_text_of(op->name));
    if (!source && op->layer) source = source_of_layer(self, xp_text_of(op->layer));
    if (source) op->source = source;
}

bool xp_read_code_notes(xp_run *run, xp_error *err) {
    note_reader self = {.run = run};
    bool ok = true;
    for (size_t t = 0; ok && t < run->tracks.count; t++) ok = read_track(&self, run->tracks.items[t], err);
    for (size_t i = 0; ok && self.texts.count && i < run->ops.count; i++) place_op(&self, &run->ops.items[i]);
    for (xp_symbol *symbol = run->symbols.items; ok && symbol < run->symbols.items + run->symbols.count; symbol++)
        if (symbol->kind == XP_KIND_COMPUTE && symbol->op != XP_NONE && run->ops.items[symbol->op].is_in_pipeline)
            symbol->kind = XP_KIND_PIPELINE;
    xp_map_free(&self.pipeline_names);
    free((void *)self.texts.items);
    xp_map_free(&self.inputs_of_name);
    xp_map_free(&self.source_of_name);
    xp_map_free(&self.known_lines);
    return ok;
}
