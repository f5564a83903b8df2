#include "collectors/sources/cupti/session.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/activity_records.h"
#include "collectors/sources/cupti/buffers.h"
#include "collectors/sources/cupti/clock.h"
#include "collectors/sources/cupti/devices.h"
#include "collectors/sources/cupti/measured_times.h"
#include "collectors/sources/cupti/subscriber.h"
#include "collectors/sources/nvtx/recent_ranges.h"

enum { LONGEST_WAIT_NS = 250 * XP_NS_PER_MS };

static bool are_kernels_left_on;

/* It takes other subscribers' unfinished records from them too, so it is done only if need be. */
static void force_buffers_back(void) {
    if (xp_buffers_are_out()) xp_cupti_api.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* Before CUDA 13.0, switching kernels' records off can deadlock a GPU that is at work. */
static void stop_records(void) {
    are_kernels_left_on = xp_cupti_version < XP_CUPTI_13_0;
    xp_records_disable(!are_kernels_left_on);
    force_buffers_back();
}

static void leave_cupti(void) {
    xp_buffers_discard();
    xp_history_keep(false);
    xp_unsubscribe();
}

static bool begin_tracing(const xp_session_options *options, xp_error *err) {
    force_buffers_back(); /* with the kernels that ran since the last session */
    xp_subscriber_configure();
    xp_history_keep(true);
    if (!xp_gpu_clock_start(err)) return false;
    if (!xp_buffers_offer(options->buffer_bytes, err)) return false;
    xp_cupti_dropped_count(); /* XLA's profiler leaves a count of its own behind */
    if (xp_records_enable(err)) return true;
    stop_records();
    return false;
}

bool xp_session_begin(const xp_session_options *options, bool may_share, xp_error *err) {
    if (!xp_load_tracing(err) || !xp_subscribe(xp_kernel_metrics_on_call, may_share, err)) return false;
    if (!begin_tracing(options, err)) {
        leave_cupti();
        return false;
    }
    if (options->metrics && options->sample_rate) xp_sampled_metrics_start(options->metrics, options->sample_rate);
    else if (options->metrics) xp_kernel_metrics_start(options->metrics, xp_subscriber());
    return true;
}

static void read_buffers(void) {
    xp_cupti_api.ActivityFlushAll(0);
    xp_records_count_dropped(xp_cupti_dropped_count() + xp_buffers_dropped_count());
    xp_gpu_clock_compare();
    xp_buffers_drain(xp_records_read);
}

void xp_session_poll(void) {
    read_buffers();
    xp_records_release(false);
    xp_sampled_metrics_read(xp_gpus_in_use());
}

/* It never synchronises: that would hang with the job, and would spoil a graph that is being captured. */
void xp_session_flush(void) {
    int64_t until_ns = xp_clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS;
    for (read_buffers(); xp_buffers_are_out() && xp_clock_ns(CLOCK_MONOTONIC) < until_ns; read_buffers())
        nanosleep(&(struct timespec){0, XP_NS_PER_MS}, NULL);
    xp_records_release(true);
    xp_sampled_metrics_read(0);
}

void xp_session_end(void) {
    xp_kernel_metrics_stop();
    xp_sampled_metrics_stop();
    stop_records();
    read_buffers();
    xp_records_end();
    xp_measured_times_clear();
    leave_cupti();
}

/* The other profiler would get our buffers as its own, and may set its clock only while no records are on. */
void xp_session_make_way(void) {
    if (!are_kernels_left_on) return;
    are_kernels_left_on = false;
    xp_cupti_disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    force_buffers_back();
}
