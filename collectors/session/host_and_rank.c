#include "collectors/session/host_and_rank.h"

#include "base/error.h"
#include "base/text.h"
#include "collectors/buffer/clock.h"
#include "collectors/sources/proc_files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

void xp_copy_as_file_name(char *name, size_t size, const char *text) {
    snprintf(name, size, "%s", text);
    for (char *at = name; *at; at++)
        if (*at == '/' || *at == ':' || (*at == '.' && at == name)) *at = '_';
}

void xp_job_host(char *name, size_t size) {
    struct utsname machine;
    xp_copy_as_file_name(name, size, uname(&machine) == 0 && *machine.nodename ? machine.nodename : "localhost");
}

/* In clock ticks since the machine started; negative if it is not known. */
static int64_t start_ticks_of(pid_t pid) {
    enum { FIELDS_BEFORE_START = 19 }; /* after the name, which may hold anything */
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    xp_buffer scratch = {0};
    xp_text fields = xp_text_after_last(xp_file_read(&scratch, folder, "stat"), ") ");
    for (int i = 0; i < FIELDS_BEFORE_START; i++) xp_text_cut(&fields, ' ');
    int64_t ticks = xp_file_count(&fields);
    xp_buffer_free(&scratch);
    return ticks;
}

int64_t xp_process_start_ns(pid_t pid) {
    int64_t ticks = start_ticks_of(pid);
    if (ticks < 0) return 0;
    int64_t boot_ns = xp_clock_ns(CLOCK_REALTIME) - xp_clock_ns(CLOCK_BOOTTIME);
    return boot_ns + (ticks + 1) * (XP_NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* In Unix seconds, which are the same for all who ask; 0 if it is not known. */
static time_t parents_start(void) {
    int64_t ticks = start_ticks_of(getppid());
    xp_buffer scratch = {0};
    xp_text line = xp_file_line(xp_file_read(&scratch, "/proc", "stat"), "btime");
    int64_t boot = xp_file_count(&line);
    xp_buffer_free(&scratch);
    return ticks < 0 || boot < 0 ? 0 : boot + ticks / sysconf(_SC_CLK_TCK);
}

void xp_name_time(char *name, size_t size, time_t when) {
    struct tm local = {0};
    localtime_r(&when, &local);
    strftime(name, size, "%Y_%m_%d_%H_%M_%S", &local);
}

/* bash has a getenv of its own, which stops seeing the environment once we have set a variable before its start. */
static int64_t count_in(const char *variable) {
    const char *text = secure_getenv(variable);
    int64_t count;
    return text && xp_text_to_i64(xp_text_of(text), &count) && count >= 0 ? count : -1;
}

static bool has_own_launcher(void) {
    return secure_getenv("TORCHELASTIC_RUN_ID") || secure_getenv("OMPI_COMM_WORLD_RANK");
}

static bool is_slurm_step(void) {
    const int64_t first_special_step = 0xfffffff0; /* such as salloc's shell */
    int64_t step = count_in("SLURM_STEP_ID");
    return !has_own_launcher() && count_in("SLURM_JOB_ID") >= 0 && step >= 0 && step < first_special_step;
}

/* "417", "417.2" for a step, as sacct has it, and "417.2_restart1" once it has been requeued. Each task of an array has
 * a job id of its own. */
static void name_slurm_job(char *name, size_t size) {
    int64_t restarts = count_in("SLURM_RESTART_COUNT");
    char step_part[24] = "", restart_part[32] = "";
    if (is_slurm_step()) snprintf(step_part, sizeof step_part, ".%" PRId64, count_in("SLURM_STEP_ID"));
    if (restarts > 0) snprintf(restart_part, sizeof restart_part, "_restart%" PRId64, restarts);
    snprintf(name, size, "%" PRId64 "%s%s", count_in("SLURM_JOB_ID"), step_part, restart_part);
}

/* NULL if there is none. "none" is torchrun's default, for every job. */
static const char *torchrun_id(void) {
    const char *id = secure_getenv("TORCHELASTIC_RUN_ID");
    return id && *id && strcmp(id, "none") != 0 ? id : NULL;
}

bool xp_job_name_may_repeat(void) { return torchrun_id() || (count_in("SLURM_JOB_ID") >= 0 && !is_slurm_step()); }

/* Only what every rank sees alike may be used. That rules out torchrun's count of restarts, which each machine keeps
 * for itself, and the step under torchrun or mpirun, whose ranks may be in several steps or in none. */
bool xp_job_name(char *name, size_t size) {
    const char *id = torchrun_id();
    if (id) {
        xp_copy_as_file_name(name, size, id);
        return true;
    }
    if (count_in("SLURM_JOB_ID") >= 0) {
        name_slurm_job(name, size);
        return true;
    }
    /* Ranks come here at different times, but one launcher started all those of a machine. */
    time_t launched = has_own_launcher() ? parents_start() : 0;
    xp_name_time(name, size, launched ? launched : time(NULL));
    return launched != 0;
}

void xp_job_program(char *name, size_t size) { snprintf(name, size, "%s", program_invocation_short_name); }

bool xp_job_is_shell(void) {
    static const char *const shells[] = {"sh", "bash", "dash", "zsh"};
    for (size_t i = 0; i < XP_COUNT(shells); i++)
        if (strcmp(program_invocation_short_name, shells[i]) == 0) return true;
    return false;
}

/* Innermost first: ranks inherit the variables of the Slurm task that their launcher runs in. */
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"SLURM_PROCID", "SLURM_NTASKS"}};

int64_t xp_job_rank(void) {
    for (size_t i = 0; i < XP_COUNT(launchers); i++)
        if (count_in(launchers[i].rank) >= 0) return count_in(launchers[i].rank);
    return -1;
}

int64_t xp_job_size(void) {
    for (size_t i = 0; i < XP_COUNT(launchers); i++)
        if (count_in(launchers[i].rank) >= 0) return count_in(launchers[i].size);
    return -1;
}
