/* Single events: their details, the links between them, and search. */
#include "server/page/page.h"
#include "timeline/search.h"

enum { MAX_LINKS = 200, MAX_FLOWS = 2000, MAX_LABELS = 5000 };

typedef struct {
    const xp_row *row;
    uint32_t index;
} place;

static place place_of(const xp_timeline *timeline, uint32_t id) {
    xp_event_ref event = xp_run_event(timeline->run, id);
    return (place){&timeline->rows.items[timeline->row_of_track[event.track->id]], event.index};
}

static bool read_place(const xp_request *request, xp_timeline *timeline, place *out, xp_error *err) {
    int64_t row = -1, index = -1, id = -1;
    if (xp_parameter(request, "id")) {
        if (!xp_integer_parameter(request, "id", &id, err)) return false;
        if (id < 0 || id >= request->run->event_count) return xp_fail(err, XP_NOT_FOUND, "the run has no such event");
        *out = place_of(timeline, (uint32_t)id);
        return xp_timeline_row(timeline, out->row->id, err);
    }
    if (!xp_integer_parameter(request, "row", &row, err)) return false;
    if (!xp_integer_parameter(request, "event", &index, err)) return false;
    if (!(out->row = xp_timeline_row(timeline, row, err))) return false;
    out->index = (uint32_t)index;
    return (out->row->events && index >= 0 && index < out->row->events->count) ||
           xp_fail(err, XP_NOT_FOUND, "that row has no such event");
}

/* Leaves the object open. */
static void write_place(xp_buffer *out, place at) {
    const xp_symbol *symbol = xp_row_symbol(at.row, at.index);
    xp_json_open(out, '{');
    xp_json_member(out, "row", integer, at.row->id);
    xp_json_member(out, "lane", integer, xp_lane_of(&at.row->lanes, at.index));
    xp_json_member(out, "event", integer, at.index);
    xp_json_member(out, "label", string, symbol->label);
    xp_json_member(out, "kind", string, xp_kind_names[symbol->kind]);
    xp_json_member(out, "start_ps", integer, at.row->events->start[at.index]);
    xp_json_member(out, "duration_ps", integer, at.row->events->duration[at.index]);
}

/* A derived span covers many instructions, so it has only what they share. */
static void write_op(xp_buffer *out, const xp_op *op, bool derived) {
    xp_json_open(out, '{');
    xp_json_member(out, "name", string, op->name);
    xp_json_member(out, "type", string, op->type);
    xp_json_member(out, "program", string, derived ? NULL : op->program);
    xp_json_member(out, "instruction", string, derived ? NULL : op->instruction);
    xp_json_member(out, "category", string, derived ? NULL : op->category);
    xp_json_member(out, "expression", string, derived ? NULL : op->expression);
    xp_json_member(out, "source", string, derived ? NULL : op->source);
    xp_buffer_putc(out, '}');
}

static bool write_site(xp_buffer *out, xp_timeline *timeline, place at, xp_error *err) {
    const xp_site *site = &(const xp_site){0};
    if (at.row->type == XP_ROW_EVENTS) {
        const xp_sites *sites = xp_timeline_sites(timeline, err);
        if (!sites) return false;
        site = xp_site_of(sites, at.row->track->first_event + at.index);
    }
    xp_json_member(out, "layer", string, site->layer);
    xp_json_member(out, "pass", string, xp_pass_names[site->pass]);
    xp_json_member(out, "source", string, site->source);
    return true;
}

static void write_arg(void *out, const char *key, xp_value value) {
    xp_json_open(out, '[');
    xp_json_string(out, key);
    xp_json_value(out, value);
    xp_buffer_putc(out, ']');
}

static void write_links(xp_buffer *out, const xp_timeline *timeline, xp_links links, bool incoming) {
    for (size_t i = 0; i < XP_MIN(links.count, MAX_LINKS); i++) {
        write_place(out, place_of(timeline, incoming ? links.items[i].from : links.items[i].to));
        xp_json_member(out, "direction", string, incoming ? "in" : "out");
        xp_buffer_putc(out, '}');
    }
}

typedef XP_VEC(xp_link) link_list;

/* A request is linked to all that was done for it. Of its tokens, only the first is listed. */
static bool list_request_links(const xp_serving *serving, uint32_t id, link_list *causes, link_list *effects) {
    bool has_token = false;
    for (size_t i = 0; i < serving->parts.count; i++) {
        const xp_request_part *part = &serving->parts.items[i];
        xp_link link = {serving->requests.items[part->request].event, part->event};
        if (link.to == id && !xp_vec_push(causes, link)) return false;
        if (link.from != id || (part->type == XP_TOKEN && has_token)) continue;
        has_token |= part->type == XP_TOKEN;
        if (!xp_vec_push(effects, link)) return false;
    }
    return true;
}

