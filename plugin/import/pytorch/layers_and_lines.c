/* What an event takes from those around it. An op is in a layer, perhaps in a compiled region, and below a line of the
 * user's code; an allocation and a launch are in an op; a kernel belongs to the op of its launch. The
 * FLOPs of an op go to the longest kernel that was launched within it. */
#include "import/pytorch/reader.h"

/* Python calls and ops are timed apart and need not nest in each other, so each sort has its own stack. */
enum { OPS, LAYERS, REGIONS, FRAMES, STACKS };

typedef struct {
    int64_t end;
    const char *text; /* a layer's path, a region's name or a frame */
    uint32_t op;
    uint32_t launcher; /* an index plus one, once the op has called the runtime */
    uint32_t cost;     /* an index plus one, if this op or one around it has FLOPs */
} open_event;

/* One execution of an op whose FLOPs are known. */
typedef struct {
    uint32_t op;
    uint32_t launcher;       /* of its longest kernel */
    const int64_t *duration; /* that kernel's; NULL until one is met */
} cost;

/* One execution of an op that called the runtime. */
typedef struct {
    uint32_t op, cost; /* as in an open event */
    bool has_launched;
} launcher;

typedef struct {
    chrome_trace *trace;
    xp_run *run;
    XP_VEC(open_event) open[STACKS];
    xp_map variants;     /* from a symbol and its surroundings to a symbol */
    xp_map paths;        /* from a path and a layer to an index into `texts` */
    xp_map outputs;      /* from an op and a size to a shape in `texts`, with a type after it */
    xp_map launcher_ids; /* by correlation key */
    XP_VEC(launcher) launchers;
    XP_VEC(cost) costs;
    XP_VEC(const char *) texts;
    size_t allocation_hint;
} attributor;

static pytorch_role role_of(const attributor *self, uint32_t symbol) {
    const pytorch_reader *reader = self->trace->state;
    return symbol < reader->roles.count ? reader->roles.items[symbol] : PYTORCH_PLAIN;
}

/* What encloses the moment `start`. One that ends just then encloses only an instant. */
static inline open_event innermost(attributor *self, size_t stack, xp_span span) {
    while (self->open[stack].count && xp_vec_last(&self->open[stack])->end < span.start + (span.end > span.start))
        self->open[stack].count--;
    return self->open[stack].count ? *xp_vec_last(&self->open[stack]) : (open_event){.op = XP_NONE};
}

static const char *path_to(attributor *self, const char *outer, const char *layer) {
    if (!outer) return layer;
    uint64_t key = xp_hash_pair((uintptr_t)outer, (uintptr_t)layer);
    uint32_t id = xp_map_get(&self->paths, key);
    if (id != XP_NONE) return self->texts.items[id];
    /* Only recursion gone wild gets so deep, and each level would copy the path. */
    enum { LONGEST_PATH = 2048 };
    const char *path = strlen(outer) > LONGEST_PATH ? outer : xp_intern_format(self->run, "%s/%s", outer, layer);
    return path && xp_map_put(&self->paths, key, (uint32_t)self->texts.count) && xp_vec_push(&self->texts, path) ? path
                                                                                                                 : NULL;
}

/* Gives `*symbol` the op `op`, and remembers that under `key`. */
static bool add_variant(attributor *self, uint64_t key, const xp_op *op, uint32_t *symbol) {
    xp_symbol variant = self->run->symbols.items[*symbol];
    variant.dispatch = op->program || variant.dispatch == XP_DISPATCH_GRAPH ? XP_DISPATCH_GRAPH : XP_DISPATCH_EAGER;
    if ((variant.op = xp_add_op(self->run, op)) == XP_NONE) return false;
    if ((*symbol = xp_add_symbol(self->run, &variant)) == XP_NONE) return false;
    return xp_map_put(&self->variants, key, *symbol);
}

static inline bool place_op(attributor *self, xp_span span, uint32_t *symbol) {
    const char *scope = innermost(self, LAYERS, span).text, *program = innermost(self, REGIONS, span).text,
               *source = innermost(self, FRAMES, span).text;
    if (!scope && !program && !source) return true;
    uint64_t key = xp_hash((uintptr_t)scope * 0x9e3779b97f4a7c15U + *symbol) ^
                   xp_hash(~((uintptr_t)program * 0xbf58476d1ce4e5b9U + (uintptr_t)source));
    uint32_t known = xp_map_get(&self->variants, key);
    if (known != XP_NONE) {
        *symbol = known;
        return true;
    }
    xp_op op = self->run->ops.items[self->run->symbols.items[*symbol].op];
    op.program = program;
    if (!op.scope) op.scope = scope;
    if (!op.source) op.source = source;
    return add_variant(self, key, &op, symbol);
}

