#include "analysis/account/account.h"
#include "analysis/critical_path/graph.h"

/* An op that calls others is tiny if it never goes long without a call. */
static bool is_tiny(const xp_events *events, uint32_t op) {
    int64_t last = events->start[op];
    for (uint32_t i = op + 1; xp_event_continues(events, op, i); last = events->start[i++])
        if (events->start[i] - last >= XP_TINY_OP_PS) return false;
    return xp_event_end(events, op) - last < XP_TINY_OP_PS;
}

/* The distinct pieces of compiled code met so far. One piece that is called again and again is no broken graph. */
typedef struct {
    const char *names[64];
    size_t count;
    int64_t until;
} pieces;

/* What follows a break is called from inside the piece before it, and older versions give all pieces one name. */
static bool is_new_piece(pieces *met, const char *name, xp_span span) {
    bool is_nested = span.start < met->until, is_numbered = strchr(name, ':');
    met->until = XP_MAX(met->until, span.end);
    for (size_t i = 0; i < met->count; i++)
        if (met->names[i] == name) return is_nested && !is_numbered;
    if (met->count == XP_COUNT(met->names)) return false;
    met->names[met->count++] = name;
    return true;
}

/* Counts only the outermost of each sort. Beside a device, the ops that count are its kernels. */
static void count_on_track(const xp_run *run, const xp_track *track, xp_span span, xp_call_counts *counts) {
    const xp_events *events = &track->events;
    bool has_ops = (track->device != XP_NONE) == run->hosts.items[track->host].has_device_work;
    int64_t op_until = 0, call_until = 0;
    pieces met;
    met.count = 0;
    met.until = 0;
    for (uint32_t i = xp_events_from(events, span.start); i < events->count && events->start[i] < span.end; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        counts->programs += symbol->loop_role == XP_RUNS_PROGRAM;
        if (symbol->kind == XP_KIND_PIPELINE || symbol->kind == XP_KIND_INPUT || symbol->kind == XP_KIND_COMPILE) {
            op_until = call_until = XP_MAX(call_until, xp_event_end(events, i));
        } else if (symbol->trait == XP_ENTERS_GRAPH && events->start[i] >= call_until) {
            counts->graphs += is_new_piece(&met, symbol->name, xp_event_span(events, i));
        } else if (symbol->trait == XP_DISPATCHES_ONE_OP && events->start[i] >= call_until) {
            counts->dispatches++;
            call_until = xp_event_end(events, i);
        } else if (has_ops && symbol->kind == XP_KIND_COMPUTE && (symbol->detached || events->start[i] >= op_until)) {
            counts->ops++;
            counts->tiny_ops += is_tiny(events, i);
            op_until = xp_event_end(events, i);
        }
    }
}

void xp_count_calls(const xp_run *run, xp_track *const *tracks, size_t track_count, xp_span span,
                    xp_call_counts *counts) {
    for (size_t t = 0; t < track_count; t++) count_on_track(run, tracks[t], span, counts);
}
