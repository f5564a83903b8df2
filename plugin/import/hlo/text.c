/* Instructions and modules as XLA's text. */
#include "import/hlo/hlo.h"

#include <inttypes.h>

static void print_name(xp_buffer *out, xp_text name, hlo_style style) {
    if (style.percent) xp_buffer_putc(out, '%');
    xp_buffer_append(out, name.data, name.size);
}

void hlo_print_instruction(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction,
                           hlo_style style) {
    print_name(out, instruction->name, style);
    xp_buffer_puts(out, " = ");
    hlo_print_shape(out, instruction->shape, true);
    xp_buffer_printf(out, " %.*s(", XP_TEXT_ARG(instruction->opcode));
    if (hlo_is(instruction, "parameter")) xp_buffer_i64(out, instruction->message->parameter_number);
    if (hlo_is(instruction, "constant")) hlo_print_literal(out, XP_OR_EMPTY(instruction->message->literal));
    for (size_t i = 0; i < instruction->message->n_operand_ids; i++) {
        const hlo_instruction *operand = hlo_operand(module, instruction, i);
        hlo_print_separator(out, i, style.percent);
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
static void print_signature(xp_buffer *out, hlo_module *module, xp_wire packed, bool of_module) {
    const HloSignature *signature = xp_unpack(&module->state, &hlo_signature__descriptor, packed);
    xp_buffer_putc(out, '(');
    for (size_t i = 0; i < signature->n_parameters; i++) {
        hlo_print_separator(out, i, of_module);
        if (!of_module && i < signature->n_parameter_names)
            xp_buffer_printf(out, "%.*s: ", XP_TEXT_ARG(xp_bytes_text(signature->parameter_names[i])));
        hlo_print_shape(out, signature->parameters[i], of_module);
    }
    xp_buffer_puts(out, of_module ? ")->" : ") -> ");
    hlo_print_shape(out, XP_OR_EMPTY(signature->result), of_module);
}

static void print_aliases(xp_buffer *out, const HloAliases *aliases) {
    for (size_t i = 0; i < aliases->n_entries; i++) {
        const HloAlias *alias = aliases->entries[i];
        xp_buffer_puts(out, i ? ", {" : ", input_output_alias={ {");
        hlo_print_list(out, HLO_LIST(alias, output_part));
        xp_buffer_printf(out, "}: (%" PRId64 ", {", alias->parameter);
        hlo_print_list(out, HLO_LIST(alias, parameter_part));
        xp_buffer_puts(out, alias->kind == HLO_ALIAS__KIND__MUST ? "}, must-alias)" : "}, may-alias)");
    }
    if (aliases->n_entries) xp_buffer_puts(out, " }");
}

static void print_line(xp_buffer *out, const hlo_module *module, const hlo_instruction *instruction, hlo_style style) {
    bool is_root =
        instruction - module->instructions.items == module->computations.items[instruction->computation].root;
    xp_buffer_puts(out, is_root ? "  ROOT " : "  ");
    hlo_print_instruction(out, module, instruction, style);
    xp_buffer_putc(out, '\n');
}

/* In the order of `sequence` if there is one, else as stored. */
static void print_computation(xp_buffer *out, hlo_module *module, uint32_t index, hlo_list sequence, hlo_style style) {
    const hlo_computation *computation = &module->computations.items[index];
    if (index == module->entry) xp_buffer_puts(out, "ENTRY ");
    print_name(out, computation->name, style);
    if (style.percent) {
        xp_buffer_putc(out, ' ');
        print_signature(out, module, computation->signature, false);
    }
    xp_buffer_puts(out, " {\n");
    for (uint32_t i = 0; i < computation->count; i++) {
        const hlo_instruction *instruction = &module->instructions.items[computation->first + i];
        if (sequence.count)
            instruction = i < sequence.count ? hlo_resolve(module, instruction, (uint64_t)sequence.items[i]) : NULL;
        if (instruction) print_line(out, module, instruction, style);
    }
    xp_buffer_puts(out, "}\n\n");
}

void hlo_print_module(xp_buffer *out, hlo_module *module, hlo_style style) {
    xp_unpacker *state = &module->state;
    hlo_list *sequences = xp_arena_alloc(&state->arena, module->computations.count, sizeof *sequences);
    if (!sequences) {
        out->failed = true;
        return;
    }
    hlo_unpack_all(module);
    const HloSchedule *schedule = xp_unpack(state, &hlo_schedule__descriptor, module->schedule);
    for (size_t i = 0; !state->damaged && i < schedule->n_sequences; i++) {
        uint32_t index = xp_map_get(&module->computation_ids, schedule->sequences[i]->computation_id);
        const HloNumbers *ids = XP_OR_EMPTY(schedule->sequences[i]->instruction_ids);
        if (index != XP_NONE) sequences[index] = HLO_LIST(ids, items);
    }
    if (state->damaged) xp_buffer_puts(out, "// This program is cut off or damaged. What is whole of it follows.\n");
    xp_buffer_printf(out, "HloModule %.*s", XP_TEXT_ARG(module->name));
    if (module->schedule.at) xp_buffer_puts(out, ", is_scheduled=true");
    print_aliases(out, xp_unpack(state, &hlo_aliases__descriptor, module->aliases));
    xp_buffer_puts(out, ", entry_computation_layout={");
    print_signature(out, module, module->signature, true);
    xp_buffer_putc(out, '}');
    hlo_print_frontend_attributes(out, xp_unpack(state, &hlo_attributes__descriptor, module->attributes));
    xp_buffer_puts(out, "\n\n");
    for (uint32_t i = 0; i < module->computations.count; i++) print_computation(out, module, i, sequences[i], style);
    out->failed |= state->failed;
}
