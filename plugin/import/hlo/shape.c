/* Shapes and constants: their sizes and their text. */
#include "import/hlo/hlo.h"

#include <inttypes.h>
#include <stdio.h>

enum { TUPLE = 13, DEEPEST_TUPLE = 32, POINTER_BYTES = 8 };

/* How a literal stores an element. */
typedef enum { UNREAD, PREDICATE, SIGNED, UNSIGNED, RAW_SIGNED, RAW_UNSIGNED, HALF, BFLOAT16, SINGLE, DOUBLE } encoding;

typedef struct {
    const char *name;
    uint8_t bytes, precision, encoding;
    size_t values; /* where a literal has them */
} element_type;

#define IN(field) offsetof(HloLiteral, field)

/* By XLA's PrimitiveType. */
static const element_type types[] = {
    {"?", 0, 0, UNREAD, 0},
    {"pred", 1, 0, PREDICATE, IN(preds)},
    {"s8", 1, XP_INT8, RAW_SIGNED, IN(s8s)},
    {"s16", 2, 0, RAW_SIGNED, IN(s16s)},
    {"s32", 4, 0, SIGNED, IN(s32s)},
    {"s64", 8, 0, SIGNED, IN(s64s)},
    {"u8", 1, XP_INT8, RAW_UNSIGNED, IN(u8s)},
    {"u16", 2, 0, RAW_UNSIGNED, IN(u16s)},
    {"u32", 4, 0, UNSIGNED, IN(u32s)},
    {"u64", 8, 0, UNSIGNED, IN(u64s)},
    {"f16", 2, XP_FP16, HALF, IN(f16s)},
    {"f32", 4, XP_FP32, SINGLE, IN(f32s)},
    {"f64", 8, XP_FP64, DOUBLE, IN(f64s)},
    {"tuple", 0, 0, UNREAD, 0},
    {"opaque", POINTER_BYTES, 0, UNREAD, 0},
    {"c64", 8, XP_FP32, UNREAD, 0},
    {"bf16", 2, XP_BF16, BFLOAT16, IN(bf16s)},
    {"token", 0, 0, UNREAD, 0},
    {"c128", 16, XP_FP64, UNREAD, 0},
    {"f8e5m2", 1, XP_FP8, UNREAD, 0},
    {"f8e4m3fn", 1, XP_FP8, UNREAD, 0},
    {"s4", 1, 0, UNREAD, 0},
    {"u4", 1, 0, UNREAD, 0},
    {"f8e4m3b11fnuz", 1, XP_FP8, UNREAD, 0},
    {"f8e5m2fnuz", 1, XP_FP8, UNREAD, 0},
    {"f8e4m3fnuz", 1, XP_FP8, UNREAD, 0},
    {"s2", 1, 0, UNREAD, 0},
    {"u2", 1, 0, UNREAD, 0},
    {"f8e4m3", 1, XP_FP8, UNREAD, 0},
    {"f8e3m4", 1, XP_FP8, UNREAD, 0},
    {"s1", 1, 0, UNREAD, 0},
    {"u1", 1, 0, UNREAD, 0},
    {"f4e2m1fn", 1, XP_FP4, UNREAD, 0},
    {"f8e8m0fnu", 1, XP_FP8, UNREAD, 0},
    {"buffer", 0, 0, UNREAD, 0},
    {"f6e3m2fn", 1, 0, UNREAD, 0},
    {"f6e2m3fn", 1, 0, UNREAD, 0},
};

static const element_type *type_of(const HloShape *shape) {
    return &types[shape->element_type < XP_COUNT(types) ? shape->element_type : 0];
}

bool hlo_is_tuple(const HloShape *shape) { return shape->element_type == TUPLE; }
xp_precision hlo_precision(const HloShape *shape) { return type_of(hlo_first_array(shape))->precision; }
const HloShape *hlo_first_array(const HloShape *shape) { return hlo_is_tuple(shape) ? hlo_element(shape, 0) : shape; }

