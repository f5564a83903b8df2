/* parquet.h: reading Parquet, by having pyarrow write it out as CSV in unnamed temporary files. */
#pragma once

#include "codec/input_file.h"

typedef struct {
    xp_input input; /* closed once `failure` is set */
    bool is_parquet;
    xp_error failure;
} xp_table_file;

/* Replaces each Parquet input by its CSV, in one run of Python. A damaged file gets its `failure`; the result is false
 * only if nothing can be converted, as without pyarrow. Lists become their items parted by spaces. */
bool xp_parquet_to_csv(xp_table_file *files, size_t count, xp_error *err);
