/* A chip's performance counters, and how busy they say that its units were. */
#include "analysis/analysis.h"
#include "model/hardware.h"

#define SAMPLE_COLUMNS                                                                                                 \
    XP_HOST_COLUMNS, {"device", XP_TEXT, "The device"},                                                                \
        {"sample", XP_INTEGER, "The number of one reading of all its counters"},                                       \
        {"kernel", XP_TEXT, "What that reading covers, as the trace names it"}
#define SAMPLE_CELLS(run, track)                                                                                       \
    XP_HOST_CELLS(run, (track)->host), xp_string((run)->devices.items[(track)->device].name),                          \
        xp_integer((track)->number), xp_string((track)->name)

static const xp_column counter_columns[] = {
    SAMPLE_COLUMNS,
    {"name", XP_TEXT, "The counter"},
    {"value", XP_REAL, "What it counted"},
    {"description", XP_TEXT, "What it counts, if the trace says"},
    {"sets", XP_TEXT, "The sets of counters that it is in"},
    {0},
};

static const xp_column load_columns[] = {
    SAMPLE_COLUMNS,
    {"core", XP_INTEGER, "The core, among those of its sort"},
    {"name", XP_TEXT, "The unit"},
    {"achieved", XP_REAL, "What it did"},
    {"peak", XP_REAL, "The most that it could have done in that time"},
    {"measure", XP_TEXT, "What those two count"},
    {"busy_percent", XP_REAL, "The first as a share of the second"},
    {0},
};

static xp_value own_text(xp_table *table, const char *text) {
    return text ? xp_table_text(table, xp_text_of(text)) : xp_null();
}

static bool run_counters(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_readings all;
    bool ok = xp_read_readings(run, &all, err);
    for (size_t i = 0; ok && i < all.readings.count; i++) {
        const xp_reading *reading = &all.readings.items[i];
        if (xp_selects_track(selection, reading->sample.track))
            xp_table_add(out, SAMPLE_CELLS(run, reading->sample.track), own_text(out, reading->name),
                         xp_real(reading->value), own_text(out, reading->description), own_text(out, reading->set));
    }
    xp_readings_free(&all);
    return ok;
}

static bool run_loads(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_readings all;
    bool ok = xp_read_readings(run, &all, err);
    for (size_t i = 0; ok && i < all.loads.count; i++) {
        const xp_unit_load *load = &all.loads.items[i];
        if (xp_selects_track(selection, load->sample.track))
            xp_table_add(out, SAMPLE_CELLS(run, load->sample.track), xp_integer(load->core), xp_string(load->name),
                         xp_real(load->achieved), xp_real(load->peak), xp_string(load->measure),
                         xp_percent(load->achieved, load->peak));
    }
    xp_readings_free(&all);
    return ok;
}

const xp_analysis xp_hardware_counters = {
    "hardware_counters", "Each reading of a device's performance counters", counter_columns, .run = run_counters,
    "The trace has no performance counters. XLA's profiler records them on newer TPUs."};

const xp_analysis xp_counter_utilization = {
    "counter_utilization", "How busy each unit of a TPU was, by its performance counters", load_columns,
    .run = run_loads, "The trace has no performance counters of a TPU v6e or v7x. XLA's profiler records them there."};
