#include "analysis/distributed/packing.h"

enum { MORE = 0x80, BITS_IN_A_BYTE = 7 };

/* The unknown comes first, then 0, -1, 1 and so on, seven bits at a time. */
void xp_pack_integer(xp_buffer *out, int64_t value) {
    uint64_t code = (value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1) + 1;
    for (; code >= MORE; code >>= BITS_IN_A_BYTE) xp_buffer_putc(out, (char)(code | MORE));
    xp_buffer_putc(out, (char)code);
}

void xp_pack_bytes(xp_buffer *out, xp_text bytes) {
    xp_pack_integer(out, (int64_t)bytes.size);
    xp_buffer_append(out, bytes.data, bytes.size);
}

void xp_pack_string(xp_buffer *out, const char *string) {
    xp_pack_bytes(out, string ? (xp_text){string, strlen(string) + 1} : xp_text_of(""));
}

void xp_pack_value(xp_buffer *out, xp_value value) {
    xp_pack_integer(out, value.type);
    if (value.type == XP_TEXT) xp_pack_string(out, value.text);
    else if (value.type != XP_NULL) xp_pack_integer(out, value.integer); /* of a real, its bits */
}

static int give_up(xp_unpacker *in) {
    *in = (xp_unpacker){xp_text_of(""), true};
    return 0;
}

int64_t xp_unpack_integer(xp_unpacker *in) {
    uint64_t code = 0;
    for (unsigned shift = 0; in->rest.size && shift < 64; shift += BITS_IN_A_BYTE) {
        uint8_t byte = (uint8_t)*in->rest.data;
        in->rest = xp_text_from(in->rest, 1);
        code |= (uint64_t)(byte % MORE) << shift;
        if (byte < MORE) return code--, (int64_t)(code & 1 ? ~(code >> 1) : code >> 1);
    }
    return give_up(in);
}

size_t xp_unpack_below(xp_unpacker *in, size_t limit) {
    uint64_t value = (uint64_t)xp_unpack_integer(in);
    return value < limit ? value : (size_t)give_up(in);
}

xp_text xp_unpack_bytes(xp_unpacker *in) {
    size_t size = xp_unpack_count(in);
    if (size > in->rest.size) size = (size_t)give_up(in);
    xp_text bytes = xp_text_head(in->rest, size);
    in->rest = xp_text_from(in->rest, size);
    return bytes;
}

const char *xp_unpack_string(xp_unpacker *in) {
    xp_text bytes = xp_unpack_bytes(in);
    if (bytes.size && bytes.data[bytes.size - 1]) give_up(in);
    return bytes.size && !in->failed ? bytes.data : NULL;
}

xp_value xp_unpack_value(xp_unpacker *in) {
    xp_type type = (xp_type)xp_unpack_below(in, XP_BOOLEAN + 1);
    if (type == XP_TEXT) return xp_string(xp_unpack_string(in));
    return type == XP_NULL ? xp_null() : (xp_value){type, .integer = xp_unpack_integer(in)};
}
