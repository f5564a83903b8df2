/* options.h: a capture's options. Each is declared once, in options.c, and set by code or a flag, a variable, the
 * config file or its default: the first of these that has it. */
#pragma once

#include "collectors/session/option_list.h"

typedef enum {
    XP_OPTION_LOGDIR,
    XP_OPTION_RUN,
    XP_OPTION_LEVEL,
    XP_OPTION_MODE,
    XP_OPTION_RATE,
    XP_OPTION_METRICS,
    XP_OPTION_DELAY,
    XP_OPTION_DURATION,
    XP_OPTION_SKIP,
    XP_OPTION_STEPS,
    XP_OPTION_EVERY,
    XP_OPTION_WINDOW,
    XP_OPTION_WINDOW_MB,
    XP_OPTION_FLIGHT,
    XP_OPTION_STALL,
    XP_OPTION_SIGNAL,
    XP_OPTION_CHILDREN,
    XP_OPTION_SLOW_US,
    XP_OPTION_LARGE_BYTES,
    XP_OPTION_BUFFER_MB,
    XP_OPTION_PART_MB,
    XP_OPTION_DISK_MB,
    XP_OPTION_COUNT
} xp_option_id;

enum { XP_MODE_TASK, XP_MODE_SAMPLE };

typedef struct xp_option_spec {
    const char *name, *value; /* the second is for help, and for a choice lists its words: "a|b" */
    const char *fallback, *help;
    bool (*parse)(const struct xp_option_spec *spec, const char *text, double *number, xp_error *err);
    double min, max;
} xp_option_spec;

extern const xp_option_spec xp_option_specs[XP_OPTION_COUNT];

typedef struct {
    double number[XP_OPTION_COUNT]; /* for a choice, the word's place; 0 if it is text, or empty */
    size_t offset[XP_OPTION_COUNT];
    xp_buffer texts;
} xp_options;

/* `pairs` is NULL, or names and values in turn and then NULL. Free the options whether or not this succeeds. */
bool xp_options_read(xp_options *options, const char *const *pairs, xp_error *err);
void xp_options_free(xp_options *options);

static inline const char *xp_option_text(const xp_options *options, xp_option_id id) {
    return options->texts.data + options->offset[id];
}

/* Adds an option to a request to another process, whose capture will last as long as its lease. */
void xp_options_pass_on(const xp_options *options, xp_option_id id, xp_option_list *request);

/* The error names the nearest option. */
bool xp_option_find(const char *name, xp_option_id *id, xp_error *err);

typedef struct {
    char text[32];
} xp_variable;

/* XPLAINER_<NAME>. */
xp_variable xp_option_variable(xp_option_id id);

/* Whether a switch such as XPLAINER_LISTEN is set to anything but 0, or else `otherwise`. */
bool xp_switch_is_on(const char *variable, bool otherwise);
