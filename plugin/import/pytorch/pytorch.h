/* pytorch.h: what PyTorch writes: its profiler's (Kineto's) traces, and its CUDA allocator's snapshots. */
#pragma once

#include "import/formats.h"

extern const xp_format xp_pytorch_format, xp_pytorch_snapshot_format;
