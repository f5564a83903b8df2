/* module_list, and the program that a request means. */
#include "server/xprof/hlo.h"

bool xp_xprof_module_list(xp_request *request, xp_error *err) {
    xp_programs programs = {0};
    const char *run;
    bool ok = xp_required(request, "run", &run, err);
    if (ok) ok = xp_xprof_open(request, run, NULL, err);
    if (ok) ok = xp_list_programs(request->run, &programs) || xp_fail_memory(err);
    request->content_type = "text/plain; charset=utf-8";
    for (size_t i = 0; i < programs.count; i++)
        xp_buffer_printf(&request->body, "%s%s", i ? "," : "", programs.items[i]->name);
    if (!programs.count) xp_buffer_puts(&request->body, "NO_MODULE");
    free((void *)programs.items);
    return ok;
}

static bool has_node(const xp_program *program, const char *name) {
    xp_graph graph;
    xp_error unread;
    uint32_t width = 0;
    bool has = xp_graph_read(program, &graph, &unread) && xp_find_focus(&graph, name, &width) != XP_NONE;
    xp_graph_free(&graph);
    return has;
}

const xp_program *xp_requested_program(const xp_request *request, xp_error *err) {
    const char *name = xp_parameter(request, "module_name"), *number = xp_parameter(request, "program_id"),
               *node = xp_parameter(request, "node_name");
    const xp_program *found = name ? xp_find_program(request->run, name) : NULL;
    xp_programs programs = {0};
    bool ok = xp_list_programs(request->run, &programs);
    for (size_t i = 0; !found && i < programs.count; i++) {
        const xp_program *program = programs.items[i];
        if (number ? xp_text_is(xp_program_number(program->name), number) : !name && node && has_node(program, node))
            found = program;
    }
    free((void *)programs.items);
    if (found) return found;
    if (!ok) xp_error_set(err, XP_NO_MEMORY, "out of memory");
    else if (name || number) xp_error_set(err, XP_NOT_FOUND, "the run has no program \"%s\"", name ? name : number);
    else if (node) xp_error_set(err, XP_NOT_FOUND, "no program has an instruction or computation \"%s\"", node);
    else xp_error_set(err, XP_NOT_FOUND, "name a program with module_name or program_id");
    return NULL;
}
