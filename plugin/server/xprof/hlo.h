/* hlo.h: what XProf's tools about compiled programs share. */
#pragma once

#include "analysis/device/roofline.h"
#include "analysis/hlo/graphs.h"
#include "server/xprof/xprof.h"

/* Sums over executions. What is unknown counts as 0. */
typedef struct {
    double count, total, self; /* times in picoseconds */
    double flops, normalised_flops, bytes, path_bytes[XP_PATH_COUNT];
} xp_figures;

/* Adds `share` of them. */
void xp_figures_add(xp_figures *sum, const xp_figures *more, double share);

/* An op or instruction as XProf describes it. No text is NULL. */
typedef struct xp_xprof_op {
    const xp_op *op; /* NULL for a part of a fusion */
    const char *name, *category, *expression;
    const char *provenance; /* "op:type" */
    const char *source, *stack, *original;
    xp_figures figures;
    bool only_groups; /* its cost is that of the records nested in it */
    const struct xp_xprof_op *parts;
    size_t part_count;
} xp_xprof_op;

typedef struct {
    const xp_request *request;
    const xp_device *device; /* NULL on a CPU */
    bool on_tpu;
    XP_VEC(xp_xprof_op) records; /* largest self time first */
    double self_time, idle_time;
    xp_strings strings;
    xp_arena arena;
    bool failed;
} xp_xprof_ops;

/* The devices' ops, or where there are none the host's: XProf has nothing there. Free them either way. */
bool xp_gather_records(xp_xprof_ops *out, const xp_request *request, bool only_compiled, xp_error *err);
void xp_xprof_ops_free(xp_xprof_ops *records);

/* Rates in XProf's units, GFLOP/s and GiB/s, and the ceiling that they are nearest to. */
typedef struct {
    double model_flops, flops, bandwidth, path_bandwidth[XP_PATH_COUNT];
    double compute_share, memory_share, bound_intensity;
    const char *bound_by;
} xp_rates;

xp_rates xp_rates_of(const xp_figures *figures, const xp_device *device);

/* The number in a program's name, or "0". */
xp_text xp_program_number(const char *program);
/* A member "sourceInfo". It has no stack if that is all zeros. */
void xp_write_source(xp_buffer *out, const char *source, xp_text stack, int64_t unknown_line);
/* A fragment of HTML, or nothing; borrowed from `scratch`. */
xp_value xp_source_cell(xp_buffer *scratch, const xp_xprof_op *record);
void xp_write_html(xp_buffer *out, xp_text text);

/* By the request's `module_name` or `program_id`, else the first that has its `node_name`. */
const xp_program *xp_requested_program(const xp_request *request, xp_error *err);
