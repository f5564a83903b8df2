/* Memory from step to step. A step's floor is the least that was in use during it: what it never gives back. */
#include "analysis/code/site_times.h"
#include "analysis/memory/lifetimes.h"

typedef struct {
    const xp_step *step;
    int64_t floor, peak;
    const xp_allocation *last;
} level;

typedef XP_VEC(level) levels;

/* Of the selected steps in which the allocator did anything. */
static bool find_levels(const xp_run *run, const xp_selection *selection, const xp_allocator *allocator, levels *out) {
    out->count = 0;
    for (size_t i = 0; xp_selects_host(selection, allocator->host) && i < allocator->records.count; i++) {
        const xp_allocation *record = &allocator->records.items[i];
        uint32_t id = xp_step_at(run, allocator->host, record->time);
        if (id == XP_NO_STEP || !xp_selects_time(selection, run, allocator->host, record->time)) continue;
        const xp_step *step = &run->steps.items[id];
        if (!out->count || xp_vec_last(out)->step != step) {
            int64_t before =
                record->used_bytes - (record->is_free ? 0 : XP_MIN(XP_MAX(record->bytes, 0), record->used_bytes));
            if (!xp_vec_push(out, (level){step, .floor = before})) return false;
        }
        level *now = xp_vec_last(out);
        *now = (level){step, XP_MIN(now->floor, record->used_bytes), XP_MAX(now->peak, xp_allocation_usage(record)),
                       record};
    }
    return true;
}

static const xp_column step_columns[] = {
    XP_ALLOCATOR_COLUMNS,
    {"step", XP_INTEGER, "The step"},
    {"start_ps", XP_INTEGER, "When it began"},
    {"floor_bytes", XP_INTEGER, "The least that was in use during it"},
    {"growth_bytes", XP_INTEGER, "How much more that is than in the row before"},
    {"peak_bytes", XP_INTEGER, "The most in use and reserved at once"},
    {0},
};

