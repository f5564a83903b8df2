/* system.h: CPU, memory, disk and network counters, sampled by a background thread. */
#pragma once

#include "collectors/buffer/clock.h"
#include "collectors/buffer/counters.h"

typedef struct xp_system xp_system;

/* Takes a first reading and starts the thread. NULL when out of memory. */
xp_system *xp_system_start(void);

/* The same for a capture of any length, which takes its samples as it goes. They include each core's, unless the
 * machine is left to another process. A light one reads slowly from the start, since each reading takes a core from
 * the job. */
xp_system *xp_system_start_long(bool with_machine, bool is_light);

/* Adds the samples that are ready, timed from `start_ns`: after the stop, all the rest. False when out of memory. */
bool xp_system_take(xp_system *system, int64_t start_ns, xp_samples *samples);
/* Writes facts about the machine as stats of the open plane. */
void xp_system_write_facts(const xp_system *system, xp_xspace_writer *writer);

/* Ends the thread and takes a last reading. Only in the process that started it, and once. */
void xp_system_stop(xp_system *system);

/* For a capture that is held in memory, writes the plane of counters: facts about the machine, then `samples` with the
 * system's own added to them. The capture began at `start`, which is `origin_ns` in the file. False when out of memory.
 */
bool xp_system_write(const xp_system *system, xp_samples *samples, xp_instant start, int64_t origin_ns,
                     xp_xspace_writer *writer);

/* After the stop, or instead of it in a forked child. Accepts NULL. */
void xp_system_free(xp_system *system);
