/* hlo.h: a serialised XLA HloProto, indexed but not unpacked. One thread at a time. */
#pragma once

#include "import/hlo/fields.h"
#include "model/program.h"

/* Doubles, so that no product overflows. A figure that rests on a damaged shape is NaN. */
typedef struct {
    double flops, bytes;               /* with one turn of each loop, as XLA counts */
    double looped_flops, looped_bytes; /* with every turn; NaN if a loop's length is unknown */
    double uncounted;                  /* instructions whose FLOPs are unknown, and left out */
    xp_precision precision;            /* of the part with most FLOPs */
} hlo_cost;

typedef struct {
    xp_wire message, shape, operands;
    xp_text name, opcode;
    uint64_t id;
    uint32_t computation;
    bool is_read_whole; /* a parameter, by the fusion whose cost has been worked out */
} hlo_instruction;

typedef struct {
    xp_wire message;
    xp_text name;
    uint32_t first, count; /* its instructions */
    uint32_t root;         /* or XP_NONE */
    enum { HLO_UNPRICED, HLO_BEING_PRICED, HLO_PRICED } state;
    hlo_cost cost;
    double fused_bytes; /* what it moves as one kernel */
} hlo_computation;

typedef struct {
    xp_wire message, assignment;
    XP_VEC(hlo_instruction) instructions;
    XP_VEC(hlo_computation) computations;
    XP_VEC(xp_wire) files, locations, frames, payloads;
    xp_map by_name, by_id, computation_ids;
    uint32_t entry; /* or XP_NONE */
    bool damaged;   /* what is whole of it is indexed */
} hlo_module;

/* module.c */

/* The module borrows the bytes. False when out of memory; free it either way. */
bool hlo_index(hlo_module *out, xp_text bytes);
void hlo_free(hlo_module *module);

/* These three are NULL if there is none. */
const hlo_instruction *hlo_find(const hlo_module *module, xp_text name);
/* The instruction that `user` means by `id`, which is in the same computation. */
const hlo_instruction *hlo_resolve(const hlo_module *module, const hlo_instruction *user, uint64_t id);
hlo_computation *hlo_called(const hlo_module *module, const hlo_instruction *caller, int64_t index);
/* Empty if there is none. */
xp_wire hlo_operand_shape(const hlo_module *module, const hlo_instruction *of, int64_t index);

static inline bool hlo_is(const hlo_instruction *instruction, const char *opcodes) {
    return hlo_listed(instruction->opcode, opcodes);
}

bool hlo_is_elementwise(const hlo_instruction *instruction);
xp_text hlo_category(const hlo_instruction *instruction);
/* The back end's settings, which are usually JSON. */
xp_text hlo_settings(const hlo_module *module, const hlo_instruction *instruction);
/* "file:line", or nothing. */
void hlo_print_source(xp_buffer *out, const hlo_module *module, xp_wire metadata);
/* A line "file:line:column" for each frame. */
void hlo_print_stack(xp_buffer *out, const hlo_module *module, xp_wire metadata);

/* shape.c. Sizes are NaN if the shape is damaged. */

bool hlo_is_tuple(xp_wire shape);
/* A tuple's element, or nothing. */
xp_wire hlo_element(xp_wire shape, int64_t index);
/* The shape itself, or a tuple's first element. */
xp_wire hlo_first_array(xp_wire shape);
double hlo_dimension(xp_wire shape, int64_t index);
/* Of all the arrays in it, without padding. */
double hlo_elements(xp_wire shape);
double hlo_bytes(xp_wire shape);
/* Of a tuple's own table of pointers. */
double hlo_table_bytes(xp_wire tuple);
xp_precision hlo_precision(xp_wire shape);
void hlo_print_list(xp_buffer *out, xp_wire numbers, const char *separator);
void hlo_print_shape(xp_buffer *out, xp_wire shape, bool with_layout);
/* The value of a small constant, else "{...}". */
void hlo_print_literal(xp_buffer *out, xp_wire literal);

/* cost.c and products.c */

hlo_cost hlo_instruction_cost(hlo_module *module, const hlo_instruction *instruction);
hlo_cost hlo_computation_cost(hlo_module *module, hlo_computation *computation);
/* Of a dot, a convolution or a library's call that does one; else NaN. */
double hlo_product_flops(const hlo_module *module, const hlo_instruction *instruction);

/* text.c and attributes.c */

typedef struct {
    bool percent;        /* before names; also signatures, marks in long lists, and control edges */
    bool operand_shapes; /* before operands */
    bool settings;
} hlo_style;

void hlo_print_instruction(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                           hlo_style style);
void hlo_print_module(xp_buffer *out, const hlo_module *module, hlo_style style);
/* What follows an instruction's operands, each after a comma. */
void hlo_print_attributes(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                          hlo_style style);
void hlo_print_frontend_attributes(xp_buffer *out, xp_wire attributes);

/* graph.c and plan.c. False when out of memory. */

bool hlo_fill_graph(hlo_module *module, xp_graph *graph);
bool hlo_fill_plan(const hlo_module *module, xp_graph *graph);
