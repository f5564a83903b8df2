#include "collectors/session/options.h"

#include "base/spelling.h"
#include "collectors/session/config_file.h"

#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "XPLAINER_"

static bool parse_text(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    *number = 0;
    return (double)strlen(text) <= spec->max || xp_fail(err, XP_INVALID, "longer than %.0f bytes", spec->max);
}

static bool parse_folder_name(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    if (strchr(text, '/') || strcmp(text, ".") == 0 || strcmp(text, "..") == 0)
        return xp_fail(err, XP_INVALID, "expected the name of one folder, not the path \"%s\"", text);
    return parse_text(spec, text, number, err);
}

static bool parse_count(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    int64_t count = 0;
    bool is_count = xp_text_to_i64(xp_text_of(text), &count);
    *number = (double)count;
    if (is_count && *number >= spec->min && *number <= spec->max) return true;
    return xp_fail(err, XP_INVALID, "expected a whole number from %.0f to %.0f, not \"%s\"", spec->min, spec->max,
                   text);
}

/* The job's locale may write 0,5. */
static bool parse_real(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return xp_fail_memory(err);
    char *end;
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end != text && !*end && (*number == 0 || (*number >= spec->min && *number <= spec->max))) return true;
    return xp_fail(err, XP_INVALID, "expected 0 or a number from %g to %.0f, not \"%s\"", spec->min, spec->max, text);
}

static bool parse_choice(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    *number = 0;
    for (xp_text words = xp_text_of(spec->value); words.size; ++*number) {
        xp_text word = xp_text_cut(&words, '|');
        if (word.size == strlen(text) && strncasecmp(word.data, text, word.size) == 0) return true;
    }
    return xp_fail(err, XP_INVALID, "expected one of %s, not \"%s\"", spec->value, text);
}

/* Counts from 1, since 0 is an option that is not set. */
static bool parse_optional_choice(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    bool ok = parse_choice(spec, text, number, err);
    ++*number;
    return ok;
}

static bool parse_switch(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    *number = strcasecmp(text, "true") == 0;
    return *number == 1 || strcasecmp(text, "false") == 0 || parse_choice(spec, text, number, err);
}

static bool parse_signal(const xp_option_spec *spec, const char *text, double *number, xp_error *err) {
    static const int signals[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGQUIT};
    if (!parse_choice(spec, strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text, number, err)) return false;
    *number = signals[(size_t)*number];
    return true;
}

enum { YEAR = 366 * 24 * 3600, DAY = 24 * 3600, MAX_STEPS = 1000000000 };

const xp_option_spec xp_option_specs[XP_OPTION_COUNT] = {
    [XP_OPTION_LOGDIR] = {"logdir", "DIR", "logs", "where runs go; made if it is missing", parse_text, 0, PATH_MAX - 1},
    [XP_OPTION_RUN] = {"run", "NAME", "", "the run's folder (default: the launcher's job id, else the time)",
                       parse_folder_name, 0, NAME_MAX},
    [XP_OPTION_LEVEL] =
        {"level", "L0|L1|L2", "L1",
         "L0: steps, spans, counters. L1: also ops, devices, NVTX, slow system calls, Python stacks. L2: also Python "
         "calls and allocations",
         parse_choice, 0, 0},
    [XP_OPTION_MODE] = {"mode", "task|sample", "task", "sample takes stacks at a rate, instead of tracing each call",
                        parse_choice, 0, 0},
    [XP_OPTION_RATE] = {"rate", "N", "100", "samples a second", parse_count, 1, 10000},
    [XP_OPTION_METRICS] = {"metrics", "ArithmeticUtilization|PipeUtilization", "",
                           "read a GPU's hardware counters: for each kernel, or with mode sample over time",
                           parse_optional_choice, 0, 0},
    [XP_OPTION_DELAY] = {"delay", "SECONDS", "0", "wait this long before recording", parse_real, 0.001, YEAR},
    [XP_OPTION_DURATION] = {"duration", "SECONDS", "0", "record for this long; 0 is until the end", parse_real, 0.001,
                            YEAR},
    [XP_OPTION_SKIP] = {"skip", "N", "", "steps before a framework's profiler first runs", parse_count, 0, MAX_STEPS},
    [XP_OPTION_STEPS] = {"steps", "N", "", "steps for which it runs", parse_count, 0, MAX_STEPS},
    [XP_OPTION_EVERY] = {"every", "N", "", "run it again every N steps", parse_count, 0, MAX_STEPS},
    [XP_OPTION_WINDOW] = {"window", "SECONDS", "", "stop it when no step has begun for this long", parse_real, 0.1,
                          DAY},
    [XP_OPTION_WINDOW_MB] = {"window_mb", "N", "180", "stop it before it takes more memory than this", parse_count, 1,
                             1e6},
    [XP_OPTION_FLIGHT] = {"flight", "SECONDS", "0", "keep only the last seconds, and save them when something happens",
                          parse_real, 0.1, DAY},
    [XP_OPTION_STALL] = {"stall", "K", "10", "with flight: save when a step takes K times the median; 0 is never",
                         parse_real, 1.01, 1e6},
    [XP_OPTION_SIGNAL] = {"signal", "USR1|USR2|HUP|QUIT", "USR2", "with flight: save on this signal", parse_signal, 0,
                          0},
    [XP_OPTION_CHILDREN] = {"children", "0|1", "1", "also capture child processes", parse_switch, 0, 0},
    [XP_OPTION_SLOW_US] = {"slow_us", "N", "1000", "record system calls that take this many microseconds or more",
                           parse_count, 0, 1e9},
    [XP_OPTION_LARGE_BYTES] = {"large_bytes", "N", "4096", "at L2, record allocations of this size or more",
                               parse_count, 0, 1e15},
    [XP_OPTION_BUFFER_MB] = {"buffer_mb", "N", "64", "memory for records that wait for the disk", parse_count, 1, 1024},
    [XP_OPTION_PART_MB] = {"part_mb", "N", "1900", "go on in a further file past this size", parse_count, 1, 1900},
    [XP_OPTION_DISK_MB] =
        {"disk_mb", "N", "1024",
         "the most that a capture writes on each machine, bulky sources stopping first; 0 is no limit", parse_count, 0,
         1e9},
};

