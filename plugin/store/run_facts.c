#include "store/run_facts.h"

#include "analysis/analysis.h"
#include "base/json_writer.h"
#include "store/disk_cache.h"
#include "store/memory_budget.h"
#include "store/remote/object_store.h"
#include "store/summaries/summaries.h"

#include <pthread.h>
#include <unistd.h>

enum { MAX_UNASKED_BYTES = 512 << 20, NICENESS = 10 };

static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;

/* "GPU" of "/device:GPU:3", so that devices of unknown models count as alike. */
static xp_text sort_of(const char *device) {
    xp_text name = xp_text_of(device);
    while (name.size > 1 && strchr("0123456789: ", name.data[name.size - 1])) name.size--;
    return xp_text_after_last(name, ":");
}

static void write_devices(xp_buffer *out, const xp_table *devices) {
    xp_json_member(out, "devices", open, '[');
    for (size_t row = 0; row < xp_table_rows(devices); row++) {
        xp_value model = xp_table_cell(devices, row, "model");
        xp_json_text(out, model.type == XP_NULL ? sort_of(xp_table_cell(devices, row, "name").text)
                                                : xp_text_of(model.text));
    }
    xp_buffer_putc(out, ']');
}

/* One inferred step is the whole capture, and a server's steps are its requests. Neither is a step time. */
static void write_step_time(xp_buffer *out, const xp_table *summary) {
    bool is_inferred = xp_table_cell(summary, 0, "inferred").integer;
    bool has_steps = xp_table_cell(summary, 0, "step_count").integer > is_inferred &&
                     xp_table_cell(summary, 0, "request_count").type == XP_NULL;
    xp_json_member(out, "step_us", real, has_steps ? xp_table_number(summary, 0, "step_us") : NAN);
    xp_json_member(out, "inferred", bool, is_inferred);
}

static bool describe(xp_buffer *out, const xp_run *run, uint64_t key, xp_error *err) {
    xp_table summary = {0}, devices = {0};
    bool ok = xp_analyse(&xp_summary, run, XP_EVERYTHING, &summary, err);
    if (ok) ok = xp_analyse(&xp_devices, run, XP_EVERYTHING, &devices, err);
    if (ok) {
        xp_json_open(out, '{');
        xp_json_member(out, "hosts", open, '[');
        for (size_t i = 0; i < run->hosts.count; i++) xp_json_string(out, run->hosts.items[i].name);
        xp_buffer_putc(out, ']');
        write_devices(out, &devices);
        write_step_time(out, &summary);
        xp_buffer_putc(out, '}');
        if (!xp_run_has_errors(run)) xp_disk_cache_put(key, out);
    }
    xp_table_free(&summary);
    xp_table_free(&devices);
    return ok;
}

typedef struct {
    const xp_run_listing *listing;
    uint64_t key;
    xp_buffer *out;
    xp_error *err;
    bool ok;
} helper;

/* On Linux niceness is a thread's own, passes to those that it starts, and cannot be taken back. */
static void *read_nicely(void *argument) {
    helper *self = argument;
    xp_lease lease = {0};
    xp_loading loading = {.make_room = xp_check_budget};
    xp_loading_adopt(&loading);
    (void)!nice(NICENESS);
    xp_run *run = xp_read_whole(self->listing, &lease, self->err);
    self->ok = run && describe(self->out, run, self->key, self->err);
    xp_run_free(run);
    xp_lease_close(&lease);
    xp_loading_adopt(NULL);
    return NULL;
}

static bool read_in_turn(xp_buffer *out, const xp_run_listing *run, uint64_t key, xp_error *err) {
    helper job = {run, key, out, err, false};
    pthread_t thread;
    pthread_mutex_lock(&reading);
    if (pthread_create(&thread, NULL, read_nicely, &job)) xp_error_set(err, XP_LIMIT, "cannot start a thread");
    else pthread_join(thread, NULL);
    pthread_mutex_unlock(&reading);
    return job.ok;
}

static const char *reason_to_wait(const xp_run_listing *run) {
    if (run->root->remote) return "remote";
    return xp_loaded_size(run) > XP_MIN(MAX_UNASKED_BYTES, xp_memory_budget() / 8) || xp_is_large(run) ? "large" : NULL;
}

static void write_reason(xp_buffer *out, const char *key, const char *text) {
    xp_json_open(out, '{');
    xp_json_member(out, key, string, text);
    xp_buffer_putc(out, '}');
}

static bool find_out(xp_buffer *facts, xp_logdir *logdir, const xp_run_listing *run, uint64_t key, bool force,
                     double timeout_seconds, xp_error *err) {
    xp_cached_run *loaded = xp_run_cache_borrow(xp_logdir_run_cache(logdir), run);
    const char *reason = loaded ? NULL : reason_to_wait(run);
    if (reason && !force) {
        write_reason(facts, "unread", reason);
        return true;
    }
    if (reason)
        loaded = xp_logdir_acquire(logdir, run->name, (xp_load_options){timeout_seconds, .is_for_page = true}, err);
    bool ok = false;
    if (!loaded && !reason) ok = read_in_turn(facts, run, key, err);
    if (loaded && xp_cached_run_wait(loaded, timeout_seconds, err))
        ok = describe(facts, xp_cached_run_model(loaded), key, err);
    xp_cached_run_release(loaded);
    if (!ok) write_reason(facts, "problem", err->message);
    return ok || err->code != XP_NOT_YET;
}

bool xp_write_facts(xp_buffer *out, xp_logdir *logdir, const xp_run_listing *run, bool force, double timeout_seconds,
                    xp_error *err) {
    uint64_t key = xp_disk_cache_key(run, xp_text_of("facts"));
    return xp_disk_cache_get(key, out) || find_out(out, logdir, run, key, force, timeout_seconds, err);
}
