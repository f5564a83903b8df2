/* requests_and_stacks.c: requests and sampled stacks, which are spans with agreed names and arguments. */
#include "base/error.h"
#include "base/text.h"
#include "collectors/buffer/clock.h"
#include "collectors/buffer/tracks.h"
#include "collectors/sources/source_api.h"

#include <stdio.h>

void xp_span_serves(xp_event span, const char *request_id) { xp_arg_string(span, "request_id", request_id); }

xp_event xp_request_begin(const char *request_id) {
    xp_event request = xp_span_begin("xplainer::request");
    xp_arg_int(request, "_a", 1);
    xp_span_serves(request, request_id);
    return request;
}

void xp_request_mark(const char *request_id, xp_mark mark) {
    static const char *const names[] = {"xplainer::queued", "xplainer::dequeued", "xplainer::token"};
    if ((unsigned)mark >= XP_COUNT(names) || !xp_source_is_enabled(XP_SOURCE_USER)) return;
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    xp_source_hold(XP_SMALL_EVENT_BYTES);
    xp_span_serves(xp_source_span(XP_SOURCE_USER, XP_OWN_THREAD, names[mark], now_ns, now_ns), request_id);
    xp_source_show();
}

xp_track_id xp_source_name_stacks(xp_stack_kind kind, int32_t thread_id, const char *thread_name) {
    static const char *const contents[] = {"native", "Python", "lines of ops"};
    char name[128];
    snprintf(name, sizeof name, "%s/%d %s", thread_name ? thread_name : "thread", thread_id, contents[kind]);
    int64_t line = kind == XP_STACK_OF_OP ? -thread_id : 2 * (int64_t)thread_id + (kind == XP_STACK_PYTHON);
    return (thread_name ? xp_track_find : xp_track_guess)(XP_PLANE_SAMPLES, line, name);
}

void xp_source_stack(const xp_stack_sample *sample) {
    xp_source source = sample->kind == XP_STACK_NATIVE ? XP_SOURCE_SAMPLER : XP_SOURCE_STACKS;
    if (!xp_source_is_enabled(source)) return;
    xp_track_id track = xp_source_name_stacks(sample->kind, sample->thread_id, sample->thread_name);
    if (track == XP_OWN_THREAD) {
        xp_source_warn(source, "xplainer has sampled too many threads, and leaves out new ones.");
        return;
    }
    const char *leaf = xp_text_after_last(xp_text_of(sample->stack), "\n").data;
    xp_source_hold(2 * (size_t)XP_SMALL_EVENT_BYTES + strlen(sample->stack));
    xp_event event = xp_source_span(source, track, *leaf ? leaf : "(a library)", sample->time_ns, sample->time_ns);
    xp_arg_string(event, sample->kind == XP_STACK_NATIVE ? "native_stack" : "python_stack", sample->stack);
    if (sample->weight_ns) xp_arg_int(event, "weight_ns", sample->weight_ns);
    if (sample->user_frames) xp_arg_string(event, "user_frames", sample->user_frames);
    if (sample->state) xp_arg_string(event, "thread_state", sample->state);
    if (sample->layer) xp_arg_string(event, "python_module", sample->layer);
    xp_source_show();
}
