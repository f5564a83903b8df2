/* Memory that grows from step to step. */
#include "analysis/advice/rule.h"

#include <ctype.h>
#include <inttypes.h>

enum { NOTICEABLE_BYTES = 512 << 10, SOON_STEPS = 10000 };

static const xp_counter *counter_named(const xp_advice_context *self, const char *name, uint32_t file) {
    for (size_t i = 0; i < self->run->counters.count; i++) {
        const xp_counter *counter = &self->run->counters.items[i];
        const xp_track *track = self->run->tracks.items[counter->track];
        if (track->host == self->host && track->file == file && counter->samples.count && !strcmp(counter->name, name))
            return counter;
    }
    return NULL;
}

static uint32_t file_of_loop(const xp_advice_context *self) {
    for (size_t t = 0; t < self->run->tracks.count; t++)
        if (&self->run->tracks.items[t]->events == self->loop->samples) return self->run->tracks.items[t]->file;
    return XP_NONE;
}

static double least_between(const xp_counter *counter, int64_t start, int64_t end) {
    double least = NAN;
    for (size_t i = xp_samples_from(counter, start), last = xp_samples_from(counter, end); i < last; i++)
        least = fmin(least, counter->samples.items[i].value);
    return least;
}

/* The process's floor must rise about evenly through the steps after the window, whose profiler takes memory too. */
static double growth_of_process(const xp_advice_context *self) {
    enum { PARTS = 4, MUCH_BYTES = 64 << 20 };
    const xp_counter *memory = counter_named(self, "Process memory", file_of_loop(self));
    const xp_step *const *turns = self->loop->turns.items;
    size_t count = self->loop->turns.count, first = count;
    while (first && turns[first - 1]->lacks_ops) first--;
    size_t each = (count - first) / PARTS;
    double floors[PARTS];
    for (size_t i = 0; memory && each > 1 && i < PARTS; i++)
        floors[i] =
            least_between(memory, turns[first + i * each]->span.start, turns[first + (i + 1) * each - 1]->turn_end);
    if (!memory || each <= 1 || !(floors[PARTS - 1] - floors[0] >= MUCH_BYTES)) return NAN;
    for (size_t i = 1; i < PARTS; i++)
        if (!(floors[i] - floors[i - 1] >= (floors[PARTS - 1] - floors[0]) / (2 * PARTS))) return NAN;
    return (floors[PARTS - 1] - floors[0]) / (double)((PARTS - 1) * each);
}

static double free_on_machine(const xp_advice_context *self) {
    const xp_counter *used = counter_named(self, "Machine memory", file_of_loop(self));
    size_t at = used ? XP_MIN(xp_samples_from(used, self->window.start), used->samples.count - 1) : 0;
    return used ? xp_fact_number(self, "memory_bytes") - used->samples.items[at].value : NAN;
}

static bool mentions(const char *code, xp_text name) {
    for (const char *at = code; name.size && (at = memmem(at, strlen(at), name.data, name.size)); at++) {
        bool starts = at == code || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (starts && !isalnum((unsigned char)at[name.size]) && at[name.size] != '_') return true;
    }
    return false;
}

/* A line that keeps something, best one that keeps what a line of the allocation's own stack assigns. */
static xp_location find_holder(const xp_advice_context *self, const char *callers, xp_location otherwise) {
    int most = 0;
    for (const xp_code_line *line = self->run->code.items; line < self->run->code.items + self->run->code.count;
         line++) {
        if (!xp_has_any(line->text, ".append(|.extend(|+=") || xp_has_any(line->text, "time.|+= 1")) continue;
        int score = mentions(line->text, xp_text_of("loss")) && !xp_has_any(line->text, ".item()|float(");
        for (xp_text rest = xp_text_of(callers ? callers : ""); rest.size;) {
            xp_location at = xp_location_of(xp_text_cut(&rest, '\n'));
            const char *code = xp_code_at(self->run, at);
            if (!code || !xp_text_is(at.file, line->file)) continue;
            if (at.line == line->line) score = 3;
            else if (strstr(code, " = ") && mentions(line->text, (xp_text){code, strcspn(code, " ,")}))
                score = XP_MAX(score, 2);
        }
        if (score > most) otherwise = (xp_location){xp_text_of(line->file), xp_text_of(""), line->line};
        most = XP_MAX(most, score);
    }
    return otherwise;
}

