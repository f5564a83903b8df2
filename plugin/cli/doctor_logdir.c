/* Whether a logdir has a run that can be read, and if not, why. */
#include "cli/command.h"
#include "cli/doctor.h"

#include "store/load.h"
#include <fts.h>
#include <limits.h>
#include <stdio.h>

#define TOPIC "Logdir"
#define HOW_TO_CAPTURE                                                                                                 \
    "Capture with `keras.callbacks.TensorBoard(logdir, profile_batch='10,15')`, `jax.profiler.trace(logdir)` or "      \
    "`torch.profiler.tensorboard_trace_handler(logdir)`, and let the job run until the profiler stops."

/* What a file that is no part of a run suggests, the most telling first. */
typedef enum { HIDDEN, ARCHIVE, SUMMARIES, NOT_A_TRACE, TRAINING_LOG, ANYTHING, CLUE_COUNT } clue;

static const struct {
    const char *meaning, *fix;
} clues[CLUE_COUNT] = {
    [HIDDEN] = {"is a trace, but hidden files and folders are passed over", "Rename it, or open that file itself."},
    [ARCHIVE] = {"is an archive", "Unpack it."},
    [SUMMARIES] = {"is an old profiler's summary, and its trace is missing",
                   "Copy the run's .xplane.pb files here too, or capture again."},
    [NOT_A_TRACE] = {"does not start like any profiler's trace",
                     "If it is one, open that file itself with `xplainer report`, which says what is wrong."},
    [TRAINING_LOG] = {"holds training logs, but no profile was saved", HOW_TO_CAPTURE},
    [ANYTHING] = {"is no trace, nor is any other file",
                  "Point at the folder that the profiler was given. " HOW_TO_CAPTURE},
};

static bool ends_in_any(xp_text name, const char *suffixes) {
    for (xp_text rest = xp_text_of(suffixes); rest.size;) {
        xp_text suffix = xp_text_cut(&rest, ' ');
        if (name.size >= suffix.size && xp_text_equal(xp_text_from(name, name.size - suffix.size), suffix)) return true;
    }
    return false;
}

static clue clue_in(const FTSENT *file) {
    xp_text name = xp_text_of(file->fts_name);
    if (xp_trace_host_length(file->fts_name)) return HIDDEN;
    if (xp_candidate_stem_length(file->fts_name)) return xp_holds_trace(file->fts_path) ? HIDDEN : NOT_A_TRACE;
    if (ends_in_any(name, ".zip .tar .tgz .tar.gz .tar.xz .tar.bz2 .zst .7z")) return ARCHIVE;
    if (ends_in_any(name, "overview_page.pb input_pipeline.pb _stats.pb hlo_proto.pb")) return SUMMARIES;
    return xp_text_has(name, "tfevents") ? TRAINING_LOG : ANYTHING;
}

static void explain_no_run(xp_doctor *doctor, const char *path) {
    char example[PATH_MAX];
    clue best = CLUE_COUNT;
    FTS *walk = fts_open((char *const[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    for (const FTSENT *file; walk && best != HIDDEN && (file = fts_read(walk));) {
        clue found = file->fts_info == FTS_F ? clue_in(file) : CLUE_COUNT;
        if (found < best) {
            snprintf(example, sizeof example, "%s", file->fts_path);
            best = found;
        }
    }
    if (walk) fts_close(walk);
    if (best == CLUE_COUNT)
        xp_report_finding(doctor, XP_PROBLEM, TOPIC, HOW_TO_CAPTURE, "No run: %s has no files.", path);
    else xp_report_finding(doctor, XP_PROBLEM, TOPIC, clues[best].fix, "No run: %s %s.", example, clues[best].meaning);
}

static void check_newest(xp_doctor *doctor, xp_catalog *catalog) {
    const xp_run_listing *newest = catalog->runs.items;
    xp_error err;
    xp_run *run = xp_remote_fetch(newest, &catalog->lease, &err)
                      ? xp_read_run(newest->files.items, newest->files.count, &err)
                      : NULL;
    if (!run) {
        xp_report_finding(doctor, XP_PROBLEM, TOPIC, "Unless that says what to do, copy or capture the run again.",
                          "The newest run, %s, cannot be read: %s", newest->name, err.message);
        return;
    }
    bool is_empty = !run->event_count && !run->counters.count && !run->allocators.count && !run->units.count;
    xp_report_finding(
        doctor, is_empty ? XP_PROBLEM : XP_FINE, TOPIC,
        is_empty ? "Start the profiler before the steps that it should see, and stop it after them." : NULL,
        "%zu run%s. The newest, %s, has %u event%s.", catalog->runs.count, catalog->runs.count > 1 ? "s" : "",
        newest->name, run->event_count, run->event_count == 1 ? "" : "s");
    for (size_t i = 0; i < run->problems.count; i++) {
        const xp_problem *problem = &run->problems.items[i];
        if (problem->severity != XP_INFO)
            xp_report_finding(doctor, problem->severity == XP_ERROR ? XP_PROBLEM : XP_REMARK, TOPIC, NULL, "%s: %s",
                              problem->file ? problem->file : newest->name, problem->message);
    }
    xp_run_free(run);
}

void xp_check_logdir(xp_doctor *doctor, const char *path) {
    xp_error err;
    xp_catalog catalog = {0};
    xp_root root = {.path = path};
    if (!xp_open_root(&root, &err)) {
        const char *fix =
            !xp_is_url(path)
                ? "Give a folder that this user may read. A relative one starts from the folder that the job ran in."
            : err.code == XP_IO ? "Check the URL, and the credentials and endpoint in the environment."
                                : NULL;
        xp_report_finding(doctor, XP_PROBLEM, TOPIC, fix, "%s", err.message);
        xp_remote_detach(&root);
        return;
    }
    bool scanned = xp_catalog_scan(&catalog, &root, 1);
    for (size_t i = 0; i < catalog.outside.count; i++)
        xp_report_finding(doctor, catalog.runs.count ? XP_REMARK : XP_PROBLEM, TOPIC,
                          "Open its target itself, or add that to TensorBoard's --logdir_spec.",
                          "%s links to outside the logdir, and is not followed.", catalog.outside.items[i]);
    if (!scanned) xp_report_finding(doctor, XP_PROBLEM, TOPIC, "Give a smaller folder.", "Out of memory.");
    else if (catalog.runs.count) check_newest(doctor, &catalog);
    else if (root.remote)
        xp_report_finding(doctor, XP_PROBLEM, TOPIC, HOW_TO_CAPTURE, "No run: %s holds no trace.", path);
    else if (!catalog.outside.count) explain_no_run(doctor, path);
    xp_catalog_free(&catalog);
    xp_remote_detach(&root);
}
