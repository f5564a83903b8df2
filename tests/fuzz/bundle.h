/* bundle.h: several files as one input. A line "==> name <==" begins each, as `head` prints them. */
#pragma once

#include "base/text.h"

/* Replaces the files in this process's scratch folder with the bundle's, and returns the folder. */
const char *unpack_bundle(xp_text bundle);
