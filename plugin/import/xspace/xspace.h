/* xspace.h: `.xplane.pb` files, as TensorFlow, JAX and our collector write them. */
#pragma once

#include "import/formats.h"

extern const xp_format xp_xspace_format;
