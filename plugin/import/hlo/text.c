/* Instructions and modules as XLA's text. */
#include "import/hlo/hlo.h"

#include <inttypes.h>

enum { SIGNATURE_PARAMETER = 1, SIGNATURE_RESULT = 2, SIGNATURE_NAME = 3 };

static void print_name(xp_buffer *out, xp_text name, hlo_style style) {
    if (style.percent) xp_buffer_putc(out, '%');
    xp_buffer_append(out, name.data, name.size);
}

static void print_separator(xp_buffer *out, size_t index, bool with_marks) {
    if (index) xp_buffer_puts(out, ", ");
    if (with_marks && index && index % 5 == 0) xp_buffer_printf(out, "/*index=%zu*/", index);
}

void hlo_print_instruction(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                           hlo_style style) {
    print_name(out, instruction->name, style);
    xp_buffer_puts(out, " = ");
    hlo_print_shape(out, instruction->shape, true);
    xp_buffer_printf(out, " %.*s(", XP_TEXT_ARG(instruction->opcode));
    if (hlo_is(instruction, "parameter")) xp_buffer_i64(out, hlo_number(instruction->message, PARAMETER_NUMBER));
    if (hlo_is(instruction, "constant")) hlo_print_literal(out, hlo_field(instruction->message, LITERAL));
    xp_wire ids = instruction->operands;
    uint64_t id;
    for (size_t i = 0; xp_wire_varint(&ids, &id); i++) {
        const hlo_instruction *operand = hlo_resolve(module, instruction, id);
        print_separator(out, i, style.percent);
        if (operand && style.operand_shapes) {
            hlo_print_shape(out, operand->shape, true);
            xp_buffer_putc(out, ' ');
        }
        print_name(out, operand ? operand->name : xp_text_of("?"), style);
    }
    xp_buffer_putc(out, ')');
    hlo_print_attributes(out, module, instruction, style);
}

/* A module's has layouts; a computation's has names. */
static void print_signature(xp_buffer *out, xp_wire signature, bool of_module) {
    xp_wire shapes = signature, names = signature, shape, name;
    xp_buffer_putc(out, '(');
    for (size_t i = 0; hlo_next(&shapes, SIGNATURE_PARAMETER, &shape); i++) {
        print_separator(out, i, of_module);
        if (!of_module && hlo_next(&names, SIGNATURE_NAME, &name))
            xp_buffer_printf(out, "%.*s: ", XP_TEXT_ARG(xp_wire_text(name)));
        hlo_print_shape(out, shape, of_module);
    }
    xp_buffer_puts(out, of_module ? ")->" : ") -> ");
    hlo_print_shape(out, hlo_field(signature, SIGNATURE_RESULT), of_module);
}

static void print_aliases(xp_buffer *out, xp_wire aliases) {
    enum { OUTPUT_PART = 1, PARAMETER, PARAMETER_PART, KIND, MUST_ALIAS = 2 };
    size_t count = 0;
    for (xp_wire alias; hlo_next(&aliases, ITEMS, &alias); count++) {
        xp_buffer_puts(out, count ? ", {" : ", input_output_alias={ {");
        hlo_print_list(out, hlo_field(alias, OUTPUT_PART), ",");
        xp_buffer_printf(out, "}: (%" PRId64 ", {", hlo_number(alias, PARAMETER));
        hlo_print_list(out, hlo_field(alias, PARAMETER_PART), ",");
        xp_buffer_puts(out, hlo_number(alias, KIND) == MUST_ALIAS ? "}, must-alias)" : "}, may-alias)");
    }
    if (count) xp_buffer_puts(out, " }");
}

static void print_line(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction, hlo_style style) {
    bool is_root =
        instruction - module->instructions.items == module->computations.items[instruction->computation].root;
    xp_buffer_puts(out, is_root ? "  ROOT " : "  ");
    hlo_print_instruction(out, module, instruction, style);
    xp_buffer_putc(out, '\n');
}

/* In the order of `sequence` if there is one, else as stored. */
static void print_computation(xp_buffer *out, const hlo_module *module, uint32_t index, xp_wire sequence,
                              hlo_style style) {
    const hlo_computation *computation = &module->computations.items[index];
    if (index == module->entry) xp_buffer_puts(out, "ENTRY ");
    print_name(out, computation->name, style);
    if (style.percent) {
        xp_buffer_putc(out, ' ');
        print_signature(out, hlo_field(computation->message, COMPUTATION_SIGNATURE), false);
    }
    xp_buffer_puts(out, " {\n");
    bool is_scheduled = sequence.at != sequence.end;
    for (uint32_t i = 0; i < computation->count; i++) {
        const hlo_instruction *instruction = &module->instructions.items[computation->first + i];
        uint64_t id;
        if (is_scheduled) instruction = xp_wire_varint(&sequence, &id) ? hlo_resolve(module, instruction, id) : NULL;
        if (instruction) print_line(out, module, instruction, style);
    }
    xp_buffer_puts(out, "}\n\n");
}

void hlo_print_module(xp_buffer *out, const hlo_module *module, hlo_style style) {
    xp_wire *sequences = calloc(module->computations.count + 1, sizeof *sequences);
    if ((out->failed |= !sequences)) {
        free(sequences);
        return;
    }
    for (xp_wire schedule = hlo_field(module->message, MODULE_SCHEDULE), entry; hlo_next(&schedule, ITEMS, &entry);) {
        uint32_t index = xp_map_get(&module->computation_ids, (uint64_t)hlo_number(entry, KEY));
        if (index != XP_NONE && !module->damaged) sequences[index] = hlo_field(hlo_field(entry, VALUE), ITEMS);
    }
    if (module->damaged) xp_buffer_puts(out, "// This program is cut off or damaged. What is whole of it follows.\n");
    xp_buffer_printf(out, "HloModule %.*s", XP_TEXT_ARG(hlo_text(module->message, MODULE_NAME)));
    if (hlo_has(module->message, MODULE_SCHEDULE)) xp_buffer_puts(out, ", is_scheduled=true");
    print_aliases(out, hlo_field(module->message, MODULE_ALIASES));
    xp_buffer_puts(out, ", entry_computation_layout={");
    print_signature(out, hlo_field(module->message, MODULE_SIGNATURE), true);
    xp_buffer_putc(out, '}');
    hlo_print_frontend_attributes(out, hlo_field(module->message, MODULE_ATTRIBUTES));
    xp_buffer_puts(out, "\n\n");
    for (uint32_t i = 0; i < module->computations.count; i++) print_computation(out, module, i, sequences[i], style);
    free(sequences);
}
