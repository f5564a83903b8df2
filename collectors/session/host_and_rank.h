/* host_and_rank.h: who this process is, as the machine and the job's launcher tell it. Names are fit for a file's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

void xp_job_host(char *name, size_t size);

/* A name that all ranks share: the launcher's id for the job, or when the launcher started. With no launcher, the
 * local time, and false. A later job may get the same one: see run_names.h. */
bool xp_job_name(char *name, size_t size);
/* Whether an earlier launch may have had that name. A step of srun, or a time, names only one. */
bool xp_job_name_may_repeat(void);
void xp_name_time(char *name, size_t size, time_t when);

/* In Unix nanoseconds, rounded up to the kernel's 10 ms; 0 if it is not known. */
int64_t xp_process_start_ns(pid_t pid);

/* The program's name, as `ps` shows it. */
void xp_job_program(char *name, size_t size);
bool xp_job_is_shell(void);

void xp_copy_as_file_name(char *name, size_t size, const char *text);

/* Negative if no launcher gave one. */
int64_t xp_job_rank(void);
/* How many ranks the same launcher started, or -1. */
int64_t xp_job_size(void);
