/* kernel_names.h: what the names of cuBLAS's, cuDNN's, CUTLASS's, Triton's and ROCm's kernels give away. */
#pragma once

#include "model/run.h"

/* Sets `product` and `precision` for every kernel of the run, whichever reader added it. */
bool xp_describe_kernels(xp_run *run, xp_error *err);
