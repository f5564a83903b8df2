/* The database's counters, samples of cores, and memory. */
#include "import/ascend/database.h"

#include <strings.h>

/* One column's series: one for each label and index, named "<label> <index> <name>" by those that it has. */
typedef struct {
    const char *table, *value, *process, *name, *unit;
    const char *label, *index; /* columns */
    const char *labels;        /* the table of their texts, unless it is the usual one */
} sampled;

#define RATE "bytes_per_second"

static const sampled series[] = {
    {"AICORE_FREQ", "freq", "AI Core Freq", "AI Core Freq: MHz", .unit = ""},
    {"NPU_MEM", "hbm", "NPU MEM", "HBM", "bytes", .label = "type"},
    {"NPU_MEM", "ddr", "NPU MEM", "DDR", "bytes", .label = "type"},
    {"HBM", "bandwidth", "HBM", "HBM bandwidth", RATE, "type", .index = "hbmId"},
    {"DDR", "read", "DDR", "DDR read", .unit = RATE},
    {"DDR", "write", "DDR", "DDR write", .unit = RATE},
    {"LLC", "hitRate", "LLC", "LLC hit rate", "percent", "mode", .index = "llcId"},
    {"LLC", "throughput", "LLC", "LLC throughput", RATE, "mode", .index = "llcId"},
    {"HCCS", "txThroughput", "HCCS", "HCCS sent", .unit = RATE},
    {"HCCS", "rxThroughput", "HCCS", "HCCS received", .unit = RATE},
    {"QOS", "bandwidth", "QoS", "QoS bandwidth", RATE, .label = "eventName"},
    {"ACC_PMU", "readBwLevel", "Acc PMU", "read_bandwidth", .unit = ""},
    {"ACC_PMU", "writeBwLevel", "Acc PMU", "write_bandwidth", .unit = ""},
    {"ACC_PMU", "readOstLevel", "Acc PMU", "read_ost", .unit = ""},
    {"ACC_PMU", "writeOstLevel", "Acc PMU", "write_ost", .unit = ""},
    {"SOC_BANDWIDTH_LEVEL", "l2BufferBwLevel", "Stars Soc Info", "L2 Buffer Bw Level", .unit = ""},
    {"SOC_BANDWIDTH_LEVEL", "mataBwLevel", "Stars Soc Info", "Mata Bw Level", .unit = ""},
    {"SAMPLE_PMU_TIMELINE", "usage", "AI Core Utilization", "usage", "percent", "coreType", .index = "coreId"},
    {"MEMORY_RECORD", "totalAllocated", "Memory", "allocated", "bytes", .label = "component"},
    {"MEMORY_RECORD", "totalReserved", "Memory", "reserved", "bytes", .label = "component"},
    {"NPU_MODULE_MEM", "totalReserved", "Memory by module", "module", "bytes", "moduleId", .labels = "ENUM_MODULE"},
};

bool ascend_samples_table(const char *table) {
    bool found = strcasecmp(table, "OP_MEMORY") == 0 || strcasecmp(table, "SAMPLE_PMU_SUMMARY") == 0;
    for (size_t i = 0; i < XP_COUNT(series); i++) found |= strcasecmp(table, series[i].table) == 0;
    return found;
}

static bool load_series(ascend_database *self, const sampled *of) {
    enum { TIME, DEVICE, VALUE, LABEL, INDEX };
    sqlite_names own_labels = {0};
    bool ok = !of->labels || ascend_load_names(self, of->labels, &own_labels);
    sqlite_rows rows = sqlite_select(self->database, of->table,
                                     SQL_COLUMNS("timestampNs|timestamp", "deviceId", of->value,
                                                 of->label ? of->label : "", of->index ? of->index : ""));
    while (ok && sqlite_next(&rows)) {
        const char *label = sqlite_name_in(of->labels ? &own_labels : self->strings, &rows, LABEL);
        const char *index = sqlite_text(&rows, INDEX);
        ascend_series into = {ascend_device(self->out.reader, sqlite_integer(&rows, DEVICE)), of->process,
                              xp_intern_format(self->out.run, "%s%s%s%s%s", label ? label : "", label ? " " : "",
                                               index ? index : "", index ? " " : "", of->name),
                              of->unit, .only_if_used = of->labels != NULL};
        xp_sample sample = {ascend_row_time(self, &rows, TIME), sqlite_real(&rows, VALUE)};
        if (sample.time == XP_UNKNOWN) self->out.untimed++;
        else ok = into.device != XP_NONE && ascend_add_sample(&self->out, into, sample);
    }
    sqlite_names_free(&own_labels);
    return ascend_finish(self, &rows, ok);
}

