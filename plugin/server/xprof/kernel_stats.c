/* XProf's kernel_stats, from the `kernel_launches` table. */
#include "server/xprof/xprof.h"

static const xp_column columns[] = {
    {"rank", XP_INTEGER, "Rank"},
    {"kernel_name", XP_TEXT, "Kernel Name"},
    {"registers_per_thread", XP_INTEGER, "Registers per thread"},
    {"shmem_bytes", XP_INTEGER, "Shared Mem bytes"},
    {"block_dim", XP_TEXT, "Block dim"},
    {"grid_dim", XP_TEXT, "Grid dim"},
    {"occupancy_pct", XP_REAL, "Theoretical Occupancy %"},
    {"is_op_tensor_core_eligible", XP_BOOLEAN, "Op is TensorCore eligible"},
    {"is_kernel_using_tensor_core", XP_BOOLEAN, "Kernel uses TensorCore"},
    {"op_name", XP_TEXT, "Op Name"},
    {"occurrences", XP_INTEGER, "Occurrences"},
    {"total_duration_us", XP_REAL, "Total Duration (μs)"},
    {"avg_duration_us", XP_REAL, "Avg Duration (μs)"},
    {"min_duration_us", XP_REAL, "Min Duration (μs)"},
    {"max_duration_us", XP_REAL, "Max Duration (μs)"},
    {0},
};

enum { ELIGIBLE = 7, OP = 9, COUNT, TOTAL, MEAN, SHORTEST, LONGEST };

/* The column of ours for each of those, after the rank. */
static const char *const sources[XP_COUNT(columns) - 2] = {
    "name",           "registers",    "shared_bytes", "block", "grid",     "occupancy_percent",
    "matrix_product", "tensor_cores", "op",           "count", "total_us", "mean_us",
    "min_us",         "max_us"};

static xp_value known(xp_value value, xp_type type) {
    if (value.type != XP_NULL) return value;
    return type == XP_TEXT ? xp_string("") : type == XP_BOOLEAN ? xp_boolean(false) : xp_integer(0);
}

/* All kernels of such an op count as eligible, not only those that multiply. */
static bool names_a_product(xp_text op) {
    static const char *const types[] = {"Conv2D",   "Conv3D", "DepthwiseConv2d", "MatMul",
                                        "CudnnRNN", "XlaDot", "dot_general",     "conv_general"};
    for (size_t i = 0; i < XP_COUNT(types); i++)
        if (xp_text_has(xp_text_after_last(op, "/"), types[i])) return true;
    return false;
}

static uint64_t key_of(const xp_value *cells) {
    uint64_t key = 0;
    for (size_t i = 1; i <= OP; i++)
        key = xp_hash_pair(key, cells[i].type == XP_TEXT ? xp_text_hash(xp_text_of(cells[i].text))
                                                         : (uint64_t)cells[i].integer);
    return key;
}

/* Our table has a row for each instruction of an op, which XProf's columns do not tell apart. */
static bool add_row(xp_table *rows, xp_map *ids, const xp_value cells[static LONGEST + 1]) {
    uint32_t id = xp_map_get(ids, key_of(cells));
    if (id == XP_NONE) {
        xp_table_append(rows, cells, LONGEST + 1);
        return !rows->failed && xp_map_put(ids, key_of(cells), (uint32_t)xp_table_rows(rows) - 1);
    }
    xp_value *sum = xp_table_row(rows, id);
    sum[COUNT].integer += cells[COUNT].integer;
    sum[TOTAL].real += cells[TOTAL].real;
    sum[MEAN] = xp_real(sum[TOTAL].real / (double)sum[COUNT].integer);
    sum[SHORTEST].real = fmin(sum[SHORTEST].real, cells[SHORTEST].real);
    sum[LONGEST].real = fmax(sum[LONGEST].real, cells[LONGEST].real);
    return true;
}

bool xp_xprof_kernel_stats(xp_request *request, xp_error *err) {
    xp_table kernels, rows = xp_table_new(columns);
    xp_map ids = {0};
    bool ok = xp_analyse(&xp_kernel_launches, request->run, &request->selection, &kernels, err);
    for (size_t row = 0; ok && row < xp_table_rows(&kernels); row++) {
        xp_value cells[XP_COUNT(sources) + 1] = {xp_integer((int64_t)row)};
        for (size_t i = 0; i < XP_COUNT(sources); i++)
            cells[i + 1] = known(xp_table_cell(&kernels, row, sources[i]), columns[i + 1].type);
        cells[ELIGIBLE].integer |= names_a_product(xp_text_of(cells[OP].text));
        ok = add_row(&rows, &ids, cells) || xp_fail_memory(err);
    }
    xp_table_sort(&rows, "total_duration_us");
    xp_datatable_open(request, columns);
    for (size_t row = 0; ok && row < xp_table_rows(&rows); row++) {
        xp_table_row(&rows, row)[0] = xp_integer((int64_t)row + 1);
        xp_datatable_append(request, xp_table_row(&rows, row), rows.column_count);
    }
    xp_buffer_puts(&request->body, "]}");
    xp_map_free(&ids);
    xp_table_free(&rows);
    xp_table_free(&kernels);
    return ok;
}
