/* The index of a module, and what an instruction says of itself. */
#include "import/hlo/hlo.h"

#include <inttypes.h>

enum { STACK_FILE = 1, STACK_LOCATION = 3, STACK_ENTRY = 4, FRAME_LOCATION = 1, FRAME_PARENT = 2 };
enum { LOCATION_FILE = 1, LOCATION_LINE = 3, LOCATION_COLUMN = 4 };
enum { PAYLOAD_VALUE = 1, PAYLOAD_ID = 2 };

/* Like xp_wire_next, but the last field may be cut short, so that the whole ones inside it can still be read. */
static bool next_field(hlo_module *self, xp_wire *message, xp_field *f) {
    if (xp_wire_next(message, f)) return true;
    if (xp_wire_done(*message)) return false;
    self->damaged = true;
    if (!xp_wire_header(message, f) || (f->tag & 7) != XP_WIRE_BYTES) return false;
    f->bytes = *message;
    message->at = message->end;
    return true;
}

static bool add_instruction(hlo_module *self, xp_wire message) {
    hlo_instruction instruction = {message, HLO_NOTHING, HLO_NOTHING,
                                   {"", 0}, {"", 0},     .computation = (uint32_t)self->computations.count};
    for (xp_field f; xp_wire_next(&message, &f);) switch (f.tag) {
        case XP_TAG(NAME, BYTES): instruction.name = xp_wire_text(f.bytes); break;
        case XP_TAG(OPCODE, BYTES): instruction.opcode = xp_wire_text(f.bytes); break;
        case XP_TAG(SHAPE, BYTES): instruction.shape = f.bytes; break;
        case XP_TAG(ID, VARINT): instruction.id = f.value; break;
        case XP_TAG(OPERANDS, BYTES): instruction.operands = f.bytes; break;
        default: break;
        }
    self->damaged |= !xp_wire_done(message);
    uint32_t index = (uint32_t)self->instructions.count;
    return xp_vec_push(&self->instructions, instruction) && xp_map_put(&self->by_id, instruction.id, index) &&
           xp_map_put(&self->by_name, xp_text_hash(instruction.name), index);
}

static bool add_computation(hlo_module *self, xp_wire message) {
    hlo_computation computation = {message, {"", 0}, (uint32_t)self->instructions.count, .root = XP_NONE};
    uint64_t id = 0, root_id = 0;
    for (xp_field f; next_field(self, &message, &f);) {
        if (f.tag == XP_TAG(COMPUTATION_NAME, BYTES)) computation.name = xp_wire_text(f.bytes);
        if (f.tag == XP_TAG(COMPUTATION_ID, VARINT)) id = f.value;
        if (f.tag == XP_TAG(ROOT_ID, VARINT)) root_id = f.value;
        if (f.tag == XP_TAG(COMPUTATION_INSTRUCTION, BYTES) && !add_instruction(self, f.bytes)) return false;
    }
    computation.count = (uint32_t)self->instructions.count - computation.first;
    const hlo_instruction *root =
        computation.count ? hlo_resolve(self, xp_vec_last(&self->instructions), root_id) : NULL;
    if (root) computation.root = (uint32_t)(root - self->instructions.items);
    return xp_map_put(&self->computation_ids, id, (uint32_t)self->computations.count) &&
           xp_vec_push(&self->computations, computation);
}

static bool add_stacks(hlo_module *self, xp_wire stacks) {
    for (xp_field f; xp_wire_next(&stacks, &f);)
        if ((f.tag == XP_TAG(STACK_FILE, BYTES) && !xp_vec_push(&self->files, f.bytes)) ||
            (f.tag == XP_TAG(STACK_LOCATION, BYTES) && !xp_vec_push(&self->locations, f.bytes)) ||
            (f.tag == XP_TAG(STACK_ENTRY, BYTES) && !xp_vec_push(&self->frames, f.bytes)))
            return false;
    return true;
}

bool hlo_index(hlo_module *out, xp_text bytes) {
    *out = (hlo_module){HLO_NOTHING, HLO_NOTHING, .entry = XP_NONE};
    xp_wire rest = xp_wire_of(bytes.data, bytes.size);
    for (xp_field f; next_field(out, &rest, &f);) {
        if (f.tag == XP_TAG(PROTO_MODULE, BYTES)) out->message = f.bytes;
        if (f.tag == XP_TAG(PROTO_ASSIGNMENT, BYTES)) out->assignment = f.bytes;
    }
    rest = out->message;
    for (xp_field f; next_field(out, &rest, &f);)
        if ((f.tag == XP_TAG(MODULE_COMPUTATION, BYTES) && !add_computation(out, f.bytes)) ||
            (f.tag == XP_TAG(MODULE_STACKS, BYTES) && !add_stacks(out, f.bytes)) ||
            (f.tag == XP_TAG(MODULE_PAYLOAD, BYTES) && !xp_vec_push(&out->payloads, f.bytes)))
            return false;
    out->entry = xp_map_get(&out->computation_ids, (uint64_t)hlo_number(out->message, MODULE_ENTRY));
    out->damaged |= out->entry == XP_NONE;
    return true;
}

void hlo_free(hlo_module *module) {
    free(module->instructions.items);
    free(module->computations.items);
    free(module->files.items);
    free(module->locations.items);
    free(module->frames.items);
    free(module->payloads.items);
    xp_map_free(&module->by_name);
    xp_map_free(&module->by_id);
    xp_map_free(&module->computation_ids);
}

const hlo_instruction *hlo_find(const hlo_module *module, xp_text name) {
    uint32_t index = xp_map_get(&module->by_name, xp_text_hash(name));
    return index == XP_NONE ? NULL : &module->instructions.items[index];
}

