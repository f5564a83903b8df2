/* loop.h: a host's recorded time, as the steps of its loop and what lies between them.
 *
 * Windows hold all of a host's events. Steps and interludes together cover each window, and overlap only where a server
 * works on several steps at once. */
#pragma once

#include "model/events.h"

typedef enum {
    /* Of steps: */
    XP_PHASE_TRAIN,
    XP_PHASE_EVAL,
    XP_PHASE_PREFILL,
    XP_PHASE_DECODE,
    XP_PHASE_CUT, /* the recording holds only part of it */
    XP_STEP_PHASE_COUNT,
    /* Of interludes: */
    XP_PHASE_START_UP = XP_STEP_PHASE_COUNT,
    XP_PHASE_VALIDATION,
    XP_PHASE_CHECKPOINT,
    XP_PHASE_EPOCH_END,
    XP_PHASE_BETWEEN_STEPS,
    XP_PHASE_SHUTDOWN,
    XP_PHASE_PROFILER, /* the job waits while our collector starts or saves a window of ops */
    XP_PHASE_COUNT
} xp_phase;

extern const char *const xp_phase_names[XP_PHASE_COUNT];

/* Whether an interlude lies inside the loop, and so is part of what the job costs. */
static inline bool xp_phase_interrupts(xp_phase phase) {
    return phase > XP_PHASE_START_UP && phase < XP_PHASE_SHUTDOWN;
}

/* How a host's steps are known, strongest first. */
typedef enum { XP_BY_MARKERS, XP_BY_KNOWN_CALLS, XP_BY_REPETITION, XP_NO_LOOP, XP_EVIDENCE_COUNT } xp_evidence;

/* Why a host's events cannot be trusted to tell what limits it. */
typedef enum { XP_NO_DOUBT, XP_IMPOSSIBLE_DURATION, XP_NO_KERNELS, XP_UNKNOWN_DIALECT, XP_DOUBT_COUNT } xp_doubt;

/* One turn of the loop, at the pace of the slower of host and device. */
typedef struct {
    uint32_t host;
    int64_t number;
    const char *name;
    xp_span span;
    bool inferred;
    uint8_t phase;  /* xp_phase */
    bool lacks_gap; /* it is cut, but only outside its marker, so it counts as a step though it is in no mean */
    bool is_warm_up;
    bool lacks_ops;     /* ops were recorded in windows, and none holds all of it */
    bool lacks_kernels; /* the device's work is missing for many of its launches */
    xp_span marked;     /* as other tools have it: its marker, and work that runs on well past that */
    int64_t run_on;     /* how much of its end is work that went on after the host had ended its turn */
    /* With what interrupts the loop after it. The length leaves out the profiler's own pauses. */
    int64_t turn_end, turn_length;
    bool is_slow; /* that is over twice the usual length */
} xp_step;

typedef struct {
    xp_span span;
    uint8_t phase;      /* xp_phase */
    const char *source; /* the user's line round the longest event inside it, or NULL */
} xp_interlude;

typedef struct {
    XP_VEC(xp_span) windows; /* the stretches that were recorded, in order */
    XP_VEC(xp_interlude) interludes;
    uint8_t evidence;   /* xp_evidence */
    uint8_t doubt;      /* xp_doubt */
    const char *source; /* the event that inferred steps go by; else NULL */
    int64_t batches;    /* in a step, where the markers' numbers say that it is several; else 0 */
} xp_loop;

/* What an event's name says of the loop. */
typedef enum {
    XP_NO_LOOP_ROLE,
    XP_MARKS_TURN,    /* a server's or the user's range round one turn */
    XP_CALLS_STEP,    /* a framework's function for one batch */
    XP_ENDS_TURN,     /* an optimizer's update */
    XP_RUNS_PROGRAM,  /* a call of a compiled program */
    XP_CALLS_MODULE,  /* of one instance of a layer or model */
    XP_NUMBERS_LAYER, /* a range round one of a model's layers, by its number */
    XP_WARMS_UP,      /* a range round steps that the user calls warm-up */
    XP_RUNS_ASIDE,    /* validation, a checkpoint or an epoch's end */
    XP_IS_OWN_TURN,   /* of a loop in the user's code, as our collector saw it */
    XP_NOTES_CODE     /* no part of the job: what our collector has learnt of that code */
} xp_loop_role;

/* What an event tells of the stretch of work that it is in: a bit for each. */
enum {
    XP_SIGN_OF_TURN = 1,  /* a loop does this once a turn, and a layer does not: a fetch, a wait for the device */
    XP_SIGN_OF_MODEL = 2, /* a model's entry or exit: an embedding, a loss, sampling */
    XP_SIGN_OF_BACKWARD = 4,
    XP_SIGN_OF_UPDATE = 8,
    XP_SIGN_OF_PRODUCT = 16,
    XP_SIGN_OF_ATTENTION = 32,
    XP_SIGN_OF_NORM = 64,
    XP_SIGN_OF_DECODING = 128 /* a server's turn that also has requests past their prefill */
};

/* The time within `span` that the host recorded. */
int64_t xp_recorded_time(const xp_loop *loop, xp_span span);
