/* Joining causes to effects by key. */
#include "base/parallel.h"
#include "enrich/passes.h"

/* Keys are dealt to shards, which are joined in parallel and fit in a cache. */
enum { SHARDS = 64, EVENTS_WORTH_A_THREAD = 1 << 16 };

/* An end's key is its note's; its value is the event's id, with this bit for an effect, so that causes sort first. */
#define EFFECT (UINT64_C(1) << 32)

typedef struct {
    xp_run *run;
    xp_pair *ends;
    size_t shard_start[SHARDS + 1];
    size_t link_count[SHARDS], total;
    size_t job_count, (*next)[SHARDS]; /* each job takes every so many tracks, and has its own places in the shards */
} join;

static size_t shard_of(const xp_note *note) { return xp_hash(note->key) % SHARDS; }

static bool count_ends(void *context, size_t job, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    const join *self = context;
    for (size_t t = job; t < self->run->tracks.count; t += self->job_count) {
        const xp_note_list *notes = &self->run->tracks.items[t]->notes->notes;
        for (size_t i = 0; i < notes->count; i++)
            self->next[job][shard_of(&notes->items[i])] += notes->items[i].type != XP_NOTE_MEMBER;
    }
    return true;
}

static bool move_ends(void *context, size_t job, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    const join *self = context;
    for (size_t t = job; t < self->run->tracks.count; t += self->job_count) {
        const xp_track *track = self->run->tracks.items[t];
        xp_note_list *notes = &track->notes->notes;
        size_t kept = 0;
        for (size_t i = 0; i < notes->count; i++) {
            xp_note note = notes->items[i];
            uint64_t value = (note.type == XP_NOTE_EFFECT ? EFFECT : 0) | (track->first_event + note.index);
            if (note.type == XP_NOTE_MEMBER) notes->items[kept++] = note;
            else self->ends[self->next[job][shard_of(&note)]++] = (xp_pair){note.key, value};
        }
        notes->count = kept;
        if (kept) continue;
        free(notes->items);
        *notes = (xp_note_list){0};
    }
    return true;
}

static bool partition_ends(join *self, xp_error *err) {
    if (!(self->next = calloc(self->job_count, sizeof *self->next))) return xp_fail_memory(err);
    xp_parallel(self->job_count, count_ends, self, err);
    size_t total = 0;
    for (size_t shard = 0; shard < SHARDS; self->shard_start[++shard] = total)
        for (size_t job = 0; job < self->job_count; job++) {
            size_t count = self->next[job][shard];
            self->next[job][shard] = total;
            total += count;
        }
    self->ends = xp_column_alloc(total, sizeof *self->ends);
    return self->ends ? xp_parallel(self->job_count, move_ends, self, err) : xp_fail_memory(err);
}

/* Links are written over the ends that have been read: a group of ends yields fewer links than it has members. */
static void emit(xp_pair **out, uint64_t cause, uint64_t effect) {
    if ((uint32_t)cause != (uint32_t)effect) *(*out)++ = (xp_pair){(uint32_t)cause, (uint32_t)effect};
}

/* A key that is used again and again: each effect belongs to the latest cause before it. */
static void join_in_turn(const xp_run *run, xp_pair *group, size_t count, xp_pair **out) {
    uint64_t cause = EFFECT;
    for (size_t i = 0; i < count; i++) {
        xp_event_ref event = xp_run_event(run, (uint32_t)group[i].value);
        group[i].key = (uint64_t)event.track->events.start[event.index];
    }
    xp_sort_pairs(group, count);
    for (size_t i = 0; i < count; i++) {
        if (!(group[i].value & EFFECT)) cause = group[i].value;
        else if (cause != EFFECT) emit(out, cause, group[i].value);
    }
}

static void join_group(const xp_run *run, xp_pair *group, size_t count, xp_pair **out) {
    size_t causes = 0;
    while (causes < count && !(group[causes].value & EFFECT)) causes++;
    uint64_t first = group[0].value, last = group[count - 1].value;
    if (causes == 1)
        for (size_t i = 1; i < count; i++) emit(out, first, group[i].value);
    else if (causes == count - 1)
        for (size_t i = 0; i < causes; i++) emit(out, group[i].value, last);
    else if (causes && causes < count) join_in_turn(run, group, count, out);
}