bool xp_answer_event(xp_request *request, xp_error *err) {
    xp_timeline *timeline = xp_page_timeline(request, err);
    place at;
    if (!timeline || !read_place(request, timeline, &at, err)) return false;
    const xp_run *run = request->run;
    const xp_symbol *symbol = xp_row_symbol(at.row, at.index);
    bool derived = at.row->type != XP_ROW_EVENTS;
    xp_buffer *out = &request->body;
    write_place(out, at);
    xp_json_member(out, "name", string, symbol->name);
    xp_json_member(out, "self_ps", value,
                   derived ? xp_null() : xp_integer(xp_event_self_time(at.row->events, at.index)));
    xp_json_member(out, "step", value, xp_integer(xp_step_number(run, at.row->events->origin[at.index].step)));
    if (!write_site(out, timeline, at, err)) return false;
    xp_json_key(out, "op");
    if (symbol->op == XP_NONE) xp_json_value(out, xp_null());
    else write_op(out, &run->ops.items[symbol->op], derived);

    uint32_t id = derived ? 0 : at.row->track->first_event + at.index, end = derived ? 0 : id + 1;
    xp_json_member(out, "args", open, '[');
    if (!derived && !xp_event_args(run, xp_run_event(run, id), write_arg, out, err)) return false;
    xp_buffer_putc(out, ']');
    xp_links causes = xp_links_to(run, id, end), effects = xp_links_from(run, id, end);
    link_list requests = {0}, parts = {0};
    out->failed |= !derived && !list_request_links(&run->serving, id, &requests, &parts);
    xp_json_member(out, "link_count", integer, (int64_t)(causes.count + effects.count + requests.count + parts.count));
    xp_json_member(out, "links", open, '[');
    write_links(out, timeline, causes, true);
    write_links(out, timeline, (xp_links){requests.items, requests.count}, true);
    write_links(out, timeline, (xp_links){parts.items, parts.count}, false);
    write_links(out, timeline, effects, false);
    free(requests.items);
    free(parts.items);
    xp_buffer_puts(out, "]}");
    return true;
}

static bool read_search_start(const xp_request *request, xp_timeline *timeline, xp_search_place *from, xp_error *err) {
    *from = (xp_search_place){0, -1};
    if (!xp_parameter(request, "row")) return xp_integer_parameter(request, "from_ps", &from->start, err);
    place at;
    if (!read_place(request, timeline, &at, err)) return false;
    from->start = at.row->events->start[at.index];
    if (at.row->type == XP_ROW_EVENTS) from->id = at.row->track->first_event + at.index;
    return true;
}

/* An event may match by a name that the timeline does not show, so the page is told which labels to highlight. */
static void write_labels(xp_buffer *out, const xp_run *run, const bool *matches) {
    xp_map written = {0};
    xp_json_member(out, "labels", open, '[');
    for (size_t i = 0; i < run->symbols.count && written.count < MAX_LABELS; i++) {
        const char *label = run->symbols.items[i].label;
        if (!matches[i] || xp_map_get(&written, (uintptr_t)label) != XP_NONE) continue;
        out->failed |= !xp_map_put(&written, (uintptr_t)label, 0);
        xp_json_string(out, label);
    }
    xp_buffer_putc(out, ']');
    xp_map_free(&written);
}

bool xp_answer_search(xp_request *request, xp_error *err) {
    const char *text;
    xp_search_place from;
    xp_timeline *timeline = xp_required(request, "text", &text, err) ? xp_page_timeline(request, err) : NULL;
    if (!timeline || !read_search_start(request, timeline, &from, err)) return false;
    bool *matches = xp_match_symbols(request->run, text, xp_parameter(request, "exact") ? XP_EQUALS : XP_CONTAINS);
    if (!matches) return xp_fail_memory(err);
    xp_search_result found = xp_search(request->run, &request->selection, matches, from, xp_parameter(request, "back"));
    xp_buffer *out = &request->body;
    xp_json_open(out, '{');
    write_labels(out, request->run, matches);
    free(matches);
    xp_json_member(out, "total", integer, found.total);
    xp_json_member(out, "position", integer, found.position);
    xp_json_key(out, "match");
    if (found.total) write_place(out, place_of(timeline, found.event));
    xp_buffer_puts(out, found.total ? "}}" : "null}");
    return true;
}

typedef struct {
    int64_t total;
    xp_link first[MAX_FLOWS];
} flows;

static void add_flow(flows *found, xp_link link) {
    if (found->total < MAX_FLOWS) found->first[found->total] = link;
    found->total++;
}

static void find_flows(const xp_run *run, const xp_track *track, xp_span window, flows *found) {
    uint32_t first = track->first_event + xp_events_from(&track->events, window.start);
    uint32_t end = XP_MAX(first, track->first_event + xp_events_from(&track->events, window.end));
    xp_links leaving = xp_links_from(run, first, end), arriving = xp_links_to(run, first, end);
    for (size_t i = 0; i < leaving.count; i++) add_flow(found, leaving.items[i]);
    for (size_t i = 0; i < arriving.count; i++) {
        xp_event_ref cause = xp_run_event(run, arriving.items[i].from);
        int64_t start = cause.track->events.start[cause.index];
        if (start < window.start || start >= window.end) add_flow(found, arriving.items[i]);
    }
}

static void write_flow_end(xp_buffer *out, place at) {
    xp_json_integer(out, at.row->id);
    xp_json_integer(out, xp_lane_of(&at.row->lanes, at.index));
    xp_json_integer(out, at.row->events->start[at.index]);
}

bool xp_answer_flows(xp_request *request, xp_error *err) {
    const xp_timeline *timeline = xp_page_timeline(request, err);
    if (!timeline) return false;
    const xp_run *run = request->run;
    flows found = {0};
    for (size_t i = 0; i < run->tracks.count; i++)
        if (xp_selects_track(&request->selection, run->tracks.items[i]))
            find_flows(run, run->tracks.items[i], request->selection.window, &found);
    xp_buffer *out = &request->body;
    xp_json_open(out, '{');
    xp_json_member(out, "total", integer, found.total);
    xp_json_member(out, "flows", open, '[');
    for (int64_t i = 0; found.total <= MAX_FLOWS && i < found.total; i++) {
        xp_json_open(out, '[');
        write_flow_end(out, place_of(timeline, found.first[i].from));
        write_flow_end(out, place_of(timeline, found.first[i].to));
        xp_buffer_putc(out, ']');
    }
    xp_buffer_puts(out, "]}");
    return true;
}
