#include "model/build.h"

#include "base/load_progress.h"
#include "model/invariants.h"

#include <stdio.h>

/* The index of the item just pushed, or XP_NONE. */
#define PUSH(vec, ...) (xp_vec_push(vec, __VA_ARGS__) ? (uint32_t)(vec)->count - 1 : XP_NONE)

/* Far above what jobs have. Some of them are searched one by one. */
enum { LONGEST_TEXT = 16 << 20, MAX_TRACKS = 1000000, MAX_ON_A_HOST = 4096 };

static bool is_within(xp_run *run, size_t count, size_t max, const char *excess) {
    if (count > max) run->excess = excess;
    return count <= max;
}

xp_run *xp_run_new(void) {
    xp_run *run = calloc(1, sizeof *run);
    xp_memo *account = calloc(1, sizeof *account);
    if (!run || !account) {
        free(run);
        free(account);
        return NULL;
    }
    pthread_mutex_init(&account->lock, NULL);
    run->account = account;
    return run;
}

static const char *filter_new(xp_run *run, const char *pooled) {
    xp_buffer room = {0};
    xp_text text = xp_text_of(pooled);
    run->hidden_count += (int64_t)xp_hide_secrets(XP_PLAIN, &text, &room);
    if (text.data == pooled) return pooled;
    const char *shown = room.failed ? NULL : xp_strings_add(&run->strings, text);
    xp_buffer_free(&room);
    if (!shown || !xp_vec_push(&run->filtered, shown)) return NULL;
    return xp_map_put(&run->filtered_ids, (uintptr_t)pooled, (uint32_t)run->filtered.count - 1) ? shown : NULL;
}

/* The pool keeps a text as it came too, so each is searched once. */
const char *xp_intern(xp_run *run, xp_text text) {
    if (run->has_pool_failed || !is_within(run, text.size, LONGEST_TEXT, "a name of over 16 MiB")) return NULL;
    size_t known = run->strings.count;
    const char *pooled = xp_strings_add(&run->strings, text);
    if (run->strings.count > known) {
        pooled = filter_new(run, pooled);
        run->has_pool_failed = !pooled;
        return pooled;
    }
    uint32_t id = xp_map_get(&run->filtered_ids, (uintptr_t)pooled);
    return id == XP_NONE ? pooled : run->filtered.items[id];
}

const char *xp_intern_path(xp_run *run, const char *path) {
    xp_buffer shown = {0}, room = {0};
    for (xp_text rest = xp_text_of(path); rest.size;) {
        if (rest.data > path) xp_buffer_putc(&shown, '/');
        xp_text name = xp_text_cut(&rest, '/');
        xp_hide_secrets(XP_PLAIN, &name, &room);
        xp_buffer_append(&shown, name.data, name.size);
    }
    const char *kept = shown.failed || room.failed ? NULL : xp_strings_add(&run->paths, xp_buffer_text(&shown));
    xp_buffer_free(&shown);
    xp_buffer_free(&room);
    return kept;
}

__attribute__((format(printf, 2, 0))) static const char *intern_list(xp_run *run, const char *format, va_list args) {
    xp_buffer text = {0};
    xp_buffer_vprintf(&text, format, args);
    const char *string = text.failed ? NULL : xp_intern(run, xp_buffer_text(&text));
    xp_buffer_free(&text);
    return string;
}

const char *xp_intern_format(xp_run *run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *string = intern_list(run, format, args);
    va_end(args);
    return string;
}

uint32_t xp_add_file(xp_run *run, xp_file file) {
    uint32_t id = file.name ? PUSH(&run->files, file) : XP_NONE;
    if (id == XP_NONE && file.close) file.close(file.reader);
    return id;
}

uint32_t xp_add_host(xp_run *run, const char *name, int64_t rank) {
    for (uint32_t i = 0; i < run->hosts.count; i++)
        if (run->hosts.items[i].name == name && run->hosts.items[i].rank == rank) return i;
    return name ? PUSH(&run->hosts, (xp_host){.name = name, .rank = rank}) : XP_NONE;
}

uint32_t xp_add_device(xp_run *run, xp_device device) {
    size_t count = 1;
    for (uint32_t i = 0; i < run->devices.count; count += run->devices.items[i++].host == device.host)
        if (run->devices.items[i].host == device.host && run->devices.items[i].name == device.name) return i;
    return device.name && is_within(run, count, MAX_ON_A_HOST, "over 4,096 devices") ? PUSH(&run->devices, device)
                                                                                     : XP_NONE;
}

/* Pooled strings are equal if their pointers are, so these words identify an entry. */
static uint64_t identity(const uint64_t *words, size_t count) {
    return xp_text_hash((xp_text){(const char *)words, count * sizeof *words});
}

static uint32_t remember(xp_map *ids, uint64_t key, uint32_t id) {
    return id != XP_NONE && xp_map_put(ids, key, id) ? id : XP_NONE;
}

