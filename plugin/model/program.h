/* program.h: what a compiler made of a model: a graph of instructions, and a plan for their memory.
 *
 * Programs are large and seldom looked at, so they stay in their files. Each question reads the graph that it needs. */
#pragma once

#include "model/run.h"

typedef struct {
    const uint32_t *items;
    uint32_t count;
} xp_indexes;

typedef enum {
    XP_OTHER_INSTRUCTION, /* any other */
    XP_PARAMETER,         /* a parameter of its computation */
    XP_TUPLE,             /* makes a tuple */
    XP_GET_TUPLE_ELEMENT, /* takes one part of a tuple */
    XP_FUSION             /* runs the computation that it calls as one kernel */
} xp_instruction_role;

/* Texts that it lacks are NULL, but for the first five. */
typedef struct {
    const char *name, *opcode, *category, *shape, *text;
    const char *op, *type;      /* the framework's, as the compiler was told them */
    const char *source, *stack; /* "file:line"; a line "file:line:column" for each frame, innermost first */
    const char *original;       /* shared by instructions that compile to the same code */
    const char *settings;       /* the back end's own */
    xp_indexes operands, users; /* instructions of the same computation */
    xp_indexes calls;           /* computations */
    uint32_t computation;
    xp_instruction_role role;
    int64_t parameter;         /* which one it receives */
    double flops, moved_bytes; /* of one execution, or NaN. Those of a loop are those of one turn */
} xp_instruction;

typedef struct {
    const char *name;
    uint32_t first, count; /* its instructions */
    uint32_t root, caller; /* instructions, or XP_NONE */
} xp_computation;

/* Memory that is set aside for as long as the program runs. */
typedef struct {
    int64_t number, space, bytes;
    bool is_parameter, is_output, is_constant, is_thread_local, is_tuple;
    uint32_t first, count; /* its values */
} xp_block;

/* Values come and go in a temporary block. The others hold theirs throughout. */
static inline bool xp_block_is_temporary(const xp_block *block) {
    return !block->is_parameter && !block->is_output && !block->is_constant && !block->is_thread_local;
}

/* An instruction's result, or one part of it, with its place in a block. */
typedef struct {
    int64_t number, offset, bytes, unpadded_bytes;
    uint32_t block, instruction;
    const char *shape;
    const char *part; /* its place in the result, as "1,0"; empty for the whole */
} xp_planned_value;

typedef struct {
    enum { XP_VALUE_BEGINS, XP_VALUE_ENDS, XP_VALUE_SHARES } what;
    uint32_t value, shared; /* the second is the value whose memory it takes over */
    const char *instruction;
} xp_heap_change;

/* The changes to one temporary block, in the order of the schedule. */
typedef struct {
    uint32_t first, count;
} xp_heap;

typedef struct {
    const char *name;
    XP_VEC(xp_instruction) instructions;
    XP_VEC(xp_computation) computations;
    uint32_t entry;            /* a computation, or XP_NONE */
    double flops, moved_bytes; /* of one execution, with one turn of each loop */
    double uncounted;          /* instructions whose FLOPs are unknown, and missing from those */
    bool damaged;              /* the rest is what was whole */
    XP_VEC(xp_block) blocks;
    XP_VEC(xp_planned_value) values;
    XP_VEC(xp_heap_change) changes;
    XP_VEC(xp_heap) heaps;
    xp_map by_name; /* instructions, by the hash of their names */
    xp_strings strings;
    xp_arena arena;
} xp_graph;

typedef enum { XP_AS_STORED, XP_AS_SHORT_TEXT, XP_AS_LONG_TEXT } xp_program_form;

/* Any thread may call these. */
struct xp_program {
    const char *name; /* pooled, so an op's `program` is the same pointer */
    const void *source;
    bool (*read)(const xp_program *program, xp_graph *out, xp_error *err);
    bool (*write)(const xp_program *program, xp_program_form form, xp_buffer *out, xp_error *err);
};

typedef XP_VEC(const xp_program *) xp_programs;

/* Adds the run's programs to `out`, by name, each once however many hosts have it. False when out of memory. */
bool xp_list_programs(const xp_run *run, xp_programs *out);
/* NULL if there is none. */
const xp_program *xp_find_program(const xp_run *run, const char *name);

/* Free the graph whether or not this succeeds. */
bool xp_graph_read(const xp_program *program, xp_graph *out, xp_error *err);
void xp_graph_free(xp_graph *graph);

/* These give an index, or XP_NONE. */
uint32_t xp_find_instruction(const xp_graph *graph, xp_text name);
uint32_t xp_find_computation(const xp_graph *graph, xp_text name);
