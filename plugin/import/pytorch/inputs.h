/* inputs.h: an op's inputs, which record_shapes=True stores as three arrays: "Input Dims": [[2, 3], []],
 * "Input type": ["float", "Scalar"] and, since PyTorch 2.1, "Concrete Inputs": ["", "1"]. */
#pragma once

#include "model/run.h"

/* The insides of the arrays. */
typedef struct {
    xp_text shapes, types, values;
} pytorch_inputs;

/* Takes the next item off the inside of an array that json_print wrote. */
xp_text pytorch_next_item(xp_text *items);

/* Without its brackets or quotes. */
static inline xp_text pytorch_inside(xp_text text) {
    return text.size < 2 ? xp_text_of("") : (xp_text){text.data + 1, text.size - 2};
}

/* Sets the FLOPs, bytes and precision of a product of matrices, a convolution or an attention; leaves other ops. */
void pytorch_count_costs(xp_text name, const pytorch_inputs *inputs, xp_op *op);
