/* The index of a module, and what an instruction says of itself. */
#include "import/hlo/hlo.h"

#include "proto/hlo.fields.h"

#include <inttypes.h>

/* Like xp_wire_next, but the last field may be cut short, so that the whole ones inside it can still be read. */
static bool next_field(hlo_module *self, xp_wire *message, xp_field *f) {
    if (xp_wire_next(message, f)) return true;
    if (xp_wire_done(*message)) return false;
    self->state.damaged = true;
    if (!xp_wire_header(message, f) || (f->tag & 7) != XP_WIRE_BYTES) return false;
    f->bytes = *message;
    message->at = message->end;
    return true;
}

/* Only its name is read as yet, which comes first. */
static bool add_instruction(hlo_module *self, xp_wire message) {
    hlo_instruction instruction = {.packed = message, .computation = (uint32_t)self->computations.count};
    xp_text name = xp_text_of("");
    for (xp_field f; !name.size && xp_wire_next(&message, &f);)
        if (f.tag == XP_TAG(HloInstruction_name, BYTES)) name = xp_wire_text(f.bytes);
    self->state.damaged |= !name.size && !xp_wire_done(message);
    if (!xp_map_put(&self->by_name, xp_text_hash(name), (uint32_t)self->instructions.count)) return false;
    return xp_vec_push(&self->instructions, instruction);
}

static bool add_computation(hlo_module *self, xp_wire message) {
    hlo_computation computation = {.name = {"", 0}, .first = (uint32_t)self->instructions.count, .root = XP_NONE};
    uint64_t id = 0;
    for (xp_field f; next_field(self, &message, &f);) {
        if (f.tag == XP_TAG(HloComputation_name, BYTES)) computation.name = xp_wire_text(f.bytes);
        if (f.tag == XP_TAG(HloComputation_signature, BYTES)) computation.signature = f.bytes;
        if (f.tag == XP_TAG(HloComputation_id, VARINT)) id = f.value;
        if (f.tag == XP_TAG(HloComputation_root_id, VARINT)) computation.root_id = f.value;
        if (f.tag == XP_TAG(HloComputation_instructions, BYTES) && !add_instruction(self, f.bytes)) return false;
    }
    computation.count = (uint32_t)self->instructions.count - computation.first;
    if (!xp_map_put(&self->computation_ids, id, (uint32_t)self->computations.count)) return false;
    return xp_vec_push(&self->computations, computation);
}

bool hlo_index(hlo_module *out, xp_text bytes) {
    *out = (hlo_module){.name = {"", 0}, .entry = XP_NONE, .state.arena.uses_huge_pages = true};
    xp_wire module = {0}, stacks = {0};
    xp_field f;
    for (xp_wire rest = xp_wire_of(bytes.data, bytes.size); next_field(out, &rest, &f);) {
        if (f.tag == XP_TAG(HloProto_module, BYTES)) module = f.bytes;
        if (f.tag == XP_TAG(HloProto_assignment, BYTES)) out->assignment = f.bytes;
    }
    uint64_t entry_id = 0;
    bool ok = true;
    while (ok && next_field(out, &module, &f)) switch (f.tag) {
        case XP_TAG(HloModule_name, BYTES): out->name = xp_wire_text(f.bytes); break;
        case XP_TAG(HloModule_computations, BYTES): ok = add_computation(out, f.bytes); break;
        case XP_TAG(HloModule_signature, BYTES): out->signature = f.bytes; break;
        case XP_TAG(HloModule_entry_id, VARINT): entry_id = f.value; break;
        case XP_TAG(HloModule_schedule, BYTES): out->schedule = f.bytes; break;
        case XP_TAG(HloModule_aliases, BYTES): out->aliases = f.bytes; break;
        case XP_TAG(HloModule_stacks, BYTES): stacks = f.bytes; break;
        case XP_TAG(HloModule_attributes, BYTES): out->attributes = f.bytes; break;
        case XP_TAG(HloModule_payloads, BYTES): ok = xp_vec_push(&out->payloads, f.bytes); break;
        default: break;
        }
    out->stacks = xp_unpack(&out->state, &hlo_stack_index__descriptor, stacks);
    out->entry = xp_map_get(&out->computation_ids, entry_id);
    out->state.damaged |= out->entry == XP_NONE;
    return ok && !out->state.failed;
}

