/* wording.h: the advice's words for each framework. Rules and tables name none themselves. */
#pragma once

#include "model/run.h"

typedef enum {
    XP_FIX_COLLECTIVES,
    XP_FIX_COMPILE,
    XP_FIX_COPIES,
    XP_FIX_PROGRAM_COPIES,
    XP_FIX_DISPATCH,
    XP_FIX_EAGER,
    XP_FIX_MEMORY,
    XP_FIX_PRECISION,
    XP_FIX_SYNC,
    XP_FIX_THREADS,
    XP_FIX_TINY_OPS,
    XP_FIX_WARM_UP,
    XP_FIX_GARBAGE,
    XP_FIX_GRAPH_BREAKS,
    XP_FIX_HEAT,
    XP_FIX_POWER_LIMIT,
    XP_FIX_NEW_FUNCTION,
    XP_FIX_CHANGING_SHAPE,
    XP_FIX_CHANGING_VALUE,
    XP_FIX_FORCED_EAGER,
    XP_FIX_EAGER_LINE,
    XP_FIX_DEBUG_MODE,
    XP_FIX_FLOAT64,
    XP_FIX_LEAK,
    /* For a job that the usual words would not fit. */
    XP_FIX_HOST_COPIES,
    XP_FIX_HALF_PRECISION,
    XP_FIX_SHORT_WARM_UP,
    XP_FIX_EAGER_INFERENCE,
    XP_FIX_INFERENCE_MEMORY,
    XP_FIX_INFERENCE_COLLECTIVES,
    XP_FIX_COUNT
} xp_fix;

/* The one for the framework, or else the one for any. */
const char *xp_fix_wording(xp_fix fix, xp_framework framework);

/* What usually helps when a job waits for such a stage of its input pipeline. */
extern const char *const xp_stage_remedies[XP_STAGE_TYPE_COUNT];

#define XP_NO_INPUT_PIPELINE                                                                                           \
    "No input pipeline was recorded. Those of tf.data and PyTorch's DataLoader are, if the loop that reads them runs " \
    "inside `with xplainer.Profiler(logdir):`"
