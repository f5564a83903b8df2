/* inference_profile: a table of models, then each one's requests and batches. */
#include "analysis/serving/request_times.h"
#include "server/xprof/xprof.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_NUMBERS = 10 };

/* A request or a batch, as the numbers of its row. The first is its latency. */
typedef struct {
    const char *id; /* NULL for a batch, which goes by its index */
    size_t index;
    const char *model;
    xp_span span;
    int64_t batch_size; /* with padding; 0 if there is none */
    double numbers[MAX_NUMBERS];
} entry;

typedef XP_VEC(entry) entry_list;

typedef struct {
    xp_request *request;
    const xp_column *columns;
    const char *mean_title, *mean_link;
} table;

static const xp_column request_columns[] = {
    {"percentile", XP_TEXT, "Percentile"},
    {"request_id", XP_TEXT, "Request ID"},
    {"latency_ms", XP_REAL, "Latency"},
    {"batching_request_size", XP_REAL, "Request size"},
    {"host_batch_formation", XP_REAL, "Host batch formation"},
    {"throughput", XP_TEXT, "Throughput"},
    {"host_preprocessing", XP_REAL, "Host preprocess"},
    {"host_runtime", XP_REAL, "Host runtime"},
    {"data_transfer_h2d", XP_REAL, "Data transfer H2D"},
    {"data_transfer_d2h", XP_REAL, "Data transfer D2H"},
    {"device_compute", XP_REAL, "Device compute"},
    {"host_postprocess", XP_REAL, "Host postprocess"},
    {"idle time", XP_REAL, "Idle time"},
    {"trace_viewer_url", XP_TEXT, "Trace Viewer URL"},
    {0},
};
enum { FIRST_BATCHING_COLUMN = 3, BATCHING_COLUMNS = 3 };

static const xp_column batch_columns[] = {
    {"percentile", XP_TEXT, "Percentile"},
    {"batch_id", XP_TEXT, "Batch ID"},
    {"latency", XP_REAL, "Latency"},
    {"padding_amount", XP_REAL, "Padding amount"},
    {"batch_size_after_padding", XP_REAL, "Batch size after padding"},
    {"batching_efficiency", XP_REAL, "Batching efficiency"},
    {"batching_delay_us", XP_REAL, "Batching delay"},
    {"throughput", XP_TEXT, "Throughput"},
    {"device_compute", XP_REAL, "Device compute"},
    {"program_id", XP_TEXT, "Program ID(s)"},
    {"trace_viewer_url", XP_TEXT, "Trace Viewer URL"},
    {0},
};

static void write_row(const table *self, const char *title, const char *id, const double *numbers, const char *rate,
                      const char *link) {
    xp_value cells[XP_COUNT(request_columns)] = {xp_string(title), xp_string(id)};
    size_t count = 2;
    for (; self->columns[count].name; count++)
        cells[count] = self->columns[count].type == XP_REAL                   ? xp_real(*numbers++)
                       : strcmp(self->columns[count].name, "throughput") == 0 ? xp_string(rate)
                                                                              : xp_string("N/A");
    cells[count - 1] = xp_string(link);
    xp_datatable_append(self->request, cells, count);
}

/* Returns their mean latency, and prints their rate. */
static double write_mean(const table *self, const char *title, const char *link, const entry *entries, size_t count,
                         char rate[static 32]) {
    double mean[MAX_NUMBERS] = {0};
    xp_span all = {INT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        for (size_t n = 0; n < MAX_NUMBERS; n++) mean[n] += entries[i].numbers[n] / (double)count;
        all = (xp_span){XP_MIN(all.start, entries[i].span.start), XP_MAX(all.end, entries[i].span.end)};
    }
    snprintf(rate, 32, "%.1f", all.end > all.start ? (double)count * 1e12 / (double)(all.end - all.start) : 0);
    write_row(self, title, "N/A", mean, rate, link);
    return mean[0];
}

