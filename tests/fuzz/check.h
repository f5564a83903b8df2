/* check.h: an invariant whose failure is a crash, which is what a fuzzer looks for. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "broken: %s\n", #condition), abort()))
