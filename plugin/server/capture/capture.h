/* capture.h: the routes that have a running job write a new run into the logdir. */
#pragma once

#include "collectors/output/file_names.h"
#include "server/request.h"

/* XProf's: from TensorFlow's and JAX's profiler servers. */
bool xp_answer_capture_profile(xp_request *request, xp_error *err);
/* The page's: the jobs that have our collector loaded, and a capture of one. */
bool xp_answer_jobs(xp_request *request, xp_error *err);
bool xp_answer_capture(xp_request *request, xp_error *err);

enum { XP_LONGEST_CAPTURE_S = 3600 };

typedef struct {
    const xp_root *root;
    char name[64]; /* of its folder: the time */
    xp_output output;
} xp_new_run;

/* Makes its folder, in the first of the logdir's roots. */
bool xp_new_run_make(xp_new_run *run, xp_logdir *logdir, xp_error *err);
/* Adds the member "run", with the name that it is listed by. */
void xp_new_run_write_name(const xp_new_run *run, xp_buffer *json);
