/* reading.h: what the kernel says about this process and machine at one moment. */
#pragma once

#include "base/buffer.h"

/* All but the two memories and the threads are running totals. Sizes are in bytes. */
typedef enum {
    XP_TIME_NS, /* monotonic */
    XP_PROCESS_CPU_NS,
    XP_READER_CPU_NS, /* of the thread that took the reading */
    XP_MACHINE_BUSY_TICKS,
    XP_MACHINE_TICKS,
    XP_RUNNABLE_THREADS,
    XP_PROCESS_MEMORY,
    XP_MACHINE_MEMORY,
    XP_PROCESS_DISK_READ,
    XP_PROCESS_DISK_WRITTEN,
    XP_MACHINE_DISK_READ,
    XP_MACHINE_DISK_WRITTEN,
    XP_NETWORK_RECEIVED,
    XP_NETWORK_SENT,
    XP_QUANTITY_COUNT
} xp_quantity;

typedef struct {
    int64_t of[XP_QUANTITY_COUNT]; /* negative: unknown */
} xp_system_reading;

/* `proc` is where the proc file system is mounted. */
xp_system_reading xp_system_reading_take(const char *proc, bool with_machine, xp_buffer *scratch);

/* Reads the numbers of a line for a CPU in the file "stat". */
bool xp_system_reading_ticks(xp_text counts, int64_t *busy, int64_t *all);