const HloShape *hlo_element(const HloShape *shape, int64_t index) {
    return (uint64_t)index < shape->n_elements ? shape->elements[index] : (const HloShape *)xp_empty_message;
}

double hlo_dimension(const HloShape *shape, int64_t index) {
    int64_t size = hlo_item(HLO_LIST(shape, dimensions), index);
    return size < 0 ? NAN : (double)size;
}

static double measure(const HloShape *shape, bool in_bytes, unsigned depth) { // NOLINT(misc-no-recursion)
    const element_type *type = type_of(shape);
    if (type == types || depth > DEEPEST_TUPLE) return NAN;
    double total = 0;
    if (hlo_is_tuple(shape)) {
        for (size_t i = 0; i < shape->n_elements; i++) total += measure(shape->elements[i], in_bytes, depth + 1);
        return total;
    }
    total = 1;
    for (size_t i = 0; i < shape->n_dimensions; i++) total *= hlo_dimension(shape, (int64_t)i);
    int64_t packed_bits = in_bytes ? XP_OR_EMPTY(shape->layout)->element_bits : 0;
    if (packed_bits > 0 && packed_bits < 8) return ceil(total * (double)packed_bits / 8);
    return in_bytes ? total * type->bytes : total;
}

double hlo_elements(const HloShape *shape) { return measure(shape, false, 0); }
double hlo_bytes(const HloShape *shape) { return measure(shape, true, 0); }
double hlo_table_bytes(const HloShape *tuple) { return (double)tuple->n_elements * POINTER_BYTES; }

void hlo_print_list(xp_buffer *out, hlo_list numbers) {
    for (size_t i = 0; i < numbers.count; i++) {
        if (i) xp_buffer_putc(out, ',');
        xp_buffer_i64(out, numbers.items[i]);
    }
}

void hlo_print_separator(xp_buffer *out, size_t index, bool with_marks) {
    if (index) xp_buffer_puts(out, ", ");
    if (with_marks && index && index % 5 == 0) xp_buffer_printf(out, "/*index=%zu*/", index);
}

/* As in {1,0:T(8,128)S(1)}. A scalar shows one only if it has more than the order of its dimensions. */
static void print_layout(xp_buffer *out, const HloLayout *layout) {
    bool has_more = layout->n_tiles || layout->tail_alignment > 1 || layout->element_bits || layout->memory_space;
    if (!has_more && !layout->n_minor_to_major) return;
    xp_buffer_putc(out, '{');
    hlo_print_list(out, HLO_LIST(layout, minor_to_major));
    if (has_more) xp_buffer_puts(out, layout->n_tiles ? ":T" : ":");
    for (size_t i = 0; i < layout->n_tiles; i++) {
        xp_buffer_putc(out, '(');
        hlo_print_list(out, HLO_LIST(layout->tiles[i], items));
        xp_buffer_putc(out, ')');
    }
    if (layout->tail_alignment > 1) xp_buffer_printf(out, "L(%" PRId64 ")", layout->tail_alignment);
    if (layout->element_bits) xp_buffer_printf(out, "E(%" PRId64 ")", layout->element_bits);
    if (layout->memory_space) xp_buffer_printf(out, "S(%" PRId64 ")", layout->memory_space);
    xp_buffer_putc(out, '}');
}

