/* What an event is, from its line, name and stats. Runs once for each distinct combination of them. */
#include "import/conventions/launch_details.h"
#include "import/conventions/op_names.h"
#include "import/xspace/reader.h"
#include "model/stacks.h"
#include "proto/communication_kernels.h"
#include "proto/thread_states.h"

#include <inttypes.h>

/* The stats whose values, and those whose mere presence, can change an event's class. */
static const uint64_t identifying =
    XSPACE_BIT(XSPACE_TF_OP) | XSPACE_BIT(XSPACE_ANNOTATION) | XSPACE_BIT(XSPACE_HLO_OP) |
    XSPACE_BIT(XSPACE_HLO_MODULE) | XSPACE_BIT(XSPACE_PROGRAM_ID) | XSPACE_BIT(XSPACE_ASYNC) |
    XSPACE_BIT(XSPACE_IS_FUNCTION) | XSPACE_BIT(XSPACE_IS_EAGER) | XSPACE_BIT(XSPACE_FUNCTION_CALL) |
    XSPACE_BIT(XSPACE_ROOT) | XSPACE_BIT(XSPACE_INPUT_STAGE_CATEGORY) | XSPACE_BIT(XSPACE_FLOPS) |
    XSPACE_BIT(XSPACE_BYTES_ACCESSED) | XSPACE_BIT(XSPACE_EXPORTED_KIND) | XSPACE_BIT(XSPACE_EXPORTED_OP) |
    XSPACE_BIT(XSPACE_EXPORTED_OP_TYPE) | XSPACE_BIT(XSPACE_PYTHON_STACK) | XSPACE_BIT(XSPACE_NATIVE_STACK) |
    XSPACE_BIT(XSPACE_WEIGHT) | XSPACE_BIT(XSPACE_THREAD_STATE) | XSPACE_BIT(XSPACE_PYTHON_MODULE) |
    XSPACE_BIT(XSPACE_KERNEL_DETAILS) | XSPACE_BIT(XSPACE_COPY_DETAILS);
static const uint64_t telling = XSPACE_BIT(XSPACE_CORRELATION) | XSPACE_BIT(XSPACE_STEP_NUMBER) |
                                XSPACE_BIT(XSPACE_STEP_NAME) | XSPACE_BIT(XSPACE_INPUT_STAGE) |
                                XSPACE_BIT(XSPACE_REQUEST);

uint64_t xspace_class_key(const xspace_line *line, const xspace_event *event) {
    const xspace_stats *stats = &event->stats;
    uint64_t key = ((uintptr_t)line->plane << 16 | line->role) * 0x9e3779b97f4a7c15U + event->metadata_id;
    if (!(stats->present & (identifying | telling)) && !event->summed) return key;
    key = xp_hash_pair(key + event->occurrences * 0xbf58476d1ce4e5b9U,
                       (stats->present & (identifying | telling)) | event->summed);
    /* Next to an HLO op, `name` is the framework's op; elsewhere it is anything. */
    uint64_t roles = stats->present & (identifying | (xspace_has(stats, XSPACE_HLO_OP) ? XSPACE_BIT(XSPACE_NAME) : 0));
    for (; roles; roles &= roles - 1) {
        const xp_field *value = &stats->values[__builtin_ctzll(roles)];
        key = xp_hash(key + (value->tag == XSPACE_STRING ? xp_text_hash(xp_wire_text(value->bytes)) : value->value));
    }
    return key;
}

/* 0 for an event that marks no step. Markers that a user numbered outrank the runtime's own. */
static int marker_level(const xspace_line *line, xp_text name, const xspace_stats *stats) {
    enum { NUMBERED = 1000 };
    if (line->role != XSPACE_THREAD) return line->role == XSPACE_STEPS;
    if (xp_tf_is_implicit_root(name)) return 0;
    int64_t level = xspace_integer(stats, XSPACE_ROOT);
    if (xp_text_is(name, "ProcessBatch")) level = 2;
    bool marked = xspace_has(stats, XSPACE_STEP_NUMBER) || xspace_has(stats, XSPACE_STEP_NAME) ||
                  xp_text_is(name, "TraceContext") || xp_text_is(name, "BatchingSessionRun");
    level = XP_MIN(XP_MAX(level, marked), NUMBERED - 1);
    return (int)level + (xspace_has(stats, XSPACE_STEP_NUMBER) ? NUMBERED : 0);
}

