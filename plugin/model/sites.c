#include "model/sites.h"

#include "model/stacks.h"

const char *const xp_pass_names[XP_PASS_COUNT] = {NULL, "forward", "backward", "update"};

typedef struct {
    int64_t end;
    uint32_t site;
} open_event;

typedef struct {
    const xp_run *run;
    xp_sites *out;
    xp_map site_ids;         /* by what they hold */
    xp_map inner_sites;      /* from a site and a symbol to the site inside such an event there */
    XP_VEC(open_event) open; /* by time, not by nesting: Python's calls are timed apart from the ops in them */
    bool looked_ahead;       /* at an event whose site was not yet known */
    bool failed;             /* out of memory */
} finder;

static uint32_t add_site(finder *self, xp_site site) {
    const uint64_t words[] = {(uintptr_t)site.layer,    (uintptr_t)site.op, (uintptr_t)site.source, site.pass,
                              (uintptr_t)site.outer_op, site.has_gradients};
    uint64_t key = xp_text_hash((xp_text){(const char *)words, sizeof words});
    uint32_t id = xp_map_get(&self->site_ids, key);
    if (id != XP_NONE) return id;
    id = (uint32_t)self->out->all.count;
    self->failed |= !xp_vec_push(&self->out->all, site) || !xp_map_put(&self->site_ids, key, id);
    return self->failed ? 0 : id;
}

static const char *layer_within(finder *self, const char *outer, const char *layer) {
    enum { LONGEST_PATH = 2048 }; /* or runaway recursion would copy the path at each level */
    if (!outer) return layer;
    if (strlen(outer) > LONGEST_PATH) return outer;
    xp_buffer path = {0};
    xp_buffer_printf(&path, "%s/%s", outer, layer);
    const char *kept = path.failed ? NULL : xp_strings_add(&self->out->layers, xp_buffer_text(&path));
    xp_buffer_free(&path);
    self->failed |= !kept;
    return kept;
}

/* A layer that is run again for its gradient's sake is part of the backward pass. */
static xp_pass pass_within(xp_pass outer, xp_pass inner) {
    return !inner || (inner == XP_FORWARD && outer == XP_BACKWARD) ? outer : inner;
}

static void add_op(xp_site *site, const xp_op *op, xp_kind kind) {
    if (op->layer) site->layer = op->layer;
    if (!site->layer && site->pass != XP_BACKWARD) site->layer = op->scope;
    /* A backward op's own line is only the call that began the pass. */
    bool is_placed = site->source && (site->pass == XP_BACKWARD || site->callers);
    if (op->source && !is_placed) site->source = op->source;
    /* An op that Python calls may call an overload of itself, which is not a second call. */
    bool is_inner = op->name != site->op || (site->callers && !site->outer_op && !op->on_device);
    if (op->name && is_inner && xp_kind_is_work(kind) && (!op->on_device || op->instruction || !site->op)) {
        site->outer_op = site->op;
        site->op = op->name;
    }
    site->pass = pass_within(site->pass, op->pass);
}

static uint32_t site_within(finder *self, uint32_t outer, uint32_t symbol_id) {
    const xp_symbol *symbol = &self->run->symbols.items[symbol_id];
    if (symbol->state) return outer;
    if (symbol->op == XP_NONE && !symbol->layer && !symbol->pass && !symbol->is_user_code) return outer;
    uint64_t key = (uint64_t)outer << 32 | symbol_id;
    uint32_t id = xp_map_get(&self->inner_sites, key);
    if (id != XP_NONE) return id;
    xp_site site = self->out->all.items[outer];
    site.pass = pass_within(site.pass, symbol->pass);
    if (symbol->is_user_code) site.source = symbol->label;
    if (symbol->layer) site.layer = layer_within(self, site.layer, symbol->layer);
    if (symbol->op != XP_NONE) add_op(&site, &self->run->ops.items[symbol->op], symbol->kind);
    id = add_site(self, site);
    self->failed |= !xp_map_put(&self->inner_sites, key, id);
    return id;
}

static xp_pass pass_begun_by(const xp_run *run, uint32_t id) {
    xp_event_ref event = xp_run_event(run, id);
    return xp_symbol_at(run, &event.track->events, event.index)->pass;
}

/* The link reaches the backward op, which may be the first event inside this one. */
static uint32_t follow_forward_op(finder *self, xp_event_ref event, uint32_t outer) {
    uint32_t id = xp_event_id(event);
    xp_links links =
        xp_links_to(self->run, id, id + 1 + xp_event_continues(&event.track->events, event.index, event.index + 1));
    if (!links.count || pass_begun_by(self->run, links.items[0].to) != XP_BACKWARD) return outer;
    self->looked_ahead |= links.items[0].from >= id;
    const xp_site *forward = xp_site_of(self->out, links.items[0].from);
    return add_site(
        self, (xp_site){forward->layer, .source = forward->source, .pass = XP_BACKWARD, .callers = forward->callers});
}

