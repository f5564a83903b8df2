/* The map step. */
#include "analysis/distributed/merging.h"
#include "analysis/distributed/rank_record.h"
#include "store/load.h"
#include "store/summaries/summaries.h"
#include "store/summaries/summary_format.h"

static void pack_problem(xp_buffer *out, xp_problem problem) {
    xp_pack_integer(out, problem.severity);
    xp_pack_string(out, problem.file);
    xp_pack_string(out, problem.message);
    xp_pack_integer(out, problem.count);
}

static void pack_zero(xp_buffer *out, const xp_run *run) {
    const xp_file *file = run->files.items;
    for (size_t i = 0; i < run->files.count && file->epoch_ns == XP_UNKNOWN; i++) file = &run->files.items[i];
    bool is_dated = run->epoch_ns != XP_UNKNOWN;
    xp_sum zero = (is_dated ? (xp_sum)file->epoch_ns * 1000 : 0) - file->shift;
    xp_pack_integer(out, is_dated);
    xp_pack_integer(out, (int64_t)(zero / 1000));
    xp_pack_integer(out, (int64_t)(zero % 1000));
}

static bool pack_host(xp_buffer *out, const xp_run *run, const xp_selection *selection, const xp_sites *sites,
                      uint32_t id) {
    const xp_host *host = &run->hosts.items[id];
    xp_pack_string(out, host->name);
    xp_pack_integer(out, host->rank);
    xp_pack_integer(out, host->has_device_work);
    xp_pack_string(out, host->member.machine);
    xp_pack_integer(out, host->member.world_size);
    xp_pack_integer(out, host->member.first_time);
    xp_pack_integer(out, host->span.start);
    xp_pack_integer(out, host->span.end);

    xp_rank_record record = {0};
    xp_buffer section = {0};
    bool ok = xp_make_record(run, selection, sites, id, &record);
    if (ok) xp_pack_record(&section, &record);
    xp_pack_bytes(out, xp_buffer_text(&section));
    section.size = 0;
    ok = ok && xp_pack_tables(&section, run, selection) && !section.failed;
    xp_pack_bytes(out, xp_buffer_text(&section));
    xp_buffer_free(&section);
    xp_rank_record_free(&record);
    return ok;
}

/* That this shard has none of the steps is no error: another may. */
static bool select_steps(xp_selection *out, const xp_run *run, const char *steps, xp_error *err) {
    return xp_selection_parse(out, run, &(xp_selection_text){.steps = steps}, err) ||
           xp_text_starts(xp_text_of(err->message), "the run has none");
}

static bool pack_run(xp_buffer *out, const xp_run *run, const char *steps, xp_error *err) {
    pack_zero(out, run);
    xp_pack_integer(out, run->duration);
    xp_pack_integer(out, run->event_count);
    xp_pack_integer(out, (int64_t)run->ops.count);
    xp_pack_integer(out, (int64_t)run->problems.count);
    for (size_t i = 0; i < run->problems.count; i++) pack_problem(out, run->problems.items[i]);
    xp_pack_integer(out, (int64_t)run->hosts.count);

    xp_selection selection;
    xp_sites sites = {0};
    bool ok = select_steps(&selection, run, steps, err) &&
              (((selection.hosts = calloc(run->hosts.count + 1, sizeof(bool))) && xp_find_sites(run, &sites)) ||
               xp_fail_memory(err));
    for (uint32_t host = 0; ok && host < run->hosts.count; host++) {
        selection.hosts[host] = true;
        ok = pack_host(out, run, &selection, &sites, host) || xp_fail_memory(err);
        selection.hosts[host] = false;
    }
    xp_sites_free(&sites);
    xp_selection_free(&selection);
    return ok;
}

/* The message starts with the name of a file. */
static void pack_failure(xp_buffer *out, const char *file, const char *message) {
    enum { NUMBERS_BEFORE_PROBLEMS = 6 };
    xp_text text = xp_text_of(message);
    bool names_it = xp_text_starts(text, file) && xp_text_starts(xp_text_from(text, strlen(file)), ": ");
    for (int i = 0; i < NUMBERS_BEFORE_PROBLEMS; i++) xp_pack_integer(out, 0);
    xp_pack_integer(out, 1);
    pack_problem(out, (xp_problem){XP_ERROR, file, message + (names_it ? strlen(file) + strlen(": ") : 0), 1});
    xp_pack_integer(out, 0);
}

bool xp_summarise(const xp_trace_file *files, size_t count, const char *steps, xp_buffer *out, xp_error *err) {
    size_t start = out->size;
    xp_buffer_puts(out, XP_SUMMARY_HEADING);
    xp_run *run = xp_read_hosts(files, count, NULL, NULL, err);
    bool ok = run ? pack_run(out, run, steps, err) : !xp_lacks_memory(err);
    if (ok && !run) pack_failure(out, count ? files->name : "", err->message);
    xp_run_free(run);
    if (ok && !out->failed) xp_buffer_puts(out, xp_checksum_of(xp_text_from(xp_buffer_text(out), start)).digits);
    return ok && (!out->failed || xp_fail_memory(err));
}
