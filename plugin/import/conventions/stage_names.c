#include "import/conventions/stage_names.h"

/* "Iterator::Root::FlatMap[3]::TFRecord" is "Root/FlatMap/TFRecord". The inputs of a zip, though, are different
 * stages, and become "Zip/1:Map". */
static const char *iterator_path(xp_run *run, xp_text name) {
    xp_buffer path = {0};
    xp_text input = {"", 0};
    for (xp_text rest = xp_text_from(name, strlen("Iterator::")); rest.size;) {
        xp_text index = xp_text_cut(&rest, ':'), stage = xp_text_cut(&index, '[');
        if (!stage.size) continue;
        if (xp_text_ends(stage, "CacheImpl")) /* it is named as the sibling of the cache that calls it */
            xp_buffer_printf(&path, "%s%.*s", path.size ? "/" : "", (int)(stage.size - strlen("Impl")), stage.data);
        xp_buffer_printf(&path, "%s%.*s%s%.*s", path.size ? "/" : "", XP_TEXT_ARG(input), input.size ? ":" : "",
                         XP_TEXT_ARG(stage));
        bool repeats = xp_text_has(stage, "FlatMap") || xp_text_ends(stage, "Repeat") ||
                       (xp_text_has(stage, "Interleave") && !xp_text_starts(stage, "Directed"));
        input = xp_text_head(index, repeats || !index.size ? 0 : index.size - 1);
    }
    const char *pooled = path.failed ? NULL : xp_intern(run, xp_buffer_text(&path));
    xp_buffer_free(&path);
    return pooled;
}

/* A span or function that is the user's own, or a library's other than the loader's. */
static bool could_be_stage(const xp_symbol *symbol, xp_text name) {
    if (symbol->stack || symbol->detached) return false;
    if (symbol->kind == XP_KIND_HOST) return !xp_text_has(name, "::");
    return symbol->kind == XP_KIND_PYTHON && xp_text_has(name, ".py") && !xp_text_starts(name, "torch/") &&
           !xp_text_has(name, "/torch/") && !xp_text_starts(name, "$fetch.py");
}

static xp_stage loader_stage(const xp_symbol *symbol, xp_text name) {
    /* With workers, all that happens inside the loader is waiting for them. */
    if (xp_text_starts(name, "enumerate(DataLoader)"))
        return (xp_stage){xp_text_has(name, "_MultiProcessing") ? XP_STAGE : XP_OPEN_STAGE, .path = "DataLoader"};
    if (xp_text_is(name, "DataLoader fetch") ||
        (xp_text_has(name, "data/_utils/fetch.py(") && xp_text_ends(name, ": fetch")))
        return (xp_stage){XP_OPEN_STAGE, .path = "DataLoader/fetch"};
    if (xp_text_is(name, "DataLoader collate") || xp_text_ends(name, ": default_collate"))
        return (xp_stage){XP_OPEN_STAGE, .path = "DataLoader/fetch/collate"};
    if (xp_text_starts(name, "enumerate(DataPipe)")) return (xp_stage){.role = XP_OPEN_STAGE};
    return (xp_stage){.role = could_be_stage(symbol, name) ? XP_INNER_STAGE : XP_NO_STAGE};
}

static xp_stage_type stage_type(xp_text path, xp_text name) {
    static const struct {
        const char *prefixes[5];
        xp_stage_type type;
    } known[] = {
        {{"ParallelMap", "ParallelBatch", "MapAndBatch"}, XP_STAGE_PARALLEL_MAP},
        {{"Map"}, XP_STAGE_MAP},
        {{"TFRecord", "TextLine", "FixedLengthRecord"}, XP_STAGE_READ},
        {{"Interleave", "ParallelInterleave", "FlatMap"}, XP_STAGE_INTERLEAVE},
        {{"Filter", "Batch", "PaddedBatch", "Unbatch"}, XP_STAGE_SEQUENTIAL},
        {{"Shuffle"}, XP_STAGE_SHUFFLE},
        {{"Generator"}, XP_STAGE_GENERATOR},
    };
    if (xp_text_starts(path, "DataLoader")) return XP_STAGE_LOADER;
    name = xp_text_after_last(name, ":");
    for (size_t i = 0; i < XP_COUNT(known); i++)
        for (const char *const *prefix = known[i].prefixes; *prefix; prefix++)
            if (xp_text_starts(name, *prefix)) return known[i].type;
    return XP_STAGE_OTHER;
}

bool xp_describe_stages(xp_run *run, xp_error *err) {
    run->stage_type = stage_type;
    for (size_t i = 0; i < run->symbols.count; i++) {
        xp_symbol *symbol = &run->symbols.items[i];
        xp_text name = xp_text_of(symbol->name);
        if (symbol->stage.role || symbol->stack) continue;
        if (xp_text_starts(name, "Iterator::")) {
            /* A distribution strategy's pipeline for each device draws on the host's. */
            bool relays = xp_text_is(name, "Iterator::Prefetch::Generator") ||
                          xp_text_is(name, "Iterator::Root::Prefetch::Generator");
            symbol->stage = (xp_stage){relays ? XP_RELAY_STAGE : XP_STAGE, .path = iterator_path(run, name)};
            if (!symbol->stage.path) return xp_fail_memory(err);
        } else if (symbol->kind == XP_KIND_HOST && xp_text_ends(name, "Produce")) {
            symbol->stage = (xp_stage){XP_PRODUCES, .element_arg = "element_id"};
        } else if (symbol->kind == XP_KIND_HOST && xp_text_ends(name, "Consume")) {
            symbol->stage = (xp_stage){XP_CONSUMES, .element_arg = "element_id"};
        } else {
            symbol->stage = loader_stage(symbol, name);
            if (symbol->stage.path && symbol->kind == XP_KIND_HOST) symbol->kind = XP_KIND_PIPELINE;
        }
    }
    return true;
}
