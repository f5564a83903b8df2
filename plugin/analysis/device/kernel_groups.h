/* kernel_groups.h: the kernels' times, summed over the symbols that a table puts in one row. */
#pragma once

#include "analysis/ops/symbol_times.h"

typedef struct {
    const xp_symbol *symbol; /* the one with most of the time */
    xp_sum symbol_time;
    xp_times times;
    double occupancy, occupancy_time; /* summed over time, and the time for which it is known */
} xp_kernel_group;

typedef struct {
    XP_VEC(xp_kernel_group) groups;
    xp_sum total;
} xp_kernel_groups;

/* Symbols with equal keys are one group. The caller frees `out->groups.items`, also when out of memory. */
bool xp_group_kernels(const xp_run *run, const xp_selection *selection,
                      uint64_t (*key_of)(const xp_run *run, const xp_symbol *symbol), xp_kernel_groups *out);

/* The op that a kernel or instruction counts towards; NULL if it stands only for itself. */
static inline const xp_op *xp_launching_op(const xp_run *run, const xp_symbol *symbol) {
    const xp_op *op = symbol->op == XP_NONE ? NULL : &run->ops.items[symbol->op];
    return op && (op->name || op->program) ? op : NULL;
}

/* Null for a product whose name does not tell. */
static inline xp_value xp_uses_matrix_units(const xp_symbol *symbol) {
    return symbol->product == XP_PRODUCT ? xp_null() : xp_boolean(symbol->product == XP_PRODUCT_ON_MATRIX_UNITS);
}

#define XP_NO_KERNELS "The trace has no device kernels. They are recorded when the model runs on a GPU."
