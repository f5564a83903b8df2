/* injection.h: NVTX and CUDA's driver each call one tool when they start: the library that a variable names. */
#pragma once

#include <stdbool.h>

/* Has the variable name this library, unless it is set. False if it names another tool. Other threads may be reading
 * the environment meanwhile. */
bool xp_injection_claim(const char *variable);
