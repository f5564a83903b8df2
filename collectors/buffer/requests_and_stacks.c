/* requests_and_stacks.c: requests and sampled stacks, which are spans with agreed names and arguments. */
#include "base/error.h"
#include "base/text.h"
#include "collectors/buffer/clock.h"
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

void xp_source_stack(xp_stack_kind kind, int32_t thread_id, const char *thread_name, const char *stack, int64_t time_ns,
                     int64_t weight_ns) {
    if (!xp_source_is_enabled(XP_SOURCE_SAMPLER)) return;
    bool is_python = kind == XP_STACK_PYTHON;
    char name[128];
    snprintf(name, sizeof name, "%s/%d %s", thread_name ? thread_name : "thread", thread_id,
             is_python ? "Python" : "native");
    xp_track_id track = xp_track_find(XP_PLANE_SAMPLES, 2 * (int64_t)thread_id + is_python, name);
    if (track == XP_OWN_THREAD) {
        xp_source_warn(XP_SOURCE_SAMPLER, "xplainer has sampled too many threads, and leaves out new ones.");
        return;
    }
    const char *leaf = xp_text_after_last(xp_text_of(stack), "\n").data;
    xp_source_hold(XP_SMALL_EVENT_BYTES + strlen(stack));
    xp_event sample = xp_source_span(XP_SOURCE_SAMPLER, track, leaf, time_ns, time_ns);
    xp_arg_string(sample, is_python ? "python_stack" : "native_stack", stack);
    xp_arg_int(sample, "weight_ns", weight_ns);
    xp_source_show();
}
