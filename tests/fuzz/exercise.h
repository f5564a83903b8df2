/* exercise.h: all that the program can do with some traces. It aborts if a result breaks an invariant. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_whole;       /* nothing ran out of memory */
    uint64_t digest;     /* of every result */
    uint64_t complaints; /* a digest of every refusal and problem */
} outcome;

/* Loads each run, and makes its tables, arguments, timeline and exports. */
outcome exercise_runs(const char *folder);

/* Asks a server for each of XProf's tools, on the newest run. */
void exercise_tools(const char *folder);