static bool join_shard(void *context, size_t shard, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    join *self = context;
    xp_pair *ends = self->ends + self->shard_start[shard], *out = ends;
    size_t count = self->shard_start[shard + 1] - self->shard_start[shard];
    xp_sort_pairs(ends, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && ends[end].key == ends[first].key) end++;
        join_group(self->run, ends + first, end - first, &out);
    }
    self->link_count[shard] = (size_t)(out - ends);
    return true;
}

enum { SMALL_BLOCK = 128 }; /* links */

static int by_source(const void *left, const void *right) {
    const xp_link *a = left, *b = right;
    return a->from != b->from ? XP_ORDER(a->from, b->from) : XP_ORDER(a->to, b->to);
}

/* A counting sort of a small block by source, which leaves an insertion sort little to move. */
static void group_by_source(xp_link *links, size_t count) {
    xp_link copy[SMALL_BLOCK];
    uint32_t next[XP_LINK_BLOCK + 1] = {0};
    memcpy(copy, links, count * sizeof *links);
    for (size_t i = 0; i < count; i++) next[copy[i].from % XP_LINK_BLOCK + 1]++;
    for (size_t i = 1; i < XP_LINK_BLOCK; i++) next[i] += next[i - 1];
    for (size_t i = 0; i < count; i++) links[next[copy[i].from % XP_LINK_BLOCK]++] = copy[i];
}

static void sort_block(xp_link *links, size_t count) {
    enum { FEW = 64 };
    size_t sorted = 1;
    while (sorted < count && by_source(&links[sorted - 1], &links[sorted]) <= 0) sorted++;
    if (sorted >= count) return;
    if (count <= SMALL_BLOCK) {
        group_by_source(links, count);
        sorted = 1;
    } else if (sorted + FEW < count) {
        qsort(links, count, sizeof *links, by_source);
    }
    for (size_t i = sorted; i < count; i++) {
        xp_link moving = links[i];
        size_t at = i;
        for (; at && by_source(&moving, &links[at - 1]) < 0; at--) links[at] = links[at - 1];
        links[at] = moving;
    }
}

/* A counting sort by block, which yields the index too. Links by target are turned round meanwhile. */
static bool index_links(void *context, size_t by_target, unsigned worker, xp_error *err) {
    (void)worker;
    const join *self = context;
    xp_link_index *index = by_target ? &self->run->causes : &self->run->links;
    size_t count = self->total, blocks = self->run->event_count / XP_LINK_BLOCK + 1;
    uint32_t *firsts = index->first_of_block = calloc(blocks + 1, sizeof *firsts);
    xp_link *links = index->items = xp_column_alloc(count, sizeof *links);
    if (!firsts || !links) return xp_fail_memory(err);
    for (size_t i = 0; i < count; i++) firsts[(by_target ? self->ends[i].value : self->ends[i].key) / XP_LINK_BLOCK]++;
    for (size_t block = 0; block < blocks; block++) firsts[block + 1] += firsts[block];
    for (size_t i = count; i--;) {
        uint32_t from = (uint32_t)self->ends[i].key, to = (uint32_t)self->ends[i].value;
        xp_link link = by_target ? (xp_link){to, from} : (xp_link){from, to};
        links[--firsts[link.from / XP_LINK_BLOCK]] = link;
    }
    for (size_t block = 0; block < blocks; block++)
        sort_block(links + firsts[block], firsts[block + 1] - firsts[block]);
    for (size_t i = 0; by_target && i < count; i++) links[i] = (xp_link){links[i].to, links[i].from};
    index->count = count;
    return true;
}

static bool store_links(join *self, xp_error *err) {
    for (size_t shard = 0; shard < SHARDS; self->total += self->link_count[shard++])
        memmove(self->ends + self->total, self->ends + self->shard_start[shard],
                self->link_count[shard] * sizeof *self->ends);
    if (self->total >= XP_NONE) return xp_fail(err, XP_LIMIT, "a run can hold at most %u links", XP_NONE - 1);
    return !self->total || xp_parallel(2, index_links, self, err);
}

bool xp_join_links(xp_run *run, xp_error *err) {
    join self = {run, .job_count = XP_MIN(xp_worker_count(), run->event_count / EVENTS_WORTH_A_THREAD + 1)};
    bool ok = partition_ends(&self, err) && xp_parallel(SHARDS, join_shard, &self, err);
    if (ok) ok = store_links(&self, err);
    free(self.next);
    free(self.ends);
    return ok;
}
