/* shareable_files.h: a run's files as they may be passed on, which is without their secrets. */
#pragma once

#include "export/redact/redact.h"
#include "store/discovery/run_files.h"

#include <sys/stat.h>

typedef struct {
    const xp_trace_file *file; /* NULL for the list of what was left out */
    xp_redacted_copy copy;     /* if open, it stands in for the file */
    struct stat status;        /* before it was checked, though a running capture adds to it; the size is the copy's */
    xp_buffer name;            /* below the run's folder */
} xp_download_file;

typedef struct {
    xp_contents contents;
    XP_VEC(xp_download_file) files;
    xp_buffer left_out; /* a line for each file that cannot be cleaned */
} xp_download;

/* Fails if no file can be passed on. `self` starts as all zeros; free it either way. */
bool xp_download_prepare(xp_download *self, const xp_run_listing *run, xp_error *err);
void xp_download_free(xp_download *self);

/* A descriptor for the caller to close, or -1. */
int xp_download_open(const xp_download_file *one);
/* Call after reading from it: only the bytes that were checked may be passed on. */
bool xp_download_is_unchanged(int fd, const xp_download_file *one);
