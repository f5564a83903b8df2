/* A module's buffer assignment as the model's blocks, values and heaps. */
#include "import/hlo/hlo.h"

enum { LOGICAL_BUFFER = 1, ALLOCATION = 3, HEAP_TRACE = 4 };
enum { BUFFER_ID = 1, BUFFER_SIZE, DEFINED_AT, DEFINER_NAME = 2, DEFINER_PART, DEFINER_ID };
enum {
    BLOCK_INDEX = 1,
    BLOCK_SIZE,
    IS_THREAD_LOCAL,
    IS_PARAMETER = 5,
    IS_LIVE_OUT = 7,
    COLOUR,
    ASSIGNED,
    IS_TUPLE = 11,
    IS_CONSTANT
};
enum { ASSIGNED_BUFFER = 1, ASSIGNED_OFFSET };
enum { EVENT_KIND = 1, EVENT_BUFFER, EVENT_INSTRUCTION = 4, EVENT_SHARED };

typedef struct {
    const hlo_module *module;
    xp_graph *graph;
    XP_VEC(xp_wire) buffers;
    xp_map buffer_ids, value_ids;
    xp_buffer scratch;
    int64_t room; /* what sizes may still add up to, so that no sum of them overflows */
} planner;

static int64_t take_size(planner *self, int64_t size) {
    if (size < 0 || size > self->room) return self->graph->damaged = true, 0;
    self->room -= size;
    return size;
}

static const char *keep_printed(planner *self) {
    const char *kept = xp_strings_add(&self->graph->strings, xp_buffer_text(&self->scratch));
    self->scratch.size = 0;
    return self->scratch.failed ? NULL : kept;
}

/* Older versions name the instruction; newer ones number it. */
static const hlo_instruction *definer_of(const hlo_module *module, xp_wire place) {
    if (hlo_has(place, DEFINER_NAME)) return hlo_find(module, hlo_text(place, DEFINER_NAME));
    uint32_t index = xp_map_get(&module->by_id, (uint64_t)hlo_number(place, DEFINER_ID));
    return index == XP_NONE ? NULL : &module->instructions.items[index];
}

static bool add_value(planner *self, xp_wire assigned) {
    xp_graph *graph = self->graph;
    int64_t number = hlo_number(assigned, ASSIGNED_BUFFER);
    uint32_t index = xp_map_get(&self->buffer_ids, (uint64_t)number);
    xp_wire buffer = index < self->buffers.count ? self->buffers.items[index] : HLO_NOTHING;
    xp_wire place = hlo_field(buffer, DEFINED_AT), part = hlo_field(place, DEFINER_PART);
    const hlo_instruction *definer = index == XP_NONE ? NULL : definer_of(self->module, place);
    if (!definer) return graph->damaged = true;

    xp_planned_value value = {number, hlo_number(assigned, ASSIGNED_OFFSET),
                              take_size(self, hlo_number(buffer, BUFFER_SIZE)), .block = (uint32_t)graph->blocks.count,
                              .instruction = (uint32_t)(definer - self->module->instructions.items)};
    hlo_print_list(&self->scratch, part, ",");
    value.part = keep_printed(self);
    xp_wire shape = definer->shape;
    for (uint64_t step; xp_wire_varint(&part, &step);) shape = hlo_element(shape, (int64_t)step);
    hlo_print_shape(&self->scratch, shape, true);
    value.shape = keep_printed(self);
    double unpadded = hlo_is_tuple(shape) ? hlo_table_bytes(shape) : hlo_bytes(shape);
    value.unpadded_bytes = unpadded < (double)value.bytes ? (int64_t)unpadded : value.bytes;
    return value.part && value.shape && xp_map_put(&self->value_ids, (uint64_t)number, (uint32_t)graph->values.count) &&
           xp_vec_push(&graph->values, value);
}

static bool add_block(planner *self, xp_wire message) {
    xp_graph *graph = self->graph;
    xp_block block = {.number = hlo_number(message, BLOCK_INDEX),
                      .space = hlo_number(message, COLOUR),
                      .bytes = take_size(self, hlo_number(message, BLOCK_SIZE)),
                      .is_parameter = hlo_number(message, IS_PARAMETER),
                      .is_output = hlo_number(message, IS_LIVE_OUT),
                      .is_constant = hlo_number(message, IS_CONSTANT),
                      .is_thread_local = hlo_number(message, IS_THREAD_LOCAL),
                      .is_tuple = hlo_number(message, IS_TUPLE),
                      .first = (uint32_t)graph->values.count};
    for (xp_wire assigned; hlo_next(&message, ASSIGNED, &assigned);)
        if (!add_value(self, assigned)) return false;
    block.count = (uint32_t)graph->values.count - block.first;
    return xp_vec_push(&graph->blocks, block);
}

static bool add_heap(planner *self, xp_wire trace) {
    xp_graph *graph = self->graph;
    xp_heap heap = {.first = (uint32_t)graph->changes.count};
    for (xp_wire event; hlo_next(&trace, ITEMS, &event);) {
        int64_t kind = hlo_number(event, EVENT_KIND); /* numbered as ours */
        xp_heap_change change = {.value = xp_map_get(&self->value_ids, (uint64_t)hlo_number(event, EVENT_BUFFER)),
                                 .shared = xp_map_get(&self->value_ids, (uint64_t)hlo_number(event, EVENT_SHARED)),
                                 .instruction = xp_strings_add(&graph->strings, hlo_text(event, EVENT_INSTRUCTION))};
        if (kind < 0 || kind > XP_VALUE_SHARES || change.value == XP_NONE ||
            (kind == XP_VALUE_SHARES && change.shared == XP_NONE)) {
            graph->damaged = true;
            continue;
        }
        change.what = (unsigned)kind;
        if (!change.instruction || !xp_vec_push(&graph->changes, change)) return false;
        heap.count++;
    }
    return !heap.count || xp_vec_push(&graph->heaps, heap);
}

bool hlo_fill_plan(const hlo_module *module, xp_graph *graph) {
    planner self = {module, graph, .room = INT64_MAX / 4};
    bool ok = true;
    xp_wire item;
    for (xp_wire rest = module->assignment; ok && hlo_next(&rest, LOGICAL_BUFFER, &item);)
        ok = xp_map_put(&self.buffer_ids, (uint64_t)hlo_number(item, BUFFER_ID), (uint32_t)self.buffers.count) &&
             xp_vec_push(&self.buffers, item);
    for (xp_wire rest = module->assignment; ok && hlo_next(&rest, ALLOCATION, &item);) ok = add_block(&self, item);
    for (xp_wire rest = module->assignment; ok && hlo_next(&rest, HEAP_TRACE, &item);) ok = add_heap(&self, item);
    free(self.buffers.items);
    xp_map_free(&self.buffer_ids);
    xp_map_free(&self.value_ids);
    xp_buffer_free(&self.scratch);
    return ok;
}