bool xspace_add_marker(xspace_reader *reader, const xspace_line *line, const xspace_event *event, uint32_t index) {
    const xp_events *events = &line->track->events;
    const xspace_stats *stats = &event->stats;
    if (!events->duration[index]) return true;
    xp_text name = xp_text_of(xp_symbol_at(reader->run, events, index)->name),
            title = xspace_text(stats, XSPACE_STEP_NAME);
    xp_marker marker = {index, marker_level(line, name, stats), .number = xspace_integer(stats, XSPACE_STEP_NUMBER)};
    if (!title.size && line->role == XSPACE_STEPS) title = name;
    if (marker.number == XP_UNKNOWN && !xp_text_to_i64(xp_text_after_last(title, " "), &marker.number))
        marker.number = XP_UNKNOWN;
    if (xspace_has(stats, XSPACE_GROUP))
        marker.key = xspace_key(reader, (uint64_t)XSPACE_GROUP_KEYS, stats->values[XSPACE_GROUP].value);
    else if (line->role == XSPACE_STEPS)
        marker.key = xspace_key(reader, (uint64_t)XSPACE_STEP_NAME_KEYS, xp_text_hash(title));

    bool failed = false;
    xp_text graph = xspace_text(stats, XSPACE_GRAPH_TYPE);
    if (title.size || !graph.size || marker.number == XP_UNKNOWN)
        marker.name = xspace_intern_optional(reader->run, title, &failed);
    else failed = !(marker.name = xp_intern_format(reader->run, "%.*s %" PRId64, XP_TEXT_ARG(graph), marker.number));
    return !failed && xp_vec_push(&line->track->notes->markers, marker);
}

static xspace_duty duty_of(const xspace_line *line, xp_text name, const xspace_stats *stats) {
    if (marker_level(line, name, stats)) return XSPACE_MARKER;
    if (line->role != XSPACE_THREAD) return XSPACE_PLAIN;
    if (xp_text_is(name, "MemoryAllocation")) return XSPACE_ALLOCATION;
    if (xp_text_is(name, "MemoryDeallocation")) return XSPACE_FREE;
    if (xp_text_is(name, "ExecutorState::Process")) return XSPACE_EXECUTION;
    if (xp_text_ends(name, "::ExecuteHelperOnSingleDevice")) return XSPACE_DISPATCH;
    return xp_text_starts(name, "InstantiatedCapturedFunction::Run") ? XSPACE_PIPELINE_CALL : XSPACE_PLAIN;
}

static xp_kind host_kind(xp_text name, const xspace_stats *stats) {
    if (xspace_has(stats, XSPACE_CORRELATION)) return xp_text_has(name, "Synchronize") ? XP_KIND_SYNC : XP_KIND_LAUNCH;
    if (xspace_has(stats, XSPACE_INPUT_STAGE)) return XP_KIND_PIPELINE;
    if (xp_text_starts(xspace_text(stats, XSPACE_FUNCTION_CALL), "traced")) return XP_KIND_COMPILE;
    return xp_xla_runtime_kind(name);
}

static xp_kind stream_kind(xp_text name, const xspace_stats *stats) {
    if (xspace_has(stats, XSPACE_EXPORTED_KIND))
        return xp_kind_named(xspace_text(stats, XSPACE_EXPORTED_KIND), XP_KIND_COMPUTE);
    if (xspace_has(stats, XSPACE_KERNEL_DETAILS))
        return xp_is_communication_kernel(name) ? XP_KIND_COLLECTIVE : XP_KIND_COMPUTE;
    if (xspace_has(stats, XSPACE_COPY_DETAILS) || xp_text_starts(name, "Memcpy") || xp_text_starts(name, "Memset"))
        return XP_KIND_COPY;
    if (xp_text_starts(name, "Memory") || xp_text_starts(name, "UnifiedMemory")) return XP_KIND_MEMORY;
    return xp_is_communication_kernel(name) ? XP_KIND_COLLECTIVE : XP_KIND_COMPUTE;
}

