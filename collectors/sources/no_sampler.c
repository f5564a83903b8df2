/* no_sampler.c: takes the place of sampler/ in a collector that is built without libdw's headers. */
#include "collectors/sources/sampler/sampler.h"

static void start(const xp_options *options) {
    (void)options;
    xp_source_warn(XP_SOURCE_SAMPLER, "xplainer takes no native stacks, since it was built without libdw's headers.");
}

int64_t xp_process_symbolizing_ns(void) { return 0; }

static void do_nothing(void) {}

const xp_shared_source xp_sampler = {XP_SOURCE_SAMPLER, start, do_nothing, do_nothing, do_nothing};
