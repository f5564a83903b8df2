/* shapes.h: the shapes in an op's expression, such as "aten::mm(float[2, 3], float[3, 4])". */
#pragma once

#include "model/run.h"

enum { XP_MAX_RANK = 8 };

typedef struct {
    xp_text text; /* with its brackets */
    size_t rank;  /* 0 if there is no such shape */
    int64_t sizes[XP_MAX_RANK];
} xp_shape;

/* A framework's op has its inputs' shapes; a compiled one has its output's first. */
xp_shape xp_shape_in(const xp_op *op, size_t index);

/* Of a PyTorch op that applies weights to a batch: the rows that it takes at once. Else 0. */
int64_t xp_rows_of(const xp_op *op);

/* The samples in the batch that a step's first layer takes, and how often such layers run in the step. 0 if the trace
 * does not show it. */
int64_t xp_batch_size_of(const xp_run *run, const xp_step *step, int64_t *layer_calls);
