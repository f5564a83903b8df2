#include "model/value.h"

#include "base/json_writer.h"

const char *const xp_type_names[] = {
    [XP_NULL] = "any", [XP_INTEGER] = "integer", [XP_REAL] = "real", [XP_TEXT] = "text", [XP_BOOLEAN] = "boolean"};

void xp_value_print(xp_buffer *out, xp_value value) {
    switch (value.type) {
    case XP_NULL: break;
    case XP_INTEGER: xp_buffer_i64(out, value.integer); break;
    case XP_REAL: xp_buffer_real(out, value.real); break;
    case XP_TEXT: xp_buffer_utf8(out, xp_text_of(value.text)); break;
    case XP_BOOLEAN: xp_buffer_puts(out, value.integer ? "true" : "false"); break;
    }
}

void xp_json_value(xp_buffer *out, xp_value value) {
    switch (value.type) {
    case XP_NULL: xp_json_string(out, NULL); break;
    case XP_INTEGER: xp_json_integer(out, value.integer); break;
    case XP_REAL: xp_json_real(out, value.real); break;
    case XP_TEXT: xp_json_string(out, value.text); break;
    case XP_BOOLEAN: xp_json_bool(out, value.integer); break;
    }
}
