/* json_writer.h: writing JSON into a buffer. Values and keys put in their own commas. */
#pragma once

#include "base/buffer.h"

/* Starts a member; its value comes next. */
void xp_json_key(xp_buffer *out, const char *key);
/* `bracket` is '{' or '['. Close with xp_buffer_putc. */
void xp_json_open(xp_buffer *out, char bracket);
/* Text that is already JSON. */
void xp_json_raw(xp_buffer *out, const char *json);
/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void xp_json_string(xp_buffer *out, const char *string);
void xp_json_text(xp_buffer *out, xp_text text);
/* Past 2^53, where readers would round it, a string. */
void xp_json_integer(xp_buffer *out, int64_t value);
/* Infinities and NaN are null. */
void xp_json_real(xp_buffer *out, double value);
void xp_json_bool(xp_buffer *out, bool value);

/* A member whose value is written by xp_json_<type>. */
#define xp_json_member(out, key, type, value) (xp_json_key(out, key), xp_json_##type(out, value))