// NOLINTNEXTLINE(misc-no-recursion)
static void print_shape(xp_buffer *out, const HloShape *shape, bool with_layout, unsigned depth) {
    if (hlo_is_tuple(shape) && depth < DEEPEST_TUPLE) {
        xp_buffer_putc(out, '(');
        for (size_t i = 0; i < shape->n_elements; i++) {
            hlo_print_separator(out, i, true);
            print_shape(out, shape->elements[i], with_layout, depth + 1);
        }
        xp_buffer_putc(out, ')');
        return;
    }
    xp_buffer_puts(out, type_of(shape)->name);
    xp_buffer_putc(out, '[');
    for (size_t i = 0; i < shape->n_dimensions; i++) {
        if (i) xp_buffer_putc(out, ',');
        if (i < shape->n_is_dynamic && shape->is_dynamic[i]) xp_buffer_puts(out, "<=");
        xp_buffer_i64(out, shape->dimensions[i]);
    }
    xp_buffer_putc(out, ']');
    if (with_layout) print_layout(out, XP_OR_EMPTY(shape->layout));
}

void hlo_print_shape(xp_buffer *out, const HloShape *shape, bool with_layout) {
    print_shape(out, shape, with_layout, 0);
}

static double decode_real(uint64_t bits, encoding how) {
    if (how == HALF) {
        int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
        double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
        if (exponent == 31) size = fraction ? NAN : INFINITY;
        return bits >> 15 ? -size : size;
    }
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)(how == BFLOAT16 ? bits << 16 : bits)};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return how == DOUBLE ? wide.value : single.value;
}

/* In the digits that its type is sure to hold if they read back as the same number, else in those that always do. */
static void print_real(xp_buffer *out, double value, encoding how) {
    static const int min[] = {[HALF] = 5, [BFLOAT16] = 4, [SINGLE] = 6, [DOUBLE] = 15};
    char text[32];
    snprintf(text, sizeof text, "%.*g", min[how], value);
    if (how == SINGLE && strtof(text, NULL) != (float)value) snprintf(text, sizeof text, "%.9g", value);
    if (how == DOUBLE && strtod(text, NULL) != value) snprintf(text, sizeof text, "%.17g", value);
    xp_buffer_puts(out, text);
}

static void print_element(xp_buffer *out, xp_wire *values, const element_type *type) {
    uint64_t bits = 0;
    unsigned unused = (64 - 8U * type->bytes) % 64;
    if (!(type->encoding <= UNSIGNED ? xp_wire_varint(values, &bits) : xp_wire_fixed(values, type->bytes, &bits)))
        xp_buffer_putc(out, '?');
    else if (type->encoding == PREDICATE) xp_buffer_puts(out, bits ? "true" : "false");
    else if (type->encoding == SIGNED) xp_buffer_i64(out, (int64_t)bits);
    else if (type->encoding == RAW_SIGNED) xp_buffer_i64(out, (int64_t)(bits << unused) >> unused);
    else if (type->encoding < HALF) xp_buffer_printf(out, "%" PRIu64, bits);
    else print_real(out, decode_real(bits, type->encoding), type->encoding);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void print_elements(xp_buffer *out, xp_wire *values, const HloShape *shape, size_t dimension) {
    if (dimension == shape->n_dimensions) {
        print_element(out, values, type_of(shape));
        return;
    }
    bool is_row = dimension + 1 == shape->n_dimensions;
    xp_buffer_puts(out, is_row ? "{" : "{ ");
    for (int64_t i = 0; i < shape->dimensions[dimension]; i++) {
        if (i) xp_buffer_puts(out, ", ");
        print_elements(out, values, shape, dimension + 1);
    }
    xp_buffer_puts(out, is_row ? "}" : " }");
}

void hlo_print_literal(xp_buffer *out, const HloLiteral *literal) {
    enum { MAX_ELEMENTS = 10 };
    const HloShape *shape = XP_OR_EMPTY(literal->shape);
    const element_type *type = type_of(shape);
    double count = hlo_elements(shape);
    if (type->encoding && count >= 1 && count <= MAX_ELEMENTS && shape->n_dimensions <= DEEPEST_TUPLE) {
        xp_wire values = xp_bytes_wire(*(const ProtobufCBinaryData *)((const char *)literal + type->values));
        print_elements(out, &values, shape, 0);
    } else xp_buffer_puts(out, "{...}");
}
