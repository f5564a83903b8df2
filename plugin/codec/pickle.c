/* The opcodes of protocols 2 to 5 that build plain data, named as in Python's pickletools. */
#include "codec/pickle.h"

#include <inttypes.h>

enum {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    BINBYTES = 'B',
    SHORT_BINBYTES = 'C',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2,
    TUPLE3,
    NEWTRUE,
    NEWFALSE,
    LONG1,
    SHORT_BINUNICODE = 0x8c,
    BINUNICODE8,
    EMPTY_SET = 0x8f,
    ADDITEMS,
    MEMOIZE = 0x94,
    FRAME
};

/* The bytes of the number that follows each opcode. */
static const uint8_t operand_size[256] = {
    [BINBYTES] = 4,   [SHORT_BINBYTES] = 1,   [BINFLOAT] = 8,    [BININT] = 4, [BININT1] = 1,     [BININT2] = 2,
    [BINUNICODE] = 4, [BINGET] = 1,           [LONG_BINGET] = 4, [BINPUT] = 1, [LONG_BINPUT] = 4, [PROTO] = 1,
    [LONG1] = 1,      [SHORT_BINUNICODE] = 1, [BINUNICODE8] = 8, [FRAME] = 8,
};

typedef struct {
    pickle_document *pickle;
    xp_window window;
    uint64_t offset;
    XP_VEC(pickle_object) stack, memo;
    xp_error *err;
} machine;

static bool fail_damaged(const machine *self) {
    return xp_fail(self->err, XP_CORRUPT, "is a pickle that is cut off or damaged at byte %" PRIu64, self->offset);
}

static const uint8_t *take(machine *self, uint64_t size) {
    if (size > self->window.input->size - self->offset) {
        fail_damaged(self);
        return NULL;
    }
    self->offset += size;
    return xp_window_at(&self->window, self->offset - size, size, self->err);
}

static uint64_t little_endian(const uint8_t *bytes, size_t size, bool is_signed) {
    uint64_t number = is_signed && size && bytes[size - 1] >> 7 ? UINT64_MAX : 0;
    while (size--) number = number << 8 | bytes[size];
    return number;
}

static bool push(machine *self, pickle_object object) {
    return xp_vec_push(&self->stack, object) || xp_fail_memory(self->err);
}
static bool push_integer(machine *self, int64_t number) {
    return push(self, (pickle_object){PICKLE_INTEGER, .integer = number});
}

static bool push_string(machine *self, uint64_t size) {
    const uint8_t *bytes = take(self, size);
    if (!bytes) return false;
    const char *string = xp_strings_add(&self->pickle->strings, (xp_text){(const char *)bytes, size});
    pickle_object object = {PICKLE_STRING, (uint32_t)self->pickle->places.count, .string = string};
    if (self->pickle->keeps_places && !xp_vec_push(&self->pickle->places, (pickle_place){self->offset - size, size}))
        return xp_fail_memory(self->err);
    return string ? push(self, object) : xp_fail_memory(self->err);
}

/* Moves the stack's objects from `first` on into the container. */
static bool move_into(machine *self, pickle_container *container, size_t first) {
    size_t count = self->stack.count - first;
    if (!xp_vec_reserve(&container->objects, container->objects.count + count)) return xp_fail_memory(self->err);
    for (size_t i = first; i < first + count; i++)
        container->objects.items[container->objects.count++] = self->stack.items[i];
    self->stack.count = first;
    return true;
}

/* Of the top `count` objects, and in place of them and of a mark below them if there is one. */
static bool push_container(machine *self, bool is_dictionary, size_t count, bool marked) {
    if (self->stack.count < marked || count > self->stack.count - marked) return fail_damaged(self);
    pickle_container *container = xp_arena_alloc(&self->pickle->arena, 1, sizeof *container);
    if (!container) return xp_fail_memory(self->err);
    container->is_dictionary = is_dictionary;
    container->older = self->pickle->newest;
    self->pickle->newest = container;
    if (!move_into(self, container, self->stack.count - count)) return false;
    self->stack.count -= marked;
    return push(self, (pickle_object){is_dictionary ? PICKLE_DICTIONARY : PICKLE_LIST, .container = container});
}

/* The same, but into the container below them. */
static bool extend(machine *self, bool is_dictionary, size_t count, bool marked) {
    if (count + marked >= self->stack.count || (is_dictionary && count % 2)) return fail_damaged(self);
    pickle_object target = self->stack.items[self->stack.count - count - marked - 1];
    if (target.type != (is_dictionary ? PICKLE_DICTIONARY : PICKLE_LIST)) return fail_damaged(self);
    if (!move_into(self, target.container, self->stack.count - count)) return false;
    self->stack.count -= marked;
    return true;
}

