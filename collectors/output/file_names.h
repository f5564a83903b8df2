/* file_names.h: the names of a capture's files, and the few things that are done to them. */
#pragma once

#include "proto/fragments.h"

#include <limits.h>

#define XP_MERGING_SUFFIX ".merging" /* in place of XP_PARTIAL_SUFFIX, on a finished file that is being written */

enum { XP_HOST_BYTES = HOST_NAME_MAX + 48 };

typedef struct {
    char folder[PATH_MAX];    /* the run's; absolute, since the job may change directory */
    char host[XP_HOST_BYTES]; /* with any rank */
    char stem[XP_HOST_BYTES + 32];
} xp_output;

/* Makes the run's folder, so that a bad logdir is known before the job runs. With no `run`, it is `logdir`. */
bool xp_output_prepare(xp_output *output, const char *logdir, const char *run, xp_error *err);

typedef enum { XP_HOST_ALONE = 1, XP_HOST_AND_PID = 2, XP_ANY_STEM = 3 } xp_stems;

/* Takes the shortest free one of <host>, <host>_p<pid>, <host>_p<pid>_2 and so on, by creating its first partial file.
 * If none that `stems` allows is free, the error's code is XP_LIMIT. */
bool xp_output_claim(xp_output *output, xp_stems stems, xp_error *err);

typedef struct {
    char text[PATH_MAX + NAME_MAX];
} xp_file_path;

xp_file_path xp_output_run_folder(const char *logdir, const char *run);

/* <stem>.xplane.pb.partial for part 1, and then <stem>_part2.xplane.pb.partial. */
xp_file_path xp_output_partial(const xp_output *output, unsigned part);
/* The name that a partial file has once it is finished. */
xp_file_path xp_output_finished(const char *partial);

/* All or nothing. Sets `*size` to the file's. */
bool xp_output_append(const xp_output *output, unsigned part, xp_text bytes, uint64_t *size, xp_error *err);

/* Writes the file that `partial` stands for, from these fragments, and removes `partial`. */
bool xp_output_merge(const char *partial, const xp_fragments *fragments, xp_error *err);
/* The same from the file's own fragments. After a failure it stays, and xplainer still reads it. */
bool xp_output_finish(const char *partial, bool goes_on, xp_error *err);

/* The descriptor is negative if the file cannot be opened. */
xp_fragment_file xp_output_open(const char *partial);

typedef struct {
    const char *path, *name;
    const char *after_host; /* the rest of its name; NULL if it is another machine's */
} xp_run_file;

/* Visits the files of a run's folder, if there is one. */
void xp_output_visit(const char *folder, void (*visit)(void *context, const xp_run_file *file), void *context);

typedef struct {
    uint64_t bytes;
    int64_t written_unix_ns;
} xp_file_status;

/* All zeros if there is no such file. */
xp_file_status xp_output_status(const char *path);
