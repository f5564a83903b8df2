/* hlo.h: a serialised XLA HloProto, indexed at once and unpacked a computation at a time. One thread at a time. */
#pragma once

#include "model/program.h"
#include "proto/hlo.pb-c.h"
#include "proto/message.h"

/* A message's repeated numbers. */
typedef struct {
    const int64_t *items;
    size_t count;
} hlo_list;

#define HLO_LIST(message, field) ((hlo_list){(message)->field, (message)->n_##field})

/* -1 past the list's end. */
static inline int64_t hlo_item(hlo_list list, int64_t index) {
    return (uint64_t)index < list.count ? list.items[index] : -1;
}

/* Whether `word` is among `words`, which spaces part. */
static inline bool hlo_listed(xp_text word, const char *words) {
    size_t size = strlen(words);
    if (!strchr(words, ' ')) return xp_text_equal(word, (xp_text){words, size}); /* which the compiler knows */
    for (size_t at = 0; word.size && at + word.size <= size; at++) {
        size_t end = at + word.size;
        if (words[at] == word.data[0] && (!at || words[at - 1] == ' ') && (end == size || words[end] == ' ') &&
            memcmp(words + at, word.data, word.size) == 0)
            return true;
    }
    return false;
}

/* Doubles, so that no product overflows. A figure that rests on a damaged shape is NaN. */
typedef struct {
    double flops, bytes;               /* with one turn of each loop, as XLA counts */
    double looped_flops, looped_bytes; /* with every turn; NaN if a loop's length is unknown */
    double uncounted;                  /* instructions whose FLOPs are unknown, and left out */
    xp_precision precision;            /* of the part with most FLOPs */
} hlo_cost;

typedef struct {
    xp_wire packed;
    /* These four are set when its computation is unpacked. */
    const HloInstruction *message;
    const HloShape *shape;
    xp_text name, opcode;
    uint32_t computation;
    bool is_read_whole; /* a parameter, by the fusion whose cost has been worked out */
} hlo_instruction;

typedef struct {
    xp_wire signature;
    xp_text name;
    uint64_t root_id;
    bool is_unpacked;
    uint32_t first, count; /* its instructions */
    uint32_t root;         /* once it is unpacked; or XP_NONE */
    enum { HLO_UNPRICED, HLO_BEING_PRICED, HLO_PRICED } state;
    hlo_cost cost;
    double fused_bytes; /* what it moves as one kernel */
} hlo_computation;

typedef struct {
    xp_text name;
    xp_wire signature, schedule, aliases, attributes, assignment; /* still packed; `at` is NULL if one is absent */
    const HloStackIndex *stacks;
    XP_VEC(hlo_instruction) instructions;
    XP_VEC(hlo_computation) computations;
    XP_VEC(xp_wire) payloads;
    xp_map by_name, by_id, computation_ids;
    uint32_t entry;    /* or XP_NONE */
    xp_unpacker state; /* of the whole module: if it is damaged, what is whole of it is kept */
} hlo_module;

/* module.c */

/* The module borrows the bytes. False when out of memory; free it either way. */
bool hlo_index(hlo_module *out, xp_text bytes);
void hlo_free(hlo_module *module);

/* These and whatever calls them set `state.failed` when out of memory, and go on with empty instructions. */
void hlo_unpack_computation(hlo_module *module, hlo_computation *computation);
void hlo_unpack_all(hlo_module *module);

/* These four are NULL if there is none. Instructions come unpacked. */
const hlo_instruction *hlo_find(hlo_module *module, xp_text name);
/* The instruction that `user` means by `id`, which is in the same computation. */
const hlo_instruction *hlo_resolve(const hlo_module *module, const hlo_instruction *user, uint64_t id);
const hlo_instruction *hlo_operand(const hlo_module *module, const hlo_instruction *of, size_t index);
hlo_computation *hlo_called(const hlo_module *module, const hlo_instruction *caller, size_t index);
/* Empty if there is none. */
const HloShape *hlo_operand_shape(const hlo_module *module, const hlo_instruction *of, size_t index);

static inline bool hlo_is(const hlo_instruction *instruction, const char *opcodes) {
    return hlo_listed(instruction->opcode, opcodes);
}

bool hlo_is_elementwise(const hlo_instruction *instruction);
xp_text hlo_category(const hlo_instruction *instruction);
/* The back end's settings, which are usually JSON. */
xp_text hlo_settings(const hlo_module *module, const hlo_instruction *instruction);
/* One of the front end's attributes, or NULL. */
const HloAttribute *hlo_attribute(const hlo_instruction *instruction, const char *key);
/* "file:line", or nothing. */
void hlo_print_source(xp_buffer *out, const hlo_module *module, const HloMetadata *metadata);
/* A line "file:line:column" for each frame. */
void hlo_print_stack(xp_buffer *out, const hlo_module *module, const HloMetadata *metadata);

/* shape.c. Sizes are NaN if the shape is damaged. */

bool hlo_is_tuple(const HloShape *shape);
/* A tuple's element, or an empty shape. */
const HloShape *hlo_element(const HloShape *shape, int64_t index);
/* The shape itself, or a tuple's first element. */
const HloShape *hlo_first_array(const HloShape *shape);
double hlo_dimension(const HloShape *shape, int64_t index);
/* Of all the arrays in it, without padding. */
double hlo_elements(const HloShape *shape);
double hlo_bytes(const HloShape *shape);
/* Of a tuple's own table of pointers. */
double hlo_table_bytes(const HloShape *tuple);
xp_precision hlo_precision(const HloShape *shape);
void hlo_print_list(xp_buffer *out, hlo_list numbers);
/* What stands before a list's item. XLA marks every fifth with its index. */
void hlo_print_separator(xp_buffer *out, size_t index, bool with_marks);
void hlo_print_shape(xp_buffer *out, const HloShape *shape, bool with_layout);
/* The value of a small constant, else "{...}". */
void hlo_print_literal(xp_buffer *out, const HloLiteral *literal);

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
void hlo_print_module(xp_buffer *out, hlo_module *module, hlo_style style);
/* What follows an instruction's operands, each after a comma. */
void hlo_print_attributes(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                          hlo_style style);
void hlo_print_frontend_attributes(xp_buffer *out, const HloAttributes *attributes);

/* graph.c, and plan.c for it. False when out of memory. */

bool hlo_fill_graph(hlo_module *module, xp_graph *graph);
bool hlo_fill_plan(hlo_module *module, xp_graph *graph);