uint32_t xp_add_op(xp_run *run, const xp_op *op) {
    const uint64_t words[] = {(uintptr_t)op->name,
                              (uintptr_t)op->type,
                              (uintptr_t)op->program,
                              (uintptr_t)op->instruction,
                              (uintptr_t)op->category,
                              (uintptr_t)op->source,
                              (uint64_t)op->flops,
                              (uint64_t)op->moved_bytes,
                              op->on_device,
                              (uintptr_t)op->expression,
                              (uintptr_t)op->scope,
                              op->turn,
                              op->precision};
    uint64_t key = identity(words, XP_COUNT(words));
    uint32_t id = xp_map_get(&run->op_ids, key);
    return id != XP_NONE || !xp_op_name(op) ? id : remember(&run->op_ids, key, PUSH(&run->ops, *op));
}

uint32_t xp_add_symbol(xp_run *run, const xp_symbol *symbol) {
    if (!symbol->name || !symbol->label) return XP_NONE;
    const uint64_t words[] = {(uintptr_t)symbol->name,
                              (uintptr_t)symbol->label,
                              symbol->op,
                              symbol->repeats,
                              symbol->kind,
                              symbol->dispatch,
                              symbol->is_kernel,
                              symbol->detached,
                              symbol->launch,
                              symbol->stage.role,
                              symbol->service,
                              symbol->trait,
                              (uintptr_t)symbol->stack,
                              (uint64_t)symbol->stack_weight,
                              (uintptr_t)symbol->user_stack,
                              (uintptr_t)symbol->layer,
                              symbol->state};
    uint64_t key = identity(words, XP_COUNT(words));
    uint32_t id = xp_map_get(&run->symbol_ids, key);
    return id != XP_NONE ? id : remember(&run->symbol_ids, key, PUSH(&run->symbols, *symbol));
}

bool xp_set_launch(xp_run *run, xp_symbol *symbol, const xp_launch *launch) {
    uint64_t key = xp_text_hash((xp_text){(const char *)launch, sizeof *launch});
    uint32_t id = xp_map_get(&run->launch_ids, key);
    if (id == XP_NONE) id = remember(&run->launch_ids, key, PUSH(&run->launches, *launch));
    symbol->launch = id + 1;
    return id != XP_NONE;
}

uint32_t xp_add_allocator(xp_run *run, uint32_t host, uint32_t file, const char *name) {
    size_t count = 1;
    for (size_t i = run->allocators.count; i-- && run->allocators.items[i].file == file; count++)
        if (run->allocators.items[i].host == host && run->allocators.items[i].name == name) return (uint32_t)i;
    return name && is_within(run, count, MAX_ON_A_HOST, "over 4,096 allocators")
               ? PUSH(&run->allocators, (xp_allocator){.host = host, .file = file, .name = name})
               : XP_NONE;
}

xp_track *xp_add_track(xp_run *run, xp_track description) {
    if (!is_within(run, run->tracks.count + 1, MAX_TRACKS, "over a million tracks")) return NULL;
    xp_track *track = malloc(sizeof *track);
    description.id = (uint32_t)run->tracks.count;
    description.notes = calloc(1, sizeof *description.notes);
    if (track && description.notes && description.process && description.name && xp_vec_push(&run->tracks, track)) {
        *track = description;
        return track;
    }
    free(description.notes);
    free(track);
    return NULL;
}

uint32_t xp_add_counter(xp_run *run, const xp_track *track, const char *name, const char *unit) {
    return name && unit ? PUSH(&run->counters, (xp_counter){.track = track->id, .name = name, .unit = unit}) : XP_NONE;
}

bool xp_add_use(xp_run *run, xp_unit unit, xp_use use) {
    if (isnan(use.fraction)) return true;
    const uint64_t words[] = {unit.file, unit.device, unit.op, (uintptr_t)unit.core, (uintptr_t)unit.name};
    uint64_t key = identity(words, XP_COUNT(words));
    uint32_t id = xp_map_get(&run->unit_ids, key);
    if (id == XP_NONE && unit.name) id = remember(&run->unit_ids, key, PUSH(&run->units, unit));
    return id != XP_NONE && xp_vec_push(&run->units.items[id].uses, use);
}

bool xp_add_fact(xp_run *run, uint32_t host, const char *key, const char *value) {
    if (!*value) return true;
    xp_secrecy secrecy = xp_key_secrecy(xp_text_of(key));
    xp_buffer room = {0};
    xp_text shown = xp_text_of(value);
    run->hidden_count += (int64_t)xp_hide_secrets(secrecy, &shown, &room);
    xp_fact fact = {host, xp_intern(run, xp_text_of(key)), room.failed ? NULL : xp_intern(run, shown)};
    bool is_hidden = xp_text_is(shown, XP_HIDDEN);
    xp_buffer_free(&room);
    if (is_hidden) return true;
    size_t count = 1;
    for (size_t i = run->facts.count; i-- && run->facts.items[i].host == host; count++)
        if (run->facts.items[i].key == fact.key) return true;
    return fact.key && fact.value && is_within(run, count, MAX_ON_A_HOST, "over 4,096 facts about its host") &&
           xp_vec_push(&run->facts, fact);
}

