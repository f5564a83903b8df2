#include "collectors/sources/cupti/session.h"

#include "collectors/core/clock.h"
#include "collectors/sources/cupti/buffers.h"
#include "collectors/sources/cupti/clock.h"
#include "collectors/sources/cupti/devices.h"
#include "collectors/sources/cupti/records.h"
#include "collectors/sources/nvtx/history.h"

enum { LONGEST_WAIT_NS = 250 * XP_NS_PER_MS };

static CUpti_SubscriberHandle subscriber; /* NULL while it is another's */
static CUpti_ActivityThreadIdType former_thread_ids;

static bool subscribe(bool may_share, xp_error *err) {
    CUptiResult result = xp_cupti_api.Subscribe(&subscriber, xp_kernel_metrics_hear, NULL);
    if (result != CUPTI_SUCCESS) subscriber = NULL;
    if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return xp_cupti_check(result, "cuptiSubscribe", err);
    return may_share || xp_fail(err, XP_INVALID, "another profiler holds CUPTI, so they are left to it");
}

/* Finalising CUPTI would be tidier, but can crash any thread that is in CUDA meanwhile. */
static void leave_cupti(void) {
    xp_history_keep(false);
    xp_cupti_api.SetThreadIdType(former_thread_ids);
    if (subscriber) xp_cupti_api.Unsubscribe(subscriber);
    subscriber = NULL;
}

static bool begin_tracing(const xp_session_options *options, xp_error *err) {
    former_thread_ids = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    xp_cupti_api.GetThreadIdType(&former_thread_ids);
    xp_history_keep(true);
    bool ok = xp_cupti_call(err, SetThreadIdType, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) && xp_gpu_clock_start(err) &&
              xp_buffers_offer(options->buffer_bytes, err) && xp_records_enable(err);
    if (!ok) leave_cupti();
    return ok;
}

bool xp_session_begin(const xp_session_options *options, bool may_share, xp_error *err) {
    if (!xp_load_tracing(err) || !subscribe(may_share, err) || !begin_tracing(options, err)) return false;
    if (options->metrics && options->sample_rate) xp_sampled_metrics_start(options->metrics, options->sample_rate);
    else if (options->metrics) xp_kernel_metrics_start(options->metrics, subscriber);
    return true;
}

static void read_buffers(uint32_t flush_flags) {
    size_t dropped = 0;
    xp_cupti_api.ActivityFlushAll(flush_flags);
    xp_cupti_api.ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    xp_records_count_dropped(dropped);
    xp_gpu_clock_compare();
    xp_buffers_drain(xp_records_read);
}

void xp_session_poll(void) {
    read_buffers(0);
    xp_records_release(false);
    xp_sampled_metrics_read(xp_gpus_in_use());
}

/* It never synchronises: that would hang with the job, and would spoil a graph that is being captured. */
void xp_session_flush(void) {
    int64_t until_ns = xp_clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS;
    for (read_buffers(0); xp_buffers_are_out() && xp_clock_ns(CLOCK_MONOTONIC) < until_ns; read_buffers(0))
        nanosleep(&(struct timespec){0, XP_NS_PER_MS}, NULL);
    xp_records_release(true);
    xp_sampled_metrics_read(0);
}

void xp_session_end(void) {
    xp_kernel_metrics_stop();
    xp_sampled_metrics_stop();
    xp_records_disable();
    read_buffers(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    xp_records_end();
    leave_cupti();
}
