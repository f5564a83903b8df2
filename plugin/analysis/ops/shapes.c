#include "analysis/ops/shapes.h"

#include <ctype.h>

xp_shape xp_shape_in(const xp_op *op, size_t index) {
    const char *at = op->expression;
    for (size_t seen = 0; at && (at = strchr(at, '[')); at++)
        if ((isdigit((unsigned char)at[1]) || at[1] == '?') && seen++ == index) break;
    xp_shape shape = {.text = xp_text_of("")};
    for (char *end = (char *)at; at && *end && *end != ']' && shape.rank < XP_MAX_RANK;) {
        int64_t size = strtoll(end + 1, &end, 10);
        end += strcspn(end, ",]"); /* past a size that is unknown */
        shape.sizes[shape.rank++] = XP_MIN(XP_MAX(size, 0), INT32_MAX);
        shape.text = (xp_text){at, (size_t)(end - at) + (*end == ']')};
    }
    return shape;
}

int64_t xp_rows_of(const xp_op *op) {
    if (!op->name || strcmp(op->name, "aten::linear") != 0)
        return op->name && !strcmp(op->name, "aten::addmm") ? xp_shape_in(op, 1).sizes[0] : 0;
    xp_shape input = xp_shape_in(op, 0);
    int64_t rows = input.rank > 0;
    for (size_t i = 0; i + 1 < input.rank; i++) rows = XP_MIN(rows * input.sizes[i], INT32_MAX);
    return rows;
}

static int64_t batch_of(const xp_op *op) {
    xp_text name = xp_text_of(op->name ? op->name : "");
    bool is_table = xp_text_is(name, "aten::embedding");
    if (!is_table && !xp_text_is(name, "aten::linear") && !xp_text_is(name, "aten::convolution")) return 0;
    xp_shape input = xp_shape_in(op, is_table);
    return input.rank > 1 || is_table ? input.sizes[0] : 0;
}

int64_t xp_batch_size_of(const xp_run *run, const xp_step *step, int64_t *layer_calls) {
    int64_t batch = 0, earliest = INT64_MAX;
    *layer_calls = 0;
    for (size_t t = 0; run->framework == XP_PYTORCH && t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        if (track->host != step->host || track->device != XP_NONE) continue;
        for (uint32_t i = xp_events_from(events, step->span.start);
             i < events->count && events->start[i] < step->span.end; i++) {
            uint32_t op = xp_symbol_at(run, events, i)->op;
            int64_t own = op == XP_NONE ? 0 : batch_of(&run->ops.items[op]);
            *layer_calls += own > 0;
            if (!own || events->start[i] >= earliest) continue;
            batch = own;
            earliest = events->start[i];
        }
    }
    return batch;
}
