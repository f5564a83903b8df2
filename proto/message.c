#include "proto/message.h"

#include <assert.h>

/* protobuf-c has no limits of its own: it recurses into nested messages, and copies a message each time that its field
 * comes again. It allocates for every message, so the allocator is where both are stopped. */
enum { MAX_STACK_BYTES = 128 << 10, MAX_GROWTH = 256 };

const uint64_t xp_empty_message[128];

typedef struct {
    xp_unpacker *unpacker;
    uintptr_t first_frame;
    size_t room;
} allocator_state;

static void *allocate(void *context, size_t size) {
    allocator_state *self = context;
    if (size > self->room || self->first_frame - (uintptr_t)__builtin_frame_address(0) > MAX_STACK_BYTES) return NULL;
    self->room -= size;
    void *block = xp_arena_alloc(&self->unpacker->arena, 1, size);
    self->unpacker->failed |= !block;
    return block;
}

static void leave_to_arena(void *context, void *block) {
    (void)context;
    (void)block;
}

static const void *try_unpack(xp_unpacker *unpacker, const ProtobufCMessageDescriptor *type, xp_wire bytes) {
    size_t size = xp_wire_size(bytes);
    allocator_state state = {unpacker, (uintptr_t)__builtin_frame_address(0), type->sizeof_message + MAX_GROWTH * size};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};
    return protobuf_c_message_unpack(type, &allocator, size, bytes.at);
}

/* protobuf-c takes all or nothing, so each field is tried alone. */
static const void *unpack_sound_fields(xp_unpacker *unpacker, const ProtobufCMessageDescriptor *type, xp_wire bytes) {
    xp_buffer sound = {0};
    const uint8_t *start = bytes.at;
    for (xp_field f; xp_wire_next(&bytes, &f); start = bytes.at) {
        xp_wire field = {start, bytes.at};
        xp_unpacker trial = {0};
        if (try_unpack(&trial, type, field)) xp_buffer_append(&sound, field.at, xp_wire_size(field));
        unpacker->failed |= trial.failed;
        xp_arena_free(&trial.arena);
    }
    unpacker->failed |= sound.failed;
    xp_text text = xp_buffer_text(&sound);
    const void *message = try_unpack(unpacker, type, xp_wire_of(text.data, text.size));
    xp_buffer_free(&sound);
    return message;
}

const void *xp_unpack(xp_unpacker *unpacker, const ProtobufCMessageDescriptor *type, xp_wire bytes) {
    assert(type->sizeof_message <= sizeof xp_empty_message);
    const void *message = try_unpack(unpacker, type, bytes);
    if (!message && !unpacker->failed) {
        unpacker->damaged = true;
        message = unpack_sound_fields(unpacker, type, bytes);
    }
    return message ? message : xp_empty_message;
}

void *xp_new_messages(xp_arena *arena, const ProtobufCMessageDescriptor *type, size_t count) {
    void **pointers = (void **)xp_arena_alloc(arena, count, sizeof *pointers);
    char *messages = xp_arena_alloc(arena, count, type->sizeof_message);
    if (!pointers || !messages) return NULL;
    for (size_t i = 0; i < count; i++) {
        pointers[i] = messages + i * type->sizeof_message;
        protobuf_c_message_init(type, pointers[i]);
    }
    return (void *)pointers;
}

void xp_pack(xp_buffer *out, const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    char *bytes = size ? xp_buffer_extend(out, size) : NULL;
    if (bytes) protobuf_c_message_pack(message, (uint8_t *)bytes);
}
