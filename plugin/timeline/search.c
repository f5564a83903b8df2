#include "timeline/search.h"

#include <strings.h>

static bool text_matches(const char *candidate, const char *text, xp_symbol_match how) {
    if (!candidate) return false;
    if (how == XP_CONTAINS) return strcasestr(candidate, text);
    return (how == XP_EQUALS ? strcmp(candidate, text) : strncasecmp(candidate, text, strlen(text))) == 0;
}

bool *xp_match_symbols(const xp_run *run, const char *text, xp_symbol_match how) {
    bool *matches = calloc(run->symbols.count + 1, sizeof *matches);
    for (size_t i = 0; matches && i < run->symbols.count; i++) {
        const xp_symbol *symbol = &run->symbols.items[i];
        const xp_op *op = symbol->op == XP_NONE ? &(const xp_op){0} : &run->ops.items[symbol->op];
        const char *names[] = {symbol->name,    symbol->label, op->name,    op->type,
                               op->instruction, op->program,   op->category};
        for (size_t n = 0; n < XP_COUNT(names) && !matches[i]; n++) matches[i] = text_matches(names[n], text, how);
    }
    return matches;
}

static bool precedes(xp_search_place a, xp_search_place b) {
    return a.start < b.start || (a.start == b.start && a.id < b.id);
}

/* The matches on one side of the place searched from. */
typedef struct {
    uint32_t count;
    xp_search_place first, last;
} side;

static void add_match(side *to, xp_search_place match) {
    if (!to->count || precedes(match, to->first)) to->first = match;
    if (!to->count++ || precedes(to->last, match)) to->last = match;
}

xp_search_result xp_search(const xp_run *run, const xp_selection *selection, const bool *matches, xp_search_place from,
                           bool back) {
    side before = {0}, after = {0};
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        for (uint32_t i = 0, count = xp_selects_track(selection, track) ? events->count : 0; i < count; i++) {
            if (!matches[events->symbol[i]] || !xp_selects_event(selection, events, i)) continue;
            xp_search_place match = {events->start[i], track->first_event + i};
            add_match((back ? precedes(match, from) : !precedes(from, match)) ? &before : &after, match);
        }
    }
    uint32_t total = before.count + after.count;
    if (!total) return (xp_search_result){.event = XP_NONE};
    if (back && before.count) return (xp_search_result){total, before.count, (uint32_t)before.last.id};
    if (back) return (xp_search_result){total, total, (uint32_t)after.last.id};
    if (after.count) return (xp_search_result){total, before.count + 1, (uint32_t)after.first.id};
    return (xp_search_result){total, 1, (uint32_t)before.first.id};
}
