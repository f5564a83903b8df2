/* buffers.h: the memory that CUPTI fills with records. Its threads and the job's only hand buffers over here. */
#pragma once

#include "collectors/sources/cupti/library.h"

/* Has CUPTI take its buffers from us, up to this many bytes of them. Past that it drops records, and counts them. */
bool xp_buffers_offer(size_t most_bytes, xp_error *err);
/* Gives each buffer that has come back to `read`, in order, and frees it. */
void xp_buffers_drain(void (*read)(uint8_t *records, size_t size));
/* Whether CUPTI still has one, in which some work may be unfinished. */
bool xp_buffers_are_out(void);
