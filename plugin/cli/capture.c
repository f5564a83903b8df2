#include "cli/command.h"
#include "cli/launch.h"
#include "collectors/buffer/clock.h"
#include "collectors/control/client.h"
#include "collectors/output/file_names.h"
#include "collectors/output/recovery.h"
#include "collectors/session/host_and_rank.h"
#include "collectors/session/run_names.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* One for each of the collector's options, in their order, and then --pid. */
static xp_flag flags[XP_OPTION_COUNT + 2];
_Static_assert(XP_COUNT(flags) <= XP_MAX_FLAGS, "raise XP_MAX_FLAGS");

static void list_flags(void) {
    static char help[XP_OPTION_COUNT][200];
    for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++) {
        const xp_option_spec *spec = &xp_option_specs[id];
        snprintf(help[id], sizeof help[id], *spec->fallback ? "%s (default: %s)" : "%s%s", spec->help, spec->fallback);
        flags[id] = (xp_flag){spec->name, spec->value, help[id], 0};
    }
    flags[XP_OPTION_COUNT] = (xp_flag){.name = "pid", .value = "PID", .help = "capture a running job instead"};
}

static bool read_options(const xp_arguments *arguments, xp_options *options, xp_error *err) {
    const char *pairs[2 * XP_OPTION_COUNT + 1] = {0};
    for (size_t id = 0; id < XP_OPTION_COUNT; id++) {
        pairs[2 * id] = flags[id].name;
        pairs[2 * id + 1] = arguments->values[id];
    }
    return xp_options_read(options, pairs, err);
}

/* `url` is where the logdir is still to be sent, or NULL. */
static void summarise(const char *folder, const xp_options *options, const char *url, const char *hint_if_empty) {
    xp_error err;
    if (!xp_recover_partial_files(folder, &err)) xp_print_message("%s", err.message);
    if (rmdir(folder) == 0 || access(folder, F_OK) != 0) {
        if (!options->number[XP_OPTION_FLIGHT]) xp_print_message("nothing was recorded: %s", hint_if_empty);
        return;
    }
    if (!xp_report_command.run(&(xp_arguments){&xp_report_command, .operands = {folder}}, &err))
        xp_print_message("%s", err.message);
    fflush(stdout);
    if (!url)
        xp_print_message("saved to %s; see it with `xplainer view %s`", folder,
                         xp_option_text(options, XP_OPTION_LOGDIR));
}

/* Every process of the command reads the same variables, wherever it runs. */
static bool export_options(const xp_arguments *arguments, const xp_options *options, xp_output *output, xp_error *err) {
    char run[NAME_MAX + 1], path[PATH_MAX];
    const char *logdir = xp_option_text(options, XP_OPTION_LOGDIR), *config = getenv("XPLAINER_CONFIG");
    xp_run_choose(options, run);
    if (!xp_output_prepare(output, logdir, run, err)) return false;

    int failed = unsetenv("_XPLAINER_BEGAN") | setenv(xp_option_variable(XP_OPTION_RUN).text, run, true);
    for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++)
        if (arguments->values[id] && *arguments->values[id])
            failed |= setenv(xp_option_variable(id).text, arguments->values[id], true);
    if (realpath(logdir, path)) failed |= setenv(xp_option_variable(XP_OPTION_LOGDIR).text, path, true);
    if (config && realpath(config, path)) failed |= setenv("XPLAINER_CONFIG", path, true);
    return !failed || xp_fail_memory(err);
}

/* The variables as they are now, for good: the C library never frees one that it replaces. NULL when out of memory. */
static char **copy_environment(void) {
    size_t count = 0;
    while (environ[count]) count++;
    char **copy = (char **)calloc(count + 1, sizeof *copy);
    return copy ? (char **)memcpy((void *)copy, (const void *)environ, count * sizeof *copy) : NULL;
}

static bool capture_command(const xp_arguments *arguments, const xp_options *options, const char *url,
                            bool *was_interrupted, xp_error *err) {
    xp_output output;
    char **usual = copy_environment();
    if (!usual) return xp_fail_memory(err);
    bool ran = false, is_ready = xp_arrange_injection(err) && export_options(arguments, options, &output, err);
    if (is_ready) *arguments->exit_status = xp_run_program(arguments->rest, &ran, was_interrupted);
    environ = usual; /* or a Python that we run next would be captured too */
    if (!is_ready) return false;
    if (!ran) {
        rmdir(output.folder);
        return true;
    }
    /* stdout is the command's. */
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0 && !freopen("/dev/null", "w", stdout)) return true;
    summarise(output.folder, options, url,
              options->number[XP_OPTION_DELAY] ? "the command ended before the delay did"
                                               : "a static or setuid program cannot load the collector");
    return true;
}

/* False if it was cut short, by a signal or by input on the socket. 0 seconds is for ever. */
static bool pause_for(double seconds, int signals, int socket) {
    struct pollfd ends[] = {{signals, POLLIN, 0}, {socket, POLLIN, 0}};
    int64_t ns = xp_seconds_to_ns(seconds);
    return ppoll(ends, XP_COUNT(ends), ns ? &(struct timespec){ns / XP_NS_PER_S, ns % XP_NS_PER_S} : NULL, NULL) == 0;
}

