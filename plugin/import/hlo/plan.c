/* A module's buffer assignment as the model's blocks, values and heaps. */
#include "import/hlo/hlo.h"

typedef struct {
    hlo_module *module;
    xp_graph *graph;
    const HloAssignment *assignment;
    xp_map buffer_ids, value_ids;
    xp_buffer scratch;
    int64_t room; /* what sizes may still add up to, so that no sum of them overflows */
} planner;

static int64_t take_size(planner *self, int64_t size) {
    if (size < 0 || size > self->room) {
        self->graph->damaged = true;
        return 0;
    }
    self->room -= size;
    return size;
}

static const char *keep_printed(planner *self) {
    const char *kept = xp_strings_add(&self->graph->strings, xp_buffer_text(&self->scratch));
    self->scratch.size = 0;
    return self->scratch.failed ? NULL : kept;
}

/* Older versions name the instruction; newer ones number it. */
static const hlo_instruction *definer_of(hlo_module *module, const HloDefiner *place) {
    if (place->instruction_name.len) return hlo_find(module, xp_bytes_text(place->instruction_name));
    uint32_t index = xp_map_get(&module->by_id, place->instruction_id);
    return index == XP_NONE ? NULL : &module->instructions.items[index];
}

static bool add_value(planner *self, const HloAssigned *assigned) {
    xp_graph *graph = self->graph;
    uint32_t index = xp_map_get(&self->buffer_ids, (uint64_t)assigned->buffer_id);
    const HloBuffer *buffer = index == XP_NONE ? NULL : self->assignment->buffers[index];
    const HloDefiner *place = buffer ? XP_OR_EMPTY(buffer->defined_at) : NULL;
    const hlo_instruction *definer = place ? definer_of(self->module, place) : NULL;
    if (!definer) {
        graph->damaged = true;
        return true;
    }
    xp_planned_value value = {buffer->id, assigned->offset, take_size(self, buffer->size),
                              .block = (uint32_t)graph->blocks.count,
                              .instruction = (uint32_t)(definer - self->module->instructions.items)};
    hlo_print_list(&self->scratch, HLO_LIST(place, part));
    value.part = keep_printed(self);
    const HloShape *shape = definer->shape;
    for (size_t i = 0; i < place->n_part; i++) shape = hlo_element(shape, place->part[i]);
    hlo_print_shape(&self->scratch, shape, true);
    value.shape = keep_printed(self);
    if (!value.part || !value.shape) return false;
    double unpadded = hlo_is_tuple(shape) ? hlo_table_bytes(shape) : hlo_bytes(shape);
    value.unpadded_bytes = unpadded < (double)value.bytes ? (int64_t)unpadded : value.bytes;
    if (!xp_map_put(&self->value_ids, (uint64_t)buffer->id, (uint32_t)graph->values.count)) return false;
    return xp_vec_push(&graph->values, value);
}

static bool add_block(planner *self, const HloAllocation *allocation) {
    xp_graph *graph = self->graph;
    xp_block block = {.number = allocation->index,
                      .space = allocation->color,
                      .bytes = take_size(self, allocation->size),
                      .is_parameter = allocation->is_parameter,
                      .is_output = allocation->is_live_out,
                      .is_constant = allocation->is_constant,
                      .is_thread_local = allocation->is_thread_local,
                      .is_tuple = allocation->is_tuple,
                      .first = (uint32_t)graph->values.count};
    for (size_t i = 0; i < allocation->n_assigned; i++)
        if (!add_value(self, allocation->assigned[i])) return false;
    block.count = (uint32_t)graph->values.count - block.first;
    return xp_vec_push(&graph->blocks, block);
}

static bool add_heap(planner *self, const HloHeapTrace *trace) {
    xp_graph *graph = self->graph;
    xp_heap heap = {.first = (uint32_t)graph->changes.count};
    for (size_t i = 0; i < trace->n_events; i++) {
        const HloHeapEvent *event = trace->events[i];
        xp_heap_change change = {.value = xp_map_get(&self->value_ids, event->buffer_id),
                                 .shared = xp_map_get(&self->value_ids, event->shared_id),
                                 .instruction =
                                     xp_strings_add(&graph->strings, xp_bytes_text(event->instruction_name))};
        if (event->kind > XP_VALUE_SHARES || change.value == XP_NONE ||
            (event->kind == XP_VALUE_SHARES && change.shared == XP_NONE)) {
            graph->damaged = true;
            continue;
        }
        change.what = (unsigned)event->kind; /* numbered as ours */
        if (!change.instruction || !xp_vec_push(&graph->changes, change)) return false;
        heap.count++;
    }
    return !heap.count || xp_vec_push(&graph->heaps, heap);
}

bool hlo_fill_plan(hlo_module *module, xp_graph *graph) {
    const HloAssignment *assignment = xp_unpack(&module->state, &hlo_assignment__descriptor, module->assignment);
    planner self = {module, graph, assignment, .room = INT64_MAX / 4};
    bool ok = true;
    for (uint32_t i = 0; ok && i < assignment->n_buffers; i++)
        ok = xp_map_put(&self.buffer_ids, (uint64_t)assignment->buffers[i]->id, i);
    for (size_t i = 0; ok && i < assignment->n_allocations; i++) ok = add_block(&self, assignment->allocations[i]);
    for (size_t i = 0; ok && i < assignment->n_heaps; i++) ok = add_heap(&self, assignment->heaps[i]);
    xp_map_free(&self.buffer_ids);
    xp_map_free(&self.value_ids);
    xp_buffer_free(&self.scratch);
    return ok;
}
