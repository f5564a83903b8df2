/* A format: CSV with the columns Lap, Began (us) and Took (us). See ../extending.md. */
#include "codec/csv/csv.h"
#include "import/formats.h"

#define COLUMNS CSV_NAMES("Lap", "Began", "Took")

static bool recognises(xp_text head) { return xp_text_has(head, "Lap") && xp_text_has(head, "Took"); }

static xp_track *add_track(xp_run *run, const xp_trace_file *file) {
    const char *name = xp_intern_path(run, file->name);
    uint32_t id = xp_add_file(run, (xp_file){name, .epoch_ns = XP_UNKNOWN});
    uint32_t host = xp_add_host(run, xp_intern(run, xp_text_of(file->host)), XP_UNKNOWN);
    if (id == XP_NONE || host == XP_NONE) return NULL;
    return xp_add_track(run, (xp_track){.host = host, .file = id, .device = XP_NONE, .process = name, .name = name});
}

static bool read_picoseconds(csv_rows *rows, const char *column, int64_t *out) {
    json_decimal time;
    if (!csv_microseconds(rows, csv_column(rows->table, column), "us", &time)) return false;
    if (time.whole < 0 || time.whole > XP_TIME_LIMIT / 2 / 1000000) return false;
    *out = time.whole * 1000000 + time.millionths;
    return true;
}

static bool add_lap(xp_run *run, xp_track *track, csv_rows *rows) {
    int64_t start, duration;
    if (!read_picoseconds(rows, "Began", &start) || !read_picoseconds(rows, "Took", &duration))
        return xp_add_problem(run, XP_WARNING, track->name, 1, "laps with no time are left out");
    const char *name = xp_intern(run, csv_text(rows, csv_column(rows->table, "Lap")));
    uint32_t symbol = xp_add_symbol(run, &(xp_symbol){name, name, .op = XP_NONE, .kind = XP_KIND_COMPUTE});
    return symbol != XP_NONE &&
           xp_events_append(&track->events, (xp_span){start, start + duration}, symbol, rows->offset);
}

static bool read_laps(xp_run *run, xp_input *input, const xp_trace_file *file, xp_error *err) {
    csv_table *table = csv_open(input, COLUMNS, err);
    if (!table) return false;
    xp_track *track = add_track(run, file);
    csv_rows rows = csv_select(table);
    bool ok = track;
    while (ok && csv_next(&rows)) ok = add_lap(run, track, &rows);
    ok = csv_finish(&rows, run, file->name, err) && (ok || xp_fail_memory(err));
    csv_close(table);
    return ok;
}

const xp_format xp_laps_format = {(const char *const[]){".laps.csv", NULL}, recognises, .read = read_laps};
