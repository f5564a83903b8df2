/* sampler.h: native stacks, at a rate of each thread's running time. */
#pragma once

#include "collectors/sources/sources.h"

extern const xp_shared_source xp_sampler;
