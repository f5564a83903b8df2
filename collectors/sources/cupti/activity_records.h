/* activity_records.h: CUPTI's activity records as events, in the words of XLA's collector, which XProf knows.
 *
 * Each record is read as the oldest version of its kind that CUDA 12 writes, since later ones only add to the end.
 * One thread at a time may call, once the clock has been compared. */
#pragma once

#include "collectors/sources/cupti/library.h"

/* Switches CUPTI's kinds of record on. After a failure some may be on. */
bool xp_records_enable(xp_error *err);
void xp_records_disable(bool with_kernels);

void xp_records_read(uint8_t *buffer, size_t size);
/* Work waits a moment for the record of the call that launched it. This records what has waited enough, or all. */
void xp_records_release(bool all);
void xp_records_count_dropped(size_t count);
/* Begins a new count of the records that were lost. */
void xp_records_forget_losses(void);
/* Releases all, and frees what was kept. */
void xp_records_end(void);
