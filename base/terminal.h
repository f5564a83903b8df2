/* terminal.h: what a terminal can show, and how much room text takes on one. */
#pragma once

#include "base/buffer.h"

/* All zeros is a pipe or a file. */
typedef struct {
    size_t columns; /* 0 unless it is a terminal */
    bool has_colour;
} xp_terminal;

/* It has no colour if NO_COLOR is set, or TERM is dumb. */
xp_terminal xp_terminal_at(int fd);

typedef enum { XP_UNSTYLED, XP_BOLD, XP_FAINT, XP_RED, XP_GREEN, XP_YELLOW } xp_style;

/* The code that starts a style, or with XP_UNSTYLED ends it; empty without colour. */
const char *xp_style_code(xp_terminal terminal, xp_style style);
void xp_print_styled(xp_buffer *out, xp_terminal terminal, xp_style style, const char *text);

/* Of text without control characters. An ideograph takes two columns, and a combining accent none. */
size_t xp_text_width(xp_text text);
/* Its longest start, or end, that takes no more columns. */
xp_text xp_text_left(xp_text text, size_t width);
xp_text xp_text_right(xp_text text, size_t width);
