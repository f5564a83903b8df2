/* rank_record.h: all that comparing one rank with the others takes, which is little beside its events. */
#pragma once

#include "analysis/device/busy_times.h"
#include "model/selection.h"
#include "model/sites.h"
#include "proto/message.h"

typedef struct {
    int64_t number;
    xp_breakdown parts;
    int64_t passes[XP_PASS_COUNT]; /* the time that each one's ops cover */
    int64_t bubble; /* in a send or receive, with nothing to compute; XP_UNKNOWN if the host has neither */
    bool selected;
    bool is_steady; /* of its host's main phase, and no warm-up */
    bool is_judged; /* see xp_choose_judged_steps */
    /* Set by collective_waits.h, and XP_UNKNOWN if none of its calls is matched: */
    int64_t wait, exposed_wait, late;
} xp_rank_step;

typedef struct {
    xp_collective_call call;
    int64_t exposed; /* its time that no compute hid */
} xp_rank_call;

/* The events of one name. */
typedef struct {
    const char *label;
    uint8_t kind; /* xp_kind */
    uint32_t depth;
    int64_t time; /* in a mean step, with all that they enclose */
} xp_rank_activity;

/* All zeros is an empty one. Its strings are the run's, or are in `arena`. */
typedef struct {
    XP_VEC(xp_rank_step) steps;
    XP_VEC(xp_rank_call) calls; /* by start */
    XP_VEC(xp_rank_activity)
    activities; /* in the judged steps and between them; only those that take a noticeable time */
    xp_arena arena;
} xp_rank_record;

/* A rank is judged by its selected steps that are steady, or else by all that are selected. */
void xp_choose_judged_steps(xp_rank_record *record);

/* Each fills a record anew, and is false when out of memory. Without `sites`, it has no passes or activities. */
bool xp_make_record(const xp_run *run, const xp_selection *selection, const xp_sites *sites, uint32_t host,
                    xp_rank_record *out);
bool xp_load_record(const xp_summaries *summaries, uint32_t host, xp_rank_record *out);

/* As xp_unpack, for a message among the stored summaries. */
const void *xp_unpack_stored(xp_unpacker *unpacker, const ProtobufCMessageDescriptor *type,
                             const xp_summaries *summaries, xp_extent extent);

/* Makes the selected steps' numbers keys of the map, since in a run of summaries only those tell which they are. */
bool xp_map_chosen_steps(const xp_run *run, const xp_selection *selection, xp_map *out);

/* Appends it as a RankRecord of proto/summary.proto. */
void xp_pack_record(xp_buffer *out, const xp_rank_record *record);
void xp_rank_record_free(xp_rank_record *record);
