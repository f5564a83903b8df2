/* doctor.h: what the checks of `xplainer doctor` share. */
#pragma once

#include "base/buffer.h"

typedef enum { XP_FINE, XP_REMARK, XP_PROBLEM } xp_finding;

typedef struct {
    int problems;
    xp_buffer python_path; /* the folders that Python imports from, parted by colons */
} xp_checkup;

/* Prints a finding at once, since a check may take a while. `fix` may be NULL. */
void xp_report_finding(xp_checkup *checkup, xp_finding finding, const char *topic, const char *fix, const char *format,
                       ...) XP_PRINTF(5);

void xp_check_gpu(xp_checkup *checkup);
void xp_check_logdir(xp_checkup *checkup, const char *path);
