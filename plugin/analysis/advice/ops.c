/* How the rules read the ops of the explained steps, and put what they find into words. */
#include "analysis/advice/rule.h"
#include "analysis/critical_path/graph.h"

bool xp_list_step_ops(xp_advice_context *self, const xp_sites *sites) {
    xp_selection explained;
    bool ok = xp_select_explained_steps(self->run, self->selection, &explained);
    if (ok) ok = xp_find_site_times(self->run, &explained, sites, &self->op_times);
    free(explained.steps);
    size_t kept = 0;
    for (size_t i = 0; ok && i < self->op_times.count; i++) {
        xp_site_time own = self->op_times.items[i];
        if (own.op->is_in_pipeline) {
            self->pipeline_time += own.self;
            if (own.self > self->pipeline_op.self) self->pipeline_op = own;
        }
        if (own.symbol->kind != XP_KIND_COMPUTE && own.symbol->kind != XP_KIND_COPY) continue;
        if (own.op->on_device == self->sums.lacks_device) own.self = 0; /* beside a device, a host's op only launches */
        self->op_time += own.self;
        self->op_times.items[kept++] = own;
    }
    self->op_times.count = kept;
    return ok;
}

static uint64_t line_key(const xp_site_time *op) {
    return op->site->source ? xp_text_hash(xp_text_of(op->site->source)) : 0;
}

xp_op_sum xp_sum_ops(const xp_advice_context *self, xp_op_test *test, const void *context) {
    xp_op_sum all = {0};
    xp_map line_ids = {0};
    XP_VEC(xp_op_sum) lines = {0};
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
        if (!test(op, context)) continue;
        uint32_t id = xp_map_get(&line_ids, line_key(op));
        if (id == XP_NONE) {
            id = (uint32_t)lines.count;
            self->loop->failed |= !xp_map_put(&line_ids, line_key(op), id) || !xp_vec_push(&lines, (xp_op_sum){0});
            if (self->loop->failed) break;
        }
        xp_op_sum *line = &lines.items[id];
        line->time += op->self;
        if (!line->top || op->self > line->top->self) line->top = op;
        all.time += op->self;
        if (line->time > all.line_time) all.top = line->top;
        all.line_time = XP_MAX(all.line_time, line->time);
    }
    xp_map_free(&line_ids);
    free(lines.items);
    return all;
}

/* Ops may run side by side, so their times are shares of what all compute holds the step up by. */
double xp_op_percent(const xp_advice_context *self, xp_sum time) {
    double of_all = xp_saved_percent(&self->sums, XP_WITHOUT_COMPUTE) * self->step_share;
    return self->op_time > 0 ? of_all * (double)time / (double)self->op_time : 0;
}

xp_sum xp_time_in_large_ops(const xp_advice_context *self) {
    xp_sum time = 0;
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++)
        time += XP_MAX(op->self - (xp_sum)op->count * XP_TINY_OP_PS, 0);
    return time;
}

bool xp_is_product(const xp_site_time *op) {
    return op->symbol->signs & XP_SIGN_OF_PRODUCT || op->symbol->product || op->op->flops > 0 ||
           xp_has_any(op->op->category, "dot|convolution");
}

bool xp_records_graph(const xp_site_time *op, const void *context) {
    (void)context;
    return op->site->has_gradients && op->site->layer;
}

bool xp_is_op(const xp_site_time *op, const char *names) { return xp_has_any(op->site->op, names); }

bool xp_is_called_through(const xp_site_time *op, const char *frames, xp_text last) {
    return op->site->callers && !strncmp(op->site->callers, frames, (size_t)(last.data + last.size - frames));
}

void xp_describe_op(const xp_advice_context *self, xp_finding *out, const xp_site_time *op) {
    const char *text = op->op->expression && !op->op->program ? op->op->expression : xp_op_name(op->op);
    xp_shape shape = xp_shape_in(op->op, 0);
    if (!out->source.line) out->source = xp_user_location(op->site->source);
    out->culprit.longest = op->longest;
    xp_buffer_printf(&out->evidence, "%sThe largest part is %.160s", out->evidence.size ? " " : "", text);
    if (op->op->program && shape.rank) xp_buffer_printf(&out->evidence, ", of shape %.*s", XP_TEXT_ARG(shape.text));
    if (op->site->layer) xp_buffer_printf(&out->evidence, ", in the layer %.160s", op->site->layer);
    xp_location at = xp_user_location(op->site->source);
    if (at.line) xp_buffer_puts(&out->evidence, op->site->pass == XP_BACKWARD ? ", in the backward pass of " : ", at ");
    if (at.line) xp_append_place(&out->evidence, at);
    xp_append_time(&out->evidence, ": ", (double)op->self / (double)self->sums.explained.count, " a step.");
}
