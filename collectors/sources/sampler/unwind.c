#include "collectors/sources/sampler/unwind.h"

#include "base/sort.h"
#include "base/vec.h"
#include "collectors/sources/sampler/libdw.h"
#include "collectors/sources/sampler/memory.h"

#ifdef __aarch64__
enum { DWARF_FP = 29, DWARF_SP = 31, MACHINE = EM_AARCH64 };
#else
enum { DWARF_FP = 6, DWARF_SP = 7, MACHINE = EM_X86_64 };
#endif

enum { WORD = sizeof(uintptr_t) };

const xp_unwind_rule xp_frame_pointer_rule = {XP_FROM_FP, 2 * WORD, {XP_AT_FRAME, -2 * WORD}, {XP_AT_FRAME, -WORD}};

/* An .eh_frame_hdr in the one layout that linkers write. Its rows count from its start. */
typedef struct xp_unwind_index {
    uint8_t version, encodings[3];
    int32_t frames; /* from here to .eh_frame */
    uint32_t count;
    struct {
        int32_t function, description;
    } rows[];
} unwind_index;

static size_t size_of(const unwind_index *index) { return sizeof *index + index->count * sizeof *index->rows; }

/* The addresses that hold the index and all that it points to. */
static bool find_extent(uintptr_t address, uintptr_t *start, uintptr_t *end) {
    static const uint8_t usual[] = {DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    unwind_index head;
    if (!xp_copy_memory(&head, address, sizeof head) || memcmp(head.encodings, usual, sizeof usual) != 0) return false;
    unwind_index *index = malloc(size_of(&head));
    bool ok = index && head.count && xp_copy_memory(index, address, size_of(&head));
    int32_t last = INT32_MIN;
    for (size_t i = 0; ok && i < head.count; i++) last = XP_MAX(last, index->rows[i].description);
    free(index);
    uint32_t last_size;
    if (!ok || !xp_copy_memory(&last_size, address + (uintptr_t)last, sizeof last_size)) return false;
    *start =
        XP_MIN(address, address + offsetof(unwind_index, frames) + (uintptr_t)head.frames) & ~(uintptr_t)(WORD - 1);
    *end = XP_MAX(address + size_of(&head), address + (uintptr_t)last + sizeof last_size + last_size);
    return true;
}

/* libdw takes only an ELF file, so the copy gets the least that makes it one. */
void xp_unwind_tables_copy(xp_unwind_tables *tables, uintptr_t index_address) {
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    } headers = {{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_DYN,
                  .e_machine = MACHINE,
                  .e_phoff = sizeof(Elf64_Ehdr),
                  .e_phentsize = sizeof(Elf64_Phdr),
                  .e_phnum = 1},
                 {.p_type = PT_GNU_EH_FRAME, .p_vaddr = index_address}};
    uintptr_t start, end;
    if (!find_extent(index_address, &start, &end)) return;
    size_t size = sizeof headers + (end - start);
    tables->image = malloc(size);
    if (!tables->image || !xp_copy_memory(tables->image + sizeof headers, start, end - start)) return;
    headers.segment.p_offset = sizeof headers + (index_address - start);
    tables->index = (const unwind_index *)(tables->image + headers.segment.p_offset);
    tables->index_address = index_address;
    headers.segment.p_filesz = size_of(tables->index); /* libdw checks it, and so the count, against the image */
    memcpy(tables->image, &headers, sizeof headers);
    tables->elf = xp_dw.elf_memory(tables->image, size);
    if (tables->elf) tables->rules = xp_dw.dwarf_getcfi_elf(tables->elf);
}

void xp_unwind_tables_free(xp_unwind_tables *tables) {
    xp_dw.dwarf_cfi_end(tables->rules);
    xp_dw.elf_end(tables->elf);
    free(tables->image);
}

/* Compilers write a register and an offset; through fp, in a function that realigns its stack; and a longer expression
 * from sp for a linker's stubs, whose start is good for most of a stub. */
static void find_frame_base(Dwarf_Frame *frame, xp_unwind_rule *rule) {
    Dwarf_Op *ops;
    size_t count;
    if (xp_dw.dwarf_frame_cfa(frame, &ops, &count) != 0 || !count) return;
    bool is_plain = ops->atom == DW_OP_bregx, dereferences = count > 1 && ops[1].atom == DW_OP_deref;
    Dwarf_Word base = is_plain ? ops->number : (Dwarf_Word)ops->atom - DW_OP_breg0;
    rule->frame_offset = (int32_t)(is_plain ? ops->number2 : ops->number);
    if (base == DWARF_FP) rule->frame_base = dereferences ? XP_THROUGH_FP : XP_FROM_FP;
    if (base == DWARF_SP && !dereferences) rule->frame_base = XP_FROM_SP;
}

/* A register that is kept in another, or is computed, is not followed. */
static xp_register_rule find_saved(Dwarf_Frame *frame, int number) {
    Dwarf_Op room[3], *ops;
    size_t count;
    if (xp_dw.dwarf_frame_register(frame, number, room, &ops, &count) != 0) return (xp_register_rule){XP_UNCHANGED, 0};
    if (!count) return (xp_register_rule){ops ? XP_UNDEFINED : XP_UNCHANGED, 0};
    const Dwarf_Op *last = &ops[count - 1];
    bool is_at_frame = ops == room && (last->atom == DW_OP_call_frame_cfa || last->atom == DW_OP_plus_uconst);
    xp_register_rule_kind kind = last->atom == DW_OP_breg0 + DWARF_FP ? XP_AT_FP : XP_UNCHANGED;
    return (xp_register_rule){is_at_frame ? XP_AT_FRAME : kind, (int32_t)last->number};
}

void xp_unwind_find_rule(const xp_unwind_tables *tables, uintptr_t pc, xp_unwind_rule *rule, uintptr_t *function) {
    Dwarf_Frame *frame;
    if (!tables->rules || xp_dw.dwarf_cfi_addrframe(tables->rules, pc, &frame) != 0) return;
    *rule = (xp_unwind_rule){.fp = find_saved(frame, DWARF_FP),
                             .return_address = find_saved(frame, xp_dw.dwarf_frame_info(frame, NULL, NULL, NULL))};
    find_frame_base(frame, rule);
    free(frame);
    /* libdw does not say where the function starts. */
    size_t next = 1;
    XP_BISECT(next, tables->index->count, i, tables->index_address + (uintptr_t)tables->index->rows[i].function <= pc);
    *function = tables->index_address + (uintptr_t)tables->index->rows[next - 1].function;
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
    if (rule->return_address.kind == XP_UNDEFINED) {
        registers->pc = 0;
        return true;
    }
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
