#include "collectors/sources/sources.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/activation.h"
#include "collectors/sources/nvtx/nvtx.h"
#include "collectors/sources/sampler/sampler.h"

_Atomic int64_t xp_slow_call_ns = INT64_MAX;
atomic_size_t xp_large_block_bytes = SIZE_MAX;

static void set_slow_call_limit(const xp_options *options) {
    xp_slow_call_ns = (int64_t)options->number[XP_OPTION_SLOW_US] * XP_NS_PER_MS / 1000;
}

static void set_large_block_limit(const xp_options *options) {
    xp_large_block_bytes = (size_t)options->number[XP_OPTION_LARGE_BYTES];
}

/* The preloaded library does the work of these two. */
static const xp_shared_source system_calls = {XP_SOURCE_OSRT, .start = set_slow_call_limit};
static const xp_shared_source heap = {XP_SOURCE_HEAP, .start = set_large_block_limit};

static const xp_shared_source *const all[] = {&system_calls, &heap, &xp_nvtx, &xp_gpu, &xp_sampler};

static unsigned users[XP_COUNT(all)];

void xp_sources_join(unsigned sources, const xp_options *options) {
    for (size_t i = 0; i < XP_COUNT(all); i++)
        if (sources >> all[i]->source & 1 && !users[i]++ && all[i]->start) all[i]->start(options);
}

void xp_sources_flush(void) {
    for (size_t i = 0; i < XP_COUNT(all); i++)
        if (users[i] && all[i]->flush) all[i]->flush();
}

void xp_sources_leave(unsigned sources) {
    xp_sources_flush();
    for (size_t i = 0; i < XP_COUNT(all); i++)
        if (sources >> all[i]->source & 1 && !--users[i] && all[i]->stop) all[i]->stop();
}

void xp_sources_reset_in_child(void) {
    for (size_t i = 0; i < XP_COUNT(all); i++) {
        users[i] = 0;
        if (all[i]->reset_in_child) all[i]->reset_in_child();
    }
}
