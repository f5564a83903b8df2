/* source_location.h: a place in the user's code, from any of the ways in which tools spell one. */
#pragma once

#include "base/text.h"

/* Its texts are parts of the one that was parsed. */
typedef struct {
    xp_text file, function; /* the function may be empty */
    int64_t line;           /* from 1; 0 if only the file is known */
} xp_location;

/* Takes "a.py:12", "a.py(12): f", "$a.py:12 f", "f (a.py:12)" and "a.py". False for anything else. */
bool xp_parse_location(xp_text text, xp_location *out);

/* The same, with a line of 0 for anything else. */
xp_location xp_location_of(xp_text text);
/* And also for NULL, or a place in a library. A sampled frame, "f (a.py:12)", has been found to be the user's. */
xp_location xp_user_location(const char *source);

/* Whether the file is plainly part of Python, a framework or an installed package. */
bool xp_is_library(xp_text file);
