/* memory_viewer: a program's planned memory. As in XProf, members that are zero or empty are left out. */
#include "analysis/hlo/memory_plan.h"
#include "base/sort.h"
#include "server/xprof/hlo.h"

#include <inttypes.h>

enum { SMALL_BYTES = 16384 };

static const char *const purposes[] = {"Parameter", "Output", "Thread-local", "Constant", "Temporary"};

/* In changes of the heap. */
typedef struct {
    uint32_t start, limit;
    bool is_known, is_shared;
} lifetime;

typedef struct {
    xp_buffer *out, scratch;
    xp_graph graph;
    xp_plan plan;
    XP_VEC(const xp_planned_value *) at_peak; /* NULL stands for all the small ones */
    int64_t small_bytes;
    lifetime *lives; /* by value */
} viewer;

static void put_number(xp_buffer *out, const char *key, double number) {
    if (number != 0) xp_json_member(out, key, real, number);
}

static void put_size(xp_buffer *out, const char *key, int64_t bytes) { put_number(out, key, (double)bytes / 0x1p20); }

static void put_text(xp_buffer *out, const char *key, const char *text) {
    if (text && *text) xp_json_member(out, key, string, text);
}

static void put_id(xp_buffer *out, int64_t id) {
    if (!id) return;
    xp_json_key(out, "id");
    xp_buffer_printf(out, "\"%" PRId64 "\"", id);
}

/* Returns where a list or map begins, for `close_member`, which takes it back if it has stayed empty. */
static size_t open_member(xp_buffer *out, const char *key, char bracket) {
    size_t start = out->size;
    xp_json_member(out, key, open, bracket);
    return start;
}

static void close_member(xp_buffer *out, size_t start, char bracket) {
    if (!out->failed && strchr("[{", out->data[out->size - 1])) out->size = start;
    else xp_buffer_putc(out, bracket);
}

static const xp_instruction *definer(const viewer *self, const xp_planned_value *value) {
    return &self->graph.instructions.items[value->instruction];
}

static const char *full_name(viewer *self, const xp_planned_value *value) {
    self->scratch.size = 0;
    xp_buffer_printf(&self->scratch, *value->part ? "%s{%s}" : "%s%s", definer(self, value)->name, value->part);
    return xp_buffer_string(&self->scratch);
}

static void put_origin(viewer *self, const xp_planned_value *value) {
    const xp_instruction *of = definer(self, value);
    put_text(self->out, "shapeString", value->shape);
    put_text(self->out, "tfOpName", of->op);
    xp_text stack = {of->stack, of->stack ? strlen(of->stack) - 1 : 0}; /* here without its last line break */
    if (of->source) xp_write_source(self->out, of->source, stack, 0);
}

static bool add_to_peak(viewer *self, const xp_planned_value *value) {
    if (value && value->bytes >= SMALL_BYTES) return xp_vec_push(&self->at_peak, value);
    self->small_bytes += value ? value->bytes : 0;
    return true;
}

static bool gather(viewer *self) {
    const xp_graph *graph = &self->graph;
    const xp_plan *plan = &self->plan;
    bool ok = (self->lives = calloc(graph->values.count + 1, sizeof *self->lives));
    for (size_t i = 0; ok && i < graph->blocks.count; i++)
        if (xp_is_held_throughout(plan, graph, i))
            ok = add_to_peak(self, xp_largest_value(graph, &graph->blocks.items[i]));
    for (size_t i = 0; ok && i < plan->live_ranges.count; i++) {
        const xp_live_range *live_range = &plan->live_ranges.items[i];
        uint32_t limit = XP_MIN(live_range->ends, plan->change_count - 1);
        self->lives[live_range->value] =
            (lifetime){live_range->begins, limit, true, live_range->value != live_range->owner};
        if (xp_live_range_is_at_peak(plan, live_range)) ok = add_to_peak(self, &graph->values.items[live_range->value]);
    }
    for (uint32_t i = 0; ok && i < plan->change_count; i++) {
        lifetime *life = &self->lives[plan->changes[i].value];
        if (life->is_shared && plan->changes[i].what == XP_VALUE_ENDS) life->limit = i;
    }
    return ok && (!self->small_bytes || xp_vec_push(&self->at_peak, NULL));
}

