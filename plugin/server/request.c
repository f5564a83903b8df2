#include "server/request.h"

#include <microhttpd.h>
#include <poll.h>

const char *xp_parameter(const xp_request *request, const char *name) {
    const char *value = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    return value && *value ? value : NULL;
}

bool xp_required(const xp_request *request, const char *name, const char **out, xp_error *err) {
    return (*out = xp_parameter(request, name)) || xp_fail(err, XP_INVALID, "the parameter \"%s\" is missing", name);
}

bool xp_integer_parameter(const xp_request *request, const char *name, int64_t *out, xp_error *err) {
    const char *text = xp_parameter(request, name);
    return !text || xp_text_to_i64(xp_text_of(text), out) ||
           xp_fail(err, XP_INVALID, "the parameter \"%s\" should be a whole number", name);
}

bool xp_real_parameter(const xp_request *request, const char *name, double *out, xp_error *err) {
    const char *text = xp_parameter(request, name);
    char *end = NULL;
    if (text) *out = strtod(text, &end);
    return !text || (!*end && isfinite(*out)) ||
           xp_fail(err, XP_INVALID, "the parameter \"%s\" should be a number", name);
}

bool xp_has_hung_up(const xp_request *request) {
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    return poll(&(struct pollfd){info->connect_fd, .events = POLLRDHUP}, 1, 0) > 0;
}

bool xp_request_open(xp_request *request, const xp_selection_text *part, xp_error *err) {
    const char *name;
    if (!xp_required(request, "run", &name, err)) return false;
    return xp_request_open_run(request, name, part, err);
}

bool xp_request_open_run(xp_request *request, const char *name, const xp_selection_text *part, xp_error *err) {
    xp_load_options options = {.timeout_seconds = request->timeout_seconds};
    if (!(request->loaded = xp_logdir_acquire(request->logdir, name, options, err))) return false;
    request->run = xp_cached_run_model(request->loaded);
    return xp_selection_parse(&request->selection, request->run, part, err);
}
