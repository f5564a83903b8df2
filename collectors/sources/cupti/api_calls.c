#include "collectors/sources/cupti/api_calls.h"
#include "collectors/sources/source_api.h"

#include "base/map.h"
#include "collectors/buffer/tracks.h"
#include "collectors/sources/cupti/clock.h"
#include "collectors/sources/cupti/subscriber.h"

#include <stdio.h>

enum { RECENT_CALLS = 1 << 17, MAX_FUNCTIONS = 2048, MAX_THREADS = 4096 };

typedef struct {
    bool is_known, is_trivial;
    char name[62];
} function;

static struct {
    xp_cuda_call *recent; /* by correlation id, which counts up */
    function *functions;
    xp_map tracks; /* by thread */
} calls;

static bool is_trivial(const char *name) {
    static const char *const parts[] = {
        "CallConfiguration", "CaptureInfo", "Capturing",    "CtxGet",         "Current",
        "DeviceGet",         "EntryPoint",  "GetAttribute", "GetProcAddress", "GetDevice",
        "GetState",          "GetVersion",  "LastError",    "Occupancy",      "Query",
        "SetDevice",         "StreamGet",   "KernelGet",    "LoadingMode",    "TotalMem",
    };
    for (size_t i = 0; i < XP_COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

/* CUPTI's names end in versions and variants, as in cudaLaunchKernel_ptsz_v7000. */
static function look_up(bool is_runtime, CUpti_CallbackId id) {
    function found = {.is_known = true};
    const char *name = NULL;
    xp_cupti_api.GetCallbackName(is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (name) {
        size_t leading = strspn(name, "_");
        snprintf(found.name, sizeof found.name, "%.*s", (int)(leading + strcspn(name + leading, "_")), name);
    } else {
        snprintf(found.name, sizeof found.name, "CUDA %s call %u", is_runtime ? "runtime" : "driver", (unsigned)id);
    }
    found.is_trivial = is_trivial(found.name);
    return found;
}

static function function_of(bool is_runtime, CUpti_CallbackId id) {
    if (!calls.functions) calls.functions = calloc(2 * (size_t)MAX_FUNCTIONS, sizeof *calls.functions);
    if (!calls.functions || id >= MAX_FUNCTIONS) return look_up(is_runtime, id);
    function *known = &calls.functions[2 * id + is_runtime];
    if (!known->is_known) *known = look_up(is_runtime, id);
    return *known;
}

void xp_calls_disable_lookups(void) {
    for (CUpti_CallbackId id = 1; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; id++)
        if (function_of(true, id).is_trivial) xp_cupti_silence(true, id);
    for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        if (function_of(false, id).is_trivial) xp_cupti_silence(false, id);
}

/* NULL when out of memory. */
static xp_cuda_call *place_of(uint32_t correlation) {
    if (!calls.recent) calls.recent = calloc(RECENT_CALLS, sizeof *calls.recent);
    xp_cuda_call *place = calls.recent ? &calls.recent[correlation % RECENT_CALLS] : NULL;
    if (place && place->correlation != correlation) *place = (xp_cuda_call){.correlation = correlation};
    return place;
}

/* Asks for the ranges in mid-call, where a small error of the clock cannot matter. */
void xp_call_note(const CUpti_ActivityAPI *record) {
    xp_cuda_call *call = place_of(record->correlationId);
    if (!call) return;
    call->is_seen = true;
    call->ranges =
        xp_history_at((int32_t)record->threadId, xp_gpu_clock_ns(record->start + (record->end - record->start) / 2));
}

void xp_call_note_wait(const CUpti_ActivitySynchronization *record) {
    xp_cuda_call *call = place_of(record->correlationId);
    if (!call) return;
    call->is_wait = true;
    call->stream = record->streamId;
    call->event = record->cudaEventId;
}

const xp_cuda_call *xp_call_find(uint32_t correlation) {
    const xp_cuda_call *call = calls.recent ? &calls.recent[correlation % RECENT_CALLS] : NULL;
    return call && call->correlation == correlation && call->is_seen ? call : NULL;
}

static xp_track_id track_of(uint32_t thread) {
    uint32_t track = xp_map_get(&calls.tracks, thread);
    if (track != XP_NONE) return (xp_track_id)track;
    if (calls.tracks.count >= MAX_THREADS) xp_map_clear(&calls.tracks);
    track = xp_track_of_thread((int32_t)thread);
    xp_map_put(&calls.tracks, thread, track);
    return (xp_track_id)track;
}

static void add_wait(xp_event event, const xp_cuda_call *call) {
    if (!call || !call->is_wait) return;
    if (call->stream != (uint32_t)CUPTI_SYNCHRONIZATION_INVALID_VALUE) xp_arg_int(event, "stream", call->stream);
    if (call->event != (uint32_t)CUPTI_SYNCHRONIZATION_INVALID_VALUE) xp_arg_int(event, "cuda_event_id", call->event);
}

/* A call with no end had not returned when recording stopped. */
void xp_call_record(const CUpti_ActivityAPI *record) {
    function called = function_of(record->kind == CUPTI_ACTIVITY_KIND_RUNTIME, record->cbid);
    int64_t start_ns = xp_gpu_clock_ns(record->start), end_ns = xp_gpu_clock_ns(record->end);
    if (called.is_trivial || !start_ns || !end_ns) return;
    xp_source_hold(XP_GPU_EVENT_BYTES);
    xp_event event = xp_source_span(XP_SOURCE_DEVICE, track_of(record->threadId), called.name, start_ns, end_ns);
    xp_arg_uint(event, "correlation_id", record->correlationId);
    if (record->returnValue) xp_arg_int(event, "cuda_error", record->returnValue);
    add_wait(event, xp_call_find(record->correlationId));
    xp_source_show();
}

void xp_calls_end(void) {
    free(calls.recent);
    free(calls.functions);
    xp_map_free(&calls.tracks);
    memset(&calls, 0, sizeof calls);
}
