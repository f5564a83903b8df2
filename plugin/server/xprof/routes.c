#include "server/xprof/xprof.h"

static const struct {
    const char *tag;
    bool (*answer)(xp_request *request, xp_error *err);
    enum { EACH_HOST, EACH_OR_ALL, ALL_ONLY } hosts;
    enum { LISTED, UNLISTED, LISTED_WITH_KERNELS, LISTED_WITH_PROGRAMS } listing;
} tools[] = {
    {"overview_page", xp_xprof_overview, ALL_ONLY, LISTED},
    {"trace_viewer@", xp_xprof_trace_window, EACH_HOST, LISTED},
    {"trace_viewer", xp_xprof_whole_trace, EACH_HOST, UNLISTED},
    {"graph_viewer", xp_xprof_graph_viewer, EACH_HOST, LISTED_WITH_PROGRAMS},
    {"op_profile", xp_xprof_op_profile, EACH_HOST, LISTED},
    {"kernel_stats", xp_xprof_kernel_stats, EACH_OR_ALL, LISTED_WITH_KERNELS},
    {"memory_profile", xp_xprof_memory, EACH_HOST, LISTED},
    {"memory_viewer", xp_xprof_memory_viewer, EACH_HOST, LISTED_WITH_PROGRAMS},
    {"roofline_model", xp_xprof_roofline, EACH_HOST, LISTED},
    {"framework_op_stats", xp_xprof_op_stats, EACH_OR_ALL, LISTED},
    {"hlo_stats", xp_xprof_hlo_stats, EACH_HOST, LISTED},
};

#define ALL_HOSTS "ALL_HOSTS"

/* XP_COUNT(tools) if there is none. */
static size_t find_tool(const char *tag) {
    size_t i = 0;
    while (i < XP_COUNT(tools) && (!tag || strcmp(tools[i].tag, tag) != 0)) i++;
    return i;
}

static int compare_names_descending(const void *left, const void *right) {
    return strcmp(((const xp_listing *)right)->name, ((const xp_listing *)left)->name);
}

static bool answer_runs(xp_request *request, xp_error *err) {
    xp_catalog catalog = {0};
    bool ok = xp_logdir_list(request->logdir, &catalog, err);
    xp_vec_sort(&catalog.runs, compare_names_descending);
    xp_json_open(&request->body, '[');
    for (size_t i = 0; i < catalog.runs.count; i++) xp_json_string(&request->body, catalog.runs.items[i].name);
    xp_buffer_putc(&request->body, ']');
    xp_catalog_free(&catalog);
    return ok;
}

/* A run that cannot be read has none, and says why when its data is asked for. */
static bool has_kernels(xp_request *request) {
    if (!request->run && !xp_request_open(request, &(xp_selection_text){0}, &(xp_error){0})) return false;
    for (size_t i = 0; i < request->run->symbols.count; i++)
        if (request->run->symbols.items[i].is_kernel) return true;
    return false;
}

static bool has_programs(xp_request *request) {
    if (!request->run && !xp_request_open(request, &(xp_selection_text){0}, &(xp_error){0})) return false;
    for (size_t i = 0; i < request->run->files.count; i++)
        if (request->run->files.items[i].program_count) return true;
    return false;
}

static bool answer_run_tools(xp_request *request, xp_error *err) {
    xp_catalog catalog = {0};
    const char *name;
    bool ok = xp_required(request, "run", &name, err) && xp_logdir_find(request->logdir, name, &catalog, err);
    xp_json_open(&request->body, '[');
    for (size_t i = 0; i < XP_COUNT(tools); i++)
        if (tools[i].listing == LISTED || (ok && tools[i].listing == LISTED_WITH_KERNELS && has_kernels(request)) ||
            (tools[i].listing == LISTED_WITH_PROGRAMS && has_programs(request)))
            xp_json_string(&request->body, tools[i].tag);
    xp_buffer_putc(&request->body, ']');
    xp_catalog_free(&catalog);
    return ok;
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool write_hosts(xp_buffer *out, const xp_run *run, size_t tool) {
    XP_VEC(const char *) names = {0};
    bool ok = true, several = run->hosts.count > 1;
    for (size_t i = 0; ok && i < run->hosts.count; i++) ok = xp_vec_push(&names, run->hosts.items[i].name);
    if (ok && several && tool < XP_COUNT(tools) && tools[tool].hosts != EACH_HOST) {
        if (tools[tool].hosts == ALL_ONLY) names.count = 0;
        ok = xp_vec_push(&names, ALL_HOSTS);
    }
    xp_vec_sort(&names, compare_strings);
    xp_json_open(out, '[');
    for (size_t i = 0; i < names.count; i++) {
        if (i && strcmp(names.items[i], names.items[i - 1]) == 0) continue;
        xp_json_open(out, '{');
        xp_json_member(out, "hostname", string, names.items[i]);
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, ']');
    free((void *)names.items);
    return ok;
}

static bool answer_hosts(xp_request *request, xp_error *err) {
    return xp_request_open(request, &(xp_selection_text){0}, err) &&
           (write_hosts(&request->body, request->run, find_tool(xp_parameter(request, "tag"))) || xp_fail_memory(err));
}

static bool answer_data(xp_request *request, xp_error *err) {
    size_t tool = find_tool(xp_parameter(request, "tag"));
    if (tool == XP_COUNT(tools)) return xp_fail(err, XP_NOT_FOUND, "No Data");
    const char *hosts = xp_parameter(request, "hosts");
    if (!hosts) hosts = xp_parameter(request, "host");
    if (hosts && strcmp(hosts, ALL_HOSTS) == 0) hosts = NULL;
    if (xp_request_open(request, &(xp_selection_text){.hosts = hosts}, err)) return tools[tool].answer(request, err);
    if (request->run) err->code = XP_IO; /* XProf answers an unknown host with 500 */
    return false;
}

const xp_route xp_xprof_routes[] = {
    {"runs", answer_runs},   {"run_tools", answer_run_tools},
    {"hosts", answer_hosts}, {"module_list", xp_xprof_module_list},
    {"data", answer_data},   {0},
};
