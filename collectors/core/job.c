#include "collectors/core/job.h"

#include "base/error.h"
#include "base/text.h"
#include "collectors/core/file.h"

#include <errno.h>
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

/* In Unix seconds; 0 if it is not known. */
static time_t parents_start(void) {
    enum { FIELDS_BEFORE_START = 19 }; /* after the name, which may hold anything */
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", getppid());
    xp_buffer scratch = {0};
    xp_text fields = xp_text_after_last(xp_file_read(&scratch, folder, "stat"), ") ");
    for (int i = 0; i < FIELDS_BEFORE_START; i++) xp_text_cut(&fields, ' ');
    int64_t ticks = xp_file_count(&fields);
    fields = xp_file_line(xp_file_read(&scratch, "/proc", "stat"), "btime");
    int64_t boot = xp_file_count(&fields);
    xp_buffer_free(&scratch);
    return ticks < 0 || boot < 0 ? 0 : boot + ticks / sysconf(_SC_CLK_TCK);
}

void xp_name_time(char *name, size_t size, time_t when) {
    struct tm local = {0};
    localtime_r(&when, &local);
    strftime(name, size, "%Y_%m_%d_%H_%M_%S", &local);
}

bool xp_job_name(char *name, size_t size) {
    static const char *const variables[] = {"TORCHELASTIC_RUN_ID", "SLURM_JOB_ID"};
    for (size_t i = 0; i < XP_COUNT(variables); i++) {
        const char *id = getenv(variables[i]);
        if (!id || !*id || strcmp(id, "none") == 0) continue; /* "none" is torchrun's default, for every job */
        xp_copy_as_file_name(name, size, id);
        return true;
    }
    /* Ranks come here at different times, but one launcher started all those of a machine. */
    time_t launched = getenv("TORCHELASTIC_RUN_ID") ? parents_start() : 0;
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

static const struct {
    const char *rank, *size;
} launchers[] = {
    {"RANK", "WORLD_SIZE"}, {"SLURM_PROCID", "SLURM_NTASKS"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}};

static int64_t count_in(const char *variable) {
    const char *text = getenv(variable);
    int64_t count;
    return text && xp_text_to_i64(xp_text_of(text), &count) && count >= 0 ? count : -1;
}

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
