/* Each row becomes an event, with the arguments that our collector's requests have beside its own cells. */
#include "import/ascend/serving_requests.h"

#include "import/ascend/table.h"

typedef struct {
    uint64_t offset;
    const char *ids; /* a request's own, or a batch's as a Python list */
    int64_t input_tokens, output_tokens;
    double queue_us, first_token_us;
} row;

typedef struct {
    csv_table *table;
    bool of_batches;
    XP_VEC(row) rows;
    xp_arena arena;
} sheet;

/* "[{'rid': 7, 'iter': 0}, {'rid': 'a-b'}]", or the ids alone: "['7', '8']". */
static bool visit_ids(const char *list, xp_arg_visitor *visit, void *context) {
    static const char punctuation[] = "[]{}'\", :";
    xp_buffer id = {0};
    bool has_keys = strchr(list, '{'), is_wanted = !has_keys;
    for (const char *at = list; *(at += strspn(at, punctuation));) {
        bool is_quoted = at > list && (at[-1] == '\'' || at[-1] == '"');
        xp_text word = {at, is_quoted ? strcspn(at, "'\"") : strcspn(at, punctuation)};
        id.size = 0;
        xp_buffer_append(&id, word.data, word.size);
        if (is_wanted) visit(context, "request_id", xp_string(xp_buffer_string(&id)));
        is_wanted = !has_keys || xp_text_is(word, "rid");
        at += word.size;
    }
    bool ok = !id.failed;
    xp_buffer_free(&id);
    return ok;
}

static bool read_args(void *reader, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    (void)track;
    const sheet *self = reader;
    const row *own = &self->rows.items[source];
    const struct {
        const char *key;
        xp_value value;
    } stated[] = {{"request_id", xp_string(own->ids)},
                  {"input_tokens", xp_integer(own->input_tokens)},
                  {"output_tokens", xp_integer(own->output_tokens)},
                  {"queue_us", xp_real(own->queue_us)},
                  {"first_token_us", xp_real(own->first_token_us)}};
    for (size_t i = 0; !self->of_batches && i < XP_COUNT(stated); i++)
        if (stated[i].value.type != XP_NULL) visit(context, stated[i].key, stated[i].value);
    if (self->of_batches && !visit_ids(own->ids, visit, context)) return xp_fail_memory(err);
    return csv_visit_row(self->table, own->offset, visit, context, err);
}

static void close_sheet(void *reader) {
    sheet *self = reader;
    csv_close(self->table);
    free(self->rows.items);
    xp_arena_free(&self->arena);
    free(self);
}

/* Versions differ in their unit, and say which in the header. Where they do not, it is milliseconds. */
static double microseconds(csv_rows *in, int column) {
    json_decimal time;
    return csv_microseconds(in, column, "ms", &time) ? (double)time.whole + time.millionths / 1e6 : NAN;
}

static xp_symbol symbol_of(xp_run *run, const sheet *self, xp_text name) {
    xp_symbol symbol = ascend_symbol(run, self->of_batches ? name : xp_text_of("request"));
    bool schedules = xp_text_is(name, "batchFrameworkProcessing") || xp_text_is(name, "BatchSchedule");
    symbol.service = !self->of_batches ? XP_IS_REQUEST : schedules ? XP_PREPARES_BATCH : XP_IS_BATCH;
    symbol.detached = true;
    return symbol;
}

static bool read_rows(sheet *self, ascend_table *table) {
    const csv_table *columns = self->table;
    csv_rows *in = &table->in;
    int ids = csv_column(columns, "http_rid|res_list"), name = csv_column(columns, "name");
    int start = csv_column(columns, "start_time|start_time_httpReq"), end = csv_column(columns, "end_time");
    int length = csv_column(columns, "execution_time|during_time"), card = csv_column(columns, "prof_id");
    int input = csv_column(columns, "recv_token_size"), output = csv_column(columns, "reply_token_size");
    int queue = csv_column(columns, "queue_wait_time"), first_token = csv_column(columns, "first_token_latency");
    while (csv_next(in)) {
        xp_span span = {ascend_table_time(table, start, "ms"), XP_UNKNOWN};
        double duration = microseconds(in, length) * 1e6;
        if (isnan(duration)) span.end = ascend_table_time(table, end, "ms");
        else if (span.start != XP_UNKNOWN && duration >= 0 && duration < (double)XP_TIME_LIMIT / 2)
            span.end = span.start + llround(duration);
        if (span.start == XP_UNKNOWN || span.end < span.start) {
            table->out.untimed++;
            continue;
        }
        xp_text text = csv_text(in, ids);
        char *copy = xp_arena_alloc(&self->arena, text.size + 1, 1);
        if (!copy) return false;
        if (text.size) memcpy(copy, text.data, text.size);
        row added = {in->offset,
                     copy,
                     csv_integer(in, input),
                     csv_integer(in, output),
                     microseconds(in, queue),
                     microseconds(in, first_token)};
        xp_symbol symbol = symbol_of(table->out.run, self, csv_text(in, name));
        xp_track *track = ascend_track(&table->out, XP_NONE, "Service", self->of_batches ? "Batches" : "Requests",
                                       csv_integer(in, card));
        if (!ascend_add_event(&table->out, track, span, &symbol, self->rows.count)) return false;
        if (!xp_vec_push(&self->rows, added)) return false;
    }
    return true;
}

static bool read_sheet(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    bool of_batches = xp_text_is(part->place, "batch.csv");
    csv_table *columns = csv_open(input,
                                  of_batches ? CSV_NAMES("name", "res_list", "start_time")
                                             : CSV_NAMES("http_rid", "start_time|start_time_httpReq", "execution_time"),
                                  err);
    if (!columns) return false;
    sheet *self = calloc(1, sizeof *self);
    if (!self) {
        csv_close(columns);
        return xp_fail_memory(err);
    }
    *self = (sheet){columns, .of_batches = of_batches};
    ascend_table table = {part, columns, .in = csv_select(columns)};
    bool ok = ascend_begin(&table.out, reader, part, (xp_file){.reader = self, read_args, close_sheet});
    if (ok) ok = read_rows(self, &table);
    ok = (ascend_end(&table.out) && ok) || xp_fail_memory(err);
    if (table.out.file == XP_NONE) return false; /* and the sheet is closed */
    return csv_finish(&table.in, table.out.run, part->name, err) && ok;
}

static bool read_folder(xp_run *run, const xp_trace_file *folder, xp_error *err) {
    ascend_reader reader = {run, xp_add_host(run, xp_intern(run, xp_text_of(folder->host)), XP_UNKNOWN),
                            (uint32_t)run->files.count, .boot_ns = XP_UNKNOWN};
    bool ok = reader.host != XP_NONE;
    if (ok) run->hosts.items[reader.host].has_no_loop = true;
    for (size_t i = 0; ok && i < folder->part_count; i++)
        ok = xp_read_part(run, &folder->parts[i], read_sheet, &reader);
    return ok || xp_fail_memory(err);
}

static xp_role role_of(xp_text folder, xp_text place) {
    (void)folder;
    return xp_text_is(place, "request.csv") ? XP_MAIN_PART : xp_text_is(place, "batch.csv") ? XP_PART : XP_FOREIGN;
}

static size_t host_length(xp_text folder) {
    (void)folder;
    return 0;
}

const xp_folder_format xp_ascend_service_format = {role_of, host_length, read_folder, .is_unread = NULL};
