#include "server/reply_cache.h"

#include "store/disk_cache.h"
#include "store/summaries/summaries.h"

#include <microhttpd.h>

/* A smaller run is read in about the time of a blink. */
enum { MIN_LOADED_BYTES = 16 << 20 };

/* Their replies follow from the run's files and the parameters alone. */
static const char *const paths[] = {"api/run",     "api/table",    "api/timeline", "api/tile",
                                    "api/samples", "api/programs", "api/heat_map", "run_tools",
                                    "hosts",       "module_list",  "data"};

/* A kept reply ends in its index here. */
static const char *const types[] = {XP_JSON_TYPE, XP_BINARY_TYPE};

static size_t index_in(const char *const *texts, size_t count, const char *wanted) {
    size_t index = 0;
    while (index < count && strcmp(texts[index], wanted) != 0) index++;
    return index;
}

static bool is_cacheable(const xp_request *request, const xp_route *route) {
    return index_in(paths, XP_COUNT(paths), route->path) < XP_COUNT(paths) && xp_parameter(request, "run") &&
           !xp_parameter(request, "session_path") && !xp_parameter(request, "run_path");
}

static enum MHD_Result add_parameter(void *question, enum MHD_ValueKind kind, const char *name, const char *value) {
    (void)kind;
    xp_buffer_printf(question, "%c%s%c%s", '\0', name, '\0', value ? value : "");
    return MHD_YES;
}

/* A running capture's signature lags behind its files. */
static bool may_be_live(const xp_run_listing *run) {
    for (size_t i = 0; i < run->files.count; i++)
        if (xp_text_ends(xp_text_of(run->files.items[i].name), ".partial")) return true;
    return false;
}

/* 0 if nothing is kept for it. */
static uint64_t key_of(const xp_request *request, const xp_route *route, const xp_run_listing *run) {
    if (xp_loaded_size(run) < MIN_LOADED_BYTES || may_be_live(run)) return 0;
    xp_buffer question = {0};
    xp_buffer_printf(&question, "%s %d %s", route->path, xp_is_large(run), run->name);
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter, &question);
    uint64_t key = question.failed ? 0 : xp_disk_cache_key(run, xp_buffer_text(&question));
    xp_buffer_free(&question);
    return key;
}

static bool recall(xp_request *request, uint64_t key) {
    xp_buffer *body = &request->body;
    if (!xp_disk_cache_get(key, body)) return false;
    request->content_type = types[(uint8_t)body->data[--body->size] % XP_COUNT(types)];
    return true;
}

static void keep(xp_request *request, uint64_t key) {
    size_t type = index_in(types, XP_COUNT(types), request->content_type);
    bool is_plain = type < XP_COUNT(types) && !request->status && !request->attachment && !request->file_name.size;
    if (!is_plain || request->is_uncacheable || request->stream.more || xp_run_has_errors(request->run)) return;
    xp_buffer_putc(&request->body, (char)type);
    xp_disk_cache_put(key, &request->body);
    if (!request->body.failed) request->body.size--;
}

bool xp_answer_cached(xp_request *request, const xp_route *route, xp_error *err) {
    xp_catalog run = {0};
    bool is_listed =
        is_cacheable(request, route) && xp_logdir_find(request->logdir, xp_parameter(request, "run"), &run, err);
    uint64_t key = is_listed ? key_of(request, route, run.runs.items) : 0,
             version = key ? run.runs.items->signature : 0;
    xp_catalog_free(&run);
    if (key && recall(request, key)) {
        xp_load_options without_waiting = {.is_for_page = true};
        xp_cached_run_release(
            xp_logdir_acquire(request->logdir, xp_parameter(request, "run"), without_waiting, &(xp_error){0}));
        return true;
    }
    if (!route->answer(request, err)) return false;
    if (key && request->loaded && xp_cached_run_version(request->loaded) == version) keep(request, key);
    return true;
}
