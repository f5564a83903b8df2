#include "cli/command.h"
#include "cli/launch.h"
#include "collectors/core/asking.h"
#include "collectors/core/clock.h"
#include "collectors/core/job.h"
#include "collectors/core/output.h"
#include "collectors/core/remains.h"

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

static void summarise(const char *folder, const xp_options *options, const char *hint_if_empty) {
    xp_error err;
    if (!xp_finish_remains(folder, &err)) xp_say("%s", err.message);
    if (rmdir(folder) == 0 || access(folder, F_OK) != 0) {
        if (!options->number[XP_OPTION_FLIGHT]) xp_say("nothing was recorded: %s", hint_if_empty);
        return;
    }
    if (!xp_report_command.run(&(xp_arguments){&xp_report_command, .operands = {folder}}, &err))
        xp_say("%s", err.message);
    fflush(stdout);
    xp_say("saved to %s; see it with `xplainer view %s`", folder, xp_option_text(options, XP_OPTION_LOGDIR));
}

/* Every process of the command reads the same variables, wherever it runs. */
static bool export_options(const xp_arguments *arguments, const xp_options *options, xp_output *output, xp_error *err) {
    char run[NAME_MAX + 1], path[PATH_MAX];
    const char *logdir = xp_option_text(options, XP_OPTION_LOGDIR), *config = getenv("XPLAINER_CONFIG");
    snprintf(run, sizeof run, "%s", xp_option_text(options, XP_OPTION_RUN));
    if (!*run) xp_job_name(run, sizeof run);
    if (!xp_output_prepare(output, logdir, run, err)) return false;

    int failed = unsetenv("_XPLAINER_BEGAN") | setenv(xp_option_variable(XP_OPTION_RUN).text, run, true);
    for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++)
        if (arguments->values[id] && *arguments->values[id])
            failed |= setenv(xp_option_variable(id).text, arguments->values[id], true);
    if (realpath(logdir, path)) failed |= setenv(xp_option_variable(XP_OPTION_LOGDIR).text, path, true);
    if (config && realpath(config, path)) failed |= setenv("XPLAINER_CONFIG", path, true);
    return !failed || xp_fail_memory(err);
}

static bool capture_command(const xp_arguments *arguments, const xp_options *options, xp_error *err) {
    xp_output output;
    if (!xp_arrange_injection(err) || !export_options(arguments, options, &output, err)) return false;
    bool ran, was_interrupted;
    *arguments->exit_status = xp_run_program(arguments->rest, &ran, &was_interrupted);
    if (!ran) return rmdir(output.folder), true;
    /* stdout is the command's. */
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0 && !freopen("/dev/null", "w", stdout)) return true;
    summarise(output.folder, options,
              options->number[XP_OPTION_DELAY] ? "the command ended before the delay did"
                                               : "a static or setuid program cannot load the collector");
    if (was_interrupted) raise(SIGINT); /* a script goes on after Ctrl-C unless its command died of it */
    return true;
}

/* False if it was cut short, by a signal or by input on the socket. 0 seconds is for ever. */
static bool pause_for(double seconds, int signals, int socket) {
    struct pollfd ends[] = {{signals, POLLIN, 0}, {socket, POLLIN, 0}};
    int64_t ns = xp_seconds_to_ns(seconds);
    return ppoll(ends, XP_COUNT(ends), ns ? &(struct timespec){ns / XP_NS_PER_S, ns % XP_NS_PER_S} : NULL, NULL) == 0;
}

static bool capture_job(pid_t pid, const xp_options *options, xp_error *err) {
    double delay = options->number[XP_OPTION_DELAY], duration = options->number[XP_OPTION_DURATION];
    if (delay) pause_for(delay, -1, -1);
    sigset_t ending, usual;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    xp_asking asking;
    if (!xp_ask_start(&asking, pid, options, err)) return false;

    sigprocmask(SIG_BLOCK, &ending, &usual);
    int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    if (duration) xp_say("capturing process %d for %g s; Ctrl-C ends it sooner", pid, duration);
    else xp_say("capturing process %d until Ctrl-C", pid);
    pause_for(duration, signals, asking.socket);
    close(signals);
    while (sigtimedwait(&ending, NULL, &(struct timespec){0}) > 0) continue;
    sigprocmask(SIG_SETMASK, &usual, NULL);

    bool ok = xp_ask_stop(&asking, err);
    if (ok) summarise(xp_buffer_string(&asking.folder), options, "the job ended first");
    xp_buffer_free(&asking.folder);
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

static bool run_capture(const xp_arguments *arguments, xp_error *err) {
    const char *pid_text = xp_flag_value(arguments, "pid");
    int64_t pid = 0;
    if (!pid_text == !arguments->rest)
        return xp_fail(err, XP_INVALID,
                       "usage: xplainer capture [options] -- COMMAND..., or xplainer capture --pid PID");
    if (pid_text && (!xp_text_to_i64(xp_text_of(pid_text), &pid) || pid <= 0 || pid > INT32_MAX))
        return xp_fail(err, XP_INVALID, "--pid should be a process id, not \"%s\"", pid_text);
    xp_options options;
    bool ok = read_options(arguments, &options, err) &&
              (pid ? name_own_run(arguments, &options, err) && capture_job((pid_t)pid, &options, err)
                   : capture_command(arguments, &options, err));
    xp_options_free(&options);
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
