/* The critical path as the timeline draws it: at most a few pieces for each pixel. */
#include "analysis/analysis.h"
#include "server/page/page.h"

enum { PIXELS = 4000 };

typedef struct {
    int64_t row, lane;
    xp_span span;
} segment;

static void write_segment(xp_buffer *out, segment drawn) {
    if (drawn.span.start == drawn.span.end) return;
    xp_json_open(out, '[');
    xp_json_integer(out, drawn.row);
    xp_json_integer(out, drawn.lane);
    xp_json_integer(out, drawn.span.start);
    xp_json_integer(out, drawn.span.end);
    xp_buffer_putc(out, ']');
}

/* Time in which nothing was recorded has the row -1. */
static segment segment_of(const xp_timeline *timeline, const xp_table *path, size_t piece) {
    int64_t start = xp_table_cell(path, piece, "start_ps").integer;
    segment drawn = {-1, 0, {start, start + xp_table_cell(path, piece, "duration_ps").integer}};
    xp_value id = xp_table_cell(path, piece, "event_id");
    if (id.type == XP_NULL) return drawn;
    xp_event_ref event = xp_run_event(timeline->run, (uint32_t)id.integer);
    const xp_row *row = &timeline->rows.items[timeline->row_of_track[event.track->id]];
    return (segment){row->id, xp_lane_of(&row->lanes, event.index), drawn.span};
}

bool xp_answer_path(xp_request *request, xp_error *err) {
    const xp_timeline *timeline = xp_page_timeline(request, err);
    xp_table path = {0};
    bool ok = timeline && xp_analyse(&xp_critical_path, request->run, &request->selection, &path, err);
    xp_span window = request->selection.window;
    int64_t pixel = ok ? (XP_MIN(window.end, request->run->duration) - window.start) / PIXELS : 0;
    segment open = {0};
    xp_json_open(&request->body, '[');
    for (size_t i = 0; ok && i < xp_table_rows(&path); i++) {
        segment next = segment_of(timeline, &path, i);
        if (!xp_span_overlap(next.span, window)) continue;
        bool is_thin = next.span.end - open.span.start < pixel;
        bool goes_on = next.span.start == open.span.end && next.row == open.row && next.lane == open.lane;
        if (next.span.start >= open.span.end && open.span.end > open.span.start && (is_thin || goes_on))
            open.span.end = next.span.end;
        else {
            write_segment(&request->body, open);
            open = next;
        }
    }
    write_segment(&request->body, open);
    xp_buffer_putc(&request->body, ']');
    xp_table_free(&path);
    return ok;
}
