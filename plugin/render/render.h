/* render.h: tables as text for a terminal, JSON, CSV or HTML. In each, text from a trace stays text. */
#pragma once

#include "analysis/table.h"
#include "base/terminal.h"

typedef enum { XP_AS_TEXT, XP_AS_JSON, XP_AS_CSV, XP_AS_HTML } xp_rendering;

/* A long table may come in parts with the same columns. Set the first three, or only `format`, and zero the rest. */
typedef struct {
    xp_rendering format;
    xp_terminal terminal; /* that text is coloured for and fitted to */
    const char *title;    /* of an HTML page */
    bool started;
    bool has_page;      /* the HTML has begun, perhaps with another table */
    bool has_cut_cells; /* to fit the terminal */
    size_t rows;
} xp_renderer;

void xp_render_part(xp_renderer *renderer, const xp_table *table, xp_buffer *out);
/* For text and HTML, which may have several tables: ends any that has started, and puts a heading over the next. */
void xp_render_heading(xp_renderer *renderer, const char *title, xp_buffer *out);
void xp_render_end(xp_renderer *renderer, xp_buffer *out);

/* A cell as people read it, with the unit that its column's name ends in: "1.25 ms". */
void xp_render_cell(xp_buffer *out, const char *column, xp_value value);
/* With control characters spelt out, so that none reaches a terminal. */
void xp_render_plain(xp_buffer *out, const char *text);
/* The same, with "…" for the middle of a text that takes more columns. Returns whether it did. */
bool xp_render_shortened(xp_buffer *out, const char *text, size_t width);
/* Plain lines, broken between words at a terminal's edge. `lead` starts the first, and as many spaces the others. */
void xp_render_paragraph(xp_buffer *out, xp_terminal terminal, xp_style style, const char *lead, const char *text);
/* Spells out, as JSON would, the controls in text of any format, except for its line ends. */
void xp_render_harmless(xp_buffer *out, xp_text text);