void hlo_free(hlo_module *module) {
    free(module->instructions.items);
    free(module->computations.items);
    free(module->payloads.items);
    xp_map_free(&module->by_name);
    xp_map_free(&module->by_id);
    xp_map_free(&module->computation_ids);
    xp_arena_free(&module->state.arena);
}

void hlo_unpack_computation(hlo_module *module, hlo_computation *computation) {
    if (computation->is_unpacked || !computation->count) return;
    computation->is_unpacked = true;
    for (uint32_t i = computation->first; i < computation->first + computation->count; i++) {
        hlo_instruction *instruction = &module->instructions.items[i];
        const HloInstruction *message = xp_unpack(&module->state, &hlo_instruction__descriptor, instruction->packed);
        instruction->message = message;
        instruction->shape = XP_OR_EMPTY(message->shape);
        instruction->name = xp_bytes_text(message->name);
        instruction->opcode = xp_bytes_text(message->opcode);
        module->state.failed |= !xp_map_put(&module->by_id, message->id, i);
    }
    const hlo_instruction *last = &module->instructions.items[computation->first + computation->count - 1];
    const hlo_instruction *root = hlo_resolve(module, last, computation->root_id);
    if (root) computation->root = (uint32_t)(root - module->instructions.items);
}

void hlo_unpack_all(hlo_module *module) {
    for (size_t i = 0; i < module->computations.count; i++)
        hlo_unpack_computation(module, &module->computations.items[i]);
}

const hlo_instruction *hlo_find(hlo_module *module, xp_text name) {
    uint32_t index = xp_map_get(&module->by_name, xp_text_hash(name));
    if (index == XP_NONE) return NULL;
    const hlo_instruction *found = &module->instructions.items[index];
    hlo_unpack_computation(module, &module->computations.items[found->computation]);
    return found;
}

/* Newer versions keep the computation in an id's upper half, which a reference may leave out. */
const hlo_instruction *hlo_resolve(const hlo_module *module, const hlo_instruction *user, uint64_t id) {
    /* Ids usually count up with the instructions, and a guess is far quicker than the map. */
    uint64_t guess = (uint64_t)(user - module->instructions.items) + (id - user->message->id);
    if (guess < module->instructions.count) {
        const hlo_instruction *near = &module->instructions.items[guess];
        if (near->computation == user->computation && near->message->id == id) return near;
    }
    const uint64_t ids[] = {id, (user->message->id & ~(uint64_t)UINT32_MAX) | (uint32_t)id};
    for (size_t i = 0; i < XP_COUNT(ids); i++) {
        uint32_t index = xp_map_get(&module->by_id, ids[i]);
        if (index != XP_NONE && module->instructions.items[index].computation == user->computation)
            return &module->instructions.items[index];
    }
    return NULL;
}

const hlo_instruction *hlo_operand(const hlo_module *module, const hlo_instruction *of, size_t index) {
    return index < of->message->n_operand_ids ? hlo_resolve(module, of, of->message->operand_ids[index]) : NULL;
}

hlo_computation *hlo_called(const hlo_module *module, const hlo_instruction *caller, size_t index) {
    if (index >= caller->message->n_called_ids) return NULL;
    uint32_t found = xp_map_get(&module->computation_ids, caller->message->called_ids[index]);
    return found == XP_NONE ? NULL : &module->computations.items[found];
}

const HloShape *hlo_operand_shape(const hlo_module *module, const hlo_instruction *of, size_t index) {
    const hlo_instruction *operand = hlo_operand(module, of, index);
    return operand ? operand->shape : (const HloShape *)xp_empty_message;
}

bool hlo_is_elementwise(const hlo_instruction *instruction) {
    return hlo_is(instruction,
                  "add multiply convert subtract select compare divide maximum minimum and or xor not negate abs "
                  "exponential tanh rsqrt sqrt log power acos acosh asin asinh atan2 atanh bitcast-convert cbrt ceil "
                  "clamp complex cosh cosine count-leading-zeros erf exponential-minus-one floor imag is-finite "
                  "log-plus-one logistic mulhi popcnt real reduce-precision remainder round-nearest-afz "
                  "round-nearest-even shift-left shift-right-arithmetic shift-right-logical sign sine sinh "
                  "stochastic-convert tan");
}