static xp_kind kind_of(const xspace_line *line, xp_text name, const xspace_stats *stats, xspace_duty duty) {
    if (duty == XSPACE_MARKER) return XP_KIND_STEP;
    if (duty == XSPACE_ALLOCATION || duty == XSPACE_FREE) return XP_KIND_MEMORY;
    switch (line->role) {
    case XSPACE_THREAD: return host_kind(name, stats);
    case XSPACE_STREAM: return stream_kind(name, stats);
    case XSPACE_OPS:
    case XSPACE_ASYNC_OPS: return xp_xla_instruction_kind(xspace_text(stats, XSPACE_HLO_CATEGORY));
    default: return XP_KIND_SCOPE;
    }
}

static xp_dispatch dispatch_of(const xspace_stats *stats) {
    if (xspace_has(stats, XSPACE_IS_EAGER))
        return xspace_integer(stats, XSPACE_IS_EAGER) ? XP_DISPATCH_EAGER : XP_DISPATCH_GRAPH;
    if (xspace_has(stats, XSPACE_IS_FUNCTION))
        return xspace_integer(stats, XSPACE_IS_FUNCTION) ? XP_DISPATCH_GRAPH : XP_DISPATCH_EAGER;
    return XP_DISPATCH_INHERITED;
}

/* TensorFlow and JAX have ids of their own for threads, so our Python API has them record the system's. */
static bool identifies_thread(const xspace_line *line, xp_text name) {
    int64_t id;
    if (line->role != XSPACE_THREAD || !xp_text_starts(name, "xplainer::thread ") ||
        !xp_text_to_i64(xp_text_after_last(name, " "), &id))
        return false;
    line->track->number = id;
    return true;
}

static xp_thread_state state_named(xp_text name) {
    static const char *const names[XP_THREAD_STATE_COUNT] = {XP_STATE_RUNNING,
                                                             XP_STATE_SLEEPING,
                                                             XP_STATE_READING,
                                                             XP_STATE_WRITING,
                                                             XP_STATE_SOCKET,
                                                             XP_STATE_CHILD,
                                                             XP_STATE_LOCK,
                                                             XP_STATE_GIL,
                                                             XP_STATE_GARBAGE,
                                                             XP_STATE_OP,
                                                             XP_STATE_OP_WITH_GRADIENTS};
    for (xp_thread_state state = 0; state < XP_THREAD_STATE_COUNT; state++)
        if (xp_text_is(name, names[state])) return state;
    return XP_RUNNING;
}

/* False when out of memory. */
static bool set_stack(xp_run *run, const xspace_stats *stats, xp_symbol *symbol) {
    bool is_python = xspace_has(stats, XSPACE_PYTHON_STACK), failed = false;
    int64_t weight_ns = xspace_integer(stats, XSPACE_WEIGHT);
    xp_text frames = xspace_text(stats, is_python ? XSPACE_PYTHON_STACK : XSPACE_NATIVE_STACK);
    symbol->state = (uint8_t)(is_python ? state_named(xspace_text(stats, XSPACE_THREAD_STATE)) : XP_RUNNING);
    if (symbol->state >= XP_CALLS_OP) {
        symbol->kind = XP_KIND_SCOPE;
        symbol->user_stack = xspace_intern_optional(run, frames, &failed);
        symbol->layer = xspace_intern_optional(run, xspace_text(stats, XSPACE_PYTHON_MODULE), &failed);
        return !failed;
    }
    if (weight_ns <= 0 || weight_ns > XP_TIME_LIMIT / 1000) return true;
    symbol->stack = xspace_intern_optional(run, frames, &failed);
    symbol->user_frames = xspace_intern_optional(run, xspace_text(stats, XSPACE_USER_FRAMES), &failed);
    symbol->stack_weight = weight_ns * 1000;
    if (!symbol->stack) return !failed;
    symbol->kind = is_python ? XP_KIND_PYTHON : XP_KIND_HOST;
    return !failed;
}

/* Our collector's turns and notes are none of the job's work. */
static void set_own_role(xp_run *run, xp_text name, xp_symbol *symbol) {
    static const struct {
        const char *prefix, *label;
        xp_phase phase;
    } turns[] = {{"xplainer::turn ", "turn", XP_PHASE_TRAIN},
                 {"xplainer::batch ", "batch", XP_PHASE_EVAL},
                 {"xplainer::prefill ", "prefill", XP_PHASE_PREFILL},
                 {"xplainer::decode ", "decode", XP_PHASE_DECODE}};
    if (xp_text_is(name, "xplainer::code") || xp_text_is(name, "xplainer::source") ||
        xp_text_is(name, "xplainer::compile") || xp_text_is(name, "xplainer::padding"))
        symbol->loop_role = XP_NOTES_CODE;
    for (size_t i = 0; i < XP_COUNT(turns); i++) {
        if (!xp_text_starts(name, turns[i].prefix)) continue;
        symbol->loop_role = XP_IS_OWN_TURN;
        symbol->phase = (uint8_t)turns[i].phase;
        symbol->label = xp_intern(run, xp_text_of(turns[i].label));
    }
    if (symbol->loop_role) symbol->kind = XP_KIND_SCOPE;
}