/* The timeline has a core's use over time, in percent. The summary has its units' ratios over the whole capture. */
static bool load_cores(ascend_database *self, bool over_time) {
    enum { TIME, DEVICE, CORE, CORE_TYPE, METRIC, VALUE };
    xp_run *run = self->out.run;
    sqlite_rows rows =
        sqlite_select(self->database, over_time ? "SAMPLE_PMU_TIMELINE" : "SAMPLE_PMU_SUMMARY",
                      SQL_COLUMNS("timestampNs", "deviceId", "coreId", "coreType", "metric", "usage|value"));
    bool ok = true;
    while (ok && sqlite_next(&rows)) {
        xp_use use = {ascend_row_time(self, &rows, TIME), 0, sqlite_real(&rows, VALUE) / (over_time ? 100 : 1)};
        bool is_vector = xp_text_is(ascend_row_text(self, &rows, CORE_TYPE), "AIV");
        xp_unit unit = {self->out.file, ascend_device(self->out.reader, sqlite_integer(&rows, DEVICE)), XP_NONE,
                        .core = ascend_name_core(run, is_vector, sqlite_integer(&rows, CORE))};
        ok = unit.device != XP_NONE && unit.core &&
             ascend_name_unit(run, over_time ? xp_text_of("core_ratio") : ascend_row_text(self, &rows, METRIC),
                              &unit.name);
        if (ok && unit.name) ok = xp_add_use(run, unit, use);
    }
    return ascend_finish(self, &rows, ok);
}

static ascend_moment moment_at(ascend_database *self, const sqlite_rows *rows, int first) {
    return (ascend_moment){ascend_row_time(self, rows, first), sqlite_integer(rows, first + 1)};
}

static bool load_allocations(ascend_database *self) {
    enum { DEVICE, STREAM, NAME, SIZE, ALLOCATION, RELEASE = ALLOCATION + 2 };
    /* Only the framework's blocks belong to a stream. */
    bool has_streams = sqlite_has_column(self->database, "OP_MEMORY", "streamPtr") ||
                       sqlite_has_column(self->database, "OP_MEMORY", "stream_ptr");
    sqlite_rows rows = sqlite_select(
        self->database, "OP_MEMORY",
        SQL_COLUMNS("deviceId|device_id", "streamPtr|stream_ptr", "name", "size", "allocationTime|allocation_time",
                    "allocationTotalAllocated|allocation_total_allocated", "releaseTime|release_time",
                    "releaseTotalAllocated|release_total_allocated"));
    bool ok = true;
    while (ok && sqlite_next(&rows)) {
        xp_text op = ascend_row_text(self, &rows, NAME);
        bool is_workspace =
            xp_text_starts(op, "cann::") || (has_streams && sqlite_value(&rows, STREAM).type == XP_NULL);
        ascend_block block = {ascend_device(self->out.reader, sqlite_integer(&rows, DEVICE)),
                              is_workspace,
                              op,
                              sqlite_integer(&rows, SIZE),
                              moment_at(self, &rows, ALLOCATION),
                              moment_at(self, &rows, RELEASE)};
        ok = ascend_add_block(&self->out, &block);
    }
    return ascend_finish(self, &rows, ok);
}

bool ascend_load_samples(ascend_database *self) {
    bool ok = true;
    for (size_t i = 0; ok && i < XP_COUNT(series); i++) ok = load_series(self, &series[i]);
    if (!ok || !load_cores(self, true)) return false;
    if (!load_cores(self, false)) return false;
    return load_allocations(self);
}
