/* Shapes and constants: their sizes and their text. */
#include "import/hlo/hlo.h"

#include <inttypes.h>
#include <stdio.h>

enum { TUPLE = 13, DEEPEST_TUPLE = 32, POINTER_BYTES = 8 };

/* How a literal stores an element. */
typedef enum { UNREAD, PREDICATE, SIGNED, UNSIGNED, RAW_SIGNED, RAW_UNSIGNED, HALF, BFLOAT16, SINGLE, DOUBLE } encoding;

typedef struct {
    const char *name;
    uint8_t bytes, precision, literal_field, encoding;
} element_type;

/* By XLA's PrimitiveType. */
static const element_type types[] = {
    {"?", 0, 0, 0, UNREAD},
    {"pred", 1, 0, 2, PREDICATE},
    {"s8", 1, XP_INT8, 15, RAW_SIGNED},
    {"s16", 2, 0, 17, RAW_SIGNED},
    {"s32", 4, 0, 4, SIGNED},
    {"s64", 8, 0, 5, SIGNED},
    {"u8", 1, XP_INT8, 3, RAW_UNSIGNED},
    {"u16", 2, 0, 16, RAW_UNSIGNED},
    {"u32", 4, 0, 6, UNSIGNED},
    {"u64", 8, 0, 7, UNSIGNED},
    {"f16", 2, XP_FP16, 11, HALF},
    {"f32", 4, XP_FP32, 8, SINGLE},
    {"f64", 8, XP_FP64, 9, DOUBLE},
    {"tuple", 0, 0, 0, UNREAD},
    {"opaque", POINTER_BYTES, 0, 0, UNREAD},
    {"c64", 8, XP_FP32, 0, UNREAD},
    {"bf16", 2, XP_BF16, 13, BFLOAT16},
    {"token", 0, 0, 0, UNREAD},
    {"c128", 16, XP_FP64, 0, UNREAD},
    {"f8e5m2", 1, XP_FP8, 0, UNREAD},
    {"f8e4m3fn", 1, XP_FP8, 0, UNREAD},
    {"s4", 1, 0, 0, UNREAD},
    {"u4", 1, 0, 0, UNREAD},
    {"f8e4m3b11fnuz", 1, XP_FP8, 0, UNREAD},
    {"f8e5m2fnuz", 1, XP_FP8, 0, UNREAD},
    {"f8e4m3fnuz", 1, XP_FP8, 0, UNREAD},
    {"s2", 1, 0, 0, UNREAD},
    {"u2", 1, 0, 0, UNREAD},
    {"f8e4m3", 1, XP_FP8, 0, UNREAD},
    {"f8e3m4", 1, XP_FP8, 0, UNREAD},
    {"s1", 1, 0, 0, UNREAD},
    {"u1", 1, 0, 0, UNREAD},
    {"f4e2m1fn", 1, XP_FP4, 0, UNREAD},
    {"f8e8m0fnu", 1, XP_FP8, 0, UNREAD},
    {"buffer", 0, 0, 0, UNREAD},
    {"f6e3m2fn", 1, 0, 0, UNREAD},
    {"f6e2m3fn", 1, 0, 0, UNREAD},
};

static const element_type *type_of(xp_wire shape) {
    uint64_t type = (uint64_t)hlo_number(shape, ELEMENT_TYPE);
    return &types[type < XP_COUNT(types) ? type : 0];
}

bool hlo_is_tuple(xp_wire shape) { return hlo_number(shape, ELEMENT_TYPE) == TUPLE; }
xp_precision hlo_precision(xp_wire shape) { return type_of(hlo_first_array(shape))->precision; }
xp_wire hlo_first_array(xp_wire shape) { return hlo_is_tuple(shape) ? hlo_element(shape, 0) : shape; }

xp_wire hlo_element(xp_wire shape, int64_t index) {
    for (xp_wire element; index >= 0 && hlo_next(&shape, TUPLE_SHAPE, &element); index--)
        if (!index) return element;
    return HLO_NOTHING;
}

double hlo_dimension(xp_wire shape, int64_t index) {
    int64_t size = hlo_item(hlo_field(shape, SHAPE_SIZES), index);
    return size < 0 ? NAN : (double)size;
}

static double measure(xp_wire shape, bool in_bytes, unsigned depth) { // NOLINT(misc-no-recursion)
    const element_type *type = type_of(shape);
    if (type == types || depth > DEEPEST_TUPLE) return NAN;
    double total = 0;
    if (type == &types[TUPLE]) {
        for (xp_wire element; hlo_next(&shape, TUPLE_SHAPE, &element);) total += measure(element, in_bytes, depth + 1);
        return total;
    }
    uint64_t size;
    total = 1;
    for (xp_wire sizes = hlo_field(shape, SHAPE_SIZES); xp_wire_varint(&sizes, &size);)
        total *= size > INT64_MAX ? NAN : (double)size;
    int64_t packed_bits = in_bytes ? hlo_number(hlo_field(shape, LAYOUT), ELEMENT_BITS) : 0;
    if (packed_bits > 0 && packed_bits < 8) return ceil(total * (double)packed_bits / 8);
    return in_bytes ? total * type->bytes : total;
}

