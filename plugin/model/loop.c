#include "model/loop.h"

const char *const xp_phase_names[XP_PHASE_COUNT] = {
    [XP_PHASE_TRAIN] = "train",
    [XP_PHASE_EVAL] = "eval",
    [XP_PHASE_PREFILL] = "prefill",
    [XP_PHASE_DECODE] = "decode",
    [XP_PHASE_CUT] = "cut",
    [XP_PHASE_START_UP] = "start_up",
    [XP_PHASE_VALIDATION] = "validation",
    [XP_PHASE_CHECKPOINT] = "checkpoint",
    [XP_PHASE_EPOCH_END] = "epoch_end",
    [XP_PHASE_BETWEEN_STEPS] = "between_steps",
    [XP_PHASE_SHUTDOWN] = "shutdown",
    [XP_PHASE_PROFILER] = "profiler",
};

int64_t xp_recorded_time(const xp_loop *loop, xp_span span) {
    size_t first = 0;
    int64_t time = 0;
    XP_BISECT(first, loop->windows.count, i, loop->windows.items[i].end <= span.start);
    for (size_t i = first; i < loop->windows.count && loop->windows.items[i].start < span.end; i++)
        time += xp_span_overlap(loop->windows.items[i], span);
    return time;
}
