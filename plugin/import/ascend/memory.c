/* The tables of memory: each block's life, and totals over time. */
#include "import/ascend/table.h"

typedef struct {
    int time, allocated;
} moment_columns;

static ascend_moment read_moment(ascend_table *self, moment_columns columns) {
    return (ascend_moment){ascend_table_time(self, columns.time, "us"), csv_bytes(&self->in, columns.allocated, "mb")};
}

static bool read_allocations(ascend_table *self) {
    const csv_table *csv = self->table;
    int name = csv_column(csv, "Name"), size = csv_column(csv, "Size"), device = csv_column(csv, ASCEND_DEVICE_COLUMN);
    moment_columns allocation = {csv_column(csv, "Allocation Time"), csv_column(csv, "Allocation Total Allocated")};
    moment_columns release = {csv_column(csv, "Release Time"), csv_column(csv, "Release Total Allocated")};
    bool ok = true;
    while (ok && csv_next(&self->in)) {
        xp_text op = csv_text(&self->in, name);
        ascend_block block = {
            ascend_table_device(self, device), xp_text_starts(op, "cann::"),  op,
            csv_bytes(&self->in, size, "kb"),  read_moment(self, allocation), read_moment(self, release)};
        ok = ascend_add_block(&self->out, &block);
    }
    return ok;
}

bool ascend_read_allocations(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    return ascend_read_table(reader, input, part,
                             CSV_NAMES("Name", "Size", "Allocation Time", "Allocation Total Allocated"),
                             read_allocations, err);
}

static bool add_total(ascend_table *self, ascend_series series, xp_text component, const char *what, int64_t time,
                      int64_t bytes) {
    if (bytes == XP_UNKNOWN) return true;
    series.name = xp_intern_format(self->out.run, "%.*s %s", XP_TEXT_ARG(component), what);
    return series.device != XP_NONE && ascend_add_sample(&self->out, series, (xp_sample){time, (double)bytes});
}

/* The table of modules lists every one that the runtime has, and few of them ever hold memory. */
static bool read_totals(ascend_table *self) {
    const csv_table *csv = self->table;
    int component = csv_column(csv, "Component"), device = csv_column(csv, ASCEND_DEVICE_COLUMN);
    moment_columns columns = {csv_column(csv, "Timestamp"), csv_column(csv, "Total Allocated")};
    int reserved = csv_column(csv, "Total Reserved");
    bool of_modules = columns.allocated == CSV_ABSENT, ok = true;
    while (ok && csv_next(&self->in)) {
        ascend_moment now = read_moment(self, columns);
        ascend_series series = {ascend_table_device(self, device), of_modules ? "Memory by module" : "Memory",
                                .unit = "bytes", .only_if_used = of_modules};
        xp_text name = csv_text(&self->in, component);
        if (now.time == XP_UNKNOWN) self->out.untimed++;
        else {
            ok = add_total(self, series, name, "allocated", now.time, now.allocated_bytes);
            if (ok)
                ok = add_total(self, series, name, of_modules ? "module" : "reserved", now.time,
                               csv_bytes(&self->in, reserved, "mb"));
        }
    }
    return ok;
}

bool ascend_read_memory_totals(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    return ascend_read_table(reader, input, part, CSV_NAMES("Component", "Timestamp", "Total Reserved"), read_totals,
                             err);
}
