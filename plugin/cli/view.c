/* `view`, and its private twin `serve`, which TensorBoard's plugin starts.
 *
 * An editor or a notebook starts `view` with XPLAINER_EMBEDDED set, and holds its stdin open for as long as it wants
 * it. */
#include "analysis/code/source_root.h"
#include "cli/run_and_output.h"
#include "server/server.h"
#include "store/memory_budget.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void announce(const xp_server *server, const char *path) {
    xp_buffer url = {0}, shared_url = {0};
    xp_access_url(xp_server_access(server), &url);
    xp_access_shared_url(xp_server_access(server), &shared_url);
    printf("xplainer is at %s (Ctrl-C stops it)\n", xp_buffer_string(&url));
    if (shared_url.size) printf("As another user, or through a proxy, open %s\n", xp_buffer_string(&shared_url));
    fflush(stdout);
    xp_buffer_free(&url);
    xp_buffer_free(&shared_url);

    xp_catalog catalog = {0};
    xp_error ignored;
    if (xp_logdir_list(xp_server_logdir(server), &catalog, &ignored) && !catalog.runs.count)
        xp_print_message("%s holds no trace yet; runs will show as they appear", path);
    xp_warn_of_outside_links(&catalog);
    xp_catalog_free(&catalog);
}

/* The kernel ends it even if our parent is killed. */
static void wait_for_end_of_stdin(void) {
    for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) got = read(STDIN_FILENO, &(char){0}, 1);
}

#define SERVER_FLAGS                                                                                                   \
    {"capture-from", "A,B", "hosts, or host:port, beyond this machine that Capture may connect to", 0},                \
        {"allow-delete", NULL, "let the page move runs to a trash folder in the logdir, and back", 0},                 \
        XP_SOURCE_ROOT_FLAG, XP_SCHEDULER_FLAG

static xp_server_options server_options(const xp_arguments *arguments) {
    return (xp_server_options){.capture_from = xp_flag_value(arguments, "capture-from"),
                               .source_root = xp_flag_value(arguments, "source-root"),
                               .allows_delete = xp_flag_value(arguments, "allow-delete"),
                               .allows_anyone = xp_flag_value(arguments, "allow-anyone"),
                               .allows_proxy = xp_flag_value(arguments, "allow-proxy")};
}

static bool run_view(const xp_arguments *arguments, xp_error *err) {
    const char *host = xp_flag_value(arguments, "host");
    xp_root root = {.path = arguments->operands[0], .scheduler = xp_scheduler_flag(arguments)};
    xp_server_options options = server_options(arguments);
    options.is_embedded = getenv("XPLAINER_EMBEDDED");
    double port = 8791;
    if (!xp_check_source_root(options.source_root, err)) return false;
    if (!xp_flag_number(arguments, "port", UINT16_MAX, &port, err) || !xp_open_root(&root, err)) {
        xp_remote_detach(&root);
        return false;
    }

    /* Blocked before any thread starts, so that they come to this one. */
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    if (!options.is_embedded) pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);

    xp_logdir *logdir = xp_logdir_new(&root, 1);
    int socket = logdir ? xp_listen_tcp(host ? host : "127.0.0.1", (uint16_t)port, err) : (xp_fail_memory(err), -1);
    xp_server *server = socket < 0 ? NULL : xp_server_start(logdir, socket, options, err);
    if (server) {
        announce(server, root.path);
        if (options.is_embedded) {
            wait_for_end_of_stdin();
            _exit(0);
        }
        sigwait(&stops, &(int){0});
        pthread_sigmask(SIG_UNBLOCK, &stops, NULL); /* a second one need not wait for a reply */
        xp_run_cache_cancel(xp_logdir_run_cache(logdir), NULL);
        xp_server_stop(server);
    }
    xp_logdir_free(logdir);
    xp_remote_detach(&root);
    return server;
}

const xp_command xp_view_command = {
    .name = "view",
    .usage = "PATH",
    .help = "Browse all runs in a web page, without TensorBoard",
    .examples = "  xplainer view logs\n",
    .min_operands = 1,
    .max_operands = 1,
    .flags =
        (const xp_flag[]){{"port", "PORT", "8791 by default; 0 picks a free one", 0},
                          {"host", "ADDRESS", "127.0.0.1 by default; on any other, you too need the printed token", 0},
                          SERVER_FLAGS,
                          {0}},
    .run = run_view,
};

typedef XP_VEC(xp_root) root_list;

static bool read_roots(const xp_arguments *arguments, root_list *roots, xp_error *err) {
    for (char *const *word = arguments->rest; word && word[0] && word[1]; word += 2) {
        xp_root root = {.name = *word[0] ? word[0] : NULL, .path = word[1], .scheduler = xp_scheduler_flag(arguments)};
        if (!xp_vec_push(roots, root)) return xp_fail_memory(err);
        if (!xp_remote_attach(xp_vec_last(roots), err)) return false;
    }
    return true;
}

static bool run_serve(const xp_arguments *arguments, xp_error *err) {
    const char *socket_path = xp_flag_value(arguments, "socket");
    if (!socket_path) return xp_fail(err, XP_INVALID, "serve needs --socket");
    xp_server_options options = server_options(arguments);
    root_list roots = {0};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN); /* Ctrl-C is for TensorBoard, whose end is ours */
    bool ok = xp_keep_within_memory(err);
    if (ok) ok = read_roots(arguments, &roots, err);
    xp_logdir *logdir = ok ? xp_logdir_new(roots.items, roots.count) : NULL;
    if (ok && !logdir) ok = xp_fail_memory(err);
    int socket = ok ? xp_listen_unix(socket_path, err) : -1;
    if (socket >= 0 && xp_server_start(logdir, socket, options, err)) {
        puts("ready");
        fflush(stdout);
        wait_for_end_of_stdin();
        unlink(socket_path);
        _exit(0); /* nobody is left to wait for a load in progress */
    }
    xp_logdir_free(logdir);
    for (size_t i = 0; i < roots.count; i++) xp_remote_detach(&roots.items[i]);
    free(roots.items);
    return false;
}

const xp_command xp_serve_command = {
    .name = "serve",
    .usage = "[NAME PATH]...",
    .help = "Private: serve these roots to a proxy in Python. A root's name may be empty",
    .examples = "",
    .takes_command = true,
    .flags = (const xp_flag[]){{"socket", "PATH", "the Unix socket to listen at", 0},
                               {"allow-anyone", NULL, "let anyone do what the owner may", 0},
                               {"allow-proxy", NULL, "the same for those who come through a proxy", 0},
                               SERVER_FLAGS,
                               {0}},
    .run = run_serve,
};
