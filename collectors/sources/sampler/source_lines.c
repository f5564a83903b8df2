#include "collectors/sources/sampler/source_lines.h"

#include <setjmp.h>

enum { MAX_DEPTH = 64 };

typedef struct {
    uint64_t address;
    Dwarf_Files *files;
    xp_source_frame *frames;
    size_t count;
} search;

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Word number = 0;
    xp_dw.dwarf_formudata(xp_dw.dwarf_attr_integrate(entry, name, &(Dwarf_Attribute){0}), &number);
    return number;
}

static const char *string_of(Dwarf_Die *entry, unsigned name) {
    return xp_dw.dwarf_formstring(xp_dw.dwarf_attr_integrate(entry, name, &(Dwarf_Attribute){0}));
}

static void add_inlined(search *self, Dwarf_Die *call) {
    xp_source_frame *caller = &self->frames[self->count - 1];
    caller->file = xp_dw.dwarf_filesrc(self->files, number_of(call, DW_AT_call_file), NULL, NULL);
    caller->line = (unsigned)number_of(call, DW_AT_call_line);
    const char *name = string_of(call, DW_AT_linkage_name);
    if (!name) name = string_of(call, DW_AT_name);
    self->frames[self->count++] = (xp_source_frame){.function = name ? name : "[unnamed]"};
}

/* Whether a scope within `parent` holds the address. dwarf_getscopes finds none after link-time optimisation. */
static bool descend(search *self, Dwarf_Die *parent, unsigned depth) { // NOLINT(misc-no-recursion)
    Dwarf_Die scope;
    if (depth == MAX_DEPTH || self->count == XP_MAX_INLINED || xp_dw.dwarf_child(parent, &scope) != 0) return false;
    do {
        int tag = xp_dw.dwarf_tag(&scope);
        if (tag == DW_TAG_namespace && descend(self, &scope, depth + 1)) return true;
        if (xp_dw.dwarf_haspc(&scope, self->address) != 1) continue;
        if (tag == DW_TAG_inlined_subroutine) add_inlined(self, &scope);
        descend(self, &scope, depth + 1);
        return true;
    } while (xp_dw.dwarf_siblingof(&scope, &scope) == 0);
    return false;
}

/* Each unit is asked, since Clang writes no index of their addresses. */
static size_t find_frames(Dwarf *debug, uint64_t address, xp_source_frame *frames) {
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; xp_dw.dwarf_get_units(debug, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Line *row = xp_dw.dwarf_haspc(&unit, address) == 1 ? xp_dw.dwarf_getsrc_die(&unit, address) : NULL;
        search self = {address, .frames = frames, .count = 1};
        int line = 0;
        if (!row || xp_dw.dwarf_lineno(row, &line) != 0 || xp_dw.dwarf_getsrcfiles(&unit, &self.files, NULL) != 0)
            continue;
        frames[0].function = NULL;
        descend(&self, &unit, 0);
        frames[self.count - 1].file = xp_dw.dwarf_linesrc(row, NULL, NULL);
        frames[self.count - 1].line = (unsigned)line;
        return self.count;
    }
    return 0;
}

static jmp_buf out_of_memory;

/* libdw's own handler ends the process. */
__attribute__((noreturn)) static void give_up(void) { longjmp(out_of_memory, 1); }

size_t xp_source_frames_at(Dwarf **debug, uint64_t address, xp_source_frame frames[static XP_MAX_INLINED]) {
    if (!*debug) return 0;
    xp_dw.dwarf_new_oom_handler(*debug, give_up);
    if (setjmp(out_of_memory) == 0) return find_frames(*debug, address, frames);
    *debug = NULL;
    return 0;
}
