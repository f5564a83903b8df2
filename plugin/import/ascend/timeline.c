/* The timeline: a trace-event file in which a process's name gives its events their meaning. */
#include "import/ascend/reader.h"
#include "import/chrome/dialect.h"

#include <strings.h>

enum { PLAIN, MARKER };

typedef enum { FRAMEWORK, RUNTIME, MARKS, TASKS, CPU_TASKS, COMMUNICATION, STEPS, OVERLAP, SYSTEM } layer;

static layer layer_of(const chrome_event *event) {
    static const struct {
        const char *process;
        layer layer;
    } layers[] = {{"CANN", RUNTIME},
                  {"AscendCL", RUNTIME},
                  {"Runtime", RUNTIME},
                  {"GE", RUNTIME},
                  {"Ge Op Execute", RUNTIME},
                  {"MsprofTx", MARKS},
                  {"Ascend Hardware", TASKS},
                  {"Task Scheduler", TASKS},
                  {"AI CPU", CPU_TASKS},
                  {"HCCL", COMMUNICATION},
                  {"Communication", COMMUNICATION},
                  {"Step Trace", STEPS},
                  {"Training Trace", STEPS},
                  {"All Reduce", STEPS},
                  {"Overlap Analysis", OVERLAP},
                  {"AI Core Utilization", SYSTEM}};
    if (xp_text_starts(xp_text_of(event->thread), "Step Trace")) return STEPS;
    for (size_t i = 0; i < XP_COUNT(layers); i++)
        if (strcasecmp(event->process, layers[i].process) == 0) return layers[i].layer;
    if (xp_text_starts(xp_text_of(event->process_labels), "NPU")) return SYSTEM;
    return chrome_arg_text(event, "event_type").size ? MARKS : FRAMEWORK;
}

static bool classify_framework(xp_run *run, const chrome_event *event, xp_symbol *symbol) {
    if (xp_text_is(event->category, "python_function") || xp_text_is(event->category, "GC"))
        ascend_name_python_call(symbol);
    else if (xp_text_ends(event->category, "queue")) symbol->kind = XP_KIND_LAUNCH;
    else if (xp_text_is(event->category, "cpu_op") || xp_text_starts(event->name, "ProfilerStep#"))
        return ascend_name_framework_op(run, symbol);
    return true;
}

static bool classify_slice(xp_run *run, const chrome_event *event, layer of, chrome_meaning *meaning) {
    xp_symbol *symbol = &meaning->symbol;
    xp_text task_type = chrome_arg_text(event, "Task Type"), no_type = xp_text_of("");
    switch (of) {
    case FRAMEWORK: return classify_framework(run, event, symbol);
    case RUNTIME: ascend_name_runtime_call(symbol); return true;
    case TASKS: return ascend_name_task(run, task_type, no_type, symbol);
    case CPU_TASKS: symbol->kind = XP_KIND_COMPUTE; return true; /* the streams have them too, as kernels */
    case COMMUNICATION:
        if (!task_type.size) return ascend_name_kernel(run, XP_KIND_COLLECTIVE, no_type, symbol);
        ascend_name_transfer(symbol);
        return true;
    case STEPS:
        symbol->kind = xp_text_is(event->category, "Iteration Time") ? XP_KIND_STEP : XP_KIND_SCOPE;
        return true;
    default: symbol->kind = XP_KIND_SCOPE; return true;
    }
}

static bool classify(chrome_trace *trace, const chrome_event *event, chrome_meaning *meaning) {
    ascend_reader *reader = trace->state;
    layer of = layer_of(event);
    /* These flows only span the time between two steps, which the steps' own gap gives. */
    meaning->ignored = xp_text_is(event->category, "Data_aug Bound") && event->phase != 'X';
    if (of >= TASKS) {
        int64_t number = ascend_final_number(xp_text_of(event->process_labels));
        meaning->track.device = ascend_device(reader, number == XP_UNKNOWN ? ascend_device_of(trace->source) : number);
        meaning->track.process = ascend_device_process(reader, meaning->track.device, meaning->track.process);
        if (meaning->track.device == XP_NONE || !meaning->track.process) return false;
    }
    if (strchr("Cstf", event->phase)) return true;
    if (!classify_slice(trace->run, event, of, meaning)) return false;
    meaning->role = meaning->symbol.kind == XP_KIND_STEP ? MARKER : PLAIN;
    return true;
}

