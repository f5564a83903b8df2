/* summary_format.h: what a summary's writer and reader agree on. Private to logdir. Values are those of packing.h:
 *
 *     the heading, as it is
 *     whether the files give the wall clock; the time of the summary's zero on it, as nanoseconds and picoseconds more
 *     its duration; the number of events, and of ops
 *     a count of problems, each: severity, file, message, count
 *     a count of hosts, each: name, rank, has_device_work, machine, world_size, first_time, its span's start and end,
 *                             then as bytes its record (rank_record.h) and its tables (merging.h)
 *     the checksum of all that, in 16 hexadecimal digits */
#pragma once

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

#define XP_SUMMARY_MAGIC "xplainer summary "
/* Tables change between releases, so only one release's summaries merge. */
#define XP_SUMMARY_HEADING XP_SUMMARY_MAGIC XPLAINER_VERSION " 2\n"

enum { XP_CHECKSUM_DIGITS = 16 };

typedef struct {
    char digits[XP_CHECKSUM_DIGITS + 1];
} xp_checksum;

static inline xp_checksum xp_checksum_of(xp_text bytes) {
    xp_checksum sum;
    snprintf(sum.digits, sizeof sum.digits, "%016" PRIx64, xp_text_hash(bytes));
    return sum;
}
