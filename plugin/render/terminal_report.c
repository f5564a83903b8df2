#include "render/reports.h"

#include "analysis/distributed/tables_from_summaries.h"
#include "query/query.h"
#include "render/render.h"

/* The one-screen summary is a few queries. */
static const struct {
    const char *title, *sql;
} sections[] = {
    {"Request latency",
     "SELECT percentile, latency_us, queue_us, host_us, transfer_us, device_us, first_token_us, "
     "between_tokens_us FROM latency WHERE model IS NULL AND percentile IN ('mean', 'p50', 'p90', 'p99')"},
    {"Batches",
     "SELECT count(*) count, round(avg(size), 1) size, round(avg(padding), 1) padding, avg(delay_us) delay_us, "
     "avg(duration_us) duration_us, name FROM batches GROUP BY name ORDER BY 1 DESC LIMIT 3"},
    {"Step",
     "SELECT step_count, inferred, step_us, step_median_us, step_min_us, step_max_us FROM summary WHERE step_count "
     "AND request_count IS NULL"},
    {"Mean step by cause",
     "SELECT avg(compute_us) compute_us, avg(collective_us) collective_us, avg(copy_us) copy_us, avg(input_us) "
     "input_us, "
     "avg(launch_us) launch_us, avg(compile_us) compile_us, avg(host_us) host_us, avg(other_us) other_us FROM steps "
     "WHERE in_verdict AND (SELECT request_count IS NULL FROM summary) GROUP BY 'all'"},
    {"Phases, in all", "SELECT total_us, time_percent, count, phase FROM phases WHERE time_percent >= 1 AND (SELECT "
                       "sum(time_percent >= 1) > 1 FROM phases) "
                       "AND (SELECT request_count IS NULL FROM summary)"},
    {"Slow steps", "SELECT count, period, slow_us, normal_us, time_percent, what, source FROM slow_steps WHERE "
                   "time_percent >= 5 LIMIT 4"},
    {"Late ranks, in a step",
     "SELECT rank, host, straggler, late_us, instead_us, instead FROM ranks WHERE (SELECT count(DISTINCT host) > 1 "
     "FROM environment) AND (straggler OR always_late) ORDER BY late_us DESC LIMIT 4"},
    {"Input waited for, in all", "SELECT wait_us, wait_percent, path FROM input_stages WHERE wait_percent >= 5 "
                                 "AND EXISTS (SELECT 1 FROM input_stages WHERE bottleneck) ORDER BY 1 DESC LIMIT 3"},
    {"Top ops, in all", "SELECT self_us, self_percent, count, side, type, name FROM ops "
                        "WHERE side = (SELECT min(side) FROM ops) LIMIT 8"},
    {"Top events, in all", "SELECT self_us, count, kind, label FROM totals WHERE self_us AND kind != 'step' "
                           "AND NOT EXISTS (SELECT 1 FROM ops) LIMIT 8"},
    {"Top sampled functions, in all",
     "SELECT self_us, self_percent, language, name FROM functions WHERE self_us AND (EXISTS (SELECT 1 FROM functions "
     "WHERE language = 'native') OR NOT EXISTS (SELECT 1 FROM ops)) LIMIT 6"},
    {"Devices, in all", "SELECT host, name, model, busy_us, busy_percent FROM devices WHERE busy_us LIMIT 4"},
    {"Devices waited for, in all",
     "SELECT sum(idle_us) idle_us, sum(count) gaps, cause, meaning FROM idle GROUP BY cause "
     "ORDER BY 1 DESC LIMIT 3"},
    {"Model FLOPs utilisation", "SELECT host, device, mfu_percent, precision, peak_flops, peak_source FROM efficiency "
                                "WHERE mfu_percent LIMIT 2"},
    {"Memory", "SELECT host, allocator, peak_bytes, capacity_bytes FROM memory LIMIT 4"},
};

