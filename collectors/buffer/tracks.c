#include "collectors/buffer/tracks.h"

#include "collectors/sources/proc_files.h"

#include <pthread.h>
#include <stdio.h>

typedef struct {
    int plane;
    int64_t line;
    char *name;      /* may be NULL */
    bool is_guessed; /* the name is only what the system once called the thread */
} track_entry;

typedef struct {
    int plane;
    char *key, *text; /* with no text, it is an integer */
    int64_t integer;
} fact;

typedef struct {
    pthread_mutex_t lock;
    XP_VEC(track_entry) tracks; /* by xp_track_id - 1 */
    xp_map by_line;
    XP_VEC(fact) facts;
} registry;

static registry all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void set_text(char **text, const char *value) {
    if (!value || (*text && strcmp(*text, value) == 0)) return;
    free(*text);
    *text = strdup(value);
}

static uint64_t key_of(int plane, int64_t line) { return xp_hash_pair((uint64_t)plane, (uint64_t)line); }

static xp_track_id find(int plane, int64_t line, const char *name, bool is_guessed) {
    uint64_t key = key_of(plane, line);
    pthread_mutex_lock(&all.lock);
    uint32_t index = xp_map_get(&all.by_line, key);
    if (index == XP_NONE && all.tracks.count < UINT16_MAX &&
        xp_vec_push(&all.tracks, (track_entry){plane, line, .name = NULL}) &&
        xp_map_put(&all.by_line, key, (uint32_t)all.tracks.count - 1))
        index = (uint32_t)all.tracks.count - 1;
    track_entry *entry = index == XP_NONE ? NULL : &all.tracks.items[index];
    if (entry && name && !(is_guessed && entry->name)) {
        set_text(&entry->name, name);
        entry->is_guessed = is_guessed;
    }
    pthread_mutex_unlock(&all.lock);
    return index == XP_NONE ? XP_OWN_THREAD : (xp_track_id)(index + 1);
}

xp_track_id xp_track_find(int plane, int64_t line, const char *name) { return find(plane, line, name, false); }

xp_track_id xp_track_guess(int plane, int64_t line, const char *name) { return find(plane, line, name, true); }

xp_track_id xp_track_of_thread(int32_t id) {
    char folder[32], name[32];
    xp_buffer scratch = {0};
    snprintf(folder, sizeof folder, "/proc/self/task/%d", id);
    xp_text lines = xp_file_read(&scratch, folder, "comm"), known = xp_text_cut(&lines, '\n');
    snprintf(name, sizeof name, "%.*s/%d", XP_TEXT_ARG(known), id);
    xp_buffer_free(&scratch);
    return find(XP_PLANE_HOST, id, known.size ? name : NULL, true);
}

static void set_fact(int plane, const char *key, const char *text, int64_t integer) {
    pthread_mutex_lock(&all.lock);
    size_t i = 0;
    for (const fact *facts = all.facts.items; i < all.facts.count; i++)
        if (facts[i].plane == plane && facts[i].key && strcmp(facts[i].key, key) == 0) break;
    if (i < all.facts.count || xp_vec_push(&all.facts, (fact){.plane = plane})) {
        set_text(&all.facts.items[i].key, key);
        set_text(&all.facts.items[i].text, text);
        all.facts.items[i].integer = integer;
    }
    pthread_mutex_unlock(&all.lock);
}

void xp_plane_int(int plane, const char *key, int64_t value) { set_fact(plane, key, NULL, value); }
void xp_plane_string(int plane, const char *key, const char *value) { set_fact(plane, key, value, 0); }

/* With the lock held. A track from before a fork may be unknown. */
static track_entry entry_of(xp_track_id track) {
    return track && track <= all.tracks.count ? all.tracks.items[track - 1]
                                              : (track_entry){XP_PLANE_HOST, -track, .name = NULL};
}

int xp_track_plane(xp_track_id track) {
    pthread_mutex_lock(&all.lock);
    int plane = entry_of(track).plane;
    pthread_mutex_unlock(&all.lock);
    return plane;
}

void xp_plane_write(int plane, xp_xspace_writer *writer) {
    /* XProf draws each plane whose name starts with "/host:CPU", and analyses only the one of exactly that name. */
    static const char *const host_planes[] = {"/host:CPU", "/host:CPU counters", "/host:CPU samples"};
    char device[32];
    snprintf(device, sizeof device, "/device:GPU:%d", plane);
    xp_xspace_plane(writer, XP_MAX(plane, 0), plane < 0 ? host_planes[XP_PLANE_HOST - plane] : device);

    pthread_mutex_lock(&all.lock);
    for (size_t i = 0; i < all.facts.count; i++) {
        const fact *stat = &all.facts.items[i];
        if (stat->plane != plane || !stat->key) continue;
        if (stat->text) xp_xspace_string(writer, stat->key, stat->text);
        else xp_xspace_int(writer, stat->key, stat->integer);
    }
    pthread_mutex_unlock(&all.lock);
}

void xp_track_write(xp_track_id track, int64_t timestamp_ns, xp_xspace_writer *writer) {
    pthread_mutex_lock(&all.lock);
    track_entry entry = entry_of(track);
    xp_xspace_line(writer, entry.line, entry.name ? entry.name : "", timestamp_ns);
    pthread_mutex_unlock(&all.lock);
}

void xp_thread_write(int32_t id, const char *own_name, int64_t timestamp_ns, xp_xspace_writer *writer) {
    char name[32];
    snprintf(name, sizeof name, "%s/%d", own_name, id);
    pthread_mutex_lock(&all.lock);
    uint32_t index = xp_map_get(&all.by_line, key_of(XP_PLANE_HOST, id));
    const track_entry *entry = index == XP_NONE ? NULL : &all.tracks.items[index];
    xp_xspace_line(writer, id, entry && entry->name && !entry->is_guessed ? entry->name : name, timestamp_ns);
    pthread_mutex_unlock(&all.lock);
}

/* Another thread may have been changing it, so it is abandoned. */
void xp_tracks_reset_in_child(void) {
    static volatile registry abandoned; /* so that the job's leak checker still finds it */
    abandoned = all;
    (void)abandoned;
    all = (registry){.lock = PTHREAD_MUTEX_INITIALIZER};
}
