/* render.h: tables as text for a terminal, JSON, CSV or HTML. In each, text from a trace stays text. */
#pragma once

#include "analysis/table.h"

typedef enum { XP_AS_TEXT, XP_AS_JSON, XP_AS_CSV, XP_AS_HTML } xp_rendering;

/* A long table may come in parts with the same columns. Set `format` and zero the rest. */
typedef struct {
    xp_rendering format;
    bool started;
    bool has_page; /* the HTML has begun, perhaps with another table */
    size_t rows;
} xp_renderer;

void xp_render_part(xp_renderer *renderer, const xp_table *table, xp_buffer *out);
/* For HTML, where one page may have several tables: ends any that has started, and puts a heading over the next. */
void xp_render_heading(xp_renderer *renderer, const char *title, xp_buffer *out);
void xp_render_end(const xp_renderer *renderer, xp_buffer *out);

/* A cell as people read it, with the unit that its column's name ends in: "1.25 ms". */
void xp_render_cell(xp_buffer *out, const char *column, xp_value value);
/* With control characters spelt out, so that none reaches a terminal. */
void xp_render_plain(xp_buffer *out, const char *text);
