/* find_libraries.h: finding NVIDIA's libraries at run time, and what they will allow. Needs none of NVIDIA's headers.
 */
#pragma once

#include "base/error.h"

#include <limits.h>

enum { XP_OLDEST_CUDA = 12, XP_NEWEST_CUDA = 13 };

/* The newest CUDA that the driver runs, as 12080 for 12.8; 0 with `err` set if there is no driver. Does not start CUDA,
 * so the process may still fork. */
int xp_cuda_driver_version(xp_error *err);

/* False if this process has surely not started CUDA. It makes no call to the driver. */
bool xp_cuda_may_have_started(void);

/* Starts CUDA. 0 with `err` set if no GPU can be used. */
int xp_cuda_device_count(xp_error *err);

typedef struct {
    void *handle; /* dlopen's; never closed, since CUPTI leaves threads and exit handlers behind */
    int major;    /* of the CUDA that it is for */
    char path[PATH_MAX];
} xp_cupti;

/* Loads libcupti, with no need of LD_LIBRARY_PATH. One that the process has loaded comes first. Otherwise the version
 * is that of the process's CUDA runtime, or else the newest that `driver_version` runs (any, if that is 0). It is
 * looked for in NVIDIA's wheels, CUDA_HOME and CUDA_PATH, conda's prefix, the toolkit's folders and the system's.
 * `python_path` lists more folders of Python packages, parted by colons; it may be NULL. */
bool xp_open_cupti(xp_cupti *out, int driver_version, const char *python_path, xp_error *err);

typedef enum { XP_COUNTERS_UNKNOWN, XP_COUNTERS_ALLOWED, XP_COUNTERS_DENIED } xp_counter_access;

#define XP_DRIVER_SETTINGS "/proc/driver/nvidia/params"

/* Whether this process may read hardware counters, by the kernel module's settings in that file. */
xp_counter_access xp_cuda_counter_access(const char *settings);