bool xspace_classify(xspace_reader *reader, const xspace_line *line, const xspace_event *event, xspace_class *out,
                     xp_error *err) {
    xspace_metadata metadata;
    *out = (xspace_class){.symbol = XP_DROPPED};
    /* Events without names say little, so they are kept only if there is nothing better. */
    bool is_named = xspace_metadata_find(line->plane, event->metadata_id, &metadata);
    if (!is_named && line->plane->incomplete && reader->has_whole_plane) return true;
    if (identifies_thread(line, metadata.name)) return true;
    reader->shows_unnamed |= !is_named && line->plane->incomplete;
    xspace_stats stats = {.names = event->stats.names, .present = event->stats.present};
    for (uint64_t roles = stats.present; roles; roles &= roles - 1)
        stats.values[__builtin_ctzll(roles)] = event->stats.values[__builtin_ctzll(roles)];
    xspace_stats_inherit(&stats, metadata.stats, XSPACE_METADATA_STAT);
    xp_wire fields = metadata.stats;
    for (xp_field f; xp_wire_next(&fields, &f);)
        if (f.tag == XSPACE_METADATA_STAT) xspace_tally_stat(stats.names, f.bytes, &reader->secrets);
    out->duty = (uint8_t)duty_of(line, metadata.name, &stats);
    out->inherits = out->duty != XSPACE_PLAIN && stats.present != event->stats.present;

    xp_text label = metadata.display_name.size ? metadata.display_name : metadata.name;
    xp_symbol symbol = {
        .name = xp_intern(reader->run, metadata.name),
        .label = label.size ? xp_intern(reader->run, label)
                            : xp_intern_format(reader->run, "(unnamed %" PRIu64 ")", event->metadata_id),
        .op = XP_NONE,
        .repeats = event->occurrences > 1 ? (uint32_t)XP_MIN(event->occurrences - 1, UINT32_MAX) : 0,
        .kind = (uint8_t)kind_of(line, metadata.name, &stats, out->duty),
        .dispatch = (uint8_t)dispatch_of(&stats),
        .is_kernel = line->role == XSPACE_STREAM && xspace_has(&stats, XSPACE_KERNEL_DETAILS),
        .detached = line->role == XSPACE_STREAM || line->role == XSPACE_ASYNC_OPS ||
                    xspace_integer(&stats, XSPACE_ASYNC) > 0 || event->summed,
        .stage = {.role = xspace_has(&stats, XSPACE_INPUT_STAGE) ? XP_STAGE : XP_NO_STAGE},
        .service = xspace_has(&stats, XSPACE_REQUEST) ? XP_SERVES : XP_NO_SERVICE,
    };
    xp_launch launch =
        xp_parse_launch_details(xspace_text(&stats, symbol.is_kernel ? XSPACE_KERNEL_DETAILS : XSPACE_COPY_DETAILS));
    if (!symbol.name || !symbol.label || (line->role == XSPACE_STREAM && !xp_set_launch(reader->run, &symbol, &launch)))
        return xp_fail_memory(err);
    set_own_role(reader->run, metadata.name, &symbol);
    bool may_be_op = out->duty == XSPACE_PLAIN && !symbol.loop_role && !xspace_has(&stats, XSPACE_PYTHON_STACK);
    if (may_be_op && !xspace_find_op(reader, line, &stats, &symbol, err)) return false;
    symbol.kind = (uint8_t)xp_kind_named(xspace_text(&stats, XSPACE_EXPORTED_KIND), symbol.kind);
    if (!set_stack(reader->run, &stats, &symbol)) return xp_fail_memory(err);
    if (event->summed) symbol.kind = XP_KIND_SCOPE; /* it says nothing of when the work was done */
    return (out->symbol = xp_add_symbol(reader->run, &symbol)) != XP_NONE || xp_fail_memory(err);
}