/* An op outside any layer, such as the loss, is known to be forward by its having a backward op. */
static uint32_t notice_backward_op(finder *self, xp_event_ref event, uint32_t outer) {
    xp_site site = self->out->all.items[outer];
    if (site.pass == XP_FORWARD || site.pass == XP_BACKWARD || site.op) return outer;
    const xp_events *events = &event.track->events;
    uint32_t end = XP_MAX(xp_events_from(events, xp_event_end(events, event.index)), event.index + 1);
    xp_links links = xp_links_from(self->run, xp_event_id(event), event.track->first_event + end);
    for (size_t i = 0; i < links.count && site.pass != XP_FORWARD; i++)
        if (pass_begun_by(self->run, links.items[i].to) == XP_BACKWARD) site.pass = XP_FORWARD;
    return add_site(self, site);
}

/* An op that Python called is where the thread's stack then was. A compiled one may run in the thread that waits for
 * it, and is not from there. */
static uint32_t follow_stack(finder *self, xp_event_ref event, const xp_events *op_stacks, const xp_events *samples,
                             uint32_t outer) {
    xp_site site = self->out->all.items[outer];
    const xp_symbol *symbol = xp_symbol_at(self->run, &event.track->events, event.index);
    if (symbol->op == XP_NONE || site.op || (site.pass == XP_BACKWARD && site.source)) return outer;
    const xp_op *op = &self->run->ops.items[symbol->op];
    if (!xp_kind_is_work(symbol->kind) || op->program || (!op_stacks && op->source)) return outer;
    xp_span span = xp_event_span(&event.track->events, event.index);
    const xp_symbol *stack =
        op_stacks ? xp_op_stack_in(self->run, op_stacks, span) : xp_sample_in(self->run, samples, span);
    if (!stack) return outer;
    site.callers = stack->user_stack;
    site.source = xp_innermost_frame(stack->user_stack);
    site.has_gradients = stack->state == XP_CALLS_OP_WITH_GRADIENTS;
    if (stack->layer && site.pass != XP_BACKWARD && site.pass != XP_UPDATE) {
        site.layer = stack->layer;
        site.pass = XP_FORWARD;
    }
    return add_site(self, site);
}

static void sweep_thread(finder *self, xp_track *track) {
    const xp_events *events = &track->events;
    bool has_links = self->run->links.count;
    const xp_events *op_stacks = xp_op_stacks_of(self->run, track), *samples = xp_samples_of(self->run, track);
    self->open.count = 0;
    for (uint32_t i = 0; !self->failed && i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        int64_t reached = events->start[i] + (events->duration[i] > 0); /* what ends just then encloses an instant */
        while (self->open.count && xp_vec_last(&self->open)->end < reached) self->open.count--;
        uint32_t outer = self->open.count ? xp_vec_last(&self->open)->site : 0, site = outer;
        if (has_links && symbol->pass == XP_BACKWARD) site = follow_forward_op(self, (xp_event_ref){track, i}, site);
        else if (has_links && symbol->kind == XP_KIND_COMPUTE)
            site = notice_backward_op(self, (xp_event_ref){track, i}, site);
        if (op_stacks || samples) site = follow_stack(self, (xp_event_ref){track, i}, op_stacks, samples, site);
        site = self->out->of_event[track->first_event + i] = site_within(self, site, events->symbol[i]);
        if (site != outer && !symbol->detached)
            self->failed |= !xp_vec_push(&self->open, (open_event){xp_event_end(events, i), site});
    }
}

static void sweep_stream(finder *self, const xp_track *track) {
    for (uint32_t i = 0, id = track->first_event; !self->failed && i < track->events.count; i++, id++) {
        xp_links causes = xp_links_to(self->run, id, id + 1);
        uint32_t launch = 0;
        for (size_t c = 0; !launch && c < causes.count; c++)
            if (xp_run_event(self->run, causes.items[c].from).track->device == XP_NONE)
                launch = self->out->of_event[causes.items[c].from];
        self->out->of_event[id] = site_within(self, launch, track->events.symbol[i]);
    }
}

bool xp_find_sites(const xp_run *run, xp_sites *out) {
    *out = (xp_sites){.of_event = calloc((size_t)run->event_count + 1, sizeof *out->of_event)};
    finder self = {run, out, .failed = !out->of_event};
    add_site(&self, (xp_site){0});
    for (int round = 0; round < 1 + self.looked_ahead; round++)
        for (size_t t = 0; t < run->tracks.count; t++)
            if (run->tracks.items[t]->device == XP_NONE) sweep_thread(&self, run->tracks.items[t]);
    for (size_t t = 0; t < run->tracks.count; t++)
        if (run->tracks.items[t]->device != XP_NONE) sweep_stream(&self, run->tracks.items[t]);
    xp_map_free(&self.site_ids);
    xp_map_free(&self.inner_sites);
    free(self.open.items);
    return !self.failed;
}

void xp_sites_free(xp_sites *sites) {
    free(sites->all.items);
    free(sites->of_event);
    xp_strings_free(&sites->layers);
    *sites = (xp_sites){0};
}