double hlo_elements(xp_wire shape) { return measure(shape, false, 0); }
double hlo_bytes(xp_wire shape) { return measure(shape, true, 0); }

double hlo_table_bytes(xp_wire tuple) {
    double bytes = 0;
    for (xp_wire element; hlo_next(&tuple, TUPLE_SHAPE, &element);) bytes += POINTER_BYTES;
    return bytes;
}

void hlo_print_list(xp_buffer *out, xp_wire numbers, const char *separator) {
    for (uint64_t number; xp_wire_varint(&numbers, &number);) {
        xp_buffer_i64(out, (int64_t)number);
        if (!xp_wire_done(numbers)) xp_buffer_puts(out, separator);
    }
}

/* As in {1,0:T(8,128)S(1)}. A scalar shows one only if it has more than the order of its dimensions. */
static void print_layout(xp_buffer *out, xp_wire layout) {
    int64_t alignment = hlo_number(layout, TAIL_ALIGNMENT), bits = hlo_number(layout, ELEMENT_BITS),
            space = hlo_number(layout, MEMORY_SPACE);
    bool is_tiled = hlo_has(layout, TILE), has_more = is_tiled || alignment > 1 || bits || space;
    if (!has_more && !hlo_has(layout, MINOR_TO_MAJOR)) return;
    xp_buffer_putc(out, '{');
    hlo_print_list(out, hlo_field(layout, MINOR_TO_MAJOR), ",");
    if (has_more) xp_buffer_puts(out, is_tiled ? ":T" : ":");
    for (xp_wire tile; hlo_next(&layout, TILE, &tile);) {
        xp_buffer_putc(out, '(');
        hlo_print_list(out, hlo_field(tile, ITEMS), ",");
        xp_buffer_putc(out, ')');
    }
    if (alignment > 1) xp_buffer_printf(out, "L(%" PRId64 ")", alignment);
    if (bits) xp_buffer_printf(out, "E(%" PRId64 ")", bits);
    if (space) xp_buffer_printf(out, "S(%" PRId64 ")", space);
    xp_buffer_putc(out, '}');
}

static void print_shape(xp_buffer *out, xp_wire shape, bool with_layout, unsigned depth) { // NOLINT(misc-no-recursion)
    if (hlo_is_tuple(shape) && depth < DEEPEST_TUPLE) {
        xp_buffer_putc(out, '(');
        xp_wire element;
        for (size_t i = 0; hlo_next(&shape, TUPLE_SHAPE, &element); i++) {
            if (i) xp_buffer_puts(out, ", ");
            if (i && i % 5 == 0) xp_buffer_printf(out, "/*index=%zu*/", i);
            print_shape(out, element, with_layout, depth + 1);
        }
        xp_buffer_putc(out, ')');
        return;
    }
    xp_buffer_puts(out, type_of(shape)->name);
    xp_buffer_putc(out, '[');
    xp_wire sizes = hlo_field(shape, SHAPE_SIZES), dynamic = hlo_field(shape, IS_DYNAMIC);
    for (uint64_t size, is_bound; xp_wire_varint(&sizes, &size);) {
        if (xp_wire_varint(&dynamic, &is_bound) && is_bound) xp_buffer_puts(out, "<=");
        xp_buffer_i64(out, (int64_t)size);
        if (!xp_wire_done(sizes)) xp_buffer_putc(out, ',');
    }
    xp_buffer_putc(out, ']');
    if (with_layout) print_layout(out, hlo_field(shape, LAYOUT));
}

void hlo_print_shape(xp_buffer *out, xp_wire shape, bool with_layout) { print_shape(out, shape, with_layout, 0); }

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
static void print_elements(xp_buffer *out, xp_wire *values, const element_type *type, xp_wire sizes) {
    uint64_t size;
    if (!xp_wire_varint(&sizes, &size)) {
        print_element(out, values, type);
        return;
    }
    bool is_row = xp_wire_done(sizes);
    xp_buffer_puts(out, is_row ? "{" : "{ ");
    for (uint64_t i = 0; i < size; i++) {
        if (i) xp_buffer_puts(out, ", ");
        print_elements(out, values, type, sizes);
    }
    xp_buffer_puts(out, is_row ? "}" : " }");
}

void hlo_print_literal(xp_buffer *out, xp_wire literal) {
    enum { LITERAL_SHAPE = 1, MAX_ELEMENTS = 10 };
    xp_wire shape = hlo_field(literal, LITERAL_SHAPE), sizes = hlo_field(shape, SHAPE_SIZES);
    const element_type *type = type_of(shape);
    xp_wire values = hlo_field(literal, type->literal_field);
    double count = hlo_elements(shape);
    if (type->encoding && count >= 1 && count <= MAX_ELEMENTS && xp_wire_size(sizes) <= DEEPEST_TUPLE)
        print_elements(out, &values, type, sizes);
    else xp_buffer_puts(out, "{...}");
}
