#include "collectors/output/disk_quota.h"

#include "collectors/output/file_names.h"

#include <unistd.h>

typedef struct {
    int64_t since_unix_ns;
    uint64_t bytes;
    size_t count;
} total;

/* While a file is being finished, its events are there twice. */
static bool is_copy(const xp_run_file *file) {
    xp_text name = xp_text_of(file->name);
    if (xp_text_ends(name, XP_MERGING_SUFFIX)) return true;
    return xp_text_ends(name, XP_PARTIAL_SUFFIX) && access(xp_output_finished(file->path).text, F_OK) == 0;
}

static void add_file(void *context, const xp_run_file *file) {
    total *sum = context;
    if (!file->after_host) return;
    xp_file_status status = xp_output_status(file->path);
    if (status.written_unix_ns < sum->since_unix_ns || is_copy(file)) return;
    sum->bytes += status.bytes;
    sum->count++;
}

size_t xp_quota_measure(xp_quota *quota) {
    if (!quota->max_bytes) return 0;
    total sum = {.since_unix_ns = quota->since_unix_ns};
    xp_output_visit(quota->folder, add_file, &sum);
    quota->used_bytes = sum.bytes;
    return sum.count;
}

/* Listing a folder on a shared file system is slow, so it waits until this process has written a share of the bound.
 * The share shrinks as processes are added, so that all of them together overshoot by about a sixteenth at most. */
void xp_quota_add(xp_quota *quota, uint64_t bytes) {
    quota->unmeasured_bytes += bytes;
    if (quota->unmeasured_bytes < quota->measure_after_bytes) return;
    size_t file_count = xp_quota_measure(quota);
    quota->unmeasured_bytes = 0;
    quota->measure_after_bytes = quota->max_bytes / (256 + 16 * file_count);
}

bool xp_quota_allows(const xp_quota *quota, xp_tier tier) {
    static const unsigned eighths[XP_TIER_COUNT] = {
        [XP_TIER_CALLS] = 2, [XP_TIER_OPS] = 6, [XP_TIER_SPANS] = 7, [XP_TIER_STEPS] = 8};
    return !quota->max_bytes || quota->used_bytes < quota->max_bytes / 8 * eighths[tier];
}
