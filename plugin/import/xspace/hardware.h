/* hardware.h: an XSpace's side of model/hardware.h. The reader is its layout. */
#pragma once

#include "import/xspace/layout.h"
#include "model/hardware.h"

bool xspace_has_readings(const void *layout);
bool xspace_add_readings(const void *layout, xp_readings *out, xp_error *err);
bool xspace_add_transfer_parts(const void *layout, const xp_run *run, xp_transfer_parts *out, xp_error *err);

/* Adds the loads that follow from the readings from `first` on, which are all of one device of this model. */
bool xspace_add_tpu_loads(xp_readings *out, size_t first, xp_text model);

/* The value of a message's stat of that name. Its tag is 0 if there is none. */
xp_field xspace_named_stat(const xspace_plane *plane, xp_wire message, uint64_t stat_tag, const char *name);
