#include "analysis/analysis.h"
#include "analysis/device/gap_causes.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"device", XP_TEXT, "The device"},
    {"cause", XP_TEXT, "What it was waiting for"},
    {"count", XP_INTEGER, "Gaps with this cause"},
    {"idle_us", XP_REAL, "Their time"},
    {"idle_percent", XP_REAL, "Their share of the device's idle time"},
    {"longest_us", XP_REAL, "The longest of them"},
    {"longest_start_ps", XP_INTEGER, "When that began"},
    {"meaning", XP_TEXT, "The cause, in words"},
    {0},
};

typedef struct {
    int64_t count, time;
    xp_span longest;
} gap_sum;

static void add_gap(void *context, const xp_gap *gap) {
    gap_sum *sum = (gap_sum *)context + gap->cause;
    int64_t time = gap->span.end - gap->span.start;
    sum->count++;
    sum->time += time;
    if (time > sum->longest.end - sum->longest.start) sum->longest = gap->span;
}

static bool run_idle(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (uint32_t i = 0; i < run->devices.count; i++) {
        const xp_device *device = &run->devices.items[i];
        gap_sum sums[XP_WAIT_COUNT] = {0};
        if (xp_selects_host(selection, device->host) && !xp_find_gaps(run, selection, i, add_gap, sums))
            return xp_fail_memory(err);
        int64_t idle = 0;
        for (size_t cause = 0; cause < XP_WAIT_COUNT; cause++) idle += sums[cause].time;
        for (size_t cause = 0; cause < XP_WAIT_COUNT; cause++) {
            const gap_sum *sum = &sums[cause];
            if (sum->count)
                xp_table_add(out, XP_HOST_CELLS(run, device->host), xp_string(device->name),
                             xp_string(xp_wait_names[cause]), xp_integer(sum->count), xp_microseconds(sum->time),
                             xp_percent((double)sum->time, (double)idle),
                             xp_microseconds(sum->longest.end - sum->longest.start), xp_integer(sum->longest.start),
                             xp_string(xp_wait_meanings[cause]));
        }
    }
    xp_table_sort(out, "idle_us");
    return xp_table_finish(out, err);
}

const xp_analysis xp_idle = {"idle", "Each device's idle time, by what it was waiting for", columns, .run = run_idle,
                             XP_NO_GAPS};
