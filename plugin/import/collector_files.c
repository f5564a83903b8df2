#include "import/collector_files.h"

#include "proto/fragments.h"

#include <inttypes.h>

/* The number after the last `mark` that has one and is followed by "_" or nothing, with what precedes it; else 0. */
static int64_t split_at(xp_text name, const char *mark, xp_text *before, xp_text *after) {
    for (size_t at = name.size; at-- > 1;) {
        if (!xp_text_starts(xp_text_from(name, at), mark)) continue;
        xp_text rest = xp_text_from(name, at + strlen(mark));
        int64_t number;
        if (!xp_text_to_i64(xp_text_cut(&rest, '_'), &number) || number <= 0) continue;
        *before = xp_text_head(name, at);
        *after = rest;
        return number;
    }
    return 0;
}

static bool is_partial(const xp_trace_file *file) { return xp_text_ends(xp_text_of(file->name), XP_PARTIAL_SUFFIX); }

typedef struct {
    const xp_trace_file *file;
    xp_text stem;
    int64_t part; /* 0 unless it is a plain XSpace */
} member;

static member member_of(const xp_trace_file *file) {
    member self = {file, xp_text_of(file->host), 0};
    if (file->refusal || file->folder_format ||
        !(is_partial(file) || xp_text_ends(xp_text_of(file->name), ".xplane.pb")))
        return self;
    xp_text before, after;
    self.part = split_at(self.stem, "_part", &before, &after);
    if (self.part > 1 && !after.size) self.stem = before;
    else self.part = 1;
    return self;
}

static int by_stem_and_part(const void *left, const void *right) {
    const member *a = left, *b = right;
    int order = memcmp(a->stem.data, b->stem.data, XP_MIN(a->stem.size, b->stem.size));
    if (order || a->stem.size != b->stem.size) return order ? order : XP_ORDER(a->stem.size, b->stem.size);
    return a->part != b->part ? XP_ORDER(a->part, b->part) : XP_ORDER(is_partial(a->file), is_partial(b->file));
}

static const char *copy_text(xp_arena *arena, xp_text text) {
    char *copy = xp_arena_alloc(arena, text.size + 1, 1);
    return copy ? memcpy(copy, text.data, text.size) : NULL;
}

/* Leaves a copy of each file in its place in `copies`, with no path if it is not to be read by itself. */
static bool chain_parts(const member *members, size_t count, const xp_trace_file *files, xp_trace_file *copies,
                        xp_arena *arena) {
    xp_trace_file *last = NULL;
    for (const member *at = members; at < members + count; at++) {
        bool follows = last && at->part && at[-1].part && xp_text_equal(at[-1].stem, at->stem);
        if (follows && at->part == at[-1].part) continue; /* a partial file whose finished one has just appeared */
        xp_trace_file *copy = follows ? xp_arena_alloc(arena, 1, sizeof *copy) : &copies[at->file - files];
        if (!copy) return false;
        *copy = *at->file;
        copy->may_grow = is_partial(copy);
        if (!(copy->host = copy_text(arena, at->stem))) return false;
        if (follows) last->continuation = copy;
        last = copy;
    }
    return true;
}

/* Another tool's file may have "_p4" in its name by chance, so this goes by a first file being there. */
static void join_process(xp_trace_file *file, const xp_trace_file *copies, const xp_map *first_files) {
    xp_text host, after;
    int64_t pid = split_at(xp_text_of(file->host), "_p", &host, &after);
    uint32_t first = pid ? xp_map_get(first_files, xp_text_hash(host)) : XP_NONE;
    if (first == XP_NONE) return;
    file->host = copies[first].host;
    file->pid = pid;
}

bool xp_join_siblings(const xp_trace_file *files, size_t count, xp_arena *arena, xp_trace_files *out) {
    member *members = xp_arena_alloc(arena, count, sizeof *members);
    xp_trace_file *copies = xp_arena_alloc(arena, count, sizeof *copies);
    if (!members || !copies) return false;
    for (size_t i = 0; i < count; i++) members[i] = member_of(&files[i]);
    qsort(members, count, sizeof *members, by_stem_and_part);
    bool ok = chain_parts(members, count, files, copies, arena);

    xp_map first_files = {0};
    for (const member *at = members; ok && at < members + count; at++)
        if (at->part && copies[at->file - files].path)
            ok = xp_map_put(&first_files, xp_text_hash(at->stem), (uint32_t)(at->file - files));
    for (size_t i = 0; ok && i < count; i++) {
        if (!copies[i].path) continue;
        xp_trace_file file = copies[i];
        join_process(&file, copies, &first_files);
        ok = xp_vec_push(out, file);
    }
    xp_map_free(&first_files);
    return ok;
}