static bool capture_job(pid_t pid, const xp_options *options, const char *url, xp_error *err) {
    double delay = options->number[XP_OPTION_DELAY], duration = options->number[XP_OPTION_DURATION];
    if (delay) pause_for(delay, -1, -1);
    sigset_t ending, usual;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    xp_control_client client;
    if (!xp_control_client_start(&client, pid, options, err)) return false;

    sigprocmask(SIG_BLOCK, &ending, &usual);
    int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    if (duration) xp_print_message("capturing process %d for %g s; Ctrl-C ends it sooner", pid, duration);
    else xp_print_message("capturing process %d until Ctrl-C", pid);
    pause_for(duration, signals, client.socket);
    close(signals);
    while (sigtimedwait(&ending, NULL, &(struct timespec){0}) > 0) continue;
    sigprocmask(SIG_SETMASK, &usual, NULL);

    bool ok = xp_control_client_stop(&client, err);
    if (ok) summarise(xp_buffer_string(&client.folder), options, url, "the job ended first");
    xp_buffer_free(&client.folder);
    return ok;
}

/* Else it would take the job's name for its run, and be summarised together with every capture before it. */
static bool name_own_run(const xp_arguments *arguments, xp_options *options, xp_error *err) {
    if (*xp_option_text(options, XP_OPTION_RUN)) return true;
    char run[NAME_MAX + 1];
    xp_name_time(run, sizeof run, time(NULL) + (time_t)options->number[XP_OPTION_DELAY]);
    if (setenv(xp_option_variable(XP_OPTION_RUN).text, run, true) != 0) return xp_fail_memory(err);
    xp_options_free(options);
    return read_options(arguments, options, err);
}

static bool capture(const xp_arguments *arguments, pid_t pid, const char *url, bool *was_interrupted, xp_error *err) {
    xp_options options;
    bool ok = read_options(arguments, &options, err);
    if (ok)
        ok = pid ? name_own_run(arguments, &options, err) && capture_job(pid, &options, url, err)
                 : capture_command(arguments, &options, url, was_interrupted, err);
    xp_options_free(&options);
    return ok;
}

/* The job writes to a local folder, so that no store can hold it up. */
static bool capture_to_store(const xp_arguments *arguments, pid_t pid, const char *url, bool *was_interrupted,
                             xp_error *err) {
    char staging_folder[PATH_MAX], runs[PATH_MAX + sizeof "/plugins/profile"];
    if (!xp_staging_folder_make(url, staging_folder, err)) return false;
    xp_arguments local = *arguments;
    local.values[XP_OPTION_LOGDIR] = staging_folder;
    bool ok = capture(&local, pid, url, was_interrupted, err);
    snprintf(runs, sizeof runs, "%s/plugins/profile", staging_folder);
    bool is_empty = rmdir(runs) == 0 || access(runs, F_OK) != 0;
    xp_error failure;
    if (!xp_staging_folder_send(url, staging_folder, &failure)) {
        xp_print_message("%s", failure.message);
        xp_print_message("the capture was not uploaded, and is in %s", staging_folder);
        if (!*arguments->exit_status) *arguments->exit_status = 2;
    } else if (!is_empty) {
        xp_print_message("saved to %s; see it with `xplainer view %s`", url, url);
    }
    return ok;
}

static bool run_capture(const xp_arguments *arguments, xp_error *err) {
    const char *pid_text = xp_flag_value(arguments, "pid");
    int64_t pid = 0;
    if (!pid_text == !arguments->rest)
        return xp_fail(err, XP_INVALID,
                       "usage: xplainer capture [options] -- COMMAND..., or xplainer capture --pid PID");
    if (pid_text && (!xp_text_to_i64(xp_text_of(pid_text), &pid) || pid <= 0 || pid > INT32_MAX))
        return xp_fail(err, XP_INVALID, "--pid should be a process id, not \"%s\"", pid_text);
    xp_options options;
    bool was_interrupted = false, ok = read_options(arguments, &options, err);
    const char *logdir = ok ? xp_option_text(&options, XP_OPTION_LOGDIR) : "";
    ok = ok && (xp_is_url(logdir) ? capture_to_store(arguments, (pid_t)pid, logdir, &was_interrupted, err)
                                  : capture(arguments, (pid_t)pid, NULL, &was_interrupted, err));
    xp_options_free(&options);
    /* A script goes on after Ctrl-C unless its command died of it. */
    if (was_interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return ok;
}

const xp_command xp_capture_command = {
    .name = "capture",
    .usage = "-- COMMAND...",
    .help = "Run a program with the collector in it, or capture a running job",
    .examples = "  xplainer capture -- python train.py\n"
                "  xplainer capture --delay 60 --duration 10 --mode sample -- ./server\n"
                "  xplainer capture --flight 30 -- python train.py\n"
                "  xplainer capture --pid 4242 --duration 5\n",
    .takes_command = true,
    .flags = flags,
    .list_flags = list_flags,
    .run = run_capture,
};
