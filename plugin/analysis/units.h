/* units.h: numbers as people read them. */
#pragma once

#include "model/value.h"

/* With the unit that the column's name ends in: 1250 in "step_us" is "1.25 ms". */
void xp_print_with_unit(xp_buffer *out, const char *column, xp_value value);