xp_text xp_without_time(xp_text stem) {
    enum { DIGITS_OF_A_TIME = 10 };
    xp_text time = xp_text_after_last(stem, ".");
    bool is_time = time.size + 1 < stem.size && time.size >= DIGITS_OF_A_TIME && xp_text_to_i64(time, &(int64_t){0});
    return is_time ? xp_text_head(stem, stem.size - time.size - 1) : stem;
}

static uint64_t family_of(const xp_trace_file *file, const xp_map *stems) {
    enum { MAX_WINDOWS = 32 };
    xp_text stem = member_of(file).stem, worker = xp_without_time(stem), host, after;
    if (split_at(worker, "_p", &host, &after) && xp_map_get(stems, xp_text_hash(host)) != XP_NONE)
        return xp_text_hash(host);
    /* So many files of one worker are more likely many workers of one name. */
    return xp_text_hash(xp_map_get(stems, xp_text_hash(worker)) < MAX_WINDOWS ? worker : stem);
}

bool xp_group_siblings(const xp_trace_file *files, size_t count, uint32_t *leaders) {
    xp_map stems = {0}, firsts = {0}; /* the first counts each stem's files, from 0 */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t key = xp_text_hash(xp_without_time(member_of(&files[i]).stem));
        ok = xp_map_put(&stems, key, xp_map_get(&stems, key) + 1);
    }
    for (uint32_t i = 0; ok && i < count; i++) {
        /* JAX writes its events again for Perfetto, in a file that is read only if it is alone. */
        size_t like = strcmp(files[i].host, "perfetto_trace") == 0 ? !i && count > 1 : i;
        uint64_t key = family_of(&files[like], &stems);
        if ((leaders[i] = xp_map_get(&firsts, key)) == XP_NONE) ok = xp_map_put(&firsts, key, leaders[i] = i);
    }
    xp_map_free(&stems);
    xp_map_free(&firsts);
    return ok;
}

static int64_t rank_in(const char *host) {
    xp_text rest = xp_text_after_last(xp_text_of(host), "_r");
    int64_t rank;
    return rest.data != host && xp_text_to_i64(xp_text_cut(&rest, '_'), &rank) ? rank : XP_UNKNOWN;
}

static bool names_other_process(const xp_run *run, uint32_t host, const char *key, int64_t pid) {
    for (size_t i = 0; pid && i < run->facts.count; i++) {
        const xp_fact *fact = &run->facts.items[i];
        int64_t stated;
        if (fact->host == host && strcmp(fact->key, key) == 0 && xp_text_to_i64(xp_text_of(fact->value), &stated))
            return stated != pid;
    }
    return false;
}

static const char *name_apart(xp_run *run, const xp_trace_file *file, int64_t pid) {
    return xp_intern_format(run, "%s_p%" PRId64, file->host, pid);
}

static uint32_t find_host_apart(xp_run *run, const xp_trace_file *file, int64_t pid) {
    const char *name = file->pid && pid > 0 ? name_apart(run, file, pid) : NULL;
    for (uint32_t i = 0; name && i < run->hosts.count; i++)
        if (run->hosts.items[i].name == name) return i;
    return XP_NONE;
}

uint32_t xp_add_host_of(xp_run *run, const xp_trace_file *file, bool marks_steps, int64_t parent_pid) {
    uint32_t host = find_host_apart(run, file, file->pid);
    if (host == XP_NONE) host = find_host_apart(run, file, parent_pid);
    if (host == XP_NONE) host = xp_add_host(run, xp_intern(run, xp_text_of(file->host)), rank_in(file->host));
    bool stands_apart = host != XP_NONE && marks_steps && names_other_process(run, host, "pid_with_steps", file->pid);
    return stands_apart ? xp_add_host(run, name_apart(run, file, file->pid), rank_in(file->host)) : host;
}

bool xp_ends_within_step(const xp_trace_file *file) {
    xp_text name = xp_text_of(file->name);
    return file->pid && xp_text_ends(xp_text_head(name, xp_trace_host_length(file->name)), "_cut");
}

bool xp_is_from_further_process(const xp_run *run, uint32_t host, const xp_trace_file *file) {
    return names_other_process(run, host, "pid", file->pid);
}