static void write_object(viewer *self, size_t index) {
    xp_buffer *out = self->out;
    const xp_planned_value *value = self->at_peak.items[index];
    const xp_instruction *of = value ? definer(self, value) : NULL;
    self->scratch.size = 0;
    if (value) xp_buffer_printf(&self->scratch, "%s: %s # %s", of->name, value->shape, of->op ? of->op : "");
    else xp_buffer_printf(&self->scratch, "small (<%d bytes)", SMALL_BYTES);
    xp_json_open(out, '{');
    xp_json_member(out, "numbered", integer, (int64_t)index);
    put_text(out, "label", xp_buffer_string(&self->scratch));
    put_number(out, "logicalBufferId", value ? (double)value->number : -1);
    put_size(out, "logicalBufferSizeMib", value ? value->bytes : self->small_bytes);
    if (value) {
        put_size(out, "unpaddedShapeMib", value->unpadded_bytes);
        put_text(out, "instructionName", full_name(self, value));
        put_text(out, "groupName", purposes[xp_block_purpose(&self->graph.blocks.items[value->block])]);
        put_text(out, "opCode", of->opcode);
        put_origin(self, value);
    }
    xp_buffer_putc(out, '}');
}

static bool write_peak(viewer *self) {
    xp_buffer *out = self->out;
    size_t count = self->at_peak.count;
    xp_pair *by_size = calloc(count + 1, sizeof *by_size);
    size_t *ranks = calloc(count + 1, sizeof *ranks);
    bool ok = by_size && ranks;
    for (size_t i = 0; ok && i < count; i++)
        by_size[i] =
            (xp_pair){~(uint64_t)(self->at_peak.items[i] ? self->at_peak.items[i]->bytes : self->small_bytes), i};
    if (ok && count) {
        xp_sort_pairs(by_size, count);
        for (size_t i = 0; i < count; i++) ranks[by_size[i].value] = i;
        xp_json_member(out, "maxHeap", open, '[');
        for (size_t i = 0; i < count; i++) write_object(self, i);
        xp_buffer_puts(out, "],\"maxHeapBySize\":[");
        for (size_t i = 0; i < count; i++) write_object(self, by_size[i].value);
        xp_buffer_puts(out, "],\"maxHeapToBySize\":[");
        for (size_t i = 0; i < count; i++) xp_json_integer(out, (int64_t)ranks[i]);
        xp_buffer_puts(out, "],\"bySizeToMaxHeap\":[");
        for (size_t i = 0; i < count; i++) xp_json_integer(out, (int64_t)by_size[i].value);
        xp_buffer_putc(out, ']');
    }
    put_size(out, "peakHeapMib", self->plan.peak.bytes);
    put_size(out, "peakUnpaddedHeapMib", self->plan.peak.unpadded_bytes);
    put_number(out, "peakHeapSizePosition", self->plan.peak_change);
    free(by_size);
    free(ranks);
    return ok;
}

static void write_heap(const viewer *self) {
    xp_buffer *out = self->out;
    const xp_plan *plan = &self->plan;
    xp_json_member(out, "heapSizes", open, '[');
    for (size_t i = 0; i <= plan->change_count; i++) xp_json_real(out, (double)plan->levels[i].bytes / 0x1p20);
    xp_buffer_puts(out, "],\"unpaddedHeapSizes\":[");
    for (size_t i = 0; i <= plan->change_count; i++) xp_json_real(out, (double)plan->levels[i].unpadded_bytes / 0x1p20);
    xp_buffer_puts(out, "],\"hloInstructionNames\":[");
    for (size_t i = 0; i <= plan->change_count; i++)
        xp_json_string(out, i < plan->change_count ? plan->changes[i].instruction : "");
    xp_buffer_putc(out, ']');
    size_t spans = open_member(out, "logicalBufferSpans", '{');
    for (size_t i = 0; i < self->graph.values.count; i++) {
        if (!self->lives[i].is_known) continue;
        xp_json_raw(out, "");
        xp_buffer_printf(out, "\"%" PRId64 "\":{", self->graph.values.items[i].number);
        put_number(out, "start", self->lives[i].start);
        put_number(out, "limit", self->lives[i].limit);
        xp_buffer_putc(out, '}');
    }
    close_member(out, spans, '}');
}

