/* doctor.h: what the checks of `xplainer doctor` share. */
#pragma once

#include "base/buffer.h"

typedef enum { XP_FINE, XP_REMARK, XP_PROBLEM } xp_check_result;

typedef struct {
    int problems;
    xp_buffer python_path; /* the folders that Python imports from, parted by colons */
} xp_doctor;

/* Prints a finding at once, since a check may take a while. `fix` may be NULL. */
void xp_report_finding(xp_doctor *doctor, xp_check_result finding, const char *topic, const char *fix,
                       const char *format, ...) XP_PRINTF(5);

void xp_check_gpu(xp_doctor *doctor);
void xp_check_logdir(xp_doctor *doctor, const char *path);
