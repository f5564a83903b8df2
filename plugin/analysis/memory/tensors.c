/* Tensors, with those that are alike in one row. */
#include "analysis/code/site_times.h"
#include "analysis/memory/lifetimes.h"

static const xp_column columns[] = {
    XP_ALLOCATOR_COLUMNS,
    {"op", XP_TEXT, "The op that allocated it"},
    {"shape", XP_TEXT, "Its shape. One that ends in ? is inferred from its size and its op's inputs"},
    {"data_type", XP_TEXT, "Its elements' type"},
    {"size_bytes", XP_INTEGER, "What one takes"},
    {"count", XP_INTEGER, "How many like it there were"},
    {"at_peak", XP_INTEGER, "How many were live at the allocator's peak"},
    {"at_peak_bytes", XP_INTEGER, "What those took together"},
    {"not_freed", XP_INTEGER, "How many outlived the capture"},
    {"lifetime_us", XP_REAL, "The mean time from allocation to free, of those that were freed"},
    {"longest_lifetime_us", XP_REAL, "The longest such time"},
    {"first_time_ps", XP_INTEGER, "When the first was allocated"},
    {"pass", XP_TEXT, "forward, backward or update"},
    {"layer", XP_TEXT, "The layers around the op"},
    {"source", XP_TEXT, "The line of code that it came from"},
    {0},
};

typedef struct {
    xp_tensor first;
    int64_t count, at_peak, freed, longest;
    xp_sum lifetime;
} group;

typedef struct {
    XP_VEC(group) all;
    xp_map ids;
} groups;

static bool add_tensor(void *context, const xp_tensor *tensor) {
    groups *self = context;
    const xp_allocation *made = tensor->made;
    const uint64_t words[] = {(uintptr_t)tensor->allocator,   (uintptr_t)tensor->site.op, (uintptr_t)tensor->site.layer,
                              (uintptr_t)tensor->site.source, tensor->site.pass,          (uintptr_t)made->shape,
                              (uintptr_t)made->data_type,     (uint64_t)made->bytes};
    uint64_t key = xp_text_hash((xp_text){(const char *)words, sizeof words});
    uint32_t id = xp_map_get(&self->ids, key);
    if (id == XP_NONE &&
        !(xp_map_put(&self->ids, key, id = (uint32_t)self->all.count) && xp_vec_push(&self->all, (group){0})))
        return false;
    group *alike = &self->all.items[id];
    alike->first = *tensor;
    alike->count++;
    alike->at_peak += tensor->at_peak;
    if (tensor->freed == XP_UNKNOWN) return true;
    alike->freed++;
    alike->lifetime += tensor->freed - made->time;
    alike->longest = XP_MAX(alike->longest, tensor->freed - made->time);
    return true;
}

static void add_row(xp_table *out, const xp_run *run, const group *alike) {
    const xp_allocation *made = alike->first.made;
    const xp_site *site = &alike->first.site;
    xp_table_add(out, XP_ALLOCATOR_CELLS(run, alike->first.allocator), xp_string(site->op), xp_string(made->shape),
                 xp_string(made->data_type), xp_integer(made->bytes), xp_integer(alike->count),
                 xp_integer(alike->at_peak), xp_whole((double)alike->at_peak * (double)made->bytes),
                 xp_integer(alike->count - alike->freed),
                 alike->freed ? xp_microseconds(alike->lifetime / alike->freed) : xp_null(),
                 alike->freed ? xp_microseconds(alike->longest) : xp_null(), xp_integer(made->time),
                 xp_string(xp_pass_names[site->pass]),
                 site->layer ? xp_table_text(out, xp_text_of(site->layer)) : xp_null(), xp_string(site->source));
}

static bool run_tensors(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_sites sites = {0};
    groups self = {0};
    bool ok = !run->allocators.count ||
              (xp_find_sites(run, &sites) && xp_visit_tensors(run, selection, &sites, add_tensor, &self));
    for (size_t i = 0; ok && i < self.all.count; i++) add_row(out, run, &self.all.items[i]);
    xp_table_sort(out, "size_bytes");
    free(self.all.items);
    xp_map_free(&self.ids);
    xp_sites_free(&sites);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_tensors = {"tensors", "Tensors by op, shape and size, with their lifetimes, largest first",
                                columns, .run = run_tensors, XP_NO_MEMORY_EVENTS};
