/* Launchers repeat their names: all commands of a batch script have one job id, and torchrun keeps its id when it
 * restarts its workers. So the files in a run tell whether it is this job's. Only the first process of each rank
 * counts, since its helpers come and go. The run is an earlier job's if such a process had ended
 *
 *   - before this one began, and had the same rank; or
 *   - before this one's launcher began, which covers a job that has more ranks than the last. */
#include "collectors/session/run_names.h"

#include "collectors/buffer/clock.h"
#include "collectors/output/file_names.h"
#include "collectors/output/recovery.h"
#include "collectors/session/host_and_rank.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { SUFFIX_BYTES = 12 };

/* A process's later captures go where its first did, as do its forked children's. */
static struct {
    pthread_mutex_t lock;
    char name[NAME_MAX + 1];
    uint64_t logdir_hash;
    unsigned number;
} last = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct {
    int64_t rank, began_ns, launched_ns;
    bool is_taken;
} run_lookup;

/* Takes "<marker><number>" off the end of `*stem`, and returns the number. -1 if it does not end so. */
static int64_t cut_number(xp_text *stem, const char *marker) {
    xp_text digits = xp_text_after_last(*stem, marker);
    int64_t number;
    if (digits.size == stem->size || !xp_text_to_i64(digits, &number)) return -1;
    stem->size -= strlen(marker) + digits.size;
    return number;
}

static void look_at_file(void *context, const xp_run_file *file) {
    run_lookup *self = context;
    const char *extension = strstr(file->name, ".xplane.pb");
    if (self->is_taken || !extension) return;
    xp_text stem = {file->name, (size_t)(extension - file->name)};
    cut_number(&stem, "_part");
    int64_t rank = cut_number(&stem, "_r");
    bool is_first_process = rank >= 0 || (file->after_host && file->after_host == stem.data + stem.size);
    if (!is_first_process) return;

    bool is_own_rank = rank == self->rank;
    xp_file_status status = xp_output_status(file->path);
    if (!status.bytes || status.written_unix_ns >= (is_own_rank ? self->began_ns : self->launched_ns)) return;
    if (strcmp(extension, ".xplane.pb") == 0) self->is_taken = !xp_has_next_part(file->path);
    else if (file->after_host) self->is_taken = xp_writer_has_ended(file->path);
    else self->is_taken = is_own_rank; /* its writer is out of sight, but no rank is on two machines */
}

static void add_number(char run[static NAME_MAX + 1], const char *name, unsigned number) {
    if (number == 1) snprintf(run, NAME_MAX + 1, "%s", name);
    else snprintf(run, NAME_MAX + 1, "%.*s_%u", NAME_MAX - SUFFIX_BYTES, name, number);
}

static unsigned first_free_number(const char *logdir, const char *name, unsigned number) {
    /* Under a name of its own, another rank's file is this job's, however late this rank starts. */
    int64_t launched_ns = xp_job_name_may_repeat() ? xp_process_start_ns(getppid()) : 0;
    run_lookup self = {xp_job_rank(), xp_process_start_ns(getpid()), launched_ns, false};
    for (;; number++) {
        char run[NAME_MAX + 1];
        add_number(run, name, number);
        self.is_taken = false;
        xp_output_visit(xp_output_run_folder(logdir, run).text, look_at_file, &self);
        if (!self.is_taken) return number;
    }
}

void xp_run_choose(const xp_options *options, char run[static NAME_MAX + 1]) {
    snprintf(run, NAME_MAX + 1, "%s", xp_option_text(options, XP_OPTION_RUN));
    if (*run) return;
    const char *logdir = xp_option_text(options, XP_OPTION_LOGDIR);
    char name[NAME_MAX + 1];
    bool is_launchers = xp_job_name(name, sizeof name);
    uint64_t logdir_hash = xp_text_hash(xp_text_of(logdir));

    pthread_mutex_lock(&last.lock);
    bool is_same_name = strcmp(name, last.name) == 0;
    /* With no launcher, captures that begin in the same second get runs of their own. */
    unsigned lowest = is_same_name && !is_launchers ? last.number + 1 : 1;
    if (!is_same_name || !is_launchers || logdir_hash != last.logdir_hash)
        last.number = first_free_number(logdir, name, lowest);
    snprintf(last.name, sizeof last.name, "%s", name);
    last.logdir_hash = logdir_hash;
    add_number(run, name, last.number);
    pthread_mutex_unlock(&last.lock);
}

void xp_runs_reset_in_child(void) { pthread_mutex_init(&last.lock, NULL); }