static xp_option_id nearest_option(const char *typed) {
    xp_option_id nearest = 0;
    for (xp_option_id id = 1; id < XP_OPTION_COUNT; id++)
        if (xp_edit_distance(typed, xp_option_specs[id].name) < xp_edit_distance(typed, xp_option_specs[nearest].name))
            nearest = id;
    return nearest;
}

bool xp_option_find(const char *name, xp_option_id *id, xp_error *err) {
    *id = nearest_option(name);
    const char *nearest = xp_option_specs[*id].name;
    return strcmp(name, nearest) == 0 ||
           xp_fail(err, XP_INVALID, "unknown option \"%s\"; the nearest is \"%s\"", name, nearest);
}

xp_variable xp_option_variable(xp_option_id id) {
    xp_variable variable;
    snprintf(variable.text, sizeof variable.text, PREFIX "%s", xp_option_specs[id].name);
    for (char *at = variable.text; *at; at++)
        if (*at >= 'a' && *at <= 'z') *at += 'A' - 'a';
    return variable;
}

static bool is_set(const char *value) { return value && *value; }

bool xp_switch_is_on(const char *variable, bool otherwise) {
    const char *value = secure_getenv(variable);
    return is_set(value) ? strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0 : otherwise;
}

/* Other programs may have variables with our prefix, so only a near miss is taken for a mistake. */
static bool check_variables(xp_error *err) {
    for (char **entry = __atomic_load_n(&environ, __ATOMIC_ACQUIRE); entry && *entry; entry++) {
        if (!xp_text_starts(xp_text_of(*entry), PREFIX)) continue;
        char typed[sizeof(xp_variable)];
        snprintf(typed, sizeof typed, "%.*s", (int)strcspn(*entry, "="), *entry);
        size_t min = SIZE_MAX;
        xp_variable nearest = {0};
        for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++) {
            xp_variable variable = xp_option_variable(id);
            size_t distance = xp_edit_distance(typed, variable.text);
            if (distance < min) {
                min = distance;
                nearest = variable;
            }
        }
        if (min && min <= (strlen(nearest.text) > strlen(PREFIX) + 4 ? 2U : 1U))
            return xp_fail(err, XP_INVALID, "unknown variable %s; the nearest is %s", typed, nearest.text);
    }
    return true;
}

static bool sort_pairs(const char *const *pairs, const char **values, xp_error *err) {
    for (xp_option_id id; pairs && pairs[0]; pairs += 2) {
        if (!xp_option_find(pairs[0], &id, err)) return false;
        values[id] = pairs[1];
    }
    return true;
}

static bool set_option(xp_options *options, xp_option_id id, const char *given, const char *configured,
                       const char *config_path, xp_error *err) {
    const xp_option_spec *spec = &xp_option_specs[id];
    xp_variable variable = xp_option_variable(id);
    const char *exported = secure_getenv(variable.text);
    const char *text = is_set(given)        ? given
                       : is_set(exported)   ? exported
                       : is_set(configured) ? configured
                                            : spec->fallback;
    options->offset[id] = options->texts.size;
    xp_buffer_append(&options->texts, text, strlen(text) + 1);
    if (!*text || spec->parse(spec, text, &options->number[id], err)) return true;
    xp_error_prefix(err, "%s", text == exported ? variable.text : spec->name);
    return text == configured && xp_context(err, "%s", config_path);
}

bool xp_options_read(xp_options *options, const char *const *pairs, xp_error *err) {
    *options = (xp_options){0};
    const char *given[XP_OPTION_COUNT] = {0}, *configured[XP_OPTION_COUNT] = {0};
    const char *path = secure_getenv(PREFIX "CONFIG");
    xp_option_list config = {0};
    bool ok = sort_pairs(pairs, given, err);
    if (ok) ok = check_variables(err);
    if (ok && is_set(path)) {
        ok = xp_config_read(path, &config, err);
        if (ok) ok = sort_pairs(config.list, configured, err);
        if (!ok) xp_error_prefix(err, "%s", path);
    }
    for (xp_option_id id = 0; ok && id < XP_OPTION_COUNT; id++)
        ok = set_option(options, id, given[id], configured[id], path, err);
    xp_option_list_free(&config);
    return ok && (!options->texts.failed || xp_fail_memory(err));
}

void xp_options_pass_on(const xp_options *options, xp_option_id id, xp_option_list *request) {
    bool is_timing = id == XP_OPTION_DELAY || id == XP_OPTION_DURATION;
    xp_option_list_add(request, xp_option_specs[id].name, is_timing ? "0" : xp_option_text(options, id));
}

void xp_options_free(xp_options *options) { xp_buffer_free(&options->texts); }
