/* session_path and run_path, by which XProf's clients name a run's folder or its parent. They only choose among the
 * runs that the logdir has, so no request can reach another folder. */
#include "server/xprof/xprof.h"

#include <limits.h>
#include <stdio.h>

static bool real_folder(const xp_run_listing *run, char real[static PATH_MAX]) {
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s/%s", run->root->path, run->folder);
    return size > 0 && (size_t)size < sizeof path && realpath(path, real);
}

bool xp_xprof_list_sessions(xp_request *request, xp_xprof_sessions *out, xp_error *err) {
    *out = (xp_xprof_sessions){0};
    if (!xp_logdir_list(request->logdir, &out->catalog, err)) return false;
    const char *session = xp_parameter(request, "session_path"),
               *asked = session ? session : xp_parameter(request, "run_path");
    char wanted[PATH_MAX], real[PATH_MAX];
    if (asked && !realpath(asked, wanted)) return true;
    for (size_t i = 0; i < out->catalog.runs.count; i++) {
        const xp_run_listing *run = &out->catalog.runs.items[i];
        xp_xprof_session found = {run->name, run->name};
        if (asked) {
            if (!real_folder(run, real)) continue;
            char *last_slash = strrchr(real, '/');
            size_t name_size = strlen(last_slash + 1) + 1;
            char *name = xp_arena_alloc(&out->catalog.arena, name_size, 1);
            if (!name) return xp_fail_memory(err);
            found.name = memcpy(name, last_slash + 1, name_size);
            if (!session) *last_slash = 0;
            if (strcmp(real, wanted) != 0) continue;
        }
        if (!xp_vec_push(&out->sessions, found)) return xp_fail_memory(err);
    }
    return true;
}

void xp_xprof_sessions_free(xp_xprof_sessions *sessions) {
    free(sessions->sessions.items);
    xp_catalog_free(&sessions->catalog);
}

bool xp_xprof_open(xp_request *request, const char *name, const char *hosts, xp_error *err) {
    const xp_selection_text part = {.hosts = hosts};
    if (!xp_parameter(request, "session_path") && !xp_parameter(request, "run_path"))
        return xp_request_open(request, &part, err);
    xp_xprof_sessions all;
    bool ok = xp_xprof_list_sessions(request, &all, err);
    const char *run = NULL;
    for (size_t i = 0; !run && i < all.sessions.count; i++)
        if (!name || strcmp(all.sessions.items[i].name, name) == 0) run = all.sessions.items[i].run;
    ok = ok && (run || xp_fail(err, XP_NOT_FOUND, "Run not found: session_path and run_path must be in the logdir")) &&
         xp_request_open_run(request, run, &part, err);
    xp_xprof_sessions_free(&all);
    return ok;
}
