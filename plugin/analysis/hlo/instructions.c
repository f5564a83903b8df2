#include "analysis/analysis.h"
#include "analysis/hlo/graphs.h"

static const xp_column columns[] = {
    {"program", XP_TEXT, "The compiled program"},
    {"computation", XP_TEXT, "The part of it: its entry, or the body of a fusion, loop or reduction"},
    {"name", XP_TEXT, "The instruction"},
    {"opcode", XP_TEXT, "What it does"},
    {"shape", XP_TEXT, "Its result"},
    {"count", XP_INTEGER, "Executions; unknown if it has no events, as inside a fusion"},
    {"self_us", XP_REAL, "Their time without the ops nested in them"},
    {"flops", XP_REAL, "Estimated for one execution; for a loop, one turn"},
    {"moved_bytes", XP_REAL, "Memory read and written, estimated likewise, as if it ran by itself"},
    {"op", XP_TEXT, "The framework's op"},
    {"source", XP_TEXT, "The line of code that it came from"},
    {"expression", XP_TEXT, "The instruction as text"},
    {0},
};

typedef struct {
    xp_table *out;
    xp_program_times times;
} lister;

static bool add_instructions(void *context, const xp_program *program, const xp_graph *graph, const char *problem) {
    lister *self = context;
    xp_table *out = self->out;
    xp_note_program(out, program, problem);
    for (size_t c = 0; c < graph->computations.count; c++) {
        const xp_computation *computation = &graph->computations.items[c];
        xp_value computation_name = xp_table_copy(out, computation->name);
        for (uint32_t i = 0; i < computation->count; i++) {
            const xp_instruction *of = &graph->instructions.items[computation->first + i];
            const xp_time_taken *time = xp_time_of(&self->times, program, of->name);
            xp_table_add(out, xp_string(program->name), computation_name, xp_table_copy(out, of->name),
                         xp_table_copy(out, of->opcode), xp_table_copy(out, of->shape),
                         xp_integer(time ? time->executions : XP_UNKNOWN),
                         time ? xp_microseconds(time->self) : xp_null(), xp_real(of->flops), xp_real(of->moved_bytes),
                         xp_table_copy(out, of->op), xp_table_copy(out, of->source), xp_table_copy(out, of->text));
        }
    }
    return !out->failed;
}

static bool run_instructions(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    lister self = {.out = out};
    bool ok = xp_time_programs(&self.times, run, selection);
    if (ok) ok = xp_visit_graphs(run, selection, add_instructions, &self);
    xp_program_times_free(&self.times);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_instructions = {"instructions", "Every instruction of the compiled programs", columns,
                                     .run = run_instructions, XP_NO_PROGRAMS};
