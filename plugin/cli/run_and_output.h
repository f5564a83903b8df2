/* run_and_output.h: what `report`, `query` and `export` share: a part of one run, and somewhere to print. */
#pragma once

#include "cli/command.h"
#include "model/selection.h"
#include "render/render.h"

#include "analysis/analysis.h"
#include <limits.h>
#include <stdio.h>

typedef struct {
    const char *run_name;
    const xp_run *run;
    xp_selection selection;
    xp_table_options options;
    xp_renderer renderer;
    const char *path;     /* NULL for stdout */
    FILE *file;           /* opened by the first write */
    bool is_on_terminal;  /* known once the file is open */
    char draft[PATH_MAX]; /* where a regular file is written, to take its name only once it is whole; else empty */
} xp_answer;

#define XP_RUN_FLAGS                                                                                                   \
    {"run", "NAME", "the run to read; by default the newest", 0}, {"hosts", "A,B", "only these hosts", 0},             \
        {"ranks", "0,5", "only these ranks", 0}, {"steps", "3-7", "only these steps", 0},                              \
        {"output", "FILE", "write to a file", 'o'}
#define XP_SOURCE_ROOT_FLAG {"source-root", "DIR", "the folder of your code, to show its lines beside their time", 0}
#define XP_ANSWER_FLAGS {"format", "text|json|csv|html", "text by default", 0}, XP_RUN_FLAGS

typedef struct {
    xp_root root;
    xp_catalog catalog;
    const char *name;
    xp_run *run;
    xp_selection selection;
} xp_opened_run;

/* Loads the run at an operand that the flag names, and reports its problems. Close it either way; all zeros too. */
bool xp_open_run(xp_opened_run *out, const xp_arguments *arguments, size_t operand, const char *run_flag,
                 xp_error *err);
void xp_close_run(xp_opened_run *opened);

typedef bool xp_answerer(xp_answer *answer, const xp_arguments *arguments, xp_error *err);

/* Opens the run at the first operand, and calls `answerer`. */
bool xp_with_run(const xp_arguments *arguments, xp_answerer *answerer, xp_error *err);
/* For an answer that is about no run, or opens its own. */
bool xp_without_run(const xp_arguments *arguments, xp_answerer *answerer, xp_error *err);

/* Prints and frees the text. */
bool xp_answer_write(xp_answer *answer, xp_buffer *text, xp_error *err);
/* Prints a table or a part of one; `answer` is an xp_answer. */
bool xp_answer_rows(void *answer, const xp_table *part, xp_error *err);
