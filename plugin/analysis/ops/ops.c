#include "analysis/analysis.h"
#include "analysis/ops/symbol_times.h"

static const xp_column columns[] = {
    {"side", XP_TEXT, "Where it ran: host or device"},
    {"name", XP_TEXT, "The framework's op, else the compiler's instruction"},
    {"type", XP_TEXT, "The op's type, else the instruction's category"},
    {"kind", XP_TEXT, "The kind of its events"},
    {"count", XP_INTEGER, "Executions; of an op compiled to several instructions, those of the most frequent"},
    {"total_us", XP_REAL, "Their time"},
    {"self_us", XP_REAL, "Their time without the ops nested in them"},
    {"mean_us", XP_REAL, "Time for one execution"},
    {"self_percent", XP_REAL, "Its share of the self time of all ops on its side"},
    {"eager_percent", XP_REAL, "The share of its self time that was run eagerly, outside a graph"},
    {"flops", XP_REAL, "Floating-point operations, as stated or estimated from shapes"},
    {"moved_bytes", XP_REAL, "Memory read and written, as stated or estimated from shapes"},
    {0},
};

/* All that was made of one framework op. */
typedef struct {
    const xp_op *op;
    xp_op_total total;
    xp_value flops, moved_bytes;
} group;

typedef struct {
    XP_VEC(group) groups;
    xp_map group_ids;
    xp_map most_frequent; /* by group and program: the op that was executed most */
    xp_sum side_time[2];
} grouping;

static const char *type_of(const xp_op *op) { return op->type ? op->type : op->category; }

static void add_cost(xp_value *sum, xp_value cost) {
    if (cost.type != XP_NULL) *sum = xp_real(cost.real + (sum->type == XP_NULL ? 0 : sum->real));
}

static bool add_op(grouping *self, const xp_run *run, const xp_op_total *totals, uint32_t id) {
    const xp_op *op = &run->ops.items[id];
    const xp_op_total *total = &totals[id];
    uint64_t key = xp_hash_pair(xp_hash_pair((uintptr_t)xp_op_name(op), (uintptr_t)type_of(op)), op->on_device);
    uint32_t index = xp_map_get(&self->group_ids, key);
    if (index == XP_NONE && !(xp_map_put(&self->group_ids, key, index = (uint32_t)self->groups.count) &&
                              xp_vec_push(&self->groups, (group){.op = op})))
        return false;
    group *sum = &self->groups.items[index];
    xp_times_add(&sum->total.times, &total->times);
    add_cost(&sum->flops, xp_cost(op->flops, total->executions));
    add_cost(&sum->moved_bytes, xp_cost(op->moved_bytes, total->executions));
    if (total->kind_time >= sum->total.kind_time) {
        sum->total.kind = total->kind;
        sum->total.kind_time = total->kind_time;
    }
    self->side_time[op->on_device] += total->times.self;
    if (op->turn == XP_TURN_FIRST) sum->total.executions += total->executions;
    if (op->turn != XP_TURN_UNKNOWN) return true;

    /* Instructions of one program run together; different programs, and plain ops, run apart. */
    key = xp_hash_pair(key, op->instruction ? (uintptr_t)op->program : (uintptr_t)op);
    uint32_t rival = xp_map_get(&self->most_frequent, key);
    int64_t gain = total->executions - (rival == XP_NONE ? 0 : totals[rival].executions);
    if (gain > 0) sum->total.executions += gain;
    return gain <= 0 || xp_map_put(&self->most_frequent, key, id);
}

static bool run_ops(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_op_total *totals = xp_op_totals(run, selection);
    grouping self = {0};
    bool ok = totals;
    for (uint32_t i = 0; ok && i < run->ops.count; i++) {
        bool is_bare_kernel = !run->ops.items[i].name && !run->ops.items[i].program;
        if (totals[i].executions && !is_bare_kernel) ok = add_op(&self, run, totals, i);
    }
    for (size_t i = 0; ok && i < self.groups.count; i++) {
        const group *sum = &self.groups.items[i];
        const xp_times *times = &sum->total.times;
        xp_table_add(out, xp_side(sum->op->on_device), xp_string(xp_op_name(sum->op)), xp_string(type_of(sum->op)),
                     xp_string(xp_kind_names[sum->total.kind]), xp_integer(sum->total.executions),
                     xp_microseconds(times->total), xp_microseconds(times->self),
                     xp_microseconds(times->total / XP_MAX(sum->total.executions, 1)),
                     xp_percent((double)times->self, (double)self.side_time[sum->op->on_device]),
                     xp_percent((double)times->eager, (double)times->self), sum->flops, sum->moved_bytes);
    }
    xp_table_sort(out, "self_us");
    free(self.groups.items);
    xp_map_free(&self.group_ids);
    xp_map_free(&self.most_frequent);
    free(totals);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_ops = {"ops", "Time by framework op, largest self time first", columns, .run = run_ops, XP_NO_OPS};
