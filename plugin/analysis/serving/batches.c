#include "analysis/analysis.h"
#include "analysis/serving/request_times.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"name", XP_TEXT, "The batch's span"},
    {"model", XP_TEXT, "The model that ran it"},
    {"phase", XP_TEXT, "Prefill or decode"},
    {"start_ps", XP_INTEGER, "When it began"},
    {"duration_us", XP_REAL, "Its length"},
    {"device_us", XP_REAL, "A device was computing for it"},
    {"delay_us", XP_REAL, "How long before it the earliest of its new requests had arrived"},
    {"requests", XP_INTEGER, "The requests in it"},
    {"size", XP_INTEGER, "Their rows"},
    {"padding", XP_INTEGER, "Rows added to reach an allowed size"},
    {"efficiency_percent", XP_REAL, "The share of its rows that are not padding"},
    {"event_id", XP_INTEGER, "Its event"},
    {0},
};

static void add_batch(xp_table *out, const xp_run *run, const xp_batch *batch, xp_event_ref event, int64_t device) {
    const xp_events *events = &event.track->events;
    int64_t start = events->start[event.index];
    bool tells_padding = batch->size != XP_UNKNOWN && batch->padding != XP_UNKNOWN;
    xp_table_add(out, XP_HOST_CELLS(run, event.track->host), xp_string(xp_symbol_at(run, events, event.index)->label),
                 xp_string(batch->model), xp_string(batch->phase), xp_integer(start),
                 xp_microseconds(events->duration[event.index]), xp_known_microseconds(device),
                 batch->first_arrival == XP_UNKNOWN ? xp_null() : xp_microseconds(start - batch->first_arrival),
                 xp_integer(batch->request_count), xp_integer(batch->size), xp_integer(batch->padding),
                 tells_padding ? xp_percent((double)batch->size, (double)(batch->size + batch->padding)) : xp_null(),
                 xp_integer(batch->event));
}

static bool run_batches(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    int64_t *device = calloc(run->serving.batches.count + 1, sizeof *device);
    bool ok = device && xp_time_batches(run, device);
    for (size_t i = 0; ok && i < run->serving.batches.count; i++) {
        xp_event_ref event = xp_run_event(run, run->serving.batches.items[i].event);
        if (xp_selects_track(selection, event.track) && xp_selects_event(selection, &event.track->events, event.index))
            add_batch(out, run, &run->serving.batches.items[i], event, device[i]);
    }
    xp_table_sort(out, "duration_us");
    free(device);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_batches = {
    "batches", "Each batch of requests, with its size, padding and delay, longest first", columns, .run = run_batches,
    "No batches were recorded. Run each inside `with xplainer.serving(*ids), xplainer.span(\"batch\", padding=n):`"};