static bool list_steps(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    levels found = {0};
    bool ok = true;
    for (size_t a = 0; ok && a < run->allocators.count; a++) {
        ok = find_levels(run, selection, &run->allocators.items[a], &found);
        for (size_t i = 0; i < found.count; i++) {
            const level *now = &found.items[i];
            xp_table_add(out, XP_ALLOCATOR_CELLS(run, &run->allocators.items[a]), xp_integer(now->step->number),
                         xp_integer(now->step->span.start), xp_integer(now->floor),
                         xp_integer(i ? now->floor - now[-1].floor : XP_UNKNOWN), xp_integer(now->peak));
        }
    }
    free(found.items);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_memory_steps = {"memory_steps", "The least and the most memory in use in each step", step_columns,
                                     .run = list_steps, XP_NO_MEMORY_EVENTS};

static const xp_column growth_columns[] = {
    XP_ALLOCATOR_COLUMNS,
    {"leak", XP_BOOLEAN, "Whether its floor keeps rising; unknown from fewer than three steps"},
    {"step_count", XP_INTEGER, "The steps that were compared"},
    {"rises", XP_INTEGER, "How many of them had a higher floor than the one before"},
    {"growth_bytes", XP_INTEGER, "The median rise from one step to the next"},
    {"growth_percent", XP_REAL, "That as a share of the last step's peak"},
    {"steps_to_full", XP_INTEGER,
     "Of a leak: an estimate of the steps until the peak reaches the allocator's capacity"},
    {"kept_bytes", XP_INTEGER, "Of a leak: what its main source allocated in those steps and never freed"},
    {"op", XP_TEXT, "That source's op"},
    {"layer", XP_TEXT, "Its layers"},
    {"source", XP_TEXT, "Its line of code"},
    {"first_time_ps", XP_INTEGER, "When it allocated the first that it kept"},
    {0},
};

/* What one site allocated and never freed. */
typedef struct {
    xp_site site;
    double bytes;
    int64_t first_time;
} leak;

/* One allocator's. */
typedef struct {
    int64_t step_count, rises, growth;
    bool leaks;
    xp_span settled; /* the compared steps but the last, whose tensors the next would have freed */
    level last;
    leak largest;
} trend;

enum { MIN_STEPS = 3 };

static bool find_trend(const levels *found, trend *out) {
    /* The first step makes what all later ones keep, such as gradients and the optimizer's state. */
    size_t skipped = found->count > MIN_STEPS, count = found->count - skipped;
    *out = (trend){(int64_t)count, .growth = XP_UNKNOWN, .largest = {.bytes = NAN, .first_time = XP_UNKNOWN}};
    if (count < 2) return true;
    const level *steps = found->items + skipped;
    int64_t *changes = calloc(count, sizeof *changes);
    if (!changes) return false;
    for (size_t i = 1; i < count; i++) {
        changes[i - 1] = steps[i].floor - steps[i - 1].floor;
        out->rises += changes[i - 1] > 0;
    }
    qsort(changes, count - 1, sizeof *changes, xp_compare_i64);
    out->growth = changes[(count - 2) / 2];
    out->last = steps[count - 1];
    out->settled = (xp_span){steps[0].step->span.start, out->last.step->span.start};
    /* Gradients that are accumulated, and a queue that fills, rise too, but fall again. */
    xp_sum gained = (xp_sum)out->last.floor - steps[0].floor;
    out->leaks = count >= MIN_STEPS && 4 * out->rises >= 3 * (out->step_count - 1) &&
                 2 * gained >= (xp_sum)out->growth * (out->step_count - 1);
    free(changes);
    return true;
}

typedef struct {
    const xp_run *run;
    trend *trends; /* by allocator */
    XP_VEC(leak) leaks;
    xp_map leak_ids;
} search;

static bool add_tensor(void *context, const xp_tensor *tensor) {
    search *self = context;
    trend *of = &self->trends[tensor->allocator - self->run->allocators.items];
    int64_t time = tensor->made->time;
    if (!of->leaks || tensor->freed != XP_UNKNOWN || time < of->settled.start || time >= of->settled.end) return true;
    uint64_t key = xp_hash_pair(xp_hash_pair((uintptr_t)of, (uintptr_t)tensor->site.op),
                                xp_hash_pair((uintptr_t)tensor->site.layer, (uintptr_t)tensor->site.source));
    uint32_t id = xp_map_get(&self->leak_ids, key);
    if (id == XP_NONE && !(xp_map_put(&self->leak_ids, key, id = (uint32_t)self->leaks.count) &&
                           xp_vec_push(&self->leaks, (leak){.site = tensor->site})))
        return false;
    leak *kept = &self->leaks.items[id];
    kept->bytes += (double)tensor->made->bytes;
    kept->first_time = time;
    if (!(kept->bytes < of->largest.bytes)) of->largest = *kept;
    return true;
}

static void add_trend(xp_table *out, const xp_run *run, const xp_allocator *allocator, const trend *of) {
    const xp_allocation *last = of->last.last;
    const xp_site *site = &of->largest.site;
    bool can_fill = of->leaks && last->free_bytes != XP_UNKNOWN;
    double room = can_fill ? (double)xp_allocation_usage(last) + (double)last->free_bytes - (double)of->last.peak : NAN;
    xp_table_add(out, XP_ALLOCATOR_CELLS(run, allocator),
                 of->step_count < MIN_STEPS ? xp_null() : xp_boolean(of->leaks), xp_integer(of->step_count),
                 xp_integer(of->rises), xp_integer(of->growth), xp_percent((double)of->growth, (double)of->last.peak),
                 xp_whole(room / (double)of->growth), xp_whole(of->largest.bytes), xp_string(site->op),
                 site->layer ? xp_table_text(out, xp_text_of(site->layer)) : xp_null(), xp_string(site->source),
                 xp_integer(of->largest.first_time));
}

static bool list_growth(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    search self = {run, .trends = calloc(run->allocators.count + 1, sizeof *self.trends)};
    xp_sites sites = {0};
    levels found = {0};
    bool ok = self.trends, leaks = false;
    for (size_t a = 0; ok && a < run->allocators.count; a++) {
        ok = find_levels(run, selection, &run->allocators.items[a], &found);
        if (ok) ok = find_trend(&found, &self.trends[a]);
        leaks |= self.trends[a].leaks;
    }
    ok = ok && (!leaks || (xp_find_sites(run, &sites) && xp_visit_tensors(run, selection, &sites, add_tensor, &self)));
    for (size_t a = 0; ok && a < run->allocators.count; a++)
        if (self.trends[a].step_count) add_trend(out, run, &run->allocators.items[a], &self.trends[a]);
    xp_table_sort(out, "growth_bytes");
    free(found.items);
    free(self.trends);
    free(self.leaks.items);
    xp_map_free(&self.leak_ids);
    xp_sites_free(&sites);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_memory_growth = {"memory_growth", "Whether each allocator's use grows from step to step, and why",
                                      growth_columns, .run = list_growth, XP_NO_MEMORY_EVENTS};