typedef struct {
    xp_buffer text;
    xp_renderer renderer;
    const char *title;
} screen;

static void add_paragraph(screen *self, xp_style style, const char *lead, const char *text) {
    xp_render_paragraph(&self->text, self->renderer.terminal, style, lead, text);
}

static bool add_verdict(void *context, const xp_table *part, xp_error *err) {
    (void)err;
    add_paragraph(context, XP_BOLD, "", xp_table_row(part, 0)->text);
    return true;
}

static void add_line_of_code(screen *self, const xp_table *advice, size_t row) {
    xp_value source = xp_table_cell(advice, row, "source"), code = xp_table_cell(advice, row, "code");
    if (source.type != XP_TEXT) return;
    xp_buffer line = {0};
    xp_buffer_puts(&line, source.text);
    if (code.type == XP_TEXT) xp_buffer_printf(&line, ": %s", code.text);
    add_paragraph(self, XP_BOLD, "   ", xp_buffer_string(&line));
    self->text.failed |= line.failed;
    xp_buffer_free(&line);
}

static bool add_advice(void *context, const xp_table *part, xp_error *err) {
    (void)err;
    static const char *const numbers[] = {"1. ", "2. ", "3. "};
    screen *self = context;
    xp_buffer title = {0};
    xp_render_heading(&self->renderer, "What to change", &self->text);
    if (part->note) add_paragraph(self, XP_UNSTYLED, "", part->note);
    for (size_t row = 0; row < XP_MIN(xp_table_rows(part), XP_COUNT(numbers)); row++, title.size = 0) {
        xp_value saving = xp_table_cell(part, row, "saving_percent");
        xp_buffer_puts(&title, xp_table_cell(part, row, "title").text);
        if (saving.type != XP_NULL) xp_buffer_printf(&title, " (saves up to %.0f%%)", saving.real);
        add_paragraph(self, XP_YELLOW, numbers[row], xp_buffer_string(&title));
        add_line_of_code(self, part, row);
        add_paragraph(self, XP_UNSTYLED, "   ", xp_table_cell(part, row, "evidence").text);
        add_paragraph(self, XP_GREEN, "   ", xp_table_cell(part, row, "fix").text);
    }
    self->text.failed |= title.failed;
    xp_buffer_free(&title);
    return true;
}

static bool add_section(void *context, const xp_table *part, xp_error *err) {
    (void)err;
    screen *self = context;
    if (!xp_table_rows(part)) return true;
    xp_render_heading(&self->renderer, self->title, &self->text);
    xp_render_part(&self->renderer, part, &self->text);
    return true;
}

bool xp_terminal_report(const xp_report_subject *subject, xp_terminal terminal, xp_buffer *out, xp_error *err) {
    screen self = {.renderer = {XP_AS_TEXT, .terminal = terminal}};
    xp_render_plain(&self.text, subject->run_name);
    xp_buffer_puts(&self.text, "\n\n");
    bool ok = xp_query(subject->run, subject->selection, "SELECT verdict FROM summary", (xp_query_options){0},
                       add_verdict, &self, err);
    if (ok && xp_check_answerable(&xp_advice, subject->run, subject->selection, &(xp_error){0}))
        ok = xp_read_table(subject->run, subject->selection, (xp_table_options){0}, &xp_advice, add_advice, &self, err);
    for (size_t i = 0; ok && i < XP_COUNT(sections); i++) {
        if (subject->run->summaries && !xp_sql_merges(sections[i].sql)) continue;
        self.title = sections[i].title;
        ok =
            xp_query(subject->run, subject->selection, sections[i].sql, (xp_query_options){0}, add_section, &self, err);
    }
    if (subject->run->summaries)
        xp_buffer_printf(&self.text,
                         "\nThese %zu hosts were read as summaries. For their events, choose a few with --ranks.\n",
                         subject->run->hosts.count);
    *out = self.text;
    return ok && (!out->failed || xp_fail_memory(err));
}
