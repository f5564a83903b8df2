#include "timeline/derived_rows.h"

/* Scopes below the deepest lane stay in its label. */
enum { MAX_DEPTH = 64 };

/* A span ends at a pause that is longer than this, and than twice the span. */
#define LONGEST_SHORT_PAUSE INT64_C(1000000000)

struct xp_derived {
    xp_events events;
    XP_VEC(xp_symbol) symbols;
    xp_strings labels;
};

const xp_op *xp_derivable_op(const xp_run *run, const xp_symbol *symbol) {
    return symbol->op != XP_NONE && xp_kind_is_work(symbol->kind) ? &run->ops.items[symbol->op] : NULL;
}

/* Fills `labels` from the outermost lane down, and returns how many there are. */
static uint32_t labels_of(const xp_op *op, xp_row_type type, xp_text labels[static MAX_DEPTH]) {
    const char *whole = type == XP_ROW_MODULES ? op->program : op->name;
    if (!whole || (type == XP_ROW_OPS && !op->instruction)) return 0;
    xp_text rest = labels[0] = xp_text_of(whole);
    if (type != XP_ROW_SCOPES) return 1;
    size_t last = xp_text_after_last(rest, "/").size;
    rest.size = last < rest.size ? rest.size - last - 1 : 0;
    if (op->scope) rest = xp_text_of(op->scope);
    uint32_t depth = 0;
    while (rest.size && depth < MAX_DEPTH - 1) labels[depth++] = xp_text_cut(&rest, '/');
    if (rest.size) labels[depth++] = rest;
    return depth;
}

uint32_t xp_derived_depth(const xp_op *op, xp_row_type type) {
    xp_text labels[MAX_DEPTH];
    return labels_of(op, type, labels);
}

typedef struct {
    const xp_run *run;
    xp_row *row;
    struct xp_derived *out;
    xp_map symbol_ids, path_of_op;
    XP_VEC(uint32_t) paths;   /* for each op met, its symbol in each lane, then XP_NONE */
    uint32_t last[MAX_DEPTH]; /* each lane's latest span */
    uint32_t open_depth;
} deriver;

static uint32_t symbol_for(deriver *self, xp_text text, const xp_symbol *source) {
    bool is_op = self->row->type == XP_ROW_OPS;
    const char *name = xp_strings_add(&self->out->labels, text);
    uint32_t id = xp_map_get(&self->symbol_ids, (uintptr_t)name);
    if (!name || id != XP_NONE) return id;
    xp_symbol symbol = {name, is_op ? xp_text_after_last(xp_text_of(name), "/").data : name,
                        is_op ? source->op : XP_NONE, .kind = is_op ? source->kind : XP_KIND_SCOPE};
    id = (uint32_t)self->out->symbols.count;
    return xp_vec_push(&self->out->symbols, symbol) && xp_map_put(&self->symbol_ids, (uintptr_t)name, id) ? id
                                                                                                          : XP_NONE;
}

static const uint32_t *path_of(deriver *self, const xp_symbol *source) {
    uint32_t at = xp_map_get(&self->path_of_op, source->op);
    if (at != XP_NONE) return &self->paths.items[at];
    xp_text labels[MAX_DEPTH];
    at = (uint32_t)self->paths.count;
    for (uint32_t i = 0, depth = labels_of(&self->run->ops.items[source->op], self->row->type, labels); i < depth;
         i++) {
        uint32_t symbol = symbol_for(self, labels[i], source);
        if (symbol == XP_NONE || !xp_vec_push(&self->paths, symbol)) return NULL;
    }
    return xp_vec_push(&self->paths, XP_NONE) && xp_map_put(&self->path_of_op, source->op, at) ? &self->paths.items[at]
                                                                                               : NULL;
}

static bool continues(const xp_events *spans, uint32_t span, uint32_t symbol, xp_span next, uint32_t step) {
    int64_t pause = next.start - xp_event_end(spans, span);
    return spans->symbol[span] == symbol && spans->origin[span].step == step &&
           (pause <= LONGEST_SHORT_PAUSE || pause / 2 <= spans->duration[span]);
}

static bool add_event(deriver *self, const uint32_t *path, uint32_t i) {
    const xp_events *source = &self->row->track->events;
    xp_events *spans = &self->out->events;
    xp_span next = xp_event_span(source, i);
    uint32_t depth = 0, step = source->origin[i].step;
    for (; depth < self->open_depth && continues(spans, self->last[depth], path[depth], next, step); depth++)
        spans->duration[self->last[depth]] =
            XP_MAX(next.end, xp_event_end(spans, self->last[depth])) - spans->start[self->last[depth]];
    for (; path[depth] != XP_NONE; depth++) {
        if (depth < self->row->lanes.count) next.start = XP_MAX(next.start, xp_event_end(spans, self->last[depth]));
        if (next.start > next.end) break; /* inside the span before, which it overlaps */
        self->last[depth] = spans->count;
        if (!xp_events_append(spans, next, path[depth], i)) return false;
        if (!xp_lanes_place(&self->row->lanes, depth, self->last[depth])) return false;
        spans->origin[self->last[depth]].step = step;
    }
    self->open_depth = depth;
    return true;
}

static bool derive_from_ops(const xp_run *run, xp_row *row) {
    deriver self = {.run = run, .row = row, .out = row->derived};
    const xp_events *source = &row->track->events;
    bool ok = true;
    for (uint32_t i = 0; ok && i < source->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, source, i);
        if (!xp_derivable_op(run, symbol)) continue;
        const uint32_t *path = path_of(&self, symbol);
        ok = path && add_event(&self, path, i);
    }
    xp_map_free(&self.symbol_ids);
    xp_map_free(&self.path_of_op);
    free(self.paths.items);
    return ok && xp_lanes_index(&row->lanes, &self.out->events);
}

static bool derive_steps(const xp_run *run, xp_row *row) {
    const xp_host *host = &run->hosts.items[row->host];
    struct xp_derived *out = row->derived;
    for (uint32_t i = 0, id = host->first_step; i < host->step_count; i++, id++) {
        const xp_step *step = &run->steps.items[id];
        xp_symbol symbol = {step->name, step->name, XP_NONE, .kind = XP_KIND_STEP};
        if (!xp_vec_push(&out->symbols, symbol)) return false;
        if (!xp_events_append(&out->events, step->span, i, id)) return false;
        out->events.origin[i].step = id;
    }
    return xp_lanes_pack(&row->lanes, &out->events);
}

bool xp_derive(const xp_run *run, xp_row *row) {
    row->derived = calloc(1, sizeof *row->derived);
    if (!row->derived || !(row->type == XP_ROW_STEPS ? derive_steps : derive_from_ops)(run, row)) {
        xp_derived_free(row->derived);
        xp_lanes_free(&row->lanes);
        row->derived = NULL;
        return false;
    }
    row->events = &row->derived->events;
    row->symbols = row->derived->symbols.items;
    return true;
}

void xp_derived_free(struct xp_derived *derived) {
    if (!derived) return;
    xp_events_free(&derived->events);
    free(derived->symbols.items);
    xp_strings_free(&derived->labels);
    free(derived);
}