static void write_permanent_block(const viewer *self, const xp_block *block) {
    xp_buffer *out = self->out;
    xp_json_open(out, '{');
    put_id(out, block->number);
    put_size(out, "sizeMib", block->bytes);
    size_t list = open_member(out, "attributes", '[');
    if (block->is_parameter) xp_json_string(out, "entry computation parameter");
    if (block->is_output) xp_json_string(out, "may-be live out");
    if (!block->is_tuple) xp_json_string(out, "reusable");
    close_member(out, list, ']');
    const char *common_shape = NULL;
    list = open_member(out, "logicalBuffers", '[');
    for (uint32_t i = 0; i < block->count; i++) {
        const xp_planned_value *value = &self->graph.values.items[block->first + i];
        common_shape = !i || common_shape == value->shape ? value->shape : NULL;
        xp_json_open(out, '{');
        put_id(out, value->number);
        put_text(out, "shape", value->shape);
        put_size(out, "sizeMib", value->bytes);
        put_text(out, "hloName", definer(self, value)->name);
        size_t index = open_member(out, "shapeIndex", '[');
        for (xp_text rest = xp_text_of(value->part); rest.size;) xp_json_text(out, xp_text_cut(&rest, ','));
        close_member(out, index, ']');
        xp_buffer_putc(out, '}');
    }
    close_member(out, list, ']');
    put_text(out, "commonShape", common_shape);
    xp_buffer_putc(out, '}');
}

static void write_totals(const viewer *self) {
    int64_t parameters = 0, outputs = 0, not_reusable = 0, permanent = 0, all = 0;
    size_t list = open_member(self->out, "indefiniteLifetimes", '[');
    for (size_t i = 0; i < self->graph.blocks.count; i++) {
        const xp_block *block = &self->graph.blocks.items[i];
        if (block->space != self->plan.space) continue;
        if (block->is_parameter) parameters += block->bytes;
        if (block->is_output) outputs += block->bytes;
        if (block->is_thread_local || block->is_tuple) not_reusable += block->bytes;
        if (block->is_thread_local) continue;
        all += block->bytes;
        if (xp_block_is_temporary(block)) continue;
        permanent += block->bytes;
        write_permanent_block(self, block);
    }
    close_member(self->out, list, ']');
    put_size(self->out, "entryComputationParametersMib", parameters);
    put_size(self->out, "maybeLiveOutMib", outputs);
    put_size(self->out, "nonReusableMib", not_reusable);
    put_size(self->out, "indefiniteBufferAllocationMib", permanent);
    put_size(self->out, "totalBufferAllocationMib", all);
}

/* A rectangle of the heap's map: `value` is NULL for the whole of a block. */
typedef void rectangle_writer(viewer *self, const xp_planned_value *value, double offset, int64_t bytes, lifetime life);

static const char *colour_of(const xp_planned_value *value) {
    static const char *const colours[] = {"#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33"};
    return value ? colours[(uint64_t)value->number % XP_COUNT(colours)] : "#ffffff";
}

/* The temporary blocks lie one above another. Returns their height. */
static double walk_map(viewer *self, rectangle_writer *write) {
    double base = 0;
    for (size_t b = 0; b < self->graph.blocks.count; b++) {
        const xp_block *block = &self->graph.blocks.items[b];
        if (!self->plan.is_followed[b]) continue;
        if (write) write(self, NULL, base, block->bytes, (lifetime){.limit = self->plan.change_count});
        for (uint32_t i = block->first; write && i < block->first + block->count; i++) {
            const xp_planned_value *value = &self->graph.values.items[i];
            if (self->lives[i].is_known) write(self, value, base + (double)value->offset, value->bytes, self->lives[i]);
        }
        base += (double)block->bytes;
    }
    return base;
}

