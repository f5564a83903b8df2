#include "bridge/parquet.h"

#include "base/vec.h"
#include "bridge/interpreter.h"

#include <unistd.h>

static bool is_waiting(const xp_table_file *file) { return file->is_parquet && !file->failure.code; }

/* For a file that it cannot convert, the module writes this mark and the reason. A header starts with a quote. */
static const char failure_mark = '!';

static void take_result(xp_table_file *file, int fd) {
    char start[512] = "";
    xp_input_close(&file->input);
    bool ok =
        xp_input_adopt(&file->input, fd, &file->failure) &&
        xp_input_read(&file->input, 0, start, XP_MIN(sizeof start - 1, file->input.size), &file->failure) &&
        (start[0] != failure_mark || xp_fail(&file->failure, XP_CORRUPT, "cannot be read as Parquet: %s", start + 1));
    if (!ok) xp_input_close(&file->input);
}

bool xp_parquet_to_csv(xp_table_file *files, size_t count, xp_error *err) {
    XP_VEC(int) fds = {0}; /* each input, then its output */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (!is_waiting(&files[i])) continue;
        if (!(ok = xp_vec_reserve(&fds, fds.count + 2) || xp_fail_memory(err))) break;
        int output = xp_open_scratch();
        ok = output >= 0 || xp_fail_errno(err, "no temporary file can be made (set $TMPDIR)");
        if (ok) fds.items[fds.count++] = files[i].input.fd, fds.items[fds.count++] = output;
    }
    ok = ok && (!fds.count || xp_run_python("xplainer._parquet", "parquet", fds.items, fds.count, err));
    for (size_t i = 0, output = 1; output < fds.count; i++) {
        if (!is_waiting(&files[i])) continue;
        if (ok) take_result(&files[i], fds.items[output]);
        else close(fds.items[output]);
        output += 2;
    }
    free(fds.items);
    return ok;
}
