#include "model/selection.h"

typedef XP_VEC(xp_span) range_list;

static bool given(const char *text) { return text && *text; }

static xp_text trimmed(xp_text text) {
    while (xp_text_starts(text, " ")) text = xp_text_from(text, 1);
    while (xp_text_ends(text, " ")) text.size--;
    return text;
}

static bool parse_ranges(const char *what, const char *text, range_list *out, xp_error *err) {
    for (xp_text rest = xp_text_of(text); rest.size;) {
        xp_text whole = xp_text_cut(&rest, ','), last = whole, first = xp_text_cut(&last, '-');
        xp_span range;
        if (!xp_text_to_i64(trimmed(first), &range.start) ||
            !xp_text_to_i64(trimmed(first.size == whole.size ? first : last), &range.end) || range.end < range.start)
            return xp_fail(err, XP_INVALID, "%s \"%s\" should be numbers or ranges, as in 3-7,9", what, text);
        if (!xp_vec_push(out, range)) return xp_fail_memory(err);
    }
    return true;
}

typedef int64_t number_at(const xp_run *run, size_t index);

static int64_t step_number(const xp_run *run, size_t index) { return run->steps.items[index].number; }
static int64_t host_rank(const xp_run *run, size_t index) { return run->hosts.items[index].rank; }
static int64_t track_id(const xp_run *run, size_t index) { return run->tracks.items[index]->id; }

/* Sets `*flags` to which of `count` things have a number in the ranges. */
static bool select_numbers(bool **flags, const xp_run *run, size_t count, number_at *number, const char *what,
                           const char *text, xp_error *err) {
    if (!given(text)) return true;
    range_list ranges = {0};
    *flags = calloc(count + 1, sizeof **flags);
    bool ok = *flags ? parse_ranges(what, text, &ranges, err) : xp_fail_memory(err), any = false;
    for (size_t i = 0; ok && i < count; i++)
        for (size_t r = 0; r < ranges.count && !(*flags)[i]; r++)
            any |= (*flags)[i] = ranges.items[r].start <= number(run, i) && number(run, i) <= ranges.items[r].end;
    free(ranges.items);
    return ok && (any || xp_fail(err, XP_INVALID, "the run has none of the %s %s", what, text));
}

static bool mark_hosts(bool *flags, const xp_run *run, xp_text name) {
    bool found = false;
    for (size_t i = 0; i < run->hosts.count; i++)
        if (xp_text_is(name, run->hosts.items[i].name)) found = flags[i] = true;
    return found;
}

static bool select_hosts(xp_selection *out, const xp_run *run, const char *names, xp_error *err) {
    if (!given(names)) return true;
    bool *by_rank = out->hosts;
    out->hosts = calloc(run->hosts.count + 1, sizeof *out->hosts);
    bool ok = out->hosts || xp_fail_memory(err);
    xp_text rest = xp_text_of(names);
    if (ok && mark_hosts(out->hosts, run, rest)) rest.size = 0; /* a name may hold a comma */
    while (ok && rest.size) {
        xp_text name = xp_text_cut(&rest, ',');
        if (!mark_hosts(out->hosts, run, name))
            ok = xp_fail(err, XP_INVALID, "the run has no host \"%.*s\"; its first is \"%s\"", XP_TEXT_ARG(name),
                         run->hosts.count ? run->hosts.items[0].name : "");
    }
    for (size_t i = 0; ok && by_rank && i < run->hosts.count; i++) out->hosts[i] &= by_rank[i];
    free(by_rank);
    return ok;
}

static bool parse_time(const char *text, int64_t *time, xp_error *err) {
    if (given(text) && !xp_text_to_i64(xp_text_of(text), time))
        return xp_fail(err, XP_INVALID, "\"%s\" should be a whole number of picoseconds", text);
    *time = XP_MAX(*time, 0);
    return true;
}

static bool select_steps(xp_selection *out, const xp_run *run, const char *text, xp_error *err) {
    bool slow = given(text) && !strcmp(text, "slow"), any = false;
    if (!slow && !(given(text) && !strcmp(text, "normal")))
        return select_numbers(&out->steps, run, run->steps.count, step_number, "steps", text, err);
    if (run->summaries) return xp_fail(err, XP_INVALID, "the %s steps need events: choose a few ranks", text);
    if (!(out->steps = calloc(run->steps.count + 1, sizeof *out->steps))) return xp_fail_memory(err);
    for (size_t i = 0; i < run->steps.count; i++) {
        out->steps[i] = run->steps.items[i].is_slow == slow && !run->steps.items[i].is_warm_up;
        any |= out->steps[i];
    }
    return any || xp_fail(err, XP_INVALID, "the run has no %s steps", text);
}

bool xp_selection_parse(xp_selection *out, const xp_run *run, const xp_selection_text *text, xp_error *err) {
    *out = (xp_selection){.window = XP_ALL_TIME, .program = text->program};
    if (!select_numbers(&out->hosts, run, run->hosts.count, host_rank, "ranks", text->ranks, err)) return false;
    if (!select_hosts(out, run, text->hosts, err)) return false;
    if (!select_steps(out, run, text->steps, err)) return false;
    if (!select_numbers(&out->tracks, run, run->tracks.count, track_id, "tracks", text->tracks, err)) return false;
    if (!parse_time(text->start_ps, &out->window.start, err)) return false;
    return parse_time(text->end_ps, &out->window.end, err);
}

void xp_selection_free(xp_selection *selection) {
    free(selection->hosts);
    free(selection->steps);
    free(selection->tracks);
}