static bool begin(chrome_trace *trace) {
    const ascend_reader *reader = trace->state;
    trace->host = reader->host;
    if (trace->epoch_ns == XP_UNKNOWN) trace->epoch_ns = ascend_epoch(reader, trace->origin_us, trace->origin_us);
    return true;
}

static bool note(chrome_trace *trace, const chrome_added *added) {
    return ascend_mark_step(trace->state, added->track, added->index);
}

/* Some versions write a cache's hit rate as a fraction, though they call it a percentage. */
static bool is_fraction(const xp_counter *counter) {
    bool below_one = strstr(counter->name, "Hit Rate(%)");
    for (size_t i = 0; below_one && i < counter->samples.count; i++) below_one = counter->samples.items[i].value <= 1;
    return below_one;
}

/* A series is named "<event>: <argument>", and the argument ends with the unit. */
static bool convert_unit(xp_run *run, xp_counter *counter) {
    static const struct {
        const char *suffix, *unit;
        double scale;
    } units[] = {{": KB", "bytes", 1 << 10},
                 {"(MB/s)", "bytes_per_second", 1 << 20},
                 {"(GB/s)", "bytes_per_second", 1 << 30},
                 {"(B/s)", "bytes_per_second", 1},
                 {"(%)", "percent", 1}};
    xp_text name = xp_text_of(counter->name), argument = xp_text_after_last(name, ": ");
    for (size_t u = 0; argument.size < name.size && u < XP_COUNT(units); u++) {
        if (!xp_text_ends(name, units[u].suffix)) continue;
        double scale = is_fraction(counter) ? 100 : units[u].scale;
        for (size_t i = 0; i < counter->samples.count; i++) counter->samples.items[i].value *= scale;
        if (!(counter->name = xp_intern(run, xp_text_head(name, name.size - argument.size - strlen(": ")))))
            return false;
        return (counter->unit = xp_intern(run, xp_text_of(units[u].unit)));
    }
    return true;
}

static bool add_core_samples(xp_run *run, const xp_counter *counter) {
    const xp_track *track = run->tracks.items[counter->track];
    int64_t number = ascend_final_number(xp_text_of(counter->name));
    if (!xp_text_starts(xp_text_of(track->process), "AI Core Utilization") || number == XP_UNKNOWN) return true;
    xp_unit unit = {track->file, track->device, XP_NONE, ascend_name_core(run, false, number),
                    .name = xp_intern(run, xp_text_of("core"))};
    bool ok = unit.core;
    for (size_t i = 0; ok && i < counter->samples.count; i++)
        ok = xp_add_use(run, unit, (xp_use){counter->samples.items[i].time, 0, counter->samples.items[i].value / 100});
    return ok;
}

static bool end(chrome_trace *trace) {
    xp_run *run = trace->run;
    bool ok = true;
    size_t kept = 0;
    for (size_t i = 0; i < run->counters.count; i++) {
        xp_counter counter = run->counters.items[i];
        bool is_ours = counter.track >= trace->first_track;
        if (is_ours && xp_text_ends(xp_text_of(counter.name), ": acc_id")) { /* a label of each sample, not a series */
            free(counter.samples.items);
            continue;
        }
        ok = ok && (!is_ours || (convert_unit(run, &counter) && add_core_samples(run, &counter)));
        run->counters.items[kept++] = counter;
    }
    run->counters.count = kept;
    return ok;
}

bool ascend_read_timeline(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    static const char *const telling[] = {"Task Type", NULL};
    static const chrome_dialect dialect = {
        .telling = telling, .begin = begin, .classify = classify, .note = note, .end = end};
    ascend_reader *self = reader;
    xp_run *run = self->run;
    size_t first_track = run->tracks.count;
    if (!chrome_read(run, input, part, &dialect, self, err)) return false;
    for (size_t t = first_track; t < run->tracks.count; t++) {
        const xp_events *events = &run->tracks.items[t]->events;
        for (uint32_t i = 0; !self->has_tasks && i < events->count; i++) {
            const xp_symbol *symbol = xp_symbol_at(run, events, i);
            self->has_tasks = symbol->is_kernel && symbol->kind == XP_KIND_COMPUTE;
        }
    }
    return true;
}
