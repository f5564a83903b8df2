/* launch_details.h: a kernel's or copy's launch, from the texts that profilers write. */
#pragma once

#include "model/run.h"

/* From "8,16,1" or "[8, 16, 1]". Leaves `out` unless all three are possible sizes. */
void xp_parse_extent(xp_text text, int64_t out[static 3]);

/* From XLA's "regs:32 static_shared:0 grid:8,1,1 block:128,1,1 occ_pct:50" or "kind_src:pinned size:4096". */
xp_launch xp_parse_launch_details(xp_text text);
