/* Counts and times are summed as 128-bit integers, and means and shares are derived from those last. Hosts are always
 * taken in the run's order, so even the sums of reals do not depend on which summary came first. */
#include "analysis/distributed/tables_from_summaries.h"

#include "analysis/account/mean_step.h"
#include "analysis/advice/rule.h"
#include "analysis/distributed/rank_record.h"
#include "proto/summary.pb-c.h"

typedef enum {
    AS_IT_IS, /* it reads only records, problems and other tables */
    BY_HOST,  /* each host has its own rows */
    SUMMED    /* rows with the same texts become one */
} method;

typedef enum { SUM, KEY, FIRST, MINIMUM, MAXIMUM, MEAN_OF, SHARE_OF, WEIGHTED_BY } rule;

/* How the columns of a summed table merge, where they are not a text to match or a number to add. */
static const struct {
    const char *column;
    rule rule;
    const char *other;
} exceptions[] = {
    {"kind", FIRST, NULL},
    {"tensor_cores", FIRST, NULL},
    {"min_us", MINIMUM, NULL},
    {"max_us", MAXIMUM, NULL},
    {"mean_us", MEAN_OF, "total_us"},
    {"self_percent", SHARE_OF, "self_us"}, /* among the rows of its side */
    {"time_percent", SHARE_OF, "total_us"},
    {"eager_percent", WEIGHTED_BY, "self_us"},
    {"occupancy_percent", WEIGHTED_BY, "total_us"},
};

typedef struct {
    const xp_analysis *analysis;
    method method;
    const char *order; /* the column to sort by, or NULL */
} plan;

static const plan plans[] = {
    {&xp_summary, AS_IT_IS, NULL},
    {&xp_advice, AS_IT_IS, NULL},
    {&xp_phases, AS_IT_IS, NULL},
    {&xp_ranks, AS_IT_IS, NULL},
    {&xp_rank_steps, AS_IT_IS, NULL},
    {&xp_collectives, AS_IT_IS, NULL},
    {&xp_bandwidth, AS_IT_IS, NULL},
    {&xp_problems, AS_IT_IS, NULL},
    {&xp_steps, BY_HOST, NULL},
    {&xp_findings, BY_HOST, NULL},
    {&xp_devices, BY_HOST, NULL},
    {&xp_idle, BY_HOST, NULL},
    {&xp_streams, BY_HOST, NULL},
    {&xp_copies, BY_HOST, "total_us"},
    {&xp_efficiency, BY_HOST, NULL},
    {&xp_core_utilization, BY_HOST, NULL},
    {&xp_links_table, BY_HOST, "total_us"},
    {&xp_memory, BY_HOST, "peak_bytes"},
    {&xp_input_stages, BY_HOST, NULL},
    {&xp_environment, BY_HOST, NULL},
    {&xp_ops, SUMMED, "self_us"},
    {&xp_op_profile, SUMMED, "self_us"},
    {&xp_kernels, SUMMED, "total_us"},
    {&xp_totals, SUMMED, "self_us"},
    {&xp_slow_steps, BY_HOST, "time_percent"},
};

static const plan *plan_of(const xp_analysis *analysis) {
    for (size_t i = 0; i < XP_COUNT(plans); i++)
        if (plans[i].analysis == analysis) return &plans[i];
    return NULL;
}

bool xp_merges(const xp_analysis *analysis, bool by_step) {
    const plan *found = plan_of(analysis);
    if (analysis == &xp_advice) return !by_step; /* the findings are for all the steps */
    return found && (!by_step || found->method == AS_IT_IS || analysis == &xp_steps || analysis == &xp_environment);
}

static bool narrows_steps(const xp_run *run, const xp_selection *selection) {
    return (selection->steps && !run->summaries->has_chosen_steps) || selection->window.start > 0 ||
           selection->window.end < INT64_MAX;
}

bool xp_check_answerable(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection, xp_error *err) {
    if (!run->summaries || xp_merges(analysis, narrows_steps(run, selection))) return true;
    return xp_fail(
        err, XP_LIMIT,
        "This run's %zu hosts were read as summaries, and `%s` needs %s. Choose a few hosts, such as a straggler.",
        run->hosts.count, analysis->name, plan_of(analysis) ? "events for a choice of steps" : "events");
}

static void pack_cells(xp_buffer *out, const xp_table *table) {
    size_t count = table->cells.count;
    xp_arena arena = {0};
    Cells cells = CELLS__INIT;
    cells.types = (ProtobufCBinaryData){count, xp_arena_alloc(&arena, count, 1)};
    cells.numbers = xp_arena_alloc(&arena, count, sizeof *cells.numbers);
    cells.texts = (char **)xp_arena_alloc(&arena, count, sizeof *cells.texts);
    bool ok = cells.types.data && cells.numbers && cells.texts;
    for (size_t i = 0; ok && i < count; i++) {
        xp_value cell = table->cells.items[i];
        cells.types.data[i] = (uint8_t)cell.type;
        if (cell.type == XP_TEXT) cells.texts[cells.n_texts++] = (char *)cell.text;
        else if (cell.type != XP_NULL) cells.numbers[cells.n_numbers++] = cell.integer;
    }
    if (ok) xp_pack(out, &cells.base);
    else out->failed = true;
    xp_arena_free(&arena);
}

