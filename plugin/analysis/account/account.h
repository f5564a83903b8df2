/* account.h: where each step's time went, and what removing each cause would gain.
 *
 * It is worked out once for a run, from each step's critical path and from replays, and does not depend on a selection.
 * The verdict, the charts, the advice, what-if and diff all read it, so they cannot disagree. A run of summaries has
 * each host's account stored, without the ids of events and symbols. */
#pragma once

#include "analysis/account/causes.h"
#include "analysis/critical_path/tally.h"
#include "base/buffer.h"
#include "model/selection.h"

/* What one change would do for one step. A step may have several entries for a change, or none. */
typedef struct {
    uint8_t change;   /* xp_change_id */
    uint32_t count;   /* the pieces of the path that it removes; of syncs, the waits */
    int64_t time;     /* their time */
    int64_t saving;   /* replayed */
    uint32_t culprit; /* the symbol with the most of that time, or XP_NONE */
    int64_t culprit_time;
    uint32_t event; /* of the longest piece, or XP_NONE */
    xp_span longest;
} xp_gain;

/* The calls in a step that tell how it is run. */
typedef struct {
    uint32_t dispatches;    /* that run one op outside any compiled function */
    uint32_t ops, tiny_ops; /* kernels, beside a device */
    uint32_t programs;      /* calls of compiled functions */
    uint32_t graphs;        /* pieces of compiled code */
} xp_call_counts;

typedef struct {
    int64_t number;
    xp_span span;
    int64_t time[XP_CAUSE_COUNT]; /* adds up to the span */
    int64_t replayed;             /* its length in a replay with no change */
    int64_t busy;                 /* the time that the host's devices worked, on average */
    int64_t pause;                /* how long the loop was interrupted just before it, if it trains */
    int64_t excess;               /* of a slow step, beyond a normal one */
    uint32_t first_gain, gain_count;
    xp_call_counts calls;
    uint8_t phase, pause_phase, excess_cause;
    bool is_outlier; /* a slow step in a sampled loop, for whose normal steps a window of ops stands */
    bool is_warm_up, lacks_gap, lacks_ops, lacks_kernels;
} xp_step_account;

typedef struct {
    XP_VEC(xp_step_account) steps; /* as the host's */
    XP_VEC(xp_gain) gains;
    xp_loop loop;        /* has no windows */
    bool shows_host;     /* as in xp_host_survey */
    bool has_true_steps; /* enough of its steps ran outside the windows of ops to give the step time by themselves */
    int64_t slowdown;    /* how much longer the median step in a window is than those */
} xp_host_account;

/* Hands out one host's account at a time. Set `run` and zero the rest. */
typedef struct {
    const xp_run *run;
    xp_host_account loaded; /* in a run of summaries */
    xp_arena arena;
} xp_account_reader;

/* Valid until the next call; NULL when out of memory. */
const xp_host_account *xp_read_account(xp_account_reader *reader, uint32_t host);
void xp_account_reader_free(xp_account_reader *reader);

/* Appends it as a HostAccount of proto/summary.proto. */
void xp_pack_account(xp_buffer *out, const xp_host_account *account);

/* For reader.c: the accounts of all hosts of a run with events, which the run keeps. NULL when out of memory. */
const xp_host_account *xp_accounts_of(const xp_run *run);

/* Of all the steps in one of the batches of a run whose accounts have been made. */
const xp_path_times *xp_path_times_of(const xp_run *run, xp_batch_of_steps batch);

/* For both, once the account has its steps and interludes. */
void xp_find_pauses(xp_host_account *account);
/* False when out of memory. */
bool xp_find_slowdown(xp_host_account *account);

/* For account.c, once the steps have their causes. */
void xp_find_outliers(xp_host_account *account, const xp_run *run, uint32_t host);

/* For account.c: adds the calls that start in the span. */
void xp_count_calls(const xp_run *run, xp_track *const *tracks, size_t track_count, xp_span span,
                    xp_call_counts *counts);
