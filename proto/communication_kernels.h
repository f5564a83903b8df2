/* communication_kernels.h: what a GPU kernel's name tells, where both the collector and the importers need to know. */
#pragma once

#include "base/text.h"

/* Whether it exchanges data with other GPUs, and so waits for them. The name may be mangled. */
bool xp_is_communication_kernel(xp_text name);
