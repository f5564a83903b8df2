#include "analysis/hlo/graphs.h"

bool xp_visit_graphs(const xp_run *run, const xp_selection *selection, xp_graph_visitor *visit, void *context) {
    xp_programs programs = {0};
    bool ok = xp_list_programs(run, &programs);
    for (size_t i = 0; ok && i < programs.count; i++) {
        const xp_program *program = programs.items[i];
        if (selection->program && strcmp(selection->program, program->name) != 0) continue;
        xp_graph graph;
        xp_error err;
        if (xp_graph_read(program, &graph, &err)) {
            ok = visit(context, program, &graph,
                       graph.damaged ? "It is cut off or damaged; this is what is whole" : NULL);
        } else {
            const xp_graph empty = {.entry = XP_NONE, .flops = NAN, .moved_bytes = NAN, .uncounted = NAN};
            ok = !xp_lacks_memory(&err) && visit(context, program, &empty, err.message);
        }
        xp_graph_free(&graph);
    }
    free((void *)programs.items);
    return ok;
}

void xp_note_program(xp_table *out, const xp_program *program, const char *problem) {
    if (!problem) return;
    xp_buffer note = {0};
    xp_buffer_printf(&note, "The program %s is not all here. %s.", program->name, problem);
    out->note = xp_table_text(out, xp_buffer_text(&note)).text;
    out->failed |= note.failed;
    xp_buffer_free(&note);
}

static uint64_t key_of(const char *program, const char *instruction) {
    return xp_hash_pair((uintptr_t)program, instruction ? xp_text_hash(xp_text_of(instruction)) : 0);
}

static bool add_time(xp_program_times *self, uint64_t key, const xp_op_total *total) {
    uint32_t index = xp_map_get(&self->indexes, key);
    if (index == XP_NONE && !(xp_map_put(&self->indexes, key, index = (uint32_t)self->times.count) &&
                              xp_vec_push(&self->times, (xp_time_taken){0})))
        return false;
    xp_time_taken *sum = &self->times.items[index];
    sum->executions += total->executions;
    sum->total += total->times.total;
    sum->self += total->times.self;
    return true;
}

bool xp_time_programs(xp_program_times *out, const xp_run *run, const xp_selection *selection) {
    *out = (xp_program_times){0};
    xp_op_total *totals = xp_op_totals(run, selection);
    bool ok = totals;
    for (size_t i = 0; ok && i < run->ops.count; i++) {
        const xp_op *op = &run->ops.items[i];
        if (!op->program || !op->instruction || !totals[i].executions) continue;
        ok = add_time(out, key_of(op->program, op->instruction), &totals[i]);
        if (ok) ok = add_time(out, key_of(op->program, NULL), &totals[i]);
    }
    free(totals);
    return ok;
}

void xp_program_times_free(xp_program_times *times) {
    free(times->times.items);
    xp_map_free(&times->indexes);
}

const xp_time_taken *xp_time_of(const xp_program_times *times, const xp_program *program, const char *instruction) {
    uint32_t index = xp_map_get(&times->indexes, key_of(program->name, instruction));
    return index == XP_NONE ? NULL : &times->times.items[index];
}

uint32_t xp_find_focus(const xp_graph *graph, const char *name, uint32_t *width) {
    uint32_t instruction = xp_find_instruction(graph, xp_text_of(name));
    uint32_t computation = instruction == XP_NONE ? xp_find_computation(graph, xp_text_of(name)) : XP_NONE;
    if (computation == XP_NONE) return instruction;
    *width = XP_NONE;
    return graph->computations.items[computation].root;
}

static bool reach(xp_neighbourhood *self, uint32_t instruction, uint32_t distance) {
    if (self->distances[instruction]) return true;
    self->distances[instruction] = distance;
    return xp_vec_push(&self->members, instruction);
}

static bool reach_all(xp_neighbourhood *self, xp_indexes next, uint32_t distance, bool even_if_crowded) {
    enum { MAX_FAN_OUT = 16 };
    for (uint32_t i = 0; i < next.count && (even_if_crowded || next.count <= MAX_FAN_OUT); i++)
        if (!reach(self, next.items[i], distance)) return false;
    return true;
}

bool xp_find_neighbours(xp_neighbourhood *out, const xp_graph *graph, uint32_t focus, uint32_t width, size_t max) {
    *out = (xp_neighbourhood){.distances = calloc(graph->instructions.count + 1, sizeof *out->distances)};
    bool ok = out->distances && reach(out, focus, 1), is_whole = width == XP_NONE;
    for (size_t i = 0; ok && i < out->members.count; i++) {
        const xp_instruction *member = &graph->instructions.items[out->members.items[i]];
        uint32_t distance = out->distances[out->members.items[i]];
        if (distance > width) break;
        ok = reach_all(out, member->operands, distance + 1, is_whole || !i);
        if (ok) ok = reach_all(out, member->users, distance + 1, is_whole || !i);
    }
    const xp_computation *computation = &graph->computations.items[graph->instructions.items[focus].computation];
    for (uint32_t i = 0; ok && is_whole && i < computation->count; i++) ok = reach(out, computation->first + i, width);
    for (; ok && out->members.count > max; out->left_out++)
        out->distances[out->members.items[--out->members.count]] = 0;
    return ok;
}

void xp_neighbourhood_free(xp_neighbourhood *neighbourhood) {
    free(neighbourhood->members.items);
    free(neighbourhood->distances);
}
