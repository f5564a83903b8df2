#include "analysis/memory/lifetimes.h"

#include "model/source_location.h"

typedef struct {
    const xp_run *run;
    const xp_sites *sites;
    xp_map event_sites; /* by record_key */
    xp_map ops;         /* by name */
} locator;

/* The same for a record and the event that it was made of. */
static uint64_t record_key(uint32_t file, uint64_t source, int64_t time) {
    return xp_hash_pair(xp_hash_pair(file, source), (uint64_t)time);
}

static bool index_run(locator *self) {
    const xp_run *run = self->run;
    for (uint32_t i = 0; i < run->ops.count; i++)
        if (!xp_map_put(&self->ops, (uintptr_t)run->ops.items[i].name, i)) return false;
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        for (uint32_t i = 0; i < events->count; i++) {
            uint32_t site = self->sites->of_event[track->first_event + i];
            if (site && xp_symbol_at(run, events, i)->kind == XP_KIND_MEMORY &&
                !xp_map_put(&self->event_sites, record_key(track->file, events->origin[i].source, events->start[i]),
                            site))
                return false;
        }
    }
    return true;
}

static void locate(const locator *self, xp_tensor *tensor) {
    const xp_allocation *made = tensor->made;
    xp_site *site = &tensor->site;
    uint32_t id = xp_map_get(&self->event_sites, record_key(tensor->allocator->file, made->source, made->time));
    *site = self->sites->all.items[id == XP_NONE ? 0 : id];
    if (made->op) site->op = made->op;
    if (made->region && xp_parse_location(xp_text_of(made->region), &(xp_location){0})) site->source = made->region;
    id = site->op ? xp_map_get(&self->ops, (uintptr_t)site->op) : XP_NONE;
    const xp_op *op = id == XP_NONE ? &(const xp_op){.own_name = site->op} : &self->run->ops.items[id];
    tensor->own_name = op->own_name;
    if (op->layer) site->layer = op->layer;
    if (op->pass) site->pass = op->pass;
}

/* Whatever next happens at its address ends a tensor, even if its free was lost. */
static bool visit_allocator(const locator *self, const xp_selection *selection, const xp_allocator *allocator,
                            xp_tensor_visitor *visit, void *context) {
    const xp_allocation *records = allocator->records.items, *peak = xp_peak_of(self->run, selection, allocator);
    xp_map next_at = {0};
    bool ok = true;
    for (size_t i = peak ? allocator->records.count : 0; ok && i--;) {
        const xp_allocation *made = &records[i];
        uint32_t next = xp_map_get(&next_at, made->address);
        ok = xp_map_put(&next_at, made->address, (uint32_t)i);
        if (!ok || made->is_free || made->bytes == XP_UNKNOWN) continue;
        xp_tensor tensor = {allocator, made, next == XP_NONE ? XP_UNKNOWN : records[next].time,
                            xp_selects_time(selection, self->run, allocator->host, made->time),
                            .at_peak = made <= peak && (next == XP_NONE || &records[next] > peak)};
        if (!tensor.is_selected && !tensor.at_peak) continue;
        locate(self, &tensor);
        ok = visit(context, &tensor);
    }
    xp_map_free(&next_at);
    return ok;
}

bool xp_visit_tensors(const xp_run *run, const xp_selection *selection, const xp_sites *sites, xp_tensor_visitor *visit,
                      void *context) {
    locator self = {run, .sites = sites};
    bool ok = !run->allocators.count || index_run(&self);
    for (size_t i = 0; ok && i < run->allocators.count; i++)
        ok = visit_allocator(&self, selection, &run->allocators.items[i], visit, context);
    xp_map_free(&self.event_sites);
    xp_map_free(&self.ops);
    return ok;
}
