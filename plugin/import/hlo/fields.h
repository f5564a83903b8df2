/* fields.h: field numbers from XLA's hlo.proto and xla_data.proto, and ways to pick fields out of a message.
 * A field that is absent reads as zero or empty, as protobuf has it. */
#pragma once

#include "proto/wire.h"

enum { PROTO_MODULE = 1, PROTO_ASSIGNMENT = 3 };
enum {
    MODULE_NAME = 1,
    MODULE_COMPUTATION = 3,
    MODULE_SIGNATURE = 4,
    MODULE_ENTRY = 6,
    MODULE_SCHEDULE = 7,
    MODULE_ALIASES = 8,
    MODULE_STACKS = 17,
    MODULE_ATTRIBUTES = 19,
    MODULE_PAYLOAD = 22
};
enum { COMPUTATION_NAME = 1, COMPUTATION_INSTRUCTION = 2, COMPUTATION_SIGNATURE = 4, COMPUTATION_ID = 5, ROOT_ID = 6 };
enum {
    NAME = 1,
    OPCODE = 2,
    SHAPE = 3,
    METADATA = 7,
    LITERAL = 8,
    PARAMETER_NUMBER = 9,
    FUSION_KIND = 11,
    TUPLE_INDEX = 13,
    DIMENSIONS = 14,
    WINDOW = 15,
    CONVOLUTION = 16,
    SLICES = 17,
    EXPONENT_BITS = 18,
    MANTISSA_BITS = 19,
    DYNAMIC_SLICE_SIZES = 20,
    PADDING = 21,
    CHANNEL = 26,
    CALL_TARGET = 28,
    DOT = 30,
    FFT_TYPE = 31,
    FFT_LENGTH = 32,
    GATHER = 33,
    GATHER_SIZES = 34,
    ID = 35,
    OPERANDS = 36,
    PREDECESSORS = 37,
    CALLS = 38,
    SHARDING = 40,
    SETTINGS = 43,
    IS_HOST_TRANSFER = 47,
    SCATTER = 48,
    REPLICA_GROUPS = 49,
    FEATURE_GROUPS = 50,
    PRECISIONS = 51,
    SOURCE_TARGET = 52,
    BATCH_GROUPS = 58,
    IS_STABLE = 60,
    REPLICATION = 61,
    DIRECTION = 63,
    HAS_SIDE_EFFECT = 65,
    INDICES_ARE_SORTED = 67,
    ATTRIBUTES = 68,
    UNIQUE_INDICES = 69,
    USES_GLOBAL_IDS = 71,
    COMPARISON_TYPE = 72,
    TOP_K = 81,
    DEVICE_LIST = 87,
    RAGGED_DOT = 90,
    IOTA_DEVICE_LIST = 92,
    MESH_DEVICE_LIST = 93,
    SETTINGS_PAYLOAD = 99
};
enum { OP_TYPE = 1, OP_NAME = 2, SOURCE_FILE = 3, SOURCE_LINE = 4, DEDUPLICATED_NAME = 12, STACK_FRAME = 15 };
enum { ELEMENT_TYPE = 2, SHAPE_SIZES = 3, TUPLE_SHAPE = 4, LAYOUT = 5, IS_DYNAMIC = 6 };
enum { MINOR_TO_MAJOR = 1, TILE = 6, ELEMENT_BITS = 7, MEMORY_SPACE = 8, TAIL_ALIGNMENT = 16 };
enum { WINDOW_SIZE = 1, STRIDE, PADDING_LOW, PADDING_HIGH, WINDOW_DILATION, BASE_DILATION, WINDOW_REVERSAL };
enum {
    KERNEL_INPUT_FEATURE = 3,
    KERNEL_OUTPUT_FEATURE = 4,
    KERNEL_SPATIAL = 6,
    INPUT_BATCH = 7,
    INPUT_FEATURE = 8,
    OUTPUT_BATCH = 9,
    OUTPUT_FEATURE = 10,
    INPUT_SPATIAL = 11,
    OUTPUT_SPATIAL = 12
};
/* Many messages are one list, and a map's entries are pairs. */
enum { ITEMS = 1, KEY = 1, VALUE = 2 };

#define HLO_NOTHING xp_wire_of("", 0)

/* Advances to the message's next field of that number that holds bytes. */
static inline bool hlo_next(xp_wire *message, unsigned number, xp_wire *out) {
    for (xp_field f; xp_wire_next(message, &f);)
        if (f.tag == XP_TAG(number, BYTES)) return *out = f.bytes, true;
    return false;
}

static inline bool hlo_has(xp_wire message, unsigned number) {
    xp_wire found;
    return hlo_next(&message, number, &found);
}

/* A message, or a packed list of numbers. */
static inline xp_wire hlo_field(xp_wire message, unsigned number) {
    xp_wire found = HLO_NOTHING;
    hlo_next(&message, number, &found);
    return found;
}

static inline xp_text hlo_text(xp_wire message, unsigned number) { return xp_wire_text(hlo_field(message, number)); }

static inline int64_t hlo_number(xp_wire message, unsigned number) {
    for (xp_field f; xp_wire_next(&message, &f);)
        if (f.tag == XP_TAG(number, VARINT)) return (int64_t)f.value;
    return 0;
}

/* Of a packed list; -1 past its end. */
static inline int64_t hlo_item(xp_wire list, int64_t index) {
    for (uint64_t item; index >= 0 && xp_wire_varint(&list, &item); index--)
        if (!index) return (int64_t)item;
    return -1;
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
