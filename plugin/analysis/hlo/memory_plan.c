#include "analysis/hlo/memory_plan.h"

const xp_planned_value *xp_largest_value(const xp_graph *graph, const xp_block *block) {
    const xp_planned_value *largest = NULL;
    for (uint32_t i = 0; i < block->count; i++) {
        const xp_planned_value *value = &graph->values.items[block->first + i];
        if (value->bytes > (largest ? largest->bytes : 0)) largest = value;
    }
    return largest;
}

int64_t xp_unpadded_bytes(const xp_graph *graph, const xp_block *block) {
    const xp_planned_value *value = xp_largest_value(graph, block);
    return XP_MAX(block->bytes - (value ? value->bytes - value->unpadded_bytes : 0), 0);
}

xp_purpose xp_block_purpose(const xp_block *block) {
    if (block->is_parameter) return XP_FOR_PARAMETER;
    if (block->is_output) return XP_FOR_OUTPUT;
    return block->is_thread_local ? XP_FOR_THREAD_LOCAL : block->is_constant ? XP_FOR_CONSTANT : XP_FOR_TEMPORARY;
}

static bool is_temporary_in(const xp_graph *graph, const xp_heap_change *change, int64_t space) {
    const xp_block *block = &graph->blocks.items[graph->values.items[change->value].block];
    return block->space == space && xp_block_is_temporary(block);
}

/* Heaps have no common order, so only the busiest can be followed. */
static void choose_heap(xp_plan *self, const xp_graph *graph) {
    uint32_t max = 0;
    for (size_t h = 0; h < graph->heaps.count; h++) {
        const xp_heap_change *changes = &graph->changes.items[graph->heaps.items[h].first];
        uint32_t count = graph->heaps.items[h].count, own = 0;
        for (uint32_t i = 0; i < count; i++) own += is_temporary_in(graph, &changes[i], self->space);
        if (own > max) {
            max = own;
            self->changes = changes;
            self->change_count = count;
        }
    }
    for (uint32_t i = 0; i < self->change_count; i++)
        if (is_temporary_in(graph, &self->changes[i], self->space))
            self->is_followed[graph->values.items[self->changes[i].value].block] = true;
}

typedef struct {
    uint32_t owner_plus_one;      /* 0 if its memory is its own */
    uint32_t holders, live_range; /* of its own memory */
} ownership;

static uint32_t owner_of(const ownership *ownerships, uint32_t value) {
    return ownerships[value].owner_plus_one ? ownerships[value].owner_plus_one - 1 : value;
}

static bool apply(xp_plan *self, const xp_graph *graph, ownership *ownerships, uint32_t at) {
    const xp_heap_change *change = &self->changes[at];
    xp_level *level = &self->levels[at + 1];
    *level = self->levels[at];
    if (change->what == XP_VALUE_SHARES)
        ownerships[change->value].owner_plus_one = owner_of(ownerships, change->shared) + 1;
    uint32_t owner = owner_of(ownerships, change->value);
    const xp_planned_value *value = &graph->values.items[owner];
    ownership *memory = &ownerships[owner];
    if (!self->is_followed[value->block]) return true;
    if (change->what == XP_VALUE_ENDS) {
        if (!memory->holders || --memory->holders) return true;
        self->live_ranges.items[memory->live_range].ends = at;
        level->bytes -= value->bytes;
        level->unpadded_bytes -= value->unpadded_bytes;
        return true;
    }
    if (memory->holders++) return true;
    memory->live_range = (uint32_t)self->live_ranges.count;
    level->bytes += value->bytes;
    level->unpadded_bytes += value->unpadded_bytes;
    if (level->bytes > self->peak.bytes) {
        self->peak = *level;
        self->peak_change = at;
    }
    return xp_vec_push(&self->live_ranges, (xp_live_range){change->value, owner, at, XP_NONE});
}

bool xp_plan_replay(xp_plan *out, const xp_graph *graph, int64_t space) {
    *out = (xp_plan){.space = space, .is_followed = calloc(graph->blocks.count + 1, sizeof *out->is_followed)};
    if (!out->is_followed) return false;
    choose_heap(out, graph);
    for (size_t i = 0; i < graph->blocks.count; i++) {
        const xp_block *block = &graph->blocks.items[i];
        if (!xp_is_held_throughout(out, graph, i)) continue;
        out->peak.bytes += block->bytes;
        out->peak.unpadded_bytes += xp_unpadded_bytes(graph, block);
    }
    out->levels = calloc((size_t)out->change_count + 1, sizeof *out->levels);
    ownership *ownerships = calloc(graph->values.count + 1, sizeof *ownerships);
    bool ok = out->levels && ownerships;
    if (ok) out->levels[0] = out->peak;
    for (uint32_t i = 0; ok && i < out->change_count; i++) ok = apply(out, graph, ownerships, i);
    free(ownerships);
    return ok;
}

void xp_plan_free(xp_plan *plan) {
    free(plan->levels);
    free(plan->live_ranges.items);
    free(plan->is_followed);
}

typedef struct {
    xp_plan_visitor *visit;
    xp_table *out;
} visitor;

/* The lowest space after `previous` that has a block, or INT64_MAX. */
static int64_t next_space(const xp_graph *graph, int64_t previous) {
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < graph->blocks.count; i++)
        if (graph->blocks.items[i].space > previous) next = XP_MIN(next, graph->blocks.items[i].space);
    return next;
}

static bool visit_spaces(void *context, const xp_program *program, const xp_graph *graph, const char *problem) {
    const visitor *self = context;
    xp_note_program(self->out, program, problem);
    bool ok = true;
    for (int64_t space = -1; ok && (space = next_space(graph, space)) != INT64_MAX;) {
        xp_plan plan;
        if ((ok = xp_plan_replay(&plan, graph, space))) self->visit(self->out, program, graph, &plan);
        xp_plan_free(&plan);
    }
    return ok;
}

bool xp_visit_plans(const xp_run *run, const xp_selection *selection, xp_plan_visitor *visit, xp_table *out) {
    return xp_visit_graphs(run, selection, visit_spaces, &(visitor){visit, out});
}
