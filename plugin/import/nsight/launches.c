/* A kernel belongs to the innermost range around its launch, and the user's ranges around that are its scopes. */
#include "import/nsight/reader.h"

typedef struct {
    int64_t end;
    uint32_t op, launch; /* `launch` is XP_NONE until a call is met */
    const char *scope;   /* of what is inside it */
} open_range;

static uint32_t in_scope(nsight_reader *self, uint32_t symbol, const char *scope) {
    uint64_t key = xp_hash_pair((uintptr_t)scope, symbol);
    uint32_t known = scope ? xp_map_get(&self->symbols, key) : symbol;
    if (known != XP_NONE) return known;
    xp_op op = self->run->ops.items[self->run->symbols.items[symbol].op];
    op.scope = scope;
    return nsight_add_symbol(self, key, self->run->symbols.items[symbol], &op);
}

static bool enter(nsight_reader *self, xp_events *events, uint32_t i, const char *outer, open_range *range) {
    enum { LONGEST_PATH = 2048 }; /* or runaway nesting would copy the path at each level */
    if ((events->symbol[i] = in_scope(self, events->symbol[i], outer)) == XP_NONE) return false;
    const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
    *range = (open_range){xp_event_end(events, i), symbol->op, XP_NONE, outer};
    if (symbol->kind != XP_KIND_HOST || (outer && strlen(outer) > LONGEST_PATH)) return true;
    range->scope = outer ? xp_intern_format(self->run, "%s/%s", outer, symbol->label) : symbol->label;
    return range->scope;
}

static bool find_launch(nsight_reader *self, open_range *range, uint32_t *launch) {
    if (range->launch == XP_NONE) {
        range->launch = (uint32_t)self->launches.count;
        if (!xp_vec_push(&self->launches, (nsight_launch){range->op, XP_TURN_FIRST})) return false;
    }
    *launch = range->launch;
    return true;
}

bool nsight_find_launches(nsight_reader *self, xp_track *thread) {
    xp_events *events = &thread->events;
    uint32_t *launches = xp_column_alloc(events->count + 1, sizeof *launches);
    XP_VEC(open_range) open = {0};
    bool ok = launches;
    for (uint32_t i = 0; ok && i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        launches[i] = XP_NONE;
        if (symbol->op == XP_NONE || symbol->detached) continue;
        while (open.count && xp_vec_last(&open)->end <= events->start[i]) open.count--;
        open_range *outer = open.count ? xp_vec_last(&open) : NULL, range;
        if (self->run->ops.items[symbol->op].category == self->call_category)
            ok = !outer || find_launch(self, outer, &launches[i]);
        else {
            ok = enter(self, events, i, outer ? outer->scope : NULL, &range);
            if (ok) ok = xp_vec_push(&open, range);
        }
    }
    for (size_t i = 0; ok && i < thread->notes->notes.count; i++) {
        xp_note note = thread->notes->notes.items[i];
        if (launches[note.index] != XP_NONE) ok = xp_map_put(&self->launch_ids, note.key, launches[note.index]);
    }
    free(open.items);
    free(launches);
    return ok;
}

nsight_launch *nsight_range_around(const nsight_reader *self, int64_t process, int64_t correlation) {
    uint32_t id = xp_map_get(&self->launch_ids, nsight_link_key(self, process, correlation));
    return id == XP_NONE ? NULL : &self->launches.items[id];
}
