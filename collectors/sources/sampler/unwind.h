/* unwind.h: from a frame to its caller's, by the tables that C++ exceptions use, in a copy of a thread's stack.
 *
 * libunwind and libgcc walk the live stack, and so would have to run in the signal handler, where they can deadlock on
 * the loader's lock or fault on a wrong table. A copy is safe to misread. libdw reads the tables, and what it finds
 * for an address is kept as a small rule, since its own unwinder would read them again for each frame of each sample.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uintptr_t pc, sp, fp, link; /* the last only where the processor has such a register */
} xp_registers;

typedef struct {
    uintptr_t address;
    size_t size;
    const char *bytes;
} xp_stack_copy;

typedef enum { XP_UNCHANGED, XP_AT_FRAME, XP_AT_FP, XP_UNDEFINED } xp_register_rule_kind;

typedef struct {
    xp_register_rule_kind kind;
    int32_t offset;
} xp_register_rule;

/* How to leave the function at one address. The frame's address is the caller's sp. */
typedef struct {
    enum { XP_FROM_NOTHING, XP_FROM_SP, XP_FROM_FP, XP_THROUGH_FP } frame_base;
    int32_t frame_offset;
    xp_register_rule fp, return_address;
} xp_unwind_rule;

/* For code with no table, such as a compiler's at run time: assumes a frame pointer. */
extern const xp_unwind_rule xp_frame_pointer_rule;

/* A copy of a library's tables. All zeros has no rules. */
typedef struct {
    char *image;
    struct Elf *elf;
    struct Dwarf_CFI_s *rules;
    const struct xp_unwind_index *index; /* in the image */
    uintptr_t index_address;
} xp_unwind_tables;

/* From the loaded library's .eh_frame_hdr, since its file may be gone. They stay empty if it cannot be read. */
void xp_unwind_tables_copy(xp_unwind_tables *tables, uintptr_t index_address);
void xp_unwind_tables_free(xp_unwind_tables *tables);

/* Changes nothing if the tables have no rule for `pc`. */
void xp_unwind_find_rule(const xp_unwind_tables *tables, uintptr_t pc, xp_unwind_rule *rule, uintptr_t *function);

/* False if the caller cannot be found. At the outermost frame, it sets `pc` to 0. */
bool xp_unwind_step(const xp_unwind_rule *rule, const xp_stack_copy *stack, xp_registers *registers);
