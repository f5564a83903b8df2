#include "collectors/sources/nvtx/recent_ranges.h"

#include "base/arena.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/vec.h"
#include "collectors/buffer/clock.h"

#include <pthread.h>

enum { MAX_THREADS = 64, MAX_CHANGES = 1 << 16, GENERATION_BYTES = 4 << 20, BYTES_TO_INDEX = 64 };

typedef struct {
    int64_t time_ns;
    xp_path_key path;
} change;

typedef struct {
    int32_t thread;
    int64_t latest_ns;
    size_t count; /* ever: the ring has the last of them */
    change *ring;
} timeline;

/* Names may be endless ("step 7"), so those that a whole generation has not used are let go. */
typedef struct {
    xp_map by_key;
    XP_VEC(xp_text) paths;
    xp_arena texts;
    size_t bytes;
} generation;

typedef struct {
    timeline timelines[MAX_THREADS];
    size_t timeline_count;
    generation young, old;
} history;

atomic_bool xp_history_is_kept;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static history all;

static void free_generation(generation *paths) {
    xp_map_free(&paths->by_key);
    free(paths->paths.items);
    xp_arena_free(&paths->texts);
}

void xp_history_keep(bool keep) {
    pthread_mutex_lock(&lock);
    xp_history_is_kept = keep;
    if (!keep) {
        for (size_t i = 0; i < all.timeline_count; i++) free(all.timelines[i].ring);
        free_generation(&all.young);
        free_generation(&all.old);
        all = (history){0};
    }
    pthread_mutex_unlock(&lock);
}

void xp_history_reset_in_child(void) {
    xp_history_is_kept = false;
    pthread_mutex_init(&lock, NULL);
    all = (history){0};
}

static xp_path_key remember(xp_text path) {
    if (!path.size) return XP_NO_PATH;
    xp_path_key key = xp_text_hash(path) | 2;
    if (xp_map_get(&all.young.by_key, key) != XP_NONE) return key;
    if (all.young.bytes > GENERATION_BYTES) {
        free_generation(&all.old);
        all.old = all.young;
        all.young = (generation){0};
    }
    all.young.bytes += path.size + BYTES_TO_INDEX;
    char *copy = xp_arena_alloc(&all.young.texts, path.size, 1);
    bool ok = copy && xp_vec_push(&all.young.paths, (xp_text){memcpy(copy, path.data, path.size), path.size}) &&
              xp_map_put(&all.young.by_key, key, (uint32_t)all.young.paths.count - 1);
    return ok ? key : XP_FORGOTTEN_PATH;
}

static timeline *find_timeline(int32_t thread) {
    for (size_t i = 0; i < all.timeline_count; i++)
        if (all.timelines[i].thread == thread) return &all.timelines[i];
    return NULL;
}

/* With no room left, takes that of the thread that has been quiet for longest. */
static timeline *add_timeline(int32_t thread) {
    timeline *chosen = all.timelines;
    if (all.timeline_count < MAX_THREADS) {
        change *ring = malloc(MAX_CHANGES * sizeof *ring);
        if (!ring) return NULL;
        chosen = &all.timelines[all.timeline_count++];
        chosen->ring = ring;
    } else {
        for (timeline *other = chosen; other < all.timelines + MAX_THREADS; other++)
            if (other->latest_ns < chosen->latest_ns) chosen = other;
    }
    *chosen = (timeline){thread, .ring = chosen->ring};
    return chosen;
}

void xp_history_add(int32_t thread, xp_text path) {
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&lock);
    timeline *own = find_timeline(thread);
    if (!own && xp_history_is_kept) own = add_timeline(thread);
    if (own) own->ring[own->count++ % MAX_CHANGES] = (change){own->latest_ns = now_ns, remember(path)};
    pthread_mutex_unlock(&lock);
}

bool xp_history_is_empty(void) {
    pthread_mutex_lock(&lock);
    bool is_empty = !all.timeline_count;
    pthread_mutex_unlock(&lock);
    return is_empty;
}

static xp_path_key path_at(const timeline *own, int64_t time_ns) {
    size_t first = own->count > MAX_CHANGES ? own->count - MAX_CHANGES : 0, low = first;
    XP_BISECT(low, own->count, i, own->ring[i % MAX_CHANGES].time_ns <= time_ns);
    if (low > first) return own->ring[(low - 1) % MAX_CHANGES].path;
    return first ? XP_FORGOTTEN_PATH : XP_NO_PATH;
}

xp_path_key xp_history_at(int32_t thread, int64_t time_ns) {
    pthread_mutex_lock(&lock);
    const timeline *own = find_timeline(thread);
    xp_path_key key = own ? path_at(own, time_ns) : XP_NO_PATH;
    pthread_mutex_unlock(&lock);
    return key;
}

static bool append_from(const generation *paths, xp_path_key key, xp_buffer *out) {
    uint32_t index = xp_map_get(&paths->by_key, key);
    if (index != XP_NONE) xp_buffer_append(out, paths->paths.items[index].data, paths->paths.items[index].size);
    return index != XP_NONE;
}

bool xp_history_path(xp_path_key key, xp_buffer *out) {
    pthread_mutex_lock(&lock);
    bool found = key == XP_NO_PATH || append_from(&all.young, key, out) || append_from(&all.old, key, out);
    pthread_mutex_unlock(&lock);
    return found;
}
