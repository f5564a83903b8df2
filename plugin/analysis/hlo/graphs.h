/* graphs.h: what the questions about compiled programs share. */
#pragma once

#include "analysis/ops/symbol_times.h"
#include "analysis/table.h"
#include "model/program.h"

/* `problem` says why the graph is empty or incomplete, or is NULL. False when out of memory. */
typedef bool xp_graph_visitor(void *context, const xp_program *program, const xp_graph *graph, const char *problem);

/* Reads the selected programs, one at a time. False when out of memory. */
bool xp_visit_graphs(const xp_run *run, const xp_selection *selection, xp_graph_visitor *visit, void *context);

/* A cell for a text of a graph, which the table outlives. */
static inline xp_value xp_table_copy(xp_table *table, const char *text) {
    return text ? xp_table_text(table, xp_text_of(text)) : xp_null();
}

typedef struct {
    int64_t executions;
    xp_sum total, self;
} xp_time_taken;

/* The measured time of programs and their instructions. */
typedef struct {
    XP_VEC(xp_time_taken) times;
    xp_map indexes;
} xp_program_times;

/* False when out of memory; free it either way. */
bool xp_time_programs(xp_program_times *out, const xp_run *run, const xp_selection *selection);
void xp_program_times_free(xp_program_times *times);
/* Of an instruction, or of all if that is NULL. NULL if it has no events. */
const xp_time_taken *xp_time_of(const xp_program_times *times, const xp_program *program, const char *instruction);

/* Some of one computation's instructions, nearest first. */
typedef struct {
    XP_VEC(uint32_t) members;
    uint32_t *distances; /* by instruction: from the focus, plus one; 0 for those that are no members */
    size_t left_out;     /* those that were near enough, but too many */
} xp_neighbourhood;

/* The instruction of that name. For a computation's name, its root, and `*width` becomes XP_NONE. Else XP_NONE. */
uint32_t xp_find_focus(const xp_graph *graph, const char *name, uint32_t *width);
/* Those within `width` steps of an instruction. A path ends at a crowded instruction, such as a constant that all use.
 * With a width of XP_NONE, all of its computation. False when out of memory; free it either way. */
bool xp_find_neighbours(xp_neighbourhood *out, const xp_graph *graph, uint32_t focus, uint32_t width, size_t max);
void xp_neighbourhood_free(xp_neighbourhood *neighbourhood);

/* Makes a visitor's `problem`, if there is one, the table's note. */
void xp_note_program(xp_table *out, const xp_program *program, const char *problem);

#define XP_NO_PROGRAMS                                                                                                 \
    "The trace holds no compiled program. `jax.profiler.trace(logdir)` stores them, and so does TensorFlow's "         \
    "profiler for `tf.function(jit_compile=True)`. Files named `<module>(<id>).hlo_proto.pb` beside the trace are "    \
    "read too."
