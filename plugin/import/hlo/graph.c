/* A module as the model's graph. Instructions and computations keep their indexes. */
#include "import/hlo/hlo.h"

typedef struct {
    hlo_module *module;
    xp_graph *graph;
    xp_buffer scratch;
    XP_VEC(uint32_t) indexes;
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
    xp_wire ids = calls ? hlo_field(of->message, CALLS) : of->operands;
    self->indexes.count = 0;
    for (uint64_t id; xp_wire_varint(&ids, &id);) {
        const hlo_instruction *operand = calls ? NULL : hlo_resolve(module, of, id);
        uint32_t index = operand ? (uint32_t)(operand - module->instructions.items) : XP_NONE;
        if (calls) index = xp_map_get(&module->computation_ids, id);
        if (index == XP_NONE) module->damaged = true;
        else self->failed |= !xp_vec_push(&self->indexes, index);
    }
    size_t count = self->indexes.count;
    uint32_t *items = count ? xp_arena_alloc(&self->graph->arena, count, sizeof *items) : NULL;
    self->failed |= count && !items;
    return items ? (xp_indexes){memcpy(items, self->indexes.items, count * sizeof *items), (uint32_t)count}
                 : (xp_indexes){0};
}

/* Stacks are long, and many instructions share each. */
static const char *stack_of(filler *self, xp_wire metadata) {
    uint64_t frame = (uint64_t)hlo_number(metadata, STACK_FRAME);
    uint32_t known = xp_map_get(&self->stack_ids, frame);
    if (known < self->stacks.count) return self->stacks.items[known];
    hlo_print_stack(&self->scratch, self->module, metadata);
    const char *stack = keep_if_any(self, printed(self));
    self->failed |=
        !xp_map_put(&self->stack_ids, frame, (uint32_t)self->stacks.count) || !xp_vec_push(&self->stacks, stack);
    return stack;
}

static xp_instruction_role role_of(const hlo_instruction *of) {
    if (hlo_is(of, "parameter")) return XP_PARAMETER;
    if (hlo_is(of, "tuple")) return XP_TUPLE;
    if (hlo_is(of, "get-tuple-element")) return XP_GET_TUPLE_ELEMENT;
    return hlo_is(of, "fusion") && hlo_has(of->message, CALLS) ? XP_FUSION : XP_OTHER_INSTRUCTION;
}

static xp_instruction describe(filler *self, const hlo_instruction *from) {
    xp_wire metadata = hlo_field(from->message, METADATA);
    hlo_cost cost = hlo_instruction_cost(self->module, from);
    xp_instruction to = {.name = keep(self, from->name),
                         .opcode = keep(self, from->opcode),
                         .category = keep(self, hlo_category(from)),
                         .op = keep_if_any(self, hlo_text(metadata, OP_NAME)),
                         .type = keep_if_any(self, hlo_text(metadata, OP_TYPE)),
                         .original = keep_if_any(self, hlo_text(metadata, DEDUPLICATED_NAME)),
                         .settings = keep_if_any(self, hlo_settings(self->module, from)),
                         .computation = from->computation,
                         .role = role_of(from),
                         .parameter = hlo_number(from->message, PARAMETER_NUMBER),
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
    graph->name = keep(&self, hlo_text(module->message, MODULE_NAME));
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
        graph->flops = cost.flops, graph->moved_bytes = cost.bytes, graph->uncounted = cost.uncounted;
    }
    graph->damaged = module->damaged;
    bool ok = !self.failed && !self.scratch.failed && hlo_fill_plan(module, graph);
    xp_buffer_free(&self.scratch);
    free(self.indexes.items);
    free((void *)self.stacks.items);
    xp_map_free(&self.stack_ids);
    return ok;
}