/* One op allocates the same few sizes again and again. */
static bool describe_output(attributor *self, uint32_t op, xp_allocation *record) {
    uint64_t key = xp_hash_pair(op, (uint64_t)record->bytes);
    uint32_t id = xp_map_get(&self->outputs, key);
    if (id != XP_NONE) {
        record->shape = self->texts.items[id];
        record->data_type = self->texts.items[id + 1];
        return true;
    }
    if (!pytorch_guess_output(self->run, &self->run->ops.items[op], record)) return false;
    if (!xp_map_put(&self->outputs, key, (uint32_t)self->texts.count)) return false;
    if (!xp_vec_push(&self->texts, record->shape)) return false;
    return xp_vec_push(&self->texts, record->data_type);
}

static bool place_allocation(attributor *self, xp_span span, uint64_t source) {
    xp_allocation *record = pytorch_allocation_at(self->trace, source, &self->allocation_hint);
    uint32_t op = innermost(self, OPS, span).op;
    if (!record || record->is_free) return true;
    record->op = op == XP_NONE ? NULL : self->run->ops.items[op].name;
    record->region = innermost(self, LAYERS, span).text;
    return op == XP_NONE || !self->run->ops.items[op].expression || describe_output(self, op, record);
}

static bool open_in(attributor *self, size_t stack, xp_span span, const char *text, uint32_t op) {
    open_event event = {span.end, text, op, .cost = innermost(self, stack, span).cost};
    if (stack == OPS && !event.cost && self->run->ops.items[op].flops != XP_UNKNOWN &&
        ((pytorch_reader *)self->trace->state)->has_devices) {
        if (!xp_vec_push(&self->costs, (cost){op, XP_NONE, NULL})) return false;
        event.cost = (uint32_t)self->costs.count;
    }
    return xp_vec_push(&self->open[stack], event);
}

/* These allocate for the op around them. */
static bool only_allocates(const char *name) {
    return !strncmp(name, "aten::empty", strlen("aten::empty")) || !strcmp(name, "aten::resize_");
}

/* A call outside any op, such as a graph's replay, stands for itself. */
static bool find_launcher(attributor *self, uint32_t call_op, uint32_t *id) {
    open_event call = {.op = call_op}, *op = self->open[OPS].count ? xp_vec_last(&self->open[OPS]) : &call;
    if (!op->launcher) {
        if (!xp_vec_push(&self->launchers, (launcher){op->op, op->cost, false})) return false;
        op->launcher = (uint32_t)self->launchers.count;
    }
    *id = op->launcher - 1;
    return true;
}

/* `*launcher_id` is set for a call of the runtime. */
static inline bool visit(attributor *self, xp_events *events, uint32_t i, uint32_t *launcher_id) {
    pytorch_role role = role_of(self, events->symbol[i]);
    if (role == PYTORCH_PLAIN || role == PYTORCH_STEP) return true;
    xp_span span = xp_event_span(events, i);
    const char *label = xp_symbol_at(self->run, events, i)->label;
    if (role == PYTORCH_MEMORY) return place_allocation(self, span, events->origin[i].source);
    if (role == PYTORCH_USER_CODE) return open_in(self, FRAMES, span, label, XP_NONE);
    if (role == PYTORCH_MODULE) {
        const char *path = path_to(self, innermost(self, LAYERS, span).text, label);
        return path && open_in(self, LAYERS, span, path, XP_NONE);
    }
    if (role == PYTORCH_REGION && !innermost(self, REGIONS, span).text && !open_in(self, REGIONS, span, label, XP_NONE))
        return false;
    if (!place_op(self, span, &events->symbol[i])) return false;
    uint32_t own = xp_symbol_at(self->run, events, i)->op, outer = innermost(self, OPS, span).op;
    if (role == PYTORCH_CALL) return find_launcher(self, own, launcher_id);
    return (outer != XP_NONE && only_allocates(label)) || open_in(self, OPS, span, NULL, own);
}

static bool sweep_thread(attributor *self, xp_track *track) {
    xp_events *events = &track->events;
    bool has_devices = ((pytorch_reader *)self->trace->state)->has_devices;
    uint32_t *launcher_ids = has_devices ? xp_column_alloc(events->count, sizeof *launcher_ids) : NULL;
    bool ok = launcher_ids || !has_devices;
    for (size_t i = 0; i < STACKS; i++) self->open[i].count = 0;
    for (uint32_t i = 0; ok && i < events->count; i++) {
        uint32_t id = XP_NONE;
        ok = visit(self, events, i, &id);
        if (launcher_ids) launcher_ids[i] = id;
    }
    for (size_t i = 0; ok && launcher_ids && i < track->notes->notes.count; i++) {
        xp_note note = track->notes->notes.items[i];
        if (launcher_ids[note.index] != XP_NONE)
            ok = xp_map_put(&self->launcher_ids, note.key, launcher_ids[note.index]);
    }
    free(launcher_ids);
    return ok;
}

