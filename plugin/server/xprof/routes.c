#include "model/hardware.h"
#include "server/xprof/xprof.h"

#include <microhttpd.h>

/* The release whose routes these are. Clients compare versions, and ignore what follows a plus. */
#define XPROF_VERSION "2.24.4"
#define ALL_HOSTS "ALL_HOSTS"

static bool always(const xp_run *run) {
    (void)run;
    return true;
}

static bool has_kernels(const xp_run *run) {
    for (size_t i = 0; i < run->symbols.count; i++)
        if (run->symbols.items[i].is_kernel) return true;
    return false;
}

static bool has_programs(const xp_run *run) {
    for (size_t i = 0; i < run->files.count; i++)
        if (run->files.items[i].program_count) return true;
    return false;
}

static bool has_transfers(const xp_run *run) {
    xp_table transfers;
    bool has =
        xp_analyse(&xp_slice_transfers, run, XP_EVERYTHING, &transfers, &(xp_error){0}) && xp_table_rows(&transfers);
    xp_table_free(&transfers);
    return has;
}

typedef struct {
    const char *tag;
    bool (*answer)(xp_request *request, xp_error *err);
    enum { ONE_HOST, EACH_HOST, EACH_OR_ALL, ALL_ONLY } hosts;
    bool (*is_listed)(const xp_run *run); /* NULL if it never is */
} tool;

static const tool tools[] = {
    {"overview_page", xp_xprof_overview, ALL_ONLY, always},
    {"trace_viewer@", xp_xprof_trace_window, EACH_HOST, always},
    {"trace_viewer", xp_xprof_whole_trace, ONE_HOST, NULL},
    {"graph_viewer", xp_xprof_graph_viewer, EACH_HOST, has_programs},
    {"op_profile", xp_xprof_op_profile, EACH_HOST, always},
    {"input_pipeline_analyzer", xp_xprof_input, EACH_OR_ALL, always},
    {"kernel_stats", xp_xprof_kernel_stats, EACH_OR_ALL, has_kernels},
    {"memory_profile", xp_xprof_memory, ONE_HOST, always},
    {"memory_viewer", xp_xprof_memory_viewer, EACH_HOST, has_programs},
    {"roofline_model", xp_xprof_roofline, EACH_HOST, always},
    {"perf_counters", xp_xprof_perf_counters, EACH_HOST, xp_has_readings},
    {"pod_viewer", xp_xprof_pod_viewer, ALL_ONLY, NULL},
    {"framework_op_stats", xp_xprof_op_stats, EACH_OR_ALL, always},
    {"tensorflow_stats", xp_xprof_op_stats, EACH_OR_ALL, NULL},
    {"hlo_stats", xp_xprof_hlo_stats, EACH_HOST, always},
    {"hlo_op_stats", xp_xprof_hlo_stats, EACH_HOST, NULL},
    {"inference_profile", xp_xprof_inference, EACH_HOST, NULL},
    {"megascale_stats", xp_xprof_megascale, EACH_OR_ALL, has_transfers},
    {"smart_suggestion", xp_xprof_suggestions, ALL_ONLY, NULL},
    {"utilization_viewer", xp_xprof_utilization, ONE_HOST, xp_has_readings},
};

/* NULL if there is none. Older clients end a tag with '^'. */
static const tool *find_tool(xp_text tag) {
    if (xp_text_ends(tag, "^")) tag.size--;
    for (size_t i = 0; i < XP_COUNT(tools); i++)
        if (xp_text_is(tag, tools[i].tag)) return &tools[i];
    return NULL;
}

static const tool *requested_tool(const xp_request *request) {
    const char *tag = xp_parameter(request, "tag");
    return tag ? find_tool(xp_text_of(tag)) : NULL;
}

static bool open_run(xp_request *request, const char *hosts, xp_error *err) {
    const char *name;
    if (!xp_required(request, "run", &name, err)) return false;
    return xp_xprof_open(request, name, hosts, err);
}

static int compare_names_descending(const void *left, const void *right) {
    return strcmp(((const xp_xprof_session *)right)->name, ((const xp_xprof_session *)left)->name);
}

static bool answer_runs(xp_request *request, xp_error *err) {
    xp_xprof_sessions all;
    bool ok = xp_xprof_list_sessions(request, &all, err);
    xp_vec_sort(&all.sessions, compare_names_descending);
    xp_json_open(&request->body, '[');
    for (size_t i = 0; i < all.sessions.count; i++) xp_json_string(&request->body, all.sessions.items[i].name);
    xp_buffer_putc(&request->body, ']');
    xp_xprof_sessions_free(&all);
    return ok;
}

