#include "import/ascend/table.h"

static bool read_args(void *table, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    (void)track;
    return source == ASCEND_NO_ROW || csv_visit_row(table, source, visit, context, err);
}

static void close_table(void *table) { csv_close(table); }

bool ascend_read_table(ascend_reader *reader, xp_input *input, const xp_trace_file *part, const char *const *required,
                       bool (*read)(ascend_table *self), xp_error *err) {
    csv_table *table = csv_open(input, required, err);
    if (!table) return false;
    ascend_table self = {part, table, .in = csv_select(table)};
    bool ok = ascend_begin(&self.out, reader, part, (xp_file){.reader = table, read_args, close_table});
    if (ok) ok = read(&self);
    ok = (ascend_end(&self.out) && ok) || xp_fail_memory(err);
    if (self.out.file == XP_NONE) return false; /* and the table is closed */
    return csv_finish(&self.in, reader->run, part->name, err) && ok;
}

int64_t ascend_table_time(ascend_table *self, int column, const char *usual_unit) {
    json_decimal microseconds;
    int64_t time;
    return csv_microseconds(&self->in, column, usual_unit, &microseconds) &&
                   ascend_time(&self->out, microseconds, &time)
               ? time
               : XP_UNKNOWN;
}

uint32_t ascend_table_device(const ascend_table *self, int column) {
    int64_t number = ascend_final_number(csv_text(&self->in, column));
    return ascend_device(self->out.reader, number == XP_UNKNOWN ? ascend_device_of(self->part) : number);
}