bool xp_pack_tables(xp_buffer *out, const xp_run *run, const xp_selection *selection) {
    xp_buffer packed[XP_COUNT(plans)] = {0};
    ProtobufCBinaryData tables[XP_COUNT(plans)] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < XP_COUNT(plans); i++) {
        if (plans[i].method == AS_IT_IS) continue;
        xp_table table;
        ok = xp_analyse(plans[i].analysis, run, selection, &table, &(xp_error){0});
        if (ok) pack_cells(&packed[i], &table);
        ok = ok && !packed[i].failed;
        tables[i] = xp_text_bytes(xp_buffer_text(&packed[i]));
        xp_table_free(&table);
    }
    HostTables message = HOST_TABLES__INIT;
    message.tables = tables;
    message.n_tables = XP_COUNT(plans);
    if (ok) xp_pack(out, &message.base);
    for (size_t i = 0; i < XP_COUNT(plans); i++) xp_buffer_free(&packed[i]);
    return ok;
}

enum { MAX_COLUMNS = 32 };

typedef struct {
    xp_sum exact; /* a count, or picoseconds */
    double real, weight;
    bool is_known;
} total;

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_table *out;
    xp_strings texts;
    xp_scope scope; /* only for the table of steps */
    rule rules[MAX_COLUMNS];
    size_t others[MAX_COLUMNS];
    bool is_time[MAX_COLUMNS], is_moment[MAX_COLUMNS];
    XP_VEC(total) totals; /* one for each cell */
    xp_map row_ids;
} merger;

static void choose_rules(merger *self, method how) {
    const xp_table *out = self->out;
    for (size_t c = 0; c < out->column_count; c++) {
        xp_text name = xp_text_of(out->columns[c].name);
        self->rules[c] = out->columns[c].type == XP_TEXT ? KEY : SUM;
        self->is_time[c] = xp_text_ends(name, "_us");
        self->is_moment[c] = xp_text_ends(name, "start_ps") || xp_text_ends(name, "time_ps");
        bool is_key_of_totals = out->columns == xp_totals.columns && xp_text_is(name, "kind");
        for (size_t i = 0; how == SUMMED && i < XP_COUNT(exceptions); i++) {
            if (!xp_text_is(name, exceptions[i].column) || is_key_of_totals) continue;
            self->rules[c] = exceptions[i].rule;
            if (exceptions[i].other) self->others[c] = xp_table_column(out, exceptions[i].other);
        }
    }
}

static void append_row(merger *self, xp_value *row) {
    for (size_t c = 0; c < self->out->column_count; c++) {
        if (row[c].type != XP_TEXT) continue;
        row[c].text = xp_strings_add(&self->texts, xp_text_of(row[c].text));
        self->out->failed |= !row[c].text;
    }
    xp_table_append(self->out, row, self->out->column_count);
}

/* Which steps the verdict is about depends on all that are selected. False if this one is not. */
static bool place_step(const merger *self, uint32_t host, xp_value *row) {
    const xp_table *out = self->out;
    xp_value phase = row[xp_table_column(out, "phase")];
    xp_step_account step = {row[xp_table_column(out, "step")].integer,
                            .is_warm_up = row[xp_table_column(out, "warm_up")].integer,
                            .lacks_ops = row[xp_table_column(out, "outside_window")].integer};
    while (step.phase < XP_PHASE_CUT && !(phase.type == XP_TEXT && !strcmp(phase.text, xp_phase_names[step.phase])))
        step.phase++;
    row[xp_table_column(out, "in_verdict")] = xp_boolean(xp_is_explained(&self->scope, &step));
    return xp_is_selected(&self->scope, host, 0, &step);
}

static void add_host_row(merger *self, uint32_t host, xp_value *row) {
    const xp_table *out = self->out;
    if (out->columns == xp_steps.columns && !place_step(self, host, row)) return;
    row[0] = xp_string(self->run->hosts.items[host].name); /* namesakes have been told apart since */
    for (size_t c = 0; c < out->column_count; c++)
        if (self->is_moment[c] && row[c].type == XP_INTEGER)
            row[c].integer += self->run->summaries->hosts.items[host].shift;
    append_row(self, row);
}

static void add_cell(const merger *self, size_t c, const xp_value *row, total *sum) {
    double number = xp_value_number(row[c]);
    if (isnan(number)) return;
    xp_sum exact = row[c].type != XP_REAL ? row[c].integer : self->is_time[c] ? (xp_sum)round(number * 1e6) : 0;
    if (self->rules[c] == MINIMUM) sum->exact = sum->is_known ? XP_MIN(sum->exact, exact) : exact;
    else if (self->rules[c] == MAXIMUM) sum->exact = XP_MAX(sum->exact, exact);
    else sum->exact += exact;
    double weight = self->rules[c] == WEIGHTED_BY ? xp_value_number(row[self->others[c]]) : 1;
    sum->real += number * weight;
    sum->weight += weight;
    sum->is_known = true;
}