/* All of a few, else up to ten from each of some percentiles. */
static void write_samples(const table *self, const entry *entries, size_t count) {
    enum { EACH = 10 };
    static const double wanted[][2] = {{50, 51}, {75, 76}, {90, 91}, {99, 99.5}, {99.9, 99.95}, {99.99, 99.995}};
    size_t taken[XP_COUNT(wanted)] = {0};
    for (size_t i = 0; i < count; i++) {
        double percent = 100.0 * (double)i / (double)count;
        bool is_shown = count <= EACH * XP_COUNT(wanted);
        for (size_t w = 0; w < XP_COUNT(wanted); w++)
            is_shown |= percent >= wanted[w][0] && percent < wanted[w][1] && taken[w]++ < EACH;
        if (!is_shown) continue;
        char title[32], index[32];
        snprintf(title, sizeof title, "%.3f", percent);
        snprintf(index, sizeof index, "%zu", entries[i].index);
        write_row(self, title, entries[i].id ? entries[i].id : index, entries[i].numbers, "N/A", "");
    }
}

static int by_latency(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->numbers[0] != b->numbers[0] ? XP_ORDER(a->numbers[0], b->numbers[0]) : XP_ORDER(a->index, b->index);
}

static int by_batch_size(const void *left, const void *right) {
    return XP_ORDER(((const entry *)left)->batch_size, ((const entry *)right)->batch_size);
}

static int by_model(const void *left, const void *right) {
    return strcmp(((const entry *)left)->model, ((const entry *)right)->model);
}

static void write_table(const table *self, entry *entries, size_t count) {
    char title[48], rate[32];
    xp_datatable_open(self->request, self->columns);
    if (count) qsort(entries, count, sizeof *entries, by_latency);
    write_samples(self, entries, count);
    if (count) qsort(entries, count, sizeof *entries, by_batch_size);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].batch_size == entries[first].batch_size) end++;
        snprintf(title, sizeof title, "Batch size %" PRId64, entries[first].batch_size);
        if (entries[first].batch_size) write_mean(self, title, "", entries + first, end - first, rate);
    }
    double mean = write_mean(self, self->mean_title, self->mean_link, entries, count, rate);
    xp_datatable_properties(&self->request->body);
    xp_datatable_property(&self->request->body, "averageLatencyMs", "%.3f", mean);
    xp_json_member(&self->request->body, "throughput", string, rate);
    if (self->columns == batch_columns) xp_json_member(&self->request->body, "hasBatchingParam", string, "false");
    xp_datatable_close(&self->request->body);
}

static int64_t known(int64_t value) { return value == XP_UNKNOWN ? 0 : value; }
static double milliseconds(int64_t time) { return (double)known(time) / 1e9; }

static int64_t first_batch_size(const xp_serving *serving, const xp_served_request *request) {
    for (size_t i = request->first_part; i < request->first_part + request->part_count; i++) {
        const xp_batch *batch = xp_batch_of(serving, serving->parts.items[i].event);
        if (batch) return known(batch->size) + known(batch->padding);
    }
    return 0;
}

static bool list_requests(const xp_request *asked, bool batching, entry_list *out) {
    xp_request_times times = {0};
    bool ok = xp_time_requests(asked->run, &asked->selection, &times);
    for (size_t i = 0; ok && i < times.requests.count; i++) {
        const xp_request_time *time = &times.requests.items[i];
        const xp_served_request *request = time->request;
        entry added = {request->id,
                       i,
                       request->model ? request->model : "ALL",
                       request->span,
                       first_batch_size(&asked->run->serving, request),
                       {milliseconds(time->latency), (double)known(request->size), milliseconds(time->queue)}};
        const double parts[] = {milliseconds(time->host_before),
                                milliseconds(time->host - time->host_before - time->host_after),
                                milliseconds(known(time->transfer) - time->to_host),
                                milliseconds(time->to_host),
                                milliseconds(time->device),
                                milliseconds(time->host_after),
                                batching ? 0 : milliseconds(time->queue)};
        memcpy(added.numbers + (batching ? 3 : 1), parts, sizeof parts);
        ok = xp_vec_push(out, added);
    }
    xp_request_times_free(&times);
    return ok;
}

