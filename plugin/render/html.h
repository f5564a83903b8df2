/* html.h: the parts of a page that has no script and loads nothing. */
#pragma once

#include "analysis/table.h"

/* Up to and with the page's heading. `more_style` is CSS. */
void xp_html_begin(xp_buffer *out, const char *title, const char *more_style);
void xp_html_end(xp_buffer *out);

/* Safe between tags and within quotes, and shortened as by xp_render_shortened. */
void xp_html_text(xp_buffer *out, const char *text, size_t width);
/* A value with its unit, as text. */
void xp_html_value(xp_buffer *out, const char *column, xp_value value, size_t width);
/* Our own words, in which `backticks` mark code. */
void xp_html_prose(xp_buffer *out, const char *text, size_t width);

/* A table's cell, and the heading over such cells. */
void xp_html_cell(xp_buffer *out, const char *column, xp_value value, size_t width);
void xp_html_column(xp_buffer *out, const char *title, const char *help, bool has_numbers);