/* A run that cannot be read has the tools that all have, and says why when their data is asked for. */
static bool answer_run_tools(xp_request *request, xp_error *err) {
    if (!open_run(request, NULL, err) && (err->code == XP_NOT_FOUND || !xp_parameter(request, "run"))) return false;
    xp_json_open(&request->body, '[');
    for (const tool *each = tools; each < tools + XP_COUNT(tools); each++)
        if (each->is_listed == always || (each->is_listed && request->run && each->is_listed(request->run)))
            xp_json_string(&request->body, each->tag);
    xp_buffer_putc(&request->body, ']');
    return true;
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool write_hosts(xp_buffer *out, const xp_run *run, const tool *asked) {
    XP_VEC(const char *) names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < run->hosts.count; i++) ok = xp_vec_push(&names, run->hosts.items[i].name);
    if (ok && run->hosts.count > 1 && asked && asked->hosts >= EACH_OR_ALL) {
        if (asked->hosts == ALL_ONLY) names.count = 0;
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
    if (!open_run(request, NULL, err)) return false;
    return write_hosts(&request->body, request->run, requested_tool(request)) || xp_fail_memory(err);
}

static bool select_first_host(xp_request *request, xp_error *err) {
    const xp_run *run = request->run;
    size_t first = 0;
    for (size_t i = 1; i < run->hosts.count; i++)
        if (strcmp(run->hosts.items[i].name, run->hosts.items[first].name) < 0) first = i;
    if (!(request->selection.hosts = calloc(run->hosts.count + 1, sizeof(bool)))) return xp_fail_memory(err);
    request->selection.hosts[first] = true;
    return true;
}

static bool answer_data(xp_request *request, xp_error *err) {
    const tool *asked = requested_tool(request);
    if (!asked) return xp_fail(err, XP_NOT_FOUND, "No Data");
    /* XProf answers so too when it lacks its lists of the counters that a chip could record. */
    if (asked->answer == xp_xprof_perf_counters && xp_xprof_flag(request, "names_only")) {
        xp_json_raw(&request->body, "[]");
        return true;
    }
    const char *hosts = xp_parameter(request, "hosts");
    if (!hosts) hosts = xp_parameter(request, "host");
    if (asked->hosts == ALL_ONLY || (hosts && strcmp(hosts, ALL_HOSTS) == 0)) hosts = NULL;
    if (open_run(request, hosts, err)) {
        if (!hosts && asked->hosts == ONE_HOST && !select_first_host(request, err)) return false;
        return asked->answer(request, err);
    }
    if (request->run && !xp_lacks_memory(err)) err->code = XP_NOT_FOUND; /* it is the host that is unknown */
    return false;
}

static bool answer_csv(xp_request *request, xp_error *err) {
    if (!requested_tool(request)) return xp_fail(err, XP_NOT_FOUND, "No Data Found");
    request->csv.stage = XP_CSV_AWAITS_TABLE;
    if (!xp_required(request, "run", &(const char *){NULL}, err)) return false;
    if (!answer_data(request, err)) return false;
    return xp_xprof_to_csv(request, err);
}

static bool answer_version(xp_request *request, xp_error *err) {
    (void)err;
    request->content_type = "text/plain; charset=utf-8";
    xp_buffer_puts(&request->body, XPROF_VERSION "+xplainer." XPLAINER_VERSION);
    return true;
}

static bool answer_config(xp_request *request, xp_error *err) {
    (void)err;
    xp_json_raw(&request->body,
                "{\"enableTabNameLabel\":false,\"hideCaptureProfileButton\":false,\"srcPathPrefix\":null}");
    return true;
}

/* We have no cache on disk. Loading the run is what makes the next request quick. */
bool xp_xprof_generate_cache(xp_request *request, xp_error *err) {
    if (!request->is_post) {
        request->status = MHD_HTTP_METHOD_NOT_ALLOWED;
        return xp_fail(err, XP_INVALID, "this route takes only POST");
    }
    if (!xp_required(request, "session_path", &(const char *){NULL}, err)) return false;
    if (!xp_xprof_open(request, NULL, NULL, err)) return false;
    const char *names = xp_parameter(request, "tools");
    bool is_usable = !names;
    for (xp_text rest = xp_text_of(names ? names : ""); rest.size && !is_usable;) {
        xp_text name = xp_text_cut(&rest, ',');
        const tool *asked = find_tool(xp_text_after_last(name, " "));
        is_usable = asked && asked->is_listed && asked->is_listed(request->run);
    }
    if (!is_usable) return xp_fail(err, XP_INVALID, "the run has none of those tools");
    request->status = MHD_HTTP_ACCEPTED;
    xp_json_raw(&request->body, "{\"status\":\"ACCEPTED\",\"message\":\"Cache generation started\"}");
    return true;
}

const xp_route xp_xprof_routes[] = {
    {"version", answer_version},     {"config", answer_config}, {"runs", answer_runs},
    {"run_tools", answer_run_tools}, {"hosts", answer_hosts},   {"module_list", xp_xprof_module_list},
    {"data", answer_data},           {"data_csv", answer_csv},  {0},
};
