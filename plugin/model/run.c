#include "model/run.h"

#include "model/build.h"

const char *const xp_kind_names[XP_KIND_COUNT] = {
    [XP_KIND_HOST] = "host",     [XP_KIND_COMPUTE] = "compute", [XP_KIND_COLLECTIVE] = "collective",
    [XP_KIND_COPY] = "copy",     [XP_KIND_INPUT] = "input",     [XP_KIND_PIPELINE] = "pipeline",
    [XP_KIND_LAUNCH] = "launch", [XP_KIND_COMPILE] = "compile", [XP_KIND_SYNC] = "sync",
    [XP_KIND_PYTHON] = "python", [XP_KIND_STEP] = "step",       [XP_KIND_SCOPE] = "scope",
    [XP_KIND_MEMORY] = "memory",
};

const char *const xp_precision_names[XP_PRECISION_COUNT] = {
    [XP_FP64] = "fp64", [XP_FP32] = "fp32", [XP_TF32] = "tf32", [XP_FP16] = "fp16",
    [XP_BF16] = "bf16", [XP_FP8] = "fp8",   [XP_INT8] = "int8", [XP_FP4] = "fp4",
};

const xp_launch xp_unknown_launch = {
    .grid = {XP_UNKNOWN, XP_UNKNOWN, XP_UNKNOWN},
    .block = {XP_UNKNOWN, XP_UNKNOWN, XP_UNKNOWN},
    .registers = XP_UNKNOWN,
    .shared_bytes = XP_UNKNOWN,
    .occupancy = NAN,
    .bytes = XP_UNKNOWN,
    .pageable = XP_UNKNOWN,
};

xp_precision xp_symbol_precision(const xp_run *run, const xp_symbol *symbol) {
    if (symbol->precision || symbol->op == XP_NONE) return symbol->precision;
    xp_precision of_inputs = run->ops.items[symbol->op].precision;
    return of_inputs == XP_FP32 && symbol->product == XP_PRODUCT_ON_MATRIX_UNITS ? XP_TF32 : of_inputs;
}

xp_kind xp_kind_named(xp_text name, xp_kind otherwise) {
    for (xp_kind kind = 0; kind < XP_KIND_COUNT; kind++)
        if (xp_text_is(name, xp_kind_names[kind])) return kind;
    return otherwise;
}

void xp_run_free(xp_run *run) {
    if (!run) return;
    for (size_t i = 0; i < run->hosts.count; i++) {
        free(run->hosts.items[i].member.calls.items);
        free(run->hosts.items[i].loop.windows.items);
        free(run->hosts.items[i].loop.interludes.items);
    }
    if (run->account->value) run->account->free(run->account->value);
    pthread_mutex_destroy(&run->account->lock);
    free(run->account);
    xp_summaries_free(run->summaries);
    xp_run_rewind(run, &(xp_checkpoint){0});
    free(run->files.items);
    free(run->hosts.items);
    free(run->devices.items);
    free((void *)run->tracks.items);
    free(run->symbols.items);
    free(run->ops.items);
    free(run->launches.items);
    xp_map_free(&run->launch_ids);
    free(run->counters.items);
    free(run->allocators.items);
    free(run->units.items);
    free(run->links.items);
    free(run->links.first_of_block);
    free(run->causes.items);
    free(run->causes.first_of_block);
    free(run->steps.items);
    free(run->facts.items);
    free(run->code.items);
    free(run->paddings.items);
    free(run->compilations.items);
    free(run->problems.items);
    free(run->serving.requests.items);
    free(run->serving.parts.items);
    free(run->serving.batches.items);
    xp_strings_free(&run->strings);
    xp_strings_free(&run->paths);
    free((void *)run->filtered.items);
    xp_map_free(&run->filtered_ids);
    xp_map_free(&run->op_ids);
    xp_map_free(&run->symbol_ids);
    xp_map_free(&run->unit_ids);
    xp_map_free(&run->problem_ids);
    free(run);
}

size_t xp_run_bytes(const xp_run *run) {
    enum { EVENT_WITH_INDEX = 37, SYMBOL_WITH_NAMES = 256 };
    size_t bytes = (size_t)run->event_count * EVENT_WITH_INDEX + run->symbols.count * SYMBOL_WITH_NAMES +
                   run->links.count * 2 * sizeof(xp_link) + run->serving.requests.count * sizeof(xp_served_request) +
                   run->serving.parts.count * sizeof(xp_request_part);
    for (size_t i = 0; i < run->counters.count; i++) bytes += run->counters.items[i].samples.count * sizeof(xp_sample);
    for (size_t i = 0; i < run->allocators.count; i++)
        bytes += run->allocators.items[i].records.count * sizeof(xp_allocation);
    for (size_t i = 0; i < run->units.count; i++) bytes += run->units.items[i].uses.capacity * sizeof(xp_use);
    return bytes;
}

bool xp_run_has_errors(const xp_run *run) {
    for (size_t i = 0; i < run->problems.count; i++)
        if (run->problems.items[i].severity == XP_ERROR) return true;
    return false;
}

xp_event_ref xp_run_event(const xp_run *run, uint32_t id) {
    size_t next = 1;
    XP_BISECT(next, run->tracks.count, i, run->tracks.items[i]->first_event <= id);
    xp_track *track = run->tracks.items[next - 1];
    return (xp_event_ref){track, id - track->first_event};
}

static inline size_t first_link(const xp_link_index *index, bool by_target, uint32_t id) {
    size_t low = index->first_of_block[id / XP_LINK_BLOCK], high = index->first_of_block[id / XP_LINK_BLOCK + 1];
    XP_BISECT(low, high, i, (by_target ? index->items[i].to : index->items[i].from) < id);
    return low;
}

static inline xp_links links_between(const xp_run *run, bool by_target, uint32_t first, uint32_t end) {
    const xp_link_index *index = by_target ? &run->causes : &run->links;
    if (!index->count || first >= XP_MIN(end, run->event_count)) return (xp_links){index->items, 0};
    size_t skipped = first_link(index, by_target, first);
    return (xp_links){index->items + skipped,
                      (end < run->event_count ? first_link(index, by_target, end) : index->count) - skipped};
}

xp_links xp_links_from(const xp_run *run, uint32_t first, uint32_t end) {
    return links_between(run, false, first, end);
}

xp_links xp_links_to(const xp_run *run, uint32_t first, uint32_t end) { return links_between(run, true, first, end); }

size_t xp_samples_from(const xp_counter *counter, int64_t time) {
    size_t low = 0;
    XP_BISECT(low, counter->samples.count, i, counter->samples.items[i].time < time);
    return low;
}

uint32_t xp_step_at(const xp_run *run, uint32_t host, int64_t time) {
    size_t first = run->hosts.items[host].first_step, low = first;
    XP_BISECT(low, first + run->hosts.items[host].step_count, i, run->steps.items[i].span.start <= time);
    return low > first && time <= run->steps.items[low - 1].span.end ? (uint32_t)low - 1 : XP_NO_STEP;
}