static bool list_batches(const xp_request *asked, entry_list *out) {
    const xp_serving *serving = &asked->run->serving;
    int64_t *device = calloc(serving->batches.count + 1, sizeof *device);
    bool ok = device && xp_time_batches(asked->run, device);
    for (size_t i = 0; ok && i < serving->batches.count; i++) {
        const xp_batch *batch = &serving->batches.items[i];
        xp_event_ref event = xp_run_event(asked->run, batch->event);
        xp_span span = xp_event_span(&event.track->events, event.index);
        int64_t padded = known(batch->size) + known(batch->padding);
        entry added = {NULL,
                       i,
                       batch->model ? batch->model : "ALL",
                       span,
                       padded,
                       {milliseconds(span.end - span.start), (double)known(batch->padding), (double)padded,
                        xp_or_zero((double)known(batch->size) / (double)padded),
                        batch->first_arrival == XP_UNKNOWN ? 0 : milliseconds(span.start - batch->first_arrival),
                        milliseconds(device[i])}};
        ok = !xp_selects_track(&asked->selection, event.track) || xp_vec_push(out, added);
    }
    free(device);
    return ok;
}

/* The end of that model's entries, which start at `first`. */
static size_t end_of(const entry_list *entries, size_t first, const char *model) {
    while (first < entries->count && strcmp(entries->items[first].model, model) == 0) first++;
    return first;
}

static void write_models(xp_request *request, const entry_list *requests, bool batching) {
    xp_buffer *out = &request->body;
    xp_datatable_open(request, (const xp_column[]){{"model_name", XP_TEXT, "Model Name"}, {0}});
    if (!requests->count) xp_datatable_row(request, xp_string("ALL"));
    for (size_t i = 0; i < requests->count; i = end_of(requests, i, requests->items[i].model))
        xp_datatable_row(request, xp_string(requests->items[i].model));
    xp_datatable_properties(out);
    xp_json_member(out, "hasBatching", string, batching ? "true" : "false");
    xp_json_member(out, "hasTensorPattern", string, "false");
    xp_datatable_close(out);
}

static void write_tables(xp_request *request, entry_list *requests, entry_list *batches) {
    xp_column columns[XP_COUNT(request_columns)];
    for (size_t i = 0, kept = 0; i < XP_COUNT(request_columns); i++)
        if (batches->count || i < FIRST_BATCHING_COLUMN || i >= FIRST_BATCHING_COLUMN + BATCHING_COLUMNS)
            columns[kept++] = request_columns[i];
    const table of_requests = {request, columns, "Average", ""},
                of_batches = {request, batch_columns, "Aggregated", "N/A"};
    xp_vec_sort(requests, by_model);
    xp_vec_sort(batches, by_model);
    write_models(request, requests, batches->count);
    if (!requests->count) write_table(&of_requests, NULL, 0);
    for (size_t first = 0, end, first_batch = 0; first < requests->count; first = end) {
        const char *model = requests->items[first].model;
        end = end_of(requests, first, model);
        write_table(&of_requests, requests->items + first, end - first);
        while (first_batch < batches->count && strcmp(batches->items[first_batch].model, model) < 0) first_batch++;
        if (batches->count)
            write_table(&of_batches, batches->items + first_batch, end_of(batches, first_batch, model) - first_batch);
    }
}

bool xp_xprof_inference(xp_request *request, xp_error *err) {
    entry_list requests = {0}, batches = {0};
    bool ok = list_batches(request, &batches);
    if (ok) ok = list_requests(request, batches.count, &requests);
    if (!requests.count) batches.count = 0;
    xp_json_open(&request->body, '[');
    if (ok) write_tables(request, &requests, &batches);
    xp_buffer_putc(&request->body, ']');
    free(requests.items);
    free(batches.items);
    return ok || xp_fail_memory(err);
}
