/* reader.h: the state of one Kineto trace while it is loaded, and the stages that share it. */
#pragma once

#include "formats/chrome/dialect.h"
#include "formats/peaks.h"

/* The arguments that `note` gets. */
enum {
    PT_CORRELATION,
    PT_SEQUENCE,
    PT_FORWARD_THREAD,
    PT_BYTES,
    PT_ADDRESS,
    PT_ALLOCATED,
    PT_RESERVED,
    PT_DEVICE_TYPE,
    PT_DEVICE_ID,
    PT_NUMBER_COUNT
};

enum { PT_CORRELATION_KEYS, PT_SEQUENCE_KEYS };

typedef enum {
    PT_PLAIN,
    PT_STEP,
    PT_OP,        /* or a user's range, which old traces do not tell apart */
    PT_WRAPPER,   /* the autograd engine's op around a backward one */
    PT_REGION,    /* an op that runs compiled code */
    PT_CALL,      /* of CUDA, HIP and the like */
    PT_WORK,      /* on a device */
    PT_WAIT,      /* on a device */
    PT_MODULE,    /* a layer's call */
    PT_USER_CODE, /* a Python function outside PyTorch */
    PT_MEMORY
} pt_role;

typedef struct {
    int64_t id, memory_bytes;
    const char *model;
    xp_chip chip;
} pt_device;

/* An allocator's record, and the event that it was made of. */
typedef struct {
    uint64_t source;
    uint32_t allocator, record;
} pt_allocation;

typedef struct {
    int64_t type, id; /* of its device */
    uint32_t allocator, reserved_counter;
    int64_t capacity;
} pt_pool;

typedef struct {
    /* From the top-level members. */
    int64_t rank, base_ns;
    XP_VEC(pt_device) devices;
    XP_VEC(xp_fact) facts;

    XP_VEC(uint8_t) roles; /* pt_role, by symbol */
    bool has_devices;
    struct {
        const xp_track *track;
        int64_t sequence;
        size_t note;
    } forward; /* the last op to be noted as a backward one's cause */
    XP_VEC(pt_pool) pools;
    XP_VEC(pt_allocation) allocations; /* by source */
} pt_reader;

/* All are false when out of memory. */

bool pt_read_member(xc_trace *trace, xp_text key, xj_scanner *json);
/* Chooses the host and the clock. */
bool pt_begin(xc_trace *trace);
/* NULL if the file does not describe it. */
const pt_device *pt_device_of(const pt_reader *reader, int64_t id);

/* The same, or else any device if all are of one model: ROCm's events number them in another way. */
const pt_device *pt_device_like(const pt_reader *reader, int64_t id);

/* XP_NONE when out of memory. */
uint32_t pt_add_symbol(xc_trace *trace, const xp_symbol *symbol, pt_role role);
bool pt_classify(xc_trace *trace, const xc_event *event, xc_meaning *meaning);
/* Sets the op's expression and costs from the event's shapes, if it has any. */
bool pt_describe_shapes(xp_run *run, const xc_event *event, xp_op *op);
/* Gives a record of an op that has an expression a shape and a type, if they can be told from its size. */
bool pt_guess_output(xp_run *run, const xp_op *op, xp_allocation *record);

bool pt_add_allocation(xc_trace *trace, const xc_added *added);
/* NULL if the event made none. `*hint` starts as 0, and makes looking them up in order quick. */
xp_allocation *pt_allocation_at(const xc_trace *trace, uint64_t source, size_t *hint);
/* Works out the totals and addresses that old traces lack. */
bool pt_complete_allocations(xc_trace *trace);

/* Gives ops their layer, compiled region and line of code, and kernels and allocations their op. */
bool pt_attribute(xc_trace *trace);
