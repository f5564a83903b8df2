/* A module as the model's graph. Instructions and computations keep their indexes. */
#include "import/hlo/hlo.h"

typedef struct {
    hlo_module *module;
    xp_graph *graph;
    xp_buffer scratch;
    XP_VEC(const char *) stacks;
    xp_map stack_ids; /* by frame */
    bool failed;
} filler;

static const char *keep(filler *self, xp_text text) {
    const char *string = xp_strings_add(&self->graph->strings, text);
    self->failed |= !string;
    return string;
}

static const char *keep_if_any(filler *self, xp_text text) { return text.size ? keep(self, text) : NULL; }

/* What has been printed to the scratch buffer, which is then empty again. */
static xp_text printed(filler *self) {
    xp_text text = xp_buffer_text(&self->scratch);
    self->scratch.size = 0;
    return text;
}

/* Of the operands, or of the called computations. Those that are missing are left out. */
static xp_indexes resolve(filler *self, const hlo_instruction *of, bool calls) {
    hlo_module *module = self->module;
    const uint64_t *ids = calls ? of->message->called_ids : of->message->operand_ids;
    size_t count = calls ? of->message->n_called_ids : of->message->n_operand_ids;
    uint32_t *items = count ? xp_arena_alloc(&self->graph->arena, count, sizeof *items) : NULL, found = 0;
    self->failed |= count && !items;
    for (size_t i = 0; items && i < count; i++) {
        const hlo_instruction *operand = calls ? NULL : hlo_resolve(module, of, ids[i]);
        uint32_t index = operand ? (uint32_t)(operand - module->instructions.items) : XP_NONE;
        if (calls) index = xp_map_get(&module->computation_ids, ids[i]);
        if (index == XP_NONE) module->state.damaged = true;
        else items[found++] = index;
    }
    return (xp_indexes){items, found};
}

/* Stacks are long, and many instructions share each. */
static const char *stack_of(filler *self, const HloMetadata *metadata) {
    uint64_t frame = (uint64_t)metadata->stack_frame_id;
    uint32_t known = xp_map_get(&self->stack_ids, frame);
    if (known < self->stacks.count) return self->stacks.items[known];
    hlo_print_stack(&self->scratch, self->module, metadata);
    const char *stack = keep_if_any(self, printed(self));
    self->failed |= !xp_map_put(&self->stack_ids, frame, (uint32_t)self->stacks.count);
    self->failed |= !xp_vec_push(&self->stacks, stack);
    return stack;
}

static xp_instruction_role role_of(const hlo_instruction *of) {
    if (hlo_is(of, "parameter")) return XP_PARAMETER;
    if (hlo_is(of, "tuple")) return XP_TUPLE;
    if (hlo_is(of, "get-tuple-element")) return XP_GET_TUPLE_ELEMENT;
    return hlo_is(of, "fusion") && of->message->n_called_ids ? XP_FUSION : XP_OTHER_INSTRUCTION;
}

static xp_instruction describe(filler *self, const hlo_instruction *from) {
    const HloMetadata *metadata = XP_OR_EMPTY(from->message->metadata);
    hlo_cost cost = hlo_instruction_cost(self->module, from);
    xp_instruction to = {.name = keep(self, from->name),
                         .opcode = keep(self, from->opcode),
                         .category = keep(self, hlo_category(from)),
                         .op = keep_if_any(self, xp_bytes_text(metadata->op_name)),
                         .type = keep_if_any(self, xp_bytes_text(metadata->op_type)),
                         .original = keep_if_any(self, xp_bytes_text(metadata->deduplicated_name)),
                         .settings = keep_if_any(self, hlo_settings(self->module, from)),
                         .computation = from->computation,
                         .role = role_of(from),
                         .parameter = from->message->parameter_number,
                         .flops = cost.uncounted ? NAN : cost.flops,
                         .moved_bytes = cost.bytes};
    to.operands = resolve(self, from, false);
    to.calls = resolve(self, from, true);
    if (to.role == XP_FUSION && !to.calls.count) to.role = XP_OTHER_INSTRUCTION;
    to.stack = stack_of(self, metadata);
    hlo_print_source(&self->scratch, self->module, metadata);
    to.source = keep_if_any(self, printed(self));
    hlo_print_shape(&self->scratch, from->shape, true);
    to.shape = keep(self, printed(self));
    hlo_print_instruction(&self->scratch, self->module, from, (hlo_style){.percent = true});
    to.text = keep(self, printed(self));
    return to;
}

bool hlo_fill_graph(hlo_module *module, xp_graph *graph) {
    filler self = {module, graph, .failed = false};
    hlo_unpack_all(module);
    graph->name = keep(&self, module->name);
    for (size_t i = 0; !self.failed && i < module->computations.count; i++) {
        const hlo_computation *from = &module->computations.items[i];
        xp_computation to = {keep(&self, from->name), from->first, from->count, from->root, XP_NONE};
        self.failed |= !xp_vec_push(&graph->computations, to);
    }
    for (size_t i = 0; !self.failed && i < module->instructions.count; i++) {
        xp_instruction instruction = describe(&self, &module->instructions.items[i]);
        self.failed |= !xp_vec_push(&graph->instructions, instruction);
    }
    graph->entry = module->entry;
    graph->flops = graph->moved_bytes = graph->uncounted = NAN;
    if (module->entry != XP_NONE) {
        hlo_cost cost = hlo_computation_cost(module, &module->computations.items[module->entry]);
        graph->flops = cost.flops;
        graph->moved_bytes = cost.bytes;
        graph->uncounted = cost.uncounted;
    }
    bool ok = !self.failed && !self.scratch.failed && hlo_fill_plan(module, graph);
    graph->damaged |= module->state.damaged;
    xp_buffer_free(&self.scratch);
    free((void *)self.stacks.items);
    xp_map_free(&self.stack_ids);
    return ok && !module->state.failed;
}
