/* collectives.h: each rank's calls to collectives, keyed so that the same one can be found on the other ranks. */
#pragma once

#include "model/events.h"
#include "model/value.h"

typedef enum {
    XP_OTHER_COLLECTIVE,
    /* No rank can finish these before all have begun, so they end at nearly the same moment everywhere: */
    XP_ALL_REDUCE,
    XP_ALL_GATHER,
    XP_REDUCE_SCATTER,
    XP_ALL_TO_ALL,
    XP_BARRIER,
    /* One rank is the root of these: */
    XP_BROADCAST,
    XP_REDUCE,
    XP_GATHER,
    XP_SCATTER,
    /* And these are between two ranks: */
    XP_SEND_TO,
    XP_RECEIVE_FROM,
    XP_EXCHANGE,
    XP_COLLECTIVE_TYPES
} xp_collective_type;

extern const char *const xp_collective_names[XP_COLLECTIVE_TYPES];

static inline bool xp_ends_together(xp_collective_type type) { return type >= XP_ALL_REDUCE && type <= XP_BARRIER; }
static inline bool xp_is_point_to_point(xp_collective_type type) { return type >= XP_SEND_TO; }

/* A host with several devices has one call for them all: that of the device which came last. */
typedef struct {
    uint64_t key; /* equal on all ranks that took part; 0 between two ranks, where the trace names no partner */
    xp_span span;
    int64_t bytes, group_size; /* or XP_UNKNOWN */
    const char *group;         /* NULL if the trace does not name it */
    uint32_t event;
    uint32_t step; /* among its host's: the one that it is in or, between two, the earlier; else XP_NONE */
    uint8_t type;  /* xp_collective_type */
    bool is_share; /* the whole is `bytes` from each rank of the group */
} xp_collective_call;

typedef struct {
    int64_t offset; /* by which a host's clock is ahead of the first host's; XP_UNKNOWN if no collective tells */
    int64_t spread; /* of the collectives that agree best on it; XP_UNKNOWN if there is only one */
    bool corrected; /* the offset is beyond doubt, and has been taken out of the host's times */
} xp_clock;

/* What a host has to do with the others. */
typedef struct {
    XP_VEC(xp_collective_call) calls; /* by start */
    const char *machine;              /* NULL if unknown */
    int64_t world_size;               /* the ranks in its job, or XP_UNKNOWN */
    int64_t first_time;               /* of anything that it recorded */
    xp_clock clock;
} xp_member;

/* The way that one piece of a collective took. */
typedef struct {
    int64_t from, to, bytes; /* ranks within the group, or XP_UNKNOWN */
    char link[24];           /* the maker's name for it; may be empty */
    bool is_unread;          /* its file could not be read again */
} xp_hop;

/* Estimates the hosts' clocks in turn, each from the collectives that it shares with those before it. Starts as zeros.
 */
typedef struct {
    XP_VEC(xp_span) known; /* on the first host's clock */
    xp_map known_ids;
} xp_clock_fit;

/* False when out of memory. */
bool xp_fit_clock(xp_clock_fit *fit, const xp_collective_call *calls, size_t count, xp_clock *out);
void xp_clock_fit_free(xp_clock_fit *fit);
