/* terminal_table.h: a table as columns of text. Use it through render.h. */
#pragma once

#include "render/render.h"

void xp_render_aligned(xp_renderer *renderer, const xp_table *table, xp_buffer *out);