/* NULL unless the note is on work whose launch is known. */
static launcher *launcher_of(const attributor *self, const xp_track *track, xp_note note) {
    uint32_t id = xp_map_get(&self->launcher_ids, note.key);
    bool is_known = id < self->launchers.count && role_of(self, track->events.symbol[note.index]) == PYTORCH_WORK;
    return is_known ? &self->launchers.items[id] : NULL;
}

static void find_longest_kernels(attributor *self, const xp_track *track) {
    for (size_t i = 0; i < track->notes->notes.count; i++) {
        xp_note note = track->notes->notes.items[i];
        const launcher *by = launcher_of(self, track, note);
        if (!by || !by->cost || xp_symbol_at(self->run, &track->events, note.index)->kind != XP_KIND_COMPUTE) continue;
        cost *within = &self->costs.items[by->cost - 1];
        const int64_t *duration = &track->events.duration[note.index];
        if (!within->duration || *duration > *within->duration)
            *within = (cost){within->op, (uint32_t)(by - self->launchers.items), duration};
    }
}

static bool place_work(attributor *self, launcher *by, xp_events *events, uint32_t index) {
    uint32_t *symbol = &events->symbol[index];
    xp_turn turn = by->has_launched ? XP_TURN_LATER : XP_TURN_FIRST;
    by->has_launched = true;
    const cost *within = by->cost ? &self->costs.items[by->cost - 1] : NULL;
    if (within && within->launcher != (uint32_t)(by - self->launchers.items)) within = NULL;
    bool is_longest = within && within->duration == &events->duration[index];
    uint64_t key = xp_hash_pair((uint64_t)by->op << 16 | turn << 8 | is_longest,
                                (uint64_t)(within ? within->op : XP_NONE) << 32 | *symbol);
    uint32_t known = xp_map_get(&self->variants, key);
    if (known != XP_NONE) {
        *symbol = known;
        return true;
    }
    const xp_op *on_host = &self->run->ops.items[by->op];
    xp_op op = self->run->ops.items[self->run->symbols.items[*symbol].op];
    op.name = on_host->name;
    op.type = op.category = on_host->type;
    op.program = on_host->program;
    op.scope = on_host->scope;
    op.source = on_host->source;
    op.expression = on_host->expression;
    op.turn = (uint8_t)turn;
    if (within) {
        const xp_op *counted = &self->run->ops.items[within->op];
        op.flops = is_longest ? counted->flops : 0;
        op.moved_bytes = is_longest || counted->moved_bytes == XP_UNKNOWN ? counted->moved_bytes : 0;
        op.precision = counted->precision;
    }
    return add_variant(self, key, &op, symbol);
}

static bool attribute_stream(attributor *self, xp_track *track) {
    for (size_t i = 0; i < track->notes->notes.count; i++) {
        xp_note note = track->notes->notes.items[i];
        launcher *by = launcher_of(self, track, note);
        if (by && !place_work(self, by, &track->events, note.index)) return false;
    }
    return true;
}

bool pytorch_attribute(chrome_trace *trace) {
    attributor self = {.trace = trace, .run = trace->run};
    xp_track **tracks = self.run->tracks.items;
    bool ok = true;
    for (size_t i = trace->first_track; ok && i < self.run->tracks.count; i++)
        ok = tracks[i]->device != XP_NONE || sweep_thread(&self, tracks[i]);
    for (size_t i = trace->first_track; ok && self.costs.count && i < self.run->tracks.count; i++)
        if (tracks[i]->device != XP_NONE) find_longest_kernels(&self, tracks[i]);
    for (size_t i = trace->first_track; ok && i < self.run->tracks.count; i++)
        ok = tracks[i]->device == XP_NONE || attribute_stream(&self, tracks[i]);
    for (size_t i = 0; i < STACKS; i++) free(self.open[i].items);
    xp_map_free(&self.variants);
    xp_map_free(&self.paths);
    xp_map_free(&self.outputs);
    xp_map_free(&self.launcher_ids);
    free(self.launchers.items);
    free(self.costs.items);
    free((void *)self.texts.items);
    return ok;
}
