/* The dialect, and what is done for single events: steps and links. */
#include "formats/pytorch/pytorch.h"

#include "formats/pytorch/reader.h"

static const char *const numbers[PT_NUMBER_COUNT + 1] = {
    [PT_CORRELATION] = "correlation",
    [PT_SEQUENCE] = "Sequence number",
    [PT_FORWARD_THREAD] = "Fwd thread id",
    [PT_BYTES] = "Bytes",
    [PT_ADDRESS] = "Addr",
    [PT_ALLOCATED] = "Total Allocated",
    [PT_RESERVED] = "Total Reserved",
    [PT_DEVICE_TYPE] = "Device Type",
    [PT_DEVICE_ID] = "Device Id",
};
static const char *const telling[] = {"device",
                                      "Input Dims",
                                      "Input type",
                                      "Call stack",
                                      "Module Hierarchy",
                                      "kernel_file",
                                      "Concrete Inputs",
                                      "grid",
                                      "block",
                                      "registers per thread",
                                      "shared memory",
                                      "est. achieved occupancy %",
                                      NULL};

static bool add_note(const xc_trace *trace, const xc_added *added, uint32_t space, int64_t id, xp_note_type type) {
    return id == XP_UNKNOWN ||
           xp_vec_push(&added->track->notes->notes, (xp_note){xc_key(trace, space, (uint64_t)id), added->index, type});
}

static bool add_marker(const xc_trace *trace, const xc_added *added) {
    const char *name = xp_symbol_at(trace->run, &added->track->events, added->index)->name;
    int64_t number = xj_to_integer(xp_text_after_last(xp_text_of(name), "#"));
    return xp_vec_push(&added->track->notes->markers, (xp_marker){added->index, .number = number, .name = name});
}

/* A backward op has the sequence number of the op that made it. The number moves on only then, so of the forward ops
 * that share one, the last to start is meant. Kineto's "fwdbwd" flows say the same, but old traces lack them. */
static bool link_passes(const xc_trace *trace, const xc_added *added) {
    pt_reader *reader = trace->state;
    xp_track *track = added->track;
    int64_t sequence = added->numbers[PT_SEQUENCE];
    if (sequence < 0) return true;
    if (added->numbers[PT_FORWARD_THREAD] > 0)
        return add_note(trace, added, PT_SEQUENCE_KEYS, sequence, XP_NOTE_EFFECT);
    if (reader->forward.track == track && reader->forward.sequence == sequence) {
        uint32_t *index = &track->notes->notes.items[reader->forward.note].index;
        if (track->events.start[added->index] >= track->events.start[*index]) *index = added->index;
        return true;
    }
    reader->forward.track = track;
    reader->forward.sequence = sequence;
    reader->forward.note = track->notes->notes.count;
    return add_note(trace, added, PT_SEQUENCE_KEYS, sequence, XP_NOTE_CAUSE);
}

/* Sizes are too many to make classes of. */
static bool add_size(xc_trace *trace, const xc_added *added) {
    if (added->numbers[PT_BYTES] < 0) return true;
    uint32_t *id = &added->track->events.symbol[added->index];
    xp_symbol symbol = trace->run->symbols.items[*id];
    xp_launch launch = *xp_symbol_launch(trace->run, &symbol);
    launch.bytes = added->numbers[PT_BYTES];
    return xp_set_launch(trace->run, &symbol, &launch) && (*id = pt_add_symbol(trace, &symbol, PT_WORK)) != XP_NONE;
}

static bool note(xc_trace *trace, const xc_added *added) {
    int64_t correlation = added->numbers[PT_CORRELATION];
    switch (added->role) {
    case PT_STEP: return add_marker(trace, added);
    case PT_OP:
    case PT_REGION: return link_passes(trace, added);
    case PT_CALL: return add_note(trace, added, PT_CORRELATION_KEYS, correlation, XP_NOTE_CAUSE);
    case PT_WORK:
        return add_size(trace, added) && add_note(trace, added, PT_CORRELATION_KEYS, correlation, XP_NOTE_EFFECT);
    case PT_WAIT: return add_note(trace, added, PT_CORRELATION_KEYS, correlation, XP_NOTE_EFFECT);
    case PT_MEMORY: return pt_add_allocation(trace, added);
    default: return true;
    }
}

static bool end(xc_trace *trace) { return pt_attribute(trace) && pt_complete_allocations(trace); }

static bool read_trace(xp_run *run, xp_input *input, const xp_trace_file *file, xp_error *err) {
    static const xc_dialect dialect = {numbers, telling, pt_read_member, pt_begin, pt_classify, note, end};
    pt_reader reader = {.rank = XP_UNKNOWN, .base_ns = XP_UNKNOWN};
    bool ok = xc_read(run, input, file, &dialect, &reader, err);
    free(reader.devices.items);
    free(reader.facts.items);
    free(reader.roles.items);
    free(reader.pools.items);
    free(reader.allocations.items);
    return ok;
}

static bool has_category(xp_text head, const char *quoted) {
    for (; head.size; head = xp_text_from(head, 1)) {
        if (!xp_text_starts(head, "\"cat\":")) continue;
        xp_text value = xp_text_from(head, strlen("\"cat\":"));
        if (xp_text_starts(xp_text_from(value, xp_text_starts(value, " ")), quoted)) return true;
    }
    return false;
}

/* Tools that rewrite a trace may put its events first, and the devices' properties may fill the head. */
static bool recognises(xp_text head) {
    static const char *const signs[] = {"\"schemaVersion\"",  "\"External id\"", "\"Python id\"",
                                        "\"cpu_op\"",         "\"correlation\"", "\"baseTimeNanoseconds\"",
                                        "\"distributedInfo\""};
    static const char *const categories[] = {"\"kernel\"", "\"Kernel\"", "\"cuda_runtime\""};
    bool is_trace = xc_starts_trace(head);
    if (!xj_recognises(head) || xp_text_has(head, "\"xplainer.")) return false;
    if (xp_text_has(head, "\"deviceProperties\"") ||
        (xp_text_has(head, "\"computeProperties\"") && xp_text_has(head, signs[0])))
        return true;
    for (size_t i = 0; is_trace && i < XP_COUNT(signs); i++)
        if (xp_text_has(head, signs[i])) return true;
    for (size_t i = 0; is_trace && i < XP_COUNT(categories); i++)
        if (has_category(head, categories[i])) return true;
    return false;
}

const xp_format xp_pytorch_format = {.suffixes = (const char *const[]){".pt.trace.json", NULL},
                                     .recognises = recognises,
                                     .read = read_trace,
                                     .claims = recognises};