static size_t above_mark(const machine *self) {
    size_t count = 0;
    while (count < self->stack.count && self->stack.items[self->stack.count - count - 1].type != PICKLE_MARK) count++;
    return count;
}

/* Picklers count their entries up, from 0 or 1. */
static bool memoize(machine *self, uint64_t index) {
    if (!self->stack.count || index > self->memo.count + 1) return fail_damaged(self);
    while (self->memo.count <= index)
        if (!xp_vec_push(&self->memo, (pickle_object){0})) return xp_fail_memory(self->err);
    self->memo.items[index] = *xp_vec_last(&self->stack);
    return true;
}

static bool step(machine *self, uint8_t opcode, uint64_t operand) {
    const uint8_t *bytes;
    switch (opcode) {
    case PROTO:
    case FRAME: return true;
    case MARK: return push(self, (pickle_object){.type = PICKLE_MARK});
    case NONE:
    case BINFLOAT: return push(self, (pickle_object){0});
    case NEWTRUE:
    case NEWFALSE: return push_integer(self, opcode == NEWTRUE);
    case BININT:
    case BININT1:
    case BININT2: return push_integer(self, (int64_t)operand);
    case LONG1: {
        if (!(bytes = take(self, operand))) return false;
        return push_integer(self, (int64_t)little_endian(bytes, operand, true));
    }
    case BINBYTES:
    case SHORT_BINBYTES:
    case BINUNICODE:
    case BINUNICODE8:
    case SHORT_BINUNICODE: return push_string(self, operand);
    case EMPTY_DICT:
    case EMPTY_LIST:
    case EMPTY_SET:
    case EMPTY_TUPLE: return push_container(self, opcode == EMPTY_DICT, 0, false);
    case TUPLE1:
    case TUPLE2:
    case TUPLE3: return push_container(self, false, opcode - TUPLE1 + 1U, false);
    case TUPLE: return push_container(self, false, above_mark(self), true);
    case APPEND: return extend(self, false, 1, false);
    case SETITEM: return extend(self, true, 2, false);
    case APPENDS:
    case ADDITEMS:
    case SETITEMS: return extend(self, opcode == SETITEMS, above_mark(self), true);
    case MEMOIZE: return memoize(self, self->memo.count);
    case BINPUT:
    case LONG_BINPUT: return memoize(self, operand);
    case BINGET:
    case LONG_BINGET: return operand < self->memo.count ? push(self, self->memo.items[operand]) : fail_damaged(self);
    default:
        return xp_fail(self->err, XP_INVALID,
                       "is a pickle of more than plain data (opcode 0x%02x at byte %" PRIu64
                       "), so it is no memory snapshot; nothing in it was run",
                       opcode, self->offset - 1);
    }
}

static bool run_machine(machine *self) {
    for (const uint8_t *bytes; (bytes = take(self, 1));) {
        uint8_t opcode = *bytes, size = operand_size[opcode];
        if (opcode == STOP) return self->stack.count == 1 || fail_damaged(self);
        if (!(bytes = take(self, size)) || !step(self, opcode, little_endian(bytes, size, opcode == BININT))) break;
    }
    return false;
}

bool pickle_document_load(pickle_document *pickle, const xp_input *input, xp_error *err) {
    machine self = {pickle, {.input = input, .read_ahead = 1 << 18}, .err = err};
    bool ok = run_machine(&self);
    if (ok) pickle->root = self.stack.items[0];
    pickle->size = self.offset;
    free(self.window.bytes);
    free(self.stack.items);
    free(self.memo.items);
    return ok;
}

void pickle_document_free(pickle_document *pickle) {
    for (const pickle_container *next = pickle->newest; next; next = next->older) free(next->objects.items);
    free(pickle->places.items);
    xp_arena_free(&pickle->arena);
    xp_strings_free(&pickle->strings);
}

pickle_object pickle_get(pickle_object dictionary, const char *key) {
    for (size_t i = 0; dictionary.type == PICKLE_DICTIONARY && i < dictionary.container->objects.count; i += 2)
        if (strcmp(pickle_string(pickle_item(dictionary, i)), key) == 0) return pickle_item(dictionary, i + 1);
    return (pickle_object){0};
}
