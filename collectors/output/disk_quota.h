/* disk_quota.h: the bound on what a capture puts on one machine's disk, with its child processes and the frameworks'
 * files.
 *
 * The processes share nothing but the run's folder, so each adds up the files there. */
#pragma once

#include "collectors/output/drop_order.h"

#include <stdatomic.h>

/* Set the first three fields. The rest start as zeros. */
typedef struct {
    const char *folder;    /* the run's */
    uint64_t max_bytes;    /* 0: there is no bound */
    int64_t since_unix_ns; /* files that were last written before this are an earlier capture's */

    _Atomic uint64_t used_bytes; /* as last measured */
    uint64_t unmeasured_bytes, measure_after_bytes;
} xp_quota;

/* Lists the folder. Any thread may call. Returns the number of files that count. */
size_t xp_quota_measure(xp_quota *quota);
/* For the one thread that writes. It measures now and then, and on the first call. */
void xp_quota_add(xp_quota *quota, uint64_t bytes);

/* Whether the tier's share was free at the last measurement. */
bool xp_quota_allows(const xp_quota *quota, xp_tier tier);
