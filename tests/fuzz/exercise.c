#include "tests/fuzz/exercise.h"

#include "analysis/analysis.h"
#include "export/export.h"
#include "render/render.h"
#include "store/summaries/summaries.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/client.h"
#include "timeline/timeline.h"

#include "store/load.h"
#include <math.h>

static void digest(outcome *self, xp_text text) { self->digest = xp_hash(self->digest ^ xp_text_hash(text)); }

static void complain(outcome *self, const char *message) { self->complaints += xp_text_hash(xp_text_of(message)); }

static bool succeeds(outcome *self, bool ok, const xp_error *err) {
    CHECK(ok || *err->message);
    if (!ok) complain(self, err->message);
    self->is_whole &= ok || !xp_lacks_memory(err);
    return ok;
}

static void check_steps_add_up(const xp_table *steps) {
    for (size_t row = 0; row < xp_table_rows(steps); row++) {
        const xp_value *cells = xp_table_row(steps, row) + xp_table_column(steps, "duration_us");
        double sum = 0;
        for (size_t cause = 1; cause <= 8; cause++) sum += cells[cause].type == XP_NULL ? NAN : cells[cause].real;
        CHECK(cells->real >= 0 && !(fabs(sum - cells->real) > 1e-9 * cells->real));
    }
}

static bool digest_piece(void *context, xp_buffer *piece, xp_error *err) {
    bool ok = !piece->failed || xp_fail_memory(err);
    if (ok) digest(context, xp_buffer_text(piece));
    xp_buffer_free(piece);
    return ok;
}

static void make_table(outcome *self, const xp_run *run, const xp_analysis *analysis) {
    xp_table table;
    xp_error err = {0};
    if (succeeds(self, xp_analyse(analysis, run, XP_EVERYTHING, &table, &err), &err)) {
        xp_buffer text = {0};
        if (table.note && table.note != analysis->if_empty) complain(self, table.note);
        if (analysis == &xp_steps) check_steps_add_up(&table);
        xp_render_part(&(xp_renderer){.format = XP_AS_JSON}, &table, &text);
        CHECK(text.failed || xp_utf8_clean_prefix(xp_buffer_text(&text)) == text.size);
        if (text.size && memmem(text.data, text.size, "output error", strlen("output error")))
            complain(self, "in a row");
        succeeds(self, digest_piece(self, &text, &err), &err);
    }
    xp_table_free(&table);
}

static bool is_utf8(const char *string) { return xp_utf8_clean_prefix(xp_text_of(string)) == strlen(string); }

static void digest_key(void *context, const char *key, xp_value value) {
    CHECK(is_utf8(key) && (value.type != XP_TEXT || is_utf8(value.text)));
    digest(context, xp_text_of(key));
}

static void draw(outcome *self, const xp_run *run) {
    xp_error err = {0};
    xp_timeline *timeline = xp_timeline_new(run, &err);
    if (!succeeds(self, timeline, &err)) return;
    for (size_t id = 0; id < timeline->rows.count; id++) {
        const xp_row *row = xp_timeline_row(timeline, (int64_t)id, &err);
        if (succeeds(self, row, &err)) CHECK(row->lanes.count <= row->lane_count);
    }
    xp_timeline_free(timeline);
}

static void use(outcome *self, const xp_run *run) {
    xp_error err = {0};
    for (const xp_analysis *const *analysis = xp_analyses; *analysis; analysis++) make_table(self, run, *analysis);
    for (uint32_t id = 0; id < run->event_count; id++)
        succeeds(self, xp_event_args(run, xp_run_event(run, id), digest_key, self, &err), &err);
    draw(self, run);
    succeeds(self, xp_export_xspace(run, XP_EVERYTHING, digest_piece, self, &err), &err);
    succeeds(self, xp_export_chrome(run, XP_EVERYTHING, digest_piece, self, &err), &err);
}

static bool loads(outcome *self, const xp_run *run, const xp_error *err) {
    for (size_t i = 0; run && i < run->problems.count; i++) complain(self, run->problems.items[i].message);
    return succeeds(self, run, err);
}

static void summarise(outcome *self, const xp_run_listing *listing) {
    xp_error err = {0};
    xp_run *run = xp_read_summaries(listing, NULL, &err);
    if (!loads(self, run, &err)) return;
    make_table(self, run, &xp_summary);
    make_table(self, run, &xp_ranks);
    make_table(self, run, &xp_ops);
    xp_run_free(run);
}

outcome exercise_runs(const char *folder) {
    xp_catalog catalog = {0};
    xp_root root = {.path = folder};
    outcome self = {.is_whole = xp_catalog_scan(&catalog, &root, 1)};
    for (size_t i = 0; self.is_whole && i < catalog.runs.count; i++) {
        const xp_run_listing *listing = &catalog.runs.items[i];
        xp_error err = {0};
        xp_run *run = xp_read_run(listing->files.items, listing->files.count, &err);
        if (loads(&self, run, &err)) use(&self, run);
        if (run && run->hosts.count > 1) summarise(&self, listing);
        xp_run_free(run);
    }
    xp_catalog_free(&catalog);
    return self;
}

void exercise_tools(const char *folder) {
    static const char *const tools[] = {
        "overview_page",           "trace_viewer@",   "trace_viewer",     "op_profile",
        "input_pipeline_analyzer", "kernel_stats",    "memory_profile",   "memory_viewer",
        "perf_counters",           "pod_viewer",      "hlo_stats",        "framework_op_stats",
        "inference_profile",       "megascale_stats", "smart_suggestion", "utilization_viewer"};
    xp_catalog catalog = {0};
    xp_root root = {.path = folder};
    CHECK(xp_catalog_scan(&catalog, &root, 1));
    client *server = client_start(folder);
    for (size_t i = 0; catalog.runs.count && i < XP_COUNT(tools); i++) {
        xp_buffer target = {0};
        xp_buffer_printf(&target, "data?run=%s&tag=%s&host=%s", catalog.runs.items->name, tools[i],
                         catalog.runs.items->files.items->host);
        client_get(server, xp_buffer_text(&target));
        xp_buffer_free(&target);
    }
    client_stop(server);
    xp_catalog_free(&catalog);
}
