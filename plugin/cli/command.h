/* command.h: each command is one file and one row in main.c. */
#pragma once

#include "store/remote/object_store.h"

typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* what to call it in the help; NULL if it takes none, and is then "" when given */
    const char *help;
    char letter;
} xp_flag;

enum { XP_MAX_FLAGS = 32, XP_MAX_OPERANDS = 2 };

typedef struct xp_command xp_command;

typedef struct {
    const xp_command *command;
    const char *operands[XP_MAX_OPERANDS], *values[XP_MAX_FLAGS];
    char *const *rest; /* such as another program and its arguments; or NULL */
    int *exit_status;  /* for when the command succeeds; 0 unless it is set */
} xp_arguments;

struct xp_command {
    const char *name, *usage, *help, *examples;
    size_t min_operands, max_operands;
    bool takes_command;       /* its first operand, and all that follows it, is `rest` */
    const xp_flag *flags;     /* ends with a NULL name */
    void (*list_flags)(void); /* fills them in; may be NULL */
    bool (*run)(const xp_arguments *arguments, xp_error *err);
    bool (*merges)(const xp_arguments *arguments); /* whether summaries will do for a large run; NULL for never */
    void (*print_more_help)(xp_buffer *out);
};

extern const xp_command xp_view_command, xp_report_command, xp_query_command, xp_diff_command, xp_export_command,
    xp_capture_command, xp_measure_command, xp_doctor_command;
/* Private: for xplainer.open, for TensorBoard's plugin, for Dask's workers, and for object stores. */
extern const xp_command xp_rpc_command, xp_serve_command, xp_summarise_command, xp_schema_pages_command;

#define XP_SCHEDULER_FLAG {"scheduler", "ADDRESS", "summarise a run's hosts on this Dask cluster", 0}
/* NULL if it was not given, or is empty. */
const char *xp_scheduler_flag(const xp_arguments *arguments);

/* The end of the list, whose name is NULL, if the command has no such flag. */
const xp_flag *xp_find_flag(const xp_command *command, const char *name);
/* NULL if the flag was not given. */
const char *xp_flag_value(const xp_arguments *arguments, const char *name);
/* Leaves `*out` if it was not given. */
bool xp_flag_number(const xp_arguments *arguments, const char *name, double max, double *out, xp_error *err);

/* A loaded run keeps each of its files open, and a job may have thousands of hosts. */
void xp_allow_many_files(void);
/* For a program that we start. */
void xp_restore_file_limit(void);

/* Prints a line to stderr, after the program's name. */
void xp_print_message(const char *format, ...) XP_PRINTF(1);
/* Fails, naming it, unless the path or URL can be read. Call xp_remote_detach either way. */
bool xp_open_root(xp_root *root, xp_error *err);
void xp_warn_of_outside_links(const xp_catalog *catalog);