__attribute__((format(printf, 6, 0))) static bool add_problem(xp_run *run, xp_problem_code code, xp_severity severity,
                                                              const char *file, int64_t count, const char *format,
                                                              va_list args) {
    if (!count) return true;
    xp_problem problem = {severity, file ? xp_intern_path(run, file) : NULL, intern_list(run, format, args), 0, code};
    if (!problem.message || (file && !problem.file)) return false;
    uint64_t key = xp_hash_pair((uintptr_t)problem.file, (uintptr_t)problem.message);
    uint32_t id = xp_map_get(&run->problem_ids, key);
    if (id == XP_NONE) id = remember(&run->problem_ids, key, PUSH(&run->problems, problem));
    if (id != XP_NONE) run->problems.items[id].count += count;
    return id != XP_NONE;
}

bool xp_add_coded_problem(xp_run *run, xp_problem_code code, xp_severity severity, const char *file, int64_t count,
                          const char *format, ...) {
    va_list args;
    va_start(args, format);
    bool ok = add_problem(run, code, severity, file, count, format, args);
    va_end(args);
    return ok;
}

bool xp_add_problem(xp_run *run, xp_severity severity, const char *file, int64_t count, const char *format, ...) {
    va_list args;
    va_start(args, format);
    bool ok = add_problem(run, XP_PROBLEM_FORMAT, severity, file, count, format, args);
    va_end(args);
    return ok;
}

xp_checkpoint xp_run_checkpoint(const xp_run *run) {
    return (xp_checkpoint){run->files.count,    run->hosts.count,      run->devices.count, run->tracks.count,
                           run->counters.count, run->allocators.count, run->units.count,   run->facts.count};
}

static void free_notes(xp_track *track) {
    if (!track->notes) return;
    free(track->notes->notes.items);
    free(track->notes->markers.items);
    free(track->notes);
    track->notes = NULL;
}

static void free_track(xp_track *track) {
    free_notes(track);
    xp_events_free(&track->events);
    free(track);
}

void xp_run_rewind(xp_run *run, const xp_checkpoint *checkpoint) {
    while (run->tracks.count > checkpoint->tracks) free_track(run->tracks.items[--run->tracks.count]);
    while (run->counters.count > checkpoint->counters) free(run->counters.items[--run->counters.count].samples.items);
    while (run->allocators.count > checkpoint->allocators)
        free(run->allocators.items[--run->allocators.count].records.items);
    while (run->units.count > checkpoint->units) free(run->units.items[--run->units.count].uses.items);
    xp_map_free(&run->unit_ids); /* units belong to one file, so no later one looks for those that stay */
    while (run->files.count > checkpoint->files) {
        const xp_file *file = &run->files.items[--run->files.count];
        if (file->close) file->close(file->reader);
    }
    run->hosts.count = checkpoint->hosts;
    run->devices.count = checkpoint->devices;
    run->facts.count = checkpoint->facts;
}

bool xp_run_grew(const xp_run *run, const xp_checkpoint *checkpoint) {
    for (size_t t = checkpoint->tracks; t < run->tracks.count; t++) {
        const xp_events *events = &run->tracks.items[t]->events;
        for (uint32_t i = 0; i < events->count; i++)
            if (events->symbol[i] != XP_DROPPED) return true;
    }
    return run->counters.count > checkpoint->counters || run->allocators.count > checkpoint->allocators ||
           run->units.count > checkpoint->units;
}

bool xp_number_tracks(xp_run *run, xp_error *err) {
    uint32_t *new_ids = calloc(run->tracks.count + 1, sizeof *new_ids);
    if (!new_ids) return xp_fail_memory(err);
    for (size_t i = 0; i < run->counters.count; i++) new_ids[run->counters.items[i].track] = XP_NONE;
    uint32_t kept = 0;
    uint64_t events = 0;
    for (size_t i = 0; i < run->tracks.count; i++) {
        xp_track *track = run->tracks.items[i];
        if (!track->events.count && new_ids[i] != XP_NONE) {
            free_track(track);
            continue;
        }
        track->id = new_ids[i] = kept;
        track->first_event = (uint32_t)events;
        events += track->events.count;
        run->tracks.items[kept++] = track;
    }
    run->tracks.count = kept;
    for (size_t i = 0; i < run->counters.count; i++)
        run->counters.items[i].track = new_ids[run->counters.items[i].track];
    free(new_ids);
    run->event_count = (uint32_t)events;
    return events < XP_NONE || xp_fail(err, XP_LIMIT, "a run can hold at most %u events", XP_NONE - 1);
}

bool xp_free_notes(xp_run *run, xp_error *err) {
    (void)err;
    for (size_t i = 0; i < run->tracks.count; i++) free_notes(run->tracks.items[i]);
    return true;
}

void xp_run_finish(xp_run *run) {
    xp_map_free(&run->op_ids);
    xp_map_free(&run->symbol_ids);
    xp_map_free(&run->launch_ids);
    xp_map_free(&run->unit_ids);
    const char *broken = XP_CHECKS_INVARIANTS ? xp_run_broken_invariant(run) : NULL;
    if (!broken) return;
    fprintf(stderr, "xplainer: a broken invariant: %s\n", broken);
    abort();
}
