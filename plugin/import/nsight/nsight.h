/* nsight.h: the SQLite export of an NVIDIA Nsight Systems report. */
#pragma once

#include "import/formats.h"

extern const xp_format xp_nsight_format;