static void write_json_rectangle(viewer *self, const xp_planned_value *value, double offset, int64_t bytes,
                                 lifetime life) {
    xp_buffer *out = self->out;
    xp_json_open(out, '{');
    put_number(out, "logicalBufferId", value ? (double)value->number : -1);
    put_text(out, "name", value ? full_name(self, value) : purposes[XP_FOR_TEMPORARY]);
    put_number(out, "offset", offset);
    put_number(out, "size", (double)bytes);
    put_number(out, "startStep", life.start);
    put_number(out, "endStep", life.limit);
    put_text(out, "category", purposes[XP_FOR_TEMPORARY]);
    put_text(out, "color", colour_of(value));
    if (value) put_number(out, "unpaddedSize", (double)value->unpadded_bytes);
    if (value) put_origin(self, value);
    xp_buffer_putc(out, '}');
}

static void write_svg_rectangle(viewer *self, const xp_planned_value *value, double offset, int64_t bytes,
                                lifetime life) {
    if (!value) return;
    xp_buffer_printf(self->out, "<rect x=%u y=%.0f width=%u height=%" PRId64 " fill=%s><title>", life.start, offset,
                     life.limit - life.start, bytes, colour_of(value));
    xp_write_html(self->out, xp_text_of(full_name(self, value)));
    xp_buffer_putc(self->out, ' ');
    xp_write_html(self->out, xp_text_of(value->shape));
    xp_buffer_printf(self->out, ", %" PRId64 " bytes</title></rect>\n", bytes);
}

static void write_page(viewer *self) {
    double height = walk_map(self, NULL);
    xp_buffer_printf(self->out,
                     "<!doctype html><meta charset=utf-8><title>Planned memory</title>"
                     "<p>Temporary memory, %.0f bytes. Across: the schedule. Down: the address.</p>"
                     "<svg viewBox=\"0 0 %u %.0f\" preserveAspectRatio=none style=\"width:100%%;height:85vh\">\n",
                     height, self->plan.change_count, height);
    walk_map(self, write_svg_rectangle);
    xp_buffer_puts(self->out, "</svg>");
}

static bool write_reply(viewer *self) {
    const xp_graph *graph = &self->graph;
    xp_json_open(self->out, '{');
    put_text(self->out, "moduleName", graph->name);
    if (graph->entry != XP_NONE)
        put_text(self->out, "entryComputationName", graph->computations.items[graph->entry].name);
    if (self->plan.change_count) write_heap(self);
    write_totals(self);
    size_t list = open_member(self->out, "bufferBlocks", '[');
    walk_map(self, write_json_rectangle);
    close_member(self->out, list, ']');
    bool ok = write_peak(self);
    xp_buffer_putc(self->out, '}');
    return ok;
}

bool xp_xprof_memory_viewer(xp_request *request, xp_error *err) {
    int64_t space = 0;
    const xp_program *program =
        xp_integer_parameter(request, "memory_space", &space, err) ? xp_requested_program(request, err) : NULL;
    if (!program) return false;
    viewer self = {.out = &request->body};
    bool as_page = xp_parameter(request, "view_memory_allocation_timeline");
    bool ok = xp_graph_read(program, &self.graph, err);
    if (ok) ok = (xp_plan_replay(&self.plan, &self.graph, space) && gather(&self)) || xp_fail_memory(err);
    if (ok && as_page) {
        request->content_type = "text/html; charset=utf-8";
        write_page(&self);
    } else if (ok) ok = write_reply(&self) || xp_fail_memory(err);
    request->body.failed |= self.scratch.failed;
    xp_buffer_free(&self.scratch);
    free((void *)self.at_peak.items);
    free(self.lives);
    xp_plan_free(&self.plan);
    xp_graph_free(&self.graph);
    return ok;
}
