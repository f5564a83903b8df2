/* stats.h: XStats, and the few among them that the model needs while loading. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "codec/secret_tally.h"
#include "model/value.h"
#include "proto/wire.h"
#include "proto/xplane.fields.h"

/* At most 64, so that a set of them is a word. Their names are in stats.c. */
typedef enum {
    XSPACE_NO_ROLE,
    XSPACE_SECRET, /* its name says that its value may be one */
    /* Links and steps */
    XSPACE_PRODUCER_TYPE,
    XSPACE_PRODUCER,
    XSPACE_CONSUMER_TYPE,
    XSPACE_CONSUMER,
    XSPACE_CORRELATION,
    XSPACE_RUN_ID,
    XSPACE_ID,
    XSPACE_ROOT,
    XSPACE_STEP_NUMBER,
    XSPACE_STEP_NAME,
    XSPACE_GRAPH_TYPE,
    XSPACE_GROUP,
    /* What an event is */
    XSPACE_ASYNC,
    XSPACE_IS_FUNCTION,
    XSPACE_IS_EAGER,
    XSPACE_FUNCTION_CALL,
    XSPACE_INPUT_STAGE,
    XSPACE_INPUT_STAGE_CATEGORY,
    XSPACE_REQUEST,
    XSPACE_KERNEL_DETAILS,
    XSPACE_COPY_DETAILS,
    /* Ops */
    XSPACE_TF_OP,
    XSPACE_ANNOTATION,
    XSPACE_NAME,
    XSPACE_HLO_OP,
    XSPACE_HLO_MODULE,
    XSPACE_PROGRAM_ID,
    XSPACE_HLO_CATEGORY,
    XSPACE_HLO_PROTO,
    XSPACE_FLOPS,
    XSPACE_BYTES_ACCESSED,
    XSPACE_BYTES_BY_MEMORY,
    XSPACE_ORIGINAL,
    XSPACE_SOURCE,
    XSPACE_DEVICE_OFFSET,
    XSPACE_DEVICE_DURATION,
    /* Our collector's samples */
    XSPACE_PYTHON_STACK,
    XSPACE_NATIVE_STACK,
    XSPACE_WEIGHT,
    XSPACE_USER_FRAMES,
    XSPACE_THREAD_STATE,
    XSPACE_PYTHON_MODULE,
    /* Memory */
    XSPACE_ALLOCATOR,
    XSPACE_INDEX_ON_HOST,
    XSPACE_DEVICE_ORDINAL,
    XSPACE_BYTES_RESERVED,
    XSPACE_BYTES_ALLOCATED,
    XSPACE_BYTES_AVAILABLE,
    XSPACE_PEAK_BYTES,
    XSPACE_REQUESTED_BYTES,
    XSPACE_ALLOCATION_BYTES,
    XSPACE_ADDRESS,
    XSPACE_FRAGMENTATION,
    XSPACE_REGION,
    XSPACE_DATA_TYPE,
    XSPACE_SHAPE,
    /* What our exporter adds */
    XSPACE_EXPORTED_KIND,
    XSPACE_EXPORTED_OP,
    XSPACE_EXPORTED_OP_TYPE,
    XSPACE_ROLE_COUNT
} xspace_role;

#define XSPACE_BIT(role) (UINT64_C(1) << (role))

/* A plane's stat metadata. Its names also serve as the strings that stats refer to. */
typedef struct {
    XP_VEC(const char *) names;
    xp_map indexes;            /* by id */
    XP_VEC(uint8_t) low_roles; /* by id, for the usual small ones */
    xp_map high_roles;
} xspace_stat_names;

bool xspace_stat_names_add(xspace_stat_names *names, uint64_t id, const char *name);
void xspace_stat_names_free(xspace_stat_names *names);
/* NULL if there is none. */
const char *xspace_stat_name(const xspace_stat_names *names, uint64_t id);

static inline xspace_role xspace_stat_role(const xspace_stat_names *names, uint64_t id) {
    if (id < names->low_roles.count) return names->low_roles.items[id];
    uint32_t role = xp_map_get(&names->high_roles, id);
    return role == XP_NONE ? XSPACE_NO_ROLE : role;
}

/* The tag that a stat's value has. */
enum {
    XSPACE_DOUBLE = XP_TAG(XStat_double_value, FIXED64),
    XSPACE_UINT64 = XP_TAG(XStat_uint64_value, VARINT),
    XSPACE_INT64 = XP_TAG(XStat_int64_value, VARINT),
    XSPACE_STRING = XP_TAG(XStat_str_value, BYTES),
    XSPACE_BYTES = XP_TAG(XStat_bytes_value, BYTES),
    XSPACE_REFERENCE = XP_TAG(XStat_ref_value, VARINT)
};

/* Returns the stat's id. `value->tag` is 0 if it has no value. */
static inline uint64_t xspace_stat_parse(xp_wire stat, xp_field *value) {
    uint64_t id = 0;
    *value = (xp_field){0};
    for (xp_field f; xp_wire_next(&stat, &f);) {
        if (f.tag == XP_TAG(XStat_metadata_id, VARINT)) id = f.value;
        else if (f.tag >= XSPACE_DOUBLE && f.tag <= XSPACE_REFERENCE) *value = f;
    }
    return id;
}

/* For showing. A text borrows from `scratch` or `names`. Bytes are described, and an unsigned past 2^63 is text. */
xp_value xspace_stat_value(const xspace_stat_names *names, const xp_field *value, xp_buffer *scratch);

/* Counts the secrets in a stat that has no other role. Those that have one are counted if the model takes them. */
void xspace_tally_stat(const xspace_stat_names *names, xp_wire stat, xp_tally *tally);

/* One event's stats, by role. */
typedef struct {
    const xspace_stat_names *names;
    uint64_t present;
    xp_field values[XSPACE_ROLE_COUNT];
} xspace_stats;

static inline bool xspace_has(const xspace_stats *stats, xspace_role role) { return stats->present & XSPACE_BIT(role); }

/* Adds the stats of an event's metadata, where the event has none of its own. */
void xspace_stats_inherit(xspace_stats *stats, xp_wire metadata, uint64_t stat_tag);

/* XP_UNKNOWN, NaN or an empty text, if the stat is absent or of another type. */
int64_t xspace_integer(const xspace_stats *stats, xspace_role role);
double xspace_real(const xspace_stats *stats, xspace_role role);
xp_text xspace_text(const xspace_stats *stats, xspace_role role);
