#include "analysis/analysis.h"
#include "analysis/hlo/graphs.h"

static const xp_column columns[] = {
    {"program", XP_TEXT, "The compiled program"},
    {"instructions", XP_INTEGER, "In all its computations"},
    {"self_us", XP_REAL, "The measured time of its instructions"},
    {"flops", XP_REAL, "Estimated for one execution, with one turn of each loop"},
    {"moved_bytes", XP_REAL, "Memory read and written, estimated likewise"},
    {"uncounted", XP_INTEGER, "Instructions whose FLOPs are unknown, and left out"},
    {"problem", XP_TEXT, "Why it could not be read whole"},
    {0},
};

typedef struct {
    xp_table *out;
    xp_program_times times;
} lister;

static bool add_program(void *context, const xp_program *program, const xp_graph *graph, const char *problem) {
    lister *self = context;
    const xp_time_taken *time = xp_time_of(&self->times, program, NULL);
    xp_table_add(self->out, xp_string(program->name), xp_integer((int64_t)graph->instructions.count),
                 time ? xp_microseconds(time->self) : xp_null(), xp_real(graph->flops), xp_real(graph->moved_bytes),
                 xp_integer(graph->uncounted < 0x1p63 ? (int64_t)graph->uncounted : XP_UNKNOWN),
                 xp_table_copy(self->out, problem));
    return true;
}

static bool run_programs(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    lister self = {.out = out};
    bool ok = xp_time_programs(&self.times, run, selection);
    if (ok) ok = xp_visit_graphs(run, selection, add_program, &self);
    xp_table_sort(out, "self_us");
    xp_program_times_free(&self.times);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_programs_table = {"programs", "Compiled programs, with their time and estimated cost", columns,
                                       .run = run_programs, XP_NO_PROGRAMS};