static const char *callers_at(const xp_advice_context *self, const char *source) {
    for (size_t i = 0; source && i < self->op_times.count; i++) {
        const xp_site *site = self->op_times.items[i].site;
        if (site->source == source) return site->callers;
    }
    return NULL;
}

/* Returns whether memory runs out soon. */
static bool describe(const xp_advice_context *self, xp_finding *out, double growth, double steps_left) {
    xp_buffer_puts(&out->title, "Memory grows by ");
    xp_print_with_unit(&out->title, "growth_bytes", xp_integer((int64_t)growth));
    xp_buffer_puts(&out->title, out->source.line ? " a step, held at " : " a step");
    if (out->source.line) xp_append_place(&out->title, out->source);
    if (steps_left >= 0 && steps_left < 1e15)
        xp_buffer_printf(&out->evidence, " At that rate, memory runs out after about %.0f steps.", steps_left);
    out->culprit.longest = self->window;
    bool has_graphs = self->trains || xp_sum_ops(self, xp_records_graph, NULL).top;
    xp_buffer_puts(&out->fix, xp_fix_wording(XP_FIX_LEAK, has_graphs ? self->run->framework : XP_ANY_FRAMEWORK));
    return steps_left < SOON_STEPS || growth >= 16 * NOTICEABLE_BYTES;
}

static bool finds_in_allocator(const xp_advice_context *self, xp_finding *out, const xp_table *found, size_t row,
                               bool *is_soon) {
    double growth = xp_table_number(found, row, "growth_bytes"), left = xp_table_number(found, row, "steps_to_full");
    if (!(xp_table_number(found, row, "leak") > 0 && growth >= NOTICEABLE_BYTES)) return false;
    xp_value source = xp_table_cell(found, row, "source"), op = xp_table_cell(found, row, "op");
    xp_location made = xp_user_location(source.type == XP_TEXT ? source.text : NULL);
    out->source = find_holder(self, made.line ? callers_at(self, source.text) : NULL, made);
    xp_buffer_printf(&out->evidence, "The least that the allocator %s holds rises in %" PRId64 " of %" PRId64 " steps.",
                     xp_table_cell(found, row, "allocator").text, xp_table_cell(found, row, "rises").integer,
                     xp_table_cell(found, row, "step_count").integer - 1);
    if (op.type == XP_TEXT) {
        xp_buffer_printf(&out->evidence, " Most of what is kept was made by %.160s%s", op.text,
                         made.line ? " at " : "");
        if (made.line) xp_append_place(&out->evidence, made);
        xp_buffer_putc(&out->evidence, '.');
    }
    *is_soon =
        describe(self, out, growth, isnan(left) && self->sums.lacks_device ? free_on_machine(self) / growth : left);
    return true;
}

static bool finds_growth(const xp_advice_context *self, xp_finding *out, bool *is_soon) {
    xp_table found = {0};
    bool is_found = false;
    if (self->run->allocators.count)
        out->evidence.failed |= !xp_analyse(&xp_memory_growth, self->run, self->selection, &found, &(xp_error){0});
    for (size_t row = 0; found.cells.count && !is_found && row < xp_table_rows(&found); row++)
        is_found = finds_in_allocator(self, out, &found, row, is_soon);
    xp_table_free(&found);
    double growth =
        is_found || self->run->compilations.count > self->loop->turns.count / 4 ? NAN : growth_of_process(self);
    if (!(growth >= NOTICEABLE_BYTES)) return is_found;
    xp_buffer_puts(&out->evidence, "The process's memory rises steadily through the steps.");
    out->source = find_holder(self, NULL, out->source);
    *is_soon = describe(self, out, growth, free_on_machine(self) / growth);
    return true;
}

static bool finds_quick(const xp_advice_context *self, xp_finding *out) {
    bool is_soon;
    return finds_growth(self, out, &is_soon) && is_soon;
}

static bool finds_slow(const xp_advice_context *self, xp_finding *out) {
    bool is_soon;
    return finds_growth(self, out, &is_soon) && !is_soon;
}

/* Slow growth may be results that the job means to keep, so it comes after any saving. */
const xp_rule xp_rule_leaks = {"memory_growth", "memory",     "Memory grows from step to step",
                               XP_NO_CHANGE,    XP_NO_CHANGE, .finds = finds_quick};
const xp_rule xp_rule_slow_leaks = {"memory_growth", "memory",     "Memory grows from step to step",
                                    XP_NO_CHANGE,    XP_NO_CHANGE, .finds = finds_slow};
