#include "collectors/session/slow_steps.h"

#include "base/sort.h"
#include "base/text.h"
#include "base/vec.h"

enum { STEPS_BETWEEN_MEDIANS = 16 };

static xp_loop *loop_named(xp_slow_steps *stalls, const char *name) {
    uint64_t hash = xp_text_hash(xp_text_of(name));
    xp_loop *loop = stalls->loops;
    while (loop->count && loop->name_hash != hash && loop < &stalls->loops[XP_STALL_LOOPS - 1]) loop++;
    if (loop->name_hash != hash) *loop = (xp_loop){.name_hash = hash};
    return loop;
}

void xp_slow_steps_add(xp_slow_steps *stalls, const char *name, int64_t duration_ns) {
    xp_loop *loop = loop_named(stalls, name);
    loop->durations_ns[loop->count++ % XP_STALL_HISTORY] = duration_ns;
    if (loop->count % STEPS_BETWEEN_MEDIANS) return;
    int64_t sorted[XP_STALL_HISTORY];
    size_t count = XP_MIN(loop->count, XP_STALL_HISTORY);
    qsort(memcpy(sorted, loop->durations_ns, sizeof sorted), count, sizeof *sorted, xp_compare_i64);
    loop->median_ns = sorted[count / 2];
}

double xp_slow_steps_ratio(xp_slow_steps *stalls, const char *name, int64_t duration_ns) {
    int64_t median_ns = loop_named(stalls, name)->median_ns;
    return median_ns ? (double)duration_ns / (double)median_ns : 0;
}
