/* numbers.h: numbers from their digits. Each takes a value's text, so a number in quotes reads like one without. */
#pragma once

#include "base/text.h"

/* A number to six places. With microseconds as the unit it holds any date to the picosecond, as no double can. */
typedef struct {
    int64_t whole;       /* rounded down */
    uint32_t millionths; /* rounded to the nearest */
} json_decimal;

/* False unless the text is a number, perhaps with an exponent, below 9e18. */
bool json_to_decimal(xp_text text, json_decimal *out);
/* The whole part; XP_UNKNOWN if there is none. */
int64_t json_to_integer(xp_text text);
/* NaN unless the text is a number. */
double json_to_real(xp_text text);