static void add_summed_row(merger *self, xp_value *row) {
    xp_table *out = self->out;
    uint64_t key = 0;
    for (size_t c = 0; c < out->column_count; c++)
        if (self->rules[c] == KEY)
            key = xp_hash_pair(key, row[c].type == XP_TEXT ? xp_text_hash(xp_text_of(row[c].text)) : 0);
    uint32_t id = xp_map_get(&self->row_ids, key);
    if (id == XP_NONE) {
        id = (uint32_t)self->row_ids.count;
        out->failed |= !xp_map_put(&self->row_ids, key, id);
        append_row(self, row);
        while (!out->failed && self->totals.count < out->cells.count)
            out->failed = !xp_vec_push(&self->totals, (total){0});
    }
    for (size_t c = 0; !out->failed && c < out->column_count; c++)
        add_cell(self, c, row, &self->totals.items[id * out->column_count + c]);
}

static bool is_on_device(const xp_table *table, size_t row) {
    xp_value first = *xp_table_row(table, row);
    return strcmp(table->columns->name, "side") == 0 && first.type == XP_TEXT && strcmp(first.text, "device") == 0;
}

static void finish_column(merger *self, size_t c) {
    xp_table *out = self->out;
    size_t count_column = xp_table_column(out, "count"), other = self->others[c];
    rule how = self->rules[c];
    xp_sum wholes[2] = {0};
    for (size_t i = 0; how == SHARE_OF && i < xp_table_rows(out); i++)
        wholes[is_on_device(out, i)] += self->totals.items[i * out->column_count + other].exact;
    for (size_t i = 0; how != KEY && how != FIRST && i < xp_table_rows(out); i++) {
        const total *sums = &self->totals.items[i * out->column_count];
        xp_value *cell = &xp_table_row(out, i)[c];
        if (how == MEAN_OF) *cell = xp_microseconds(sums[other].exact / XP_MAX(sums[count_column].exact, 1));
        else if (how == SHARE_OF) *cell = xp_percent((double)sums[other].exact, (double)wholes[is_on_device(out, i)]);
        else if (how == WEIGHTED_BY) *cell = xp_real(sums[c].real / sums[c].weight);
        else if (!sums[c].is_known) *cell = xp_null();
        else if (self->is_time[c]) *cell = xp_microseconds(sums[c].exact);
        else *cell = out->columns[c].type == XP_INTEGER ? xp_integer((int64_t)sums[c].exact) : xp_real(sums[c].real);
    }
}

static bool add_rows(merger *self, method how, uint32_t host, const Cells *cells) {
    size_t columns = self->out->column_count, numbers = 0, texts = 0;
    xp_value row[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < cells->types.len && !self->out->failed; i++) {
        xp_type type = cells->types.data[i];
        xp_value *cell = &row[i % columns];
        if (type == XP_NULL) *cell = xp_null();
        else if (type == XP_TEXT && texts < cells->n_texts) *cell = xp_string(cells->texts[texts++]);
        else if (type == XP_TEXT || type > XP_BOOLEAN || numbers == cells->n_numbers) return false;
        else *cell = (xp_value){type, .integer = cells->numbers[numbers++]};
        if ((i + 1) % columns) continue;
        if (how == BY_HOST) add_host_row(self, host, row);
        else add_summed_row(self, row);
    }
    return !self->out->failed && cells->types.len % columns == 0;
}

static bool add_host(merger *self, const plan *how, uint32_t host) {
    const xp_summaries *summaries = self->run->summaries;
    xp_unpacker unpacker = {0};
    const HostTables *all =
        xp_unpack_stored(&unpacker, &host_tables__descriptor, summaries, summaries->hosts.items[host].tables);
    bool ok = all->n_tables == XP_COUNT(plans);
    if (ok) {
        const Cells *cells = xp_unpack(&unpacker, &cells__descriptor, xp_bytes_wire(all->tables[how - plans]));
        ok = add_rows(self, how->method, host, cells);
    }
    xp_arena_free(&unpacker.arena);
    return ok && !unpacker.failed && !unpacker.damaged;
}

bool xp_merge_table(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection, xp_table *out,
                    xp_error *err) {
    const plan *how = plan_of(analysis);
    if (how->method == AS_IT_IS) return analysis->run(run, selection, out, err);
    merger self = {run, selection, .out = out};
    bool ok = out->column_count <= MAX_COLUMNS && (analysis != &xp_steps || xp_find_scope(&self.scope, run, selection));
    if (ok) choose_rules(&self, how->method);
    for (uint32_t host = 0; ok && host < run->hosts.count; host++)
        if (xp_selects_host(selection, host)) ok = add_host(&self, how, host);
    for (size_t c = 0; ok && how->method == SUMMED && c < out->column_count; c++) finish_column(&self, c);
    if (ok && how->order) xp_table_sort(out, how->order);
    out->arena = self.texts.arena;
    self.texts.arena = (xp_arena){0};
    xp_strings_free(&self.texts);
    free(self.totals.items);
    xp_map_free(&self.row_ids);
    xp_scope_free(&self.scope);
    return ok || xp_fail_memory(err);
}
