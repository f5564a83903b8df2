/* The private command behind xplainer.open: see server/rpc.h. */
#include "server/rpc.h"

#include "cli/run_and_output.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/* Else an endless query would outlive a killed client. */
static void *end_with_client(void *unused) {
    (void)unused;
    while (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1) <= 0) continue;
    _exit(0);
}

static bool run_rpc(const xp_arguments *arguments, xp_error *err) {
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, end_with_client, NULL) == 0) pthread_detach(watcher);
    xp_opened_run opened;
    bool is_open = xp_open_run(&opened, arguments, 0, "run", err);
    xp_report_subject subject = {opened.name, opened.run, .selection = &opened.selection};
    bool ok = is_open ? xp_rpc_serve(&subject, err) : xp_rpc_refuse(err);
    xp_close_run(&opened);
    return ok;
}

const xp_command xp_rpc_command = {
    .name = "rpc",
    .usage = "PATH",
    .help = "Private: answer xplainer.open's questions",
    .examples = "",
    .min_operands = 1,
    .max_operands = 1,
    .flags = (const xp_flag[]){XP_RUN_FLAGS, {0}},
    .run = run_rpc,
};