/* Newer versions keep the computation in an id's upper half, which a reference may leave out. */
const hlo_instruction *hlo_resolve(const hlo_module *module, const hlo_instruction *user, uint64_t id) {
    /* Ids usually count up with the instructions, and a guess is far quicker than the map. */
    uint64_t guess = (uint64_t)(user - module->instructions.items) + (id - user->id);
    if (guess < module->instructions.count) {
        const hlo_instruction *near = &module->instructions.items[guess];
        if (near->id == id && near->computation == user->computation) return near;
    }
    const uint64_t ids[] = {id, (user->id & ~(uint64_t)UINT32_MAX) | (uint32_t)id};
    for (size_t i = 0; i < XP_COUNT(ids); i++) {
        uint32_t index = xp_map_get(&module->by_id, ids[i]);
        if (index != XP_NONE && module->instructions.items[index].computation == user->computation)
            return &module->instructions.items[index];
    }
    return NULL;
}

hlo_computation *hlo_called(const hlo_module *module, const hlo_instruction *caller, int64_t index) {
    int64_t id = hlo_item(hlo_field(caller->message, CALLS), index);
    uint32_t found = id < 0 ? XP_NONE : xp_map_get(&module->computation_ids, (uint64_t)id);
    return found == XP_NONE ? NULL : &module->computations.items[found];
}

xp_wire hlo_operand_shape(const hlo_module *module, const hlo_instruction *of, int64_t index) {
    int64_t id = hlo_item(of->operands, index);
    const hlo_instruction *operand = id < 0 ? NULL : hlo_resolve(module, of, (uint64_t)id);
    return operand ? operand->shape : HLO_NOTHING;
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

static const char *convolution_category(xp_wire window) {
    bool base = false, dilated = false;
    for (xp_wire dimension; hlo_next(&window, ITEMS, &dimension);) {
        base |= hlo_number(dimension, BASE_DILATION) > 1;
        dilated |= hlo_number(dimension, WINDOW_DILATION) > 1;
    }
    if (base) return dilated ? "convolution base-dilated window-dilated" : "convolution base-dilated";
    return dilated ? "convolution window-dilated" : "convolution";
}

xp_text hlo_category(const hlo_instruction *instruction) {
    xp_text fusion = hlo_text(instruction->message, FUSION_KIND);
    if (xp_text_is(fusion, "kLoop")) return xp_text_of("loop fusion");
    if (xp_text_is(fusion, "kInput")) return xp_text_of("input fusion");
    if (xp_text_is(fusion, "kOutput")) return xp_text_of("output fusion");
    if (xp_text_is(fusion, "kCustom")) return xp_text_of("custom fusion");
    if (hlo_is(instruction, "convolution"))
        return xp_text_of(convolution_category(hlo_field(instruction->message, WINDOW)));
    if (hlo_is(instruction, "copy transpose reshape dynamic-reshape")) return xp_text_of("data formatting");
    bool is_elementwise = hlo_is(instruction, "constant") || hlo_is_elementwise(instruction);
    return is_elementwise ? xp_text_of("non-fusion elementwise") : instruction->opcode;
}

xp_text hlo_settings(const hlo_module *module, const hlo_instruction *instruction) {
    xp_wire rest = instruction->message, payload;
    if (!hlo_next(&rest, SETTINGS_PAYLOAD, &payload)) return hlo_text(instruction->message, SETTINGS);
    uint64_t id = (uint64_t)hlo_number(payload, PAYLOAD_ID);
    bool is_shared = !hlo_has(payload, PAYLOAD_VALUE) && id < module->payloads.count;
    return is_shared ? xp_wire_text(module->payloads.items[id]) : hlo_text(payload, PAYLOAD_VALUE);
}

/* The stack index numbers its entries from 1. */
#define ENTRY(vec, id) ((uint64_t)(id) - 1 < (vec).count ? (vec).items[(uint64_t)(id) - 1] : HLO_NOTHING)

/* False if the frame has no file. */
static bool print_frame(xp_buffer *out, const hlo_module *module, xp_wire frame, bool with_column) {
    int64_t location_id = hlo_number(frame, FRAME_LOCATION);
    xp_wire location = ENTRY(module->locations, location_id);
    int64_t file_id = hlo_number(location, LOCATION_FILE);
    xp_text file = xp_wire_text(ENTRY(module->files, file_id));
    if (!file.size) return false;
    xp_buffer_printf(out, "%.*s:%" PRId64, XP_TEXT_ARG(file), hlo_number(location, LOCATION_LINE));
    if (with_column) xp_buffer_printf(out, ":%" PRId64 "\n", hlo_number(location, LOCATION_COLUMN));
    return true;
}

void hlo_print_source(xp_buffer *out, const hlo_module *module, xp_wire metadata) {
    xp_text file = hlo_text(metadata, SOURCE_FILE);
    int64_t frame_id = hlo_number(metadata, STACK_FRAME);
    if (file.size) xp_buffer_printf(out, "%.*s:%" PRId64, XP_TEXT_ARG(file), hlo_number(metadata, SOURCE_LINE));
    else print_frame(out, module, ENTRY(module->frames, frame_id), false);
}

/* A frame's parent comes before it in the index, so only damage could lead round in a circle. */
void hlo_print_stack(xp_buffer *out, const hlo_module *module, xp_wire metadata) {
    for (int64_t id = hlo_number(metadata, STACK_FRAME), child = INT64_MAX; id < child;) {
        xp_wire frame = ENTRY(module->frames, id);
        if (!print_frame(out, module, frame, true)) return;
        child = id;
        id = hlo_number(frame, FRAME_PARENT);
    }
}
