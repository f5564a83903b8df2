#include "analysis/analysis.h"
#include "analysis/ops/symbol_times.h"

static const xp_column columns[] = {
    {"side", XP_TEXT, "Where it ran: host or device"},
    {"program", XP_TEXT, "The compiled program that it is part of"},
    {"category", XP_TEXT, "The compiler's category, else the op's type"},
    {"name", XP_TEXT, "The compiler's instruction, else the kernel, else the op"},
    {"op", XP_TEXT, "The framework's op; the parts before a slash are name scopes"},
    {"type", XP_TEXT, "That op's type"},
    {"kind", XP_TEXT, "The kind of its events"},
    {"count", XP_INTEGER, "Executions; on a device, each of its kernels counts"},
    {"total_us", XP_REAL, "Their time"},
    {"self_us", XP_REAL, "Their time without the ops nested in them"},
    {"flops", XP_REAL, "Floating-point operations, as stated or estimated from shapes"},
    {"moved_bytes", XP_REAL, "Memory read and written, as stated or estimated from shapes"},
    {"expression", XP_TEXT, "The instruction as text"},
    {"source", XP_TEXT, "The line of code that it came from"},
    {"scope", XP_TEXT, "The layers around the op, where they are no part of its name"},
    {0},
};

static bool run_op_profile(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_op_total *totals = xp_op_totals(run, selection);
    for (size_t i = 0; totals && i < run->ops.count; i++) {
        const xp_op *op = &run->ops.items[i];
        const xp_op_total *total = &totals[i];
        if (!total->executions) continue;
        xp_table_add(out, xp_side(op->on_device), xp_string(op->program), xp_string(op->category),
                     xp_string(op->instruction ? op->instruction : op->name), xp_string(op->name), xp_string(op->type),
                     xp_string(xp_kind_names[total->kind]), xp_integer(total->executions),
                     xp_microseconds(total->times.total), xp_microseconds(total->times.self),
                     xp_cost(op->flops, total->executions), xp_cost(op->moved_bytes, total->executions),
                     xp_string(op->expression), xp_string(op->source), xp_string(op->scope));
    }
    xp_table_sort(out, "self_us");
    out->failed |= !totals;
    free(totals);
    return xp_table_finish(out, err);
}

const xp_analysis xp_op_profile = {"op_profile", "Time by program, category and compiler instruction or kernel",
                                   columns, .run = run_op_profile, XP_NO_OPS};
