/* nvtx.h: a program's NVTX ranges and marks, as spans. They need no GPU. */
#pragma once

#include "collectors/sources/sources.h"

extern const xp_shared_source xp_nvtx;
