#include "collectors/sources/sampler/unwind.h"

#include "base/error.h"
#include "base/sort.h"

#include <string.h>

#ifdef __aarch64__
enum { DWARF_FP = 29, DWARF_SP = 31 };
#else
enum { DWARF_FP = 6, DWARF_SP = 7 };
#endif

enum { WORD = sizeof(uintptr_t) };

const xp_unwind_rule xp_frame_pointer_rule = {XP_FROM_FP, 2 * WORD, {XP_AT_FRAME, -2 * WORD}, {XP_AT_FRAME, -WORD}};

/* Reading. What lies past the end reads as zeros. */

typedef struct {
    const uint8_t *at, *end;
} reader;

static uint64_t read_fixed(reader *in, size_t size) {
    uint64_t value = 0;
    if (size <= (size_t)(in->end - in->at)) memcpy(&value, in->at, size), in->at += size;
    else in->at = in->end;
    return value;
}

static uint64_t read_leb(reader *in, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = read_fixed(in, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static reader read_block(reader *in, uint64_t size) {
    reader block = {in->at, size < (size_t)(in->end - in->at) ? in->at + size : in->end};
    in->at = block.end;
    return block;
}

enum { FORMAT = 0x0f, ULEB = 1, U16, U32, U64, SLEB = 9, S16, S32, BASE = 0x70, FROM_HERE = 0x10, FROM_HEADER = 0x30 };

static uintptr_t read_pointer(reader *in, unsigned encoding) {
    uintptr_t base = (encoding & BASE) == FROM_HERE ? (uintptr_t)in->at : 0;
    switch (encoding & FORMAT) {
    case ULEB: return base + read_leb(in, false);
    case SLEB: return base + read_leb(in, true);
    case U16: return base + read_fixed(in, 2);
    case S16: return base + (uintptr_t)(int16_t)read_fixed(in, 2);
    case U32: return base + read_fixed(in, 4);
    case S32: return base + (uintptr_t)(int32_t)read_fixed(in, 4);
    default: return base + read_fixed(in, 8);
    }
}

static reader record_at(const uint8_t *at) {
    uint32_t size;
    memcpy(&size, at, sizeof size);
    return (reader){at + sizeof size, at + sizeof size + (size == UINT32_MAX ? 0 : size)};
}

/* The program that builds a rule */

typedef struct {
    uint64_t code_factor, data_factor, return_register;
    unsigned pointer_encoding;
    bool has_extras;
    uintptr_t location, pc;
    xp_unwind_rule rule, initial, remembered[8];
    size_t remembered_count;
} machine;

static xp_register_rule *saved_in(const machine *self, xp_unwind_rule *rule, uint64_t number) {
    return number == DWARF_FP ? &rule->fp : number == self->return_register ? &rule->return_address : NULL;
}

static void save(machine *self, uint64_t number, xp_register_rule_kind kind, uint64_t offset) {
    xp_register_rule *saved = saved_in(self, &self->rule, number);
    if (saved) *saved = (xp_register_rule){kind, (int32_t)offset};
}

static void restore(machine *self, uint64_t number) {
    const xp_register_rule *initial = saved_in(self, &self->initial, number);
    if (initial) save(self, number, initial->kind, (uint64_t)initial->offset);
}

static void base_frame_on(machine *self, uint64_t number) {
    self->rule.frame_base = number == DWARF_SP ? XP_FROM_SP : number == DWARF_FP ? XP_FROM_FP : XP_FROM_NOTHING;
}

enum { OP_DEREFERENCE = 0x06, OP_REGISTER_PLUS = 0x70 };

/* Compilers write two: through fp, in a function that realigns its stack; and from sp, for a linker's stubs. */
static void define_frame_by(machine *self, reader expression) {
    uint64_t number = read_fixed(&expression, 1) - OP_REGISTER_PLUS;
    self->rule.frame_offset = (int32_t)read_leb(&expression, true);
    bool dereferences = read_fixed(&expression, 1) == OP_DEREFERENCE;
    self->rule.frame_base = number == DWARF_FP && dereferences    ? XP_THROUGH_FP
                            : number == DWARF_SP && !dereferences ? XP_FROM_SP
                                                                  : XP_FROM_NOTHING;
}

static void save_by(machine *self, uint64_t number, reader expression) {
    bool is_at_fp = read_fixed(&expression, 1) == OP_REGISTER_PLUS + DWARF_FP;
    save(self, number, is_at_fp ? XP_AT_FP : XP_UNCHANGED, read_leb(&expression, true));
}

/* DW_CFA_*. The last three hold their first operand in their low six bits. */
enum {
    SET_LOC = 1,
    ADVANCE_LOC1,
    ADVANCE_LOC2,
    ADVANCE_LOC4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SF,
    DEF_CFA_SF,
    DEF_CFA_OFFSET_SF,
    VAL_OFFSET,
    VAL_OFFSET_SF,
    VAL_EXPRESSION,
    ARGS_SIZE = 0x2e,
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0
};

static void run_about_register(machine *self, unsigned code, uint64_t number, reader *in) {
    switch (code) {
    case OFFSET:
    case OFFSET_EXTENDED: save(self, number, XP_AT_FRAME, read_leb(in, false) * self->data_factor); break;
    case OFFSET_EXTENDED_SF: save(self, number, XP_AT_FRAME, read_leb(in, true) * self->data_factor); break;
    case RESTORE:
    case RESTORE_EXTENDED: restore(self, number); break;
    case UNDEFINED: save(self, number, XP_UNDEFINED, 0); break;
    case SAME_VALUE: save(self, number, XP_UNCHANGED, 0); break;
    case DEF_CFA_REGISTER: base_frame_on(self, number); break;
    case DEF_CFA:
    case DEF_CFA_SF:
        base_frame_on(self, number);
        self->rule.frame_offset =
            (int32_t)(code == DEF_CFA ? read_leb(in, false) : read_leb(in, true) * self->data_factor);
        break;
    case EXPRESSION: save_by(self, number, read_block(in, read_leb(in, false))); break;
    case VAL_EXPRESSION: read_block(in, read_leb(in, false)); break;
    default: read_leb(in, false); /* it is in another register, or is a value: neither is followed */
    }
}

static void run(machine *self, reader in) {
    while (in.at < in.end && self->location <= self->pc) {
        unsigned byte = (unsigned)read_fixed(&in, 1), code = byte & RESTORE ? byte & RESTORE : byte;
        switch (code) {
        case ADVANCE_LOC: self->location += (byte - code) * self->code_factor; break;
        case ADVANCE_LOC1:
        case ADVANCE_LOC2:
        case ADVANCE_LOC4: self->location += read_fixed(&in, 1U << (code - ADVANCE_LOC1)) * self->code_factor; break;
        case SET_LOC: self->location = read_pointer(&in, self->pointer_encoding); break;
        case DEF_CFA_OFFSET: self->rule.frame_offset = (int32_t)read_leb(&in, false); break;
        case DEF_CFA_OFFSET_SF: self->rule.frame_offset = (int32_t)(read_leb(&in, true) * self->data_factor); break;
        case DEF_CFA_EXPRESSION: define_frame_by(self, read_block(&in, read_leb(&in, false))); break;
        case REMEMBER_STATE:
            self->remembered[self->remembered_count++ % XP_COUNT(self->remembered)] = self->rule;
            break;
        case RESTORE_STATE: self->rule = self->remembered[--self->remembered_count % XP_COUNT(self->remembered)]; break;
        case ARGS_SIZE: read_leb(&in, false); break;
        case OFFSET:
        case RESTORE: run_about_register(self, code, byte - code, &in); break;
        default:
            if (code >= OFFSET_EXTENDED && code <= VAL_EXPRESSION)
                run_about_register(self, code, read_leb(&in, false), &in);
        }
    }
}

/* Reads what a library's functions have in common, and runs its program. */
static void read_common(machine *self, reader in) {
    read_fixed(&in, 4);
    uint64_t version = read_fixed(&in, 1);
    reader letters = read_block(&in, strnlen((const char *)in.at, (size_t)(in.end - in.at)) + 1);
    self->code_factor = read_leb(&in, false);
    self->data_factor = read_leb(&in, true);
    self->return_register = version == 1 ? read_fixed(&in, 1) : read_leb(&in, false);
    self->has_extras = read_fixed(&letters, 1) == 'z';
    reader extras = read_block(&in, self->has_extras ? read_leb(&in, false) : 0);
    for (uint64_t letter; (letter = read_fixed(&letters, 1));) {
        if (letter == 'R') self->pointer_encoding = (unsigned)read_fixed(&extras, 1);
        else if (letter == 'P') read_pointer(&extras, (unsigned)read_fixed(&extras, 1));
        else if (letter == 'L') read_fixed(&extras, 1);
    }
    run(self, in);
    self->initial = self->rule;
}

/* The description of the last function that starts at or before `pc`, or NULL. Every linker writes this one layout. */
static const uint8_t *find_description(const uint8_t *header, uintptr_t pc) {
    typedef struct {
        int32_t function, description;
    } row;
    if (header[0] != 1 || (header[1] & FORMAT) != S32 || header[2] != U32 || header[3] != (FROM_HEADER | S32))
        return NULL;
    const row *rows = (const row *)(header + 12);
    size_t low = 0, count = *(const uint32_t *)(header + 8);
    XP_BISECT(low, count, i, (uintptr_t)header + (uintptr_t)(intptr_t)rows[i].function <= pc);
    return low ? header + rows[low - 1].description : NULL;
}

bool xp_unwind_find_rule(const uint8_t *header, uintptr_t pc, xp_unwind_rule *rule, uintptr_t *function) {
    const uint8_t *description = find_description(header, pc);
    if (!description) return false;
    reader in = record_at(description);
    const uint8_t *common = in.at;
    common -= read_fixed(&in, 4);
    machine self = {.pc = pc};
    read_common(&self, record_at(common));

    uintptr_t start = self.location = read_pointer(&in, self.pointer_encoding);
    if (pc - start >= read_pointer(&in, self.pointer_encoding & FORMAT)) return false;
    if (self.has_extras) read_block(&in, read_leb(&in, false));
    run(&self, in);
    *rule = self.rule;
    *function = start;
    return true;
}

static bool load(const xp_stack_copy *stack, uintptr_t address, uintptr_t *word) {
    if (stack->size < WORD || address - stack->address > stack->size - WORD) return false;
    memcpy(word, stack->bytes + (address - stack->address), WORD);
    return true;
}

static bool load_saved(const xp_stack_copy *stack, xp_register_rule saved, uintptr_t frame, uintptr_t fp,
                       uintptr_t *word) {
    if (saved.kind == XP_UNDEFINED) *word = 0;
    if (saved.kind == XP_UNDEFINED || saved.kind == XP_UNCHANGED) return true;
    return load(stack, (saved.kind == XP_AT_FP ? fp : frame) + (uintptr_t)(intptr_t)saved.offset, word);
}

bool xp_unwind_step(const xp_unwind_rule *rule, const xp_stack_copy *stack, xp_registers *registers) {
    if (rule->return_address.kind == XP_UNDEFINED) return registers->pc = 0, true;
    uintptr_t frame =
        (rule->frame_base == XP_FROM_SP ? registers->sp : registers->fp) + (uintptr_t)(intptr_t)rule->frame_offset;
    if (rule->frame_base == XP_FROM_NOTHING || (rule->frame_base == XP_THROUGH_FP && !load(stack, frame, &frame)))
        return false;
    xp_registers caller = {.pc = registers->link, .sp = frame, .fp = registers->fp};
    if (frame < registers->sp || !load_saved(stack, rule->return_address, frame, registers->fp, &caller.pc) ||
        !caller.pc)
        return false;
    load_saved(stack, rule->fp, frame, registers->fp, &caller.fp); /* if it is lost, the caller may not need it */
    caller.pc &= (UINT64_C(1) << 48) - 1;                          /* above that, some processors sign it */
    *registers = caller;
    return true;
}
