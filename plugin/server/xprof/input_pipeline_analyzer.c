/* input_pipeline_analyzer */
#include "server/xprof/xprof.h"

typedef enum { ENQUEUE, DEMANDED_READ, ADVANCED_READ, PREPROCESSING, UNKNOWN, CATEGORIES } category;

static const struct {
    const char *title, *property, *advice;
} categories[CATEGORIES] = {
    {"Enqueue", "enqueue_us", "Enqueuing: send the device fewer and larger pieces of data."},
    {"Demanded file read", "demanded_file_read_us", "Reading on demand: read ahead, with interleave() and prefetch()."},
    {"Advanced file read", "advanced_file_read_us",
     "Reading ahead: raise interleave()'s cycle_length, or the reader's buffer_size."},
    {"Preprocessing", "preprocessing_us", "Preprocessing: give map() num_parallel_calls, or cache() its result."},
    {"Unknown", NULL, "Other stages: the table input_stages tells which the steps waited for."},
};

static category iterator_category(xp_text name) {
    static const char *const readers[] = {"::TFRecord", "::TextLine", "::FixedLengthRecord",
                                          "::SSTable",  "::RecordIO", "::ArrayRecord"};
    /* Each of these reads ahead. */
    static const char *const ahead[] = {"::MemoryReader", "::MemoryWriter", "::Interleave",
                                        "::Prefetch",     "::ParallelMap",  "::ParallelInterleave"};
    bool reads = false, is_ahead = false;
    for (size_t i = 0; i < XP_COUNT(readers); i++) reads |= xp_text_ends(name, readers[i]);
    for (size_t i = 0; i < XP_COUNT(ahead); i++) is_ahead |= xp_text_has(name, ahead[i]);
    return !reads ? PREPROCESSING : is_ahead ? ADVANCED_READ : DEMANDED_READ;
}

/* CATEGORIES for an op that is no part of the input. */
static category category_of(const xp_table *ops, size_t row) {
    xp_text type = xp_text_of(xp_or_empty(xp_table_cell(ops, row, "type")));
    if (strcmp(xp_table_cell(ops, row, "side").text, "host") != 0) return CATEGORIES;
    if (xp_text_is(type, "Dataset")) return iterator_category(xp_text_of(xp_or_empty(xp_table_cell(ops, row, "name"))));
    if (xp_text_starts(type, "InfeedEnqueue") || xp_text_is(type, "MemcpyHToD") || xp_text_is(type, "enqueue"))
        return ENQUEUE;
    if (xp_text_is(type, "unknown")) return UNKNOWN;
    if (xp_text_is(type, "read")) return DEMANDED_READ;
    return xp_text_is(type, "preprocessing") || xp_text_starts(type, "enumerate(Data") ? PREPROCESSING : CATEGORIES;
}

static void write_ops(xp_request *request, const xp_table *ops) {
    xp_buffer *out = &request->body;
    static const xp_column columns[] = {
        {"opName", XP_TEXT, "Input Op"},
        {"count", XP_REAL, "Count"},
        {"timeInMs", XP_REAL, "Total Time (in ms)"},
        {"timeInPercent", XP_REAL, "Total Time (as % of total input-processing time)"},
        {"selfTimeInMs", XP_REAL, "Total Self Time (in ms)"},
        {"selfTimeInPercent", XP_REAL, "Total Self Time (as % of total input-processing time)"},
        {"category", XP_TEXT, "Category"},
        {0},
    };
    double times[CATEGORIES + 1] = {0}, all = 0;
    for (size_t i = 0; i < xp_table_rows(ops); i++) times[category_of(ops, i)] += xp_table_number(ops, i, "self_us");
    for (size_t i = 0; i < CATEGORIES; i++) all += times[i];
    xp_datatable_open(request, columns);
    for (size_t i = 0; i < xp_table_rows(ops); i++) {
        category of = category_of(ops, i);
        if (of == CATEGORIES) continue;
        double total = xp_table_number(ops, i, "total_us"), self = xp_table_number(ops, i, "self_us");
        xp_datatable_row(request, xp_table_cell(ops, i, "name"), xp_table_cell(ops, i, "count"), xp_real(total / 1e3),
                         xp_real(total / all), xp_real(self / 1e3), xp_real(self / all),
                         xp_string(categories[of].title));
    }
    xp_datatable_properties(out);
    for (size_t i = 0; i < UNKNOWN; i++) xp_datatable_property(out, categories[i].property, "%.3f", times[i]);
    xp_json_member(out, "unclassified_nonequeue_us", string, "0.000");
    xp_datatable_close(out);
}

static void write_advice(xp_request *request) {
    xp_buffer *out = &request->body;
    xp_datatable_open(request, (const xp_column[]){{"link", XP_TEXT, "link"}, {0}});
    for (size_t i = 0; i < CATEGORIES; i++) xp_datatable_row(request, xp_string(categories[i].advice));
    xp_buffer_puts(out, "]}");
}

bool xp_xprof_input(xp_request *request, xp_error *err) {
    xp_buffer *out = &request->body;
    xp_table ops = {0};
    xp_json_open(out, '[');
    xp_datatable_open(request, (const xp_column[]){{0}});
    xp_buffer_puts(out, "]}");
    bool ok = xp_xprof_step_table(request, err);
    if (ok) ok = xp_analyse(&xp_ops, request->run, &request->selection, &ops, err);
    if (ok) {
        write_ops(request, &ops);
        write_advice(request);
        xp_xprof_diagnostics(request);
        xp_buffer_putc(out, ']');
    }
    xp_table_free(&ops);
    return ok;
}
