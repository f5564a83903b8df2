#include "analysis/analysis.h"
#include "analysis/device/kernel_groups.h"

#include <inttypes.h>
#include <stdio.h>

static const xp_column columns[] = {
    {"name", XP_TEXT, "The kernel"},
    {"op", XP_TEXT, "The op that launched it, if any did"},
    {"source", XP_TEXT, "The line of code that called the op"},
    {"count", XP_INTEGER, "Launches"},
    {"total_us", XP_REAL, "Their time on the device"},
    {"mean_us", XP_REAL, "Time for one launch"},
    {"min_us", XP_REAL, "The shortest"},
    {"max_us", XP_REAL, "The longest"},
    {"grid", XP_TEXT, "Blocks along x, y and z"},
    {"block", XP_TEXT, "A block's threads along x, y and z"},
    {"registers", XP_INTEGER, "Of each thread"},
    {"shared_bytes", XP_INTEGER, "Shared memory of each block, static and dynamic"},
    {"occupancy_percent", XP_REAL, "The share of a core's threads that it fills"},
    {"matrix_product", XP_BOOLEAN, "Whether its name shows a product of matrices, a convolution or an attention"},
    {"tensor_cores", XP_BOOLEAN, "Whether its name shows that it uses tensor or matrix cores"},
    {"precision", XP_TEXT, "Its arithmetic, by its name or its op's inputs"},
    {0},
};

static uint64_t by_launch(const xp_run *run, const xp_symbol *symbol) {
    const xp_op *op = xp_launching_op(run, symbol);
    uint64_t key =
        xp_hash_pair((uintptr_t)symbol->name, (uint64_t)symbol->launch << 8 | xp_symbol_precision(run, symbol));
    return op ? xp_hash_pair(xp_hash_pair(key, (uintptr_t)xp_op_name(op)), (uintptr_t)op->source) : key;
}

static xp_value extent(xp_table *out, const int64_t *sizes) {
    char text[64];
    if (sizes[0] == XP_UNKNOWN || sizes[1] == XP_UNKNOWN || sizes[2] == XP_UNKNOWN) return xp_null();
    snprintf(text, sizeof text, "%" PRId64 ",%" PRId64 ",%" PRId64, sizes[0], sizes[1], sizes[2]);
    return xp_table_text(out, xp_text_of(text));
}

static bool run_launches(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_kernel_groups all;
    bool ok = xp_group_kernels(run, selection, by_launch, &all);
    for (size_t i = 0; ok && i < all.groups.count; i++) {
        const xp_symbol *symbol = all.groups.items[i].symbol;
        const xp_times *times = &all.groups.items[i].times;
        const xp_op *op = xp_launching_op(run, symbol);
        const xp_launch *launch = xp_symbol_launch(run, symbol);
        xp_table_add(out, xp_string(symbol->name), xp_string(op ? xp_op_name(op) : NULL),
                     xp_string(op ? op->source : NULL), xp_integer(times->count), xp_microseconds(times->total),
                     xp_microseconds(times->total / times->count), xp_microseconds(times->shortest),
                     xp_microseconds(times->longest), extent(out, launch->grid), extent(out, launch->block),
                     xp_integer(launch->registers), xp_integer(launch->shared_bytes), xp_real(launch->occupancy),
                     xp_boolean(symbol->product != XP_NO_PRODUCT), xp_uses_matrix_units(symbol),
                     xp_string(xp_precision_names[xp_symbol_precision(run, symbol)]));
    }
    xp_table_sort(out, "total_us");
    free(all.groups.items);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_kernel_launches = {"kernel_launches", "Kernels by launch shape, op and line of code", columns,
                                        .run = run_launches, XP_NO_KERNELS};