static const char *convolution_category(const HloWindow *window) {
    bool base = false, dilated = false;
    for (size_t i = 0; i < window->n_dimensions; i++) {
        base |= window->dimensions[i]->base_dilation > 1;
        dilated |= window->dimensions[i]->window_dilation > 1;
    }
    if (base) return dilated ? "convolution base-dilated window-dilated" : "convolution base-dilated";
    return dilated ? "convolution window-dilated" : "convolution";
}

xp_text hlo_category(const hlo_instruction *instruction) {
    xp_text fusion = xp_bytes_text(instruction->message->fusion_kind);
    if (xp_text_is(fusion, "kLoop")) return xp_text_of("loop fusion");
    if (xp_text_is(fusion, "kInput")) return xp_text_of("input fusion");
    if (xp_text_is(fusion, "kOutput")) return xp_text_of("output fusion");
    if (xp_text_is(fusion, "kCustom")) return xp_text_of("custom fusion");
    if (hlo_is(instruction, "convolution"))
        return xp_text_of(convolution_category(XP_OR_EMPTY(instruction->message->window)));
    if (hlo_is(instruction, "copy transpose reshape dynamic-reshape")) return xp_text_of("data formatting");
    bool is_elementwise = hlo_is(instruction, "constant") || hlo_is_elementwise(instruction);
    return is_elementwise ? xp_text_of("non-fusion elementwise") : instruction->opcode;
}

xp_text hlo_settings(const hlo_module *module, const hlo_instruction *instruction) {
    const HloPayload *payload = instruction->message->backend_config_payload;
    if (!payload) return xp_bytes_text(instruction->message->backend_config);
    if (payload->source_case == HLO_PAYLOAD__SOURCE_VALUE) return xp_bytes_text(payload->value);
    return payload->id < module->payloads.count ? xp_wire_text(module->payloads.items[payload->id]) : xp_text_of("");
}

const HloAttribute *hlo_attribute(const hlo_instruction *instruction, const char *key) {
    const HloAttributes *attributes = XP_OR_EMPTY(instruction->message->attributes);
    for (size_t i = 0; i < attributes->n_entries; i++)
        if (xp_text_is(xp_bytes_text(attributes->entries[i]->key), key)) return attributes->entries[i];
    return NULL;
}

/* The stack index numbers its entries from 1. */
static bool is_entry(int64_t id, size_t count) { return (uint64_t)id - 1 < count; }

/* False if there is no such frame, or it has no file. */
static bool print_frame(xp_buffer *out, const HloStackIndex *stacks, int64_t id, bool with_column) {
    if (!is_entry(id, stacks->n_frames)) return false;
    int64_t location_id = stacks->frames[id - 1]->location_id;
    if (!is_entry(location_id, stacks->n_locations)) return false;
    const HloLocation *location = stacks->locations[location_id - 1];
    if (!is_entry(location->file_id, stacks->n_files)) return false;
    xp_text file = xp_bytes_text(stacks->files[location->file_id - 1]);
    if (!file.size) return false;
    xp_buffer_printf(out, "%.*s:%" PRId64, XP_TEXT_ARG(file), location->line);
    if (with_column) xp_buffer_printf(out, ":%" PRId64 "\n", location->column);
    return true;
}

void hlo_print_source(xp_buffer *out, const hlo_module *module, const HloMetadata *metadata) {
    xp_text file = xp_bytes_text(metadata->source_file);
    if (file.size) xp_buffer_printf(out, "%.*s:%" PRId64, XP_TEXT_ARG(file), metadata->source_line);
    else print_frame(out, module->stacks, metadata->stack_frame_id, false);
}

/* A frame's parent comes before it in the index, so only damage could lead round in a circle. */
void hlo_print_stack(xp_buffer *out, const hlo_module *module, const HloMetadata *metadata) {
    for (int64_t id = metadata->stack_frame_id, child = INT64_MAX; id < child;) {
        if (!print_frame(out, module->stacks, id, true)) return;
        child = id;
        id = module->stacks->frames[id - 1]->parent_id;
    }
}
