#include "analysis/code/line_parts.h"

#include "analysis/code/site_times.h"
#include "analysis/memory/lifetimes.h"
#include "model/stacks.h"

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_line_parts *out;
    xp_map ids;
} collector;

static int64_t length_of(xp_span span) { return span.end - span.start; }

/* Returns the index of the sum, or XP_NONE. */
static uint32_t add_part(collector *self, xp_text place, xp_line_part part) {
    const uint64_t words[] = {xp_text_hash(place), xp_text_hash(part.name), part.measure, (uintptr_t)part.site.layer,
                              part.site.pass};
    uint64_t key = xp_text_hash((xp_text){(const char *)words, sizeof words});
    uint32_t id = xp_map_get(&self->ids, key);
    if (id == XP_NONE) {
        if (!xp_parse_location(place, &part.at)) part.at = (xp_location){xp_text_of(""), xp_text_of(""), 0};
        id = (uint32_t)self->out->all.count;
        return xp_map_put(&self->ids, key, id) && xp_vec_push(&self->out->all, part) ? id : XP_NONE;
    }
    xp_line_part *sum = &self->out->all.items[id];
    sum->count += part.count;
    sum->time += part.time;
    xp_add_known(&sum->flops, part.flops);
    xp_add_known(&sum->bytes, part.bytes);
    if (length_of(part.longest) >= length_of(sum->longest)) {
        sum->longest = part.longest;
        sum->event = part.event;
    }
    return id;
}

static xp_text text_or_empty(const char *text) { return xp_text_of(text ? text : ""); }

static bool add_ops(collector *self) {
    xp_site_times shares = {0};
    bool ok = xp_find_site_times(self->run, self->selection, &self->out->sites, &shares);
    for (size_t i = 0; ok && i < shares.count; i++) {
        const xp_site_time *share = &shares.items[i];
        const char *name = share->op->on_device && share->site->op ? share->site->op : xp_op_name(share->op);
        ok = add_part(self, text_or_empty(share->site->source),
                      (xp_line_part){.measure = share->op->on_device ? XP_DEVICE_OPS : XP_HOST_OPS,
                                     *share->site,
                                     xp_text_of(name),
                                     share->count,
                                     share->self,
                                     share->flops,
                                     NAN,
                                     share->symbol->label,
                                     share->longest}) != XP_NONE;
    }
    free(shares.items);
    return ok;
}

static bool add_tensor(void *self, const xp_tensor *tensor) {
    int64_t time = tensor->made->time;
    return !tensor->is_selected || add_part(self, text_or_empty(tensor->site.source),
                                            (xp_line_part){.measure = XP_ALLOCATIONS,
                                                           tensor->site,
                                                           text_or_empty(tensor->site.op),
                                                           1,
                                                           0,
                                                           NAN,
                                                           (double)tensor->made->bytes,
                                                           NULL,
                                                           {time, time}}) != XP_NONE;
}

/* A sample counts for the innermost frame that is the user's. */
static bool add_sample(collector *self, const xp_symbol *sample, int64_t time) {
    xp_line_part part = {.measure = XP_SAMPLES,
                         .name = xp_text_of(xp_innermost_frame(sample->stack)),
                         1,
                         sample->stack_weight,
                         NAN,
                         NAN,
                         NULL,
                         {time, time}};
    return !sample->user_stack || add_part(self, xp_text_of(xp_innermost_frame(sample->user_stack)), part) != XP_NONE;
}

typedef struct {
    int64_t end;
    uint32_t part; /* XP_NONE if it is not selected */
} open_call;

/* A call's time holds the libraries that it calls, but not the user's other functions. */
static bool add_python(collector *self, const xp_events *events) {
    XP_VEC(open_call) open = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        if (symbol->kind != XP_KIND_PYTHON) continue;
        bool is_selected = xp_selects_event(self->selection, events, i);
        xp_span span = xp_event_span(events, i);
        if (symbol->stack && is_selected) ok = add_sample(self, symbol, span.start);
        if (!symbol->is_user_code) continue;
        while (open.count && xp_vec_last(&open)->end <= span.start) open.count--;
        const open_call *caller = open.count ? xp_vec_last(&open) : NULL;
        if (caller && caller->part != XP_NONE)
            self->out->all.items[caller->part].time -= XP_MIN(span.end, caller->end) - span.start;
        xp_text label = xp_text_of(symbol->label);
        open_call call = {span.end, XP_NONE};
        if (is_selected)
            call.part = add_part(
                self, label,
                (xp_line_part){.measure = XP_CALLS, .name = label, 1, length_of(span), NAN, NAN, symbol->label, span});
        ok = (!is_selected || call.part != XP_NONE) && xp_vec_push(&open, call);
    }
    free(open.items);
    return ok;
}

static int compare_texts(xp_text a, xp_text b) {
    int order = memcmp(a.data, b.data, XP_MIN(a.size, b.size));
    return order ? order : XP_ORDER(a.size, b.size);
}

static int compare_parts(const void *left, const void *right) {
    const xp_line_part *a = left, *b = right;
    const int orders[] = {compare_texts(a->at.file, b->at.file), XP_ORDER(a->at.line, b->at.line),
                          XP_ORDER(a->measure, b->measure),      XP_ORDER(b->time, a->time),
                          XP_ORDER(b->bytes, a->bytes),          XP_ORDER(a->longest.start, b->longest.start)};
    for (size_t i = 0; i < XP_COUNT(orders); i++)
        if (orders[i]) return orders[i];
    return 0;
}

bool xp_find_line_parts(const xp_run *run, const xp_selection *selection, xp_line_parts *out) {
    *out = (xp_line_parts){0};
    collector self = {run, selection, .out = out};
    bool ok = xp_find_sites(run, &out->sites);
    if (ok) ok = add_ops(&self);
    if (ok) ok = xp_visit_tensors(run, selection, &out->sites, add_tensor, &self);
    for (size_t t = 0; ok && t < run->tracks.count; t++)
        ok = !xp_selects_track(selection, run->tracks.items[t]) || add_python(&self, &run->tracks.items[t]->events);
    xp_vec_sort(&out->all, compare_parts);
    /* Time that has no line is worth showing only beside time that has. */
    if (out->all.count && !xp_vec_last(&out->all)->at.file.size) out->all.count = 0;
    xp_map_free(&self.ids);
    return ok;
}

void xp_line_parts_free(xp_line_parts *parts) {
    free(parts->all.items);
    xp_sites_free(&parts->sites);
}
