#include "model/program.h"

static int compare_names(const void *left, const void *right) {
    return strcmp((*(const xp_program *const *)left)->name, (*(const xp_program *const *)right)->name);
}

bool xp_list_programs(const xp_run *run, xp_programs *out) {
    xp_map listed = {0};
    bool ok = true;
    for (size_t f = 0; f < run->files.count; f++)
        for (size_t i = 0; ok && i < run->files.items[f].program_count; i++) {
            const xp_program *program = &run->files.items[f].programs[i];
            if (xp_map_get(&listed, (uintptr_t)program->name) == XP_NONE) {
                ok = xp_map_put(&listed, (uintptr_t)program->name, 0);
                if (ok) ok = xp_vec_push(out, program);
            }
        }
    xp_map_free(&listed);
    xp_vec_sort(out, compare_names);
    return ok;
}

const xp_program *xp_find_program(const xp_run *run, const char *name) {
    for (size_t f = 0; f < run->files.count; f++)
        for (size_t i = 0; i < run->files.items[f].program_count; i++)
            if (strcmp(run->files.items[f].programs[i].name, name) == 0) return &run->files.items[f].programs[i];
    return NULL;
}

/* Turns the operands around, and gives each computation the first instruction that calls it. */
static bool link_back(xp_graph *graph) {
    xp_instruction *all = graph->instructions.items;
    size_t count = graph->instructions.count, edges = 0;
    for (size_t i = 0; i < count; i++)
        for (uint32_t o = 0; o < all[i].operands.count; o++) all[all[i].operands.items[o]].users.count++, edges++;
    uint32_t *users = xp_arena_alloc(&graph->arena, edges + 1, sizeof *users);
    if (!users) return false;
    for (size_t i = 0, used = 0; i < count; i++) {
        all[i].users.items = users + used;
        used += all[i].users.count;
        all[i].users.count = 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t o = 0; o < all[i].operands.count; o++) {
            xp_indexes *of = &all[all[i].operands.items[o]].users;
            if (!of->count || of->items[of->count - 1] != i) users[of->items - users + of->count++] = i;
        }
        for (uint32_t c = 0; c < all[i].calls.count; c++) {
            xp_computation *called = &graph->computations.items[all[i].calls.items[c]];
            if (called->caller == XP_NONE) called->caller = i;
        }
        if (!xp_map_put(&graph->by_name, xp_text_hash(xp_text_of(all[i].name)), i)) return false;
    }
    return true;
}

bool xp_graph_read(const xp_program *program, xp_graph *out, xp_error *err) {
    *out = (xp_graph){.entry = XP_NONE};
    if (!program->read(program, out, err)) return xp_context(err, "%s", program->name);
    return link_back(out) || xp_fail_memory(err);
}

void xp_graph_free(xp_graph *graph) {
    free(graph->instructions.items);
    free(graph->computations.items);
    free(graph->blocks.items);
    free(graph->values.items);
    free(graph->changes.items);
    free(graph->heaps.items);
    xp_map_free(&graph->by_name);
    xp_strings_free(&graph->strings);
    xp_arena_free(&graph->arena);
    *graph = (xp_graph){.entry = XP_NONE};
}

uint32_t xp_find_instruction(const xp_graph *graph, xp_text name) {
    return xp_map_get(&graph->by_name, xp_text_hash(name));
}

uint32_t xp_find_computation(const xp_graph *graph, xp_text name) {
    for (uint32_t i = 0; i < graph->computations.count; i++)
        if (xp_text_is(name, graph->computations.items[i].name)) return i;
    return XP_NONE;
}
