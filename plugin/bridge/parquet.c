#include "bridge/parquet.h"

#include "bridge/python_helper.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_waiting(const xp_table_file *file) { return file->is_parquet && !file->failure.code; }

static void take_result(xp_table_file *file, int fd, const char *failure) {
    xp_input_close(&file->input);
    bool ok = xp_input_adopt(&file->input, fd, &file->failure);
    if (ok && failure) ok = xp_fail(&file->failure, XP_CORRUPT, "cannot be read as Parquet: %s", failure);
    if (!ok) xp_input_close(&file->input);
}

bool xp_parquet_to_csv(xp_table_file *files, size_t count, xp_error *err) {
    int *fds = calloc(2 * count + 1, sizeof *fds); /* each input, then its output */
    if (!fds) return xp_fail_memory(err);
    size_t fd_count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        xp_input output;
        if (!is_waiting(&files[i])) continue;
        ok = xp_input_new_scratch(&output, err);
        if (!ok) break;
        fds[fd_count++] = files[i].input.fd;
        fds[fd_count++] = output.fd;
    }
    xp_helper helper = {"xplainer._parquet", "parquet", true, fds, fd_count};
    cJSON *failures = ok && fd_count ? xp_helper_run(&helper, xp_document_new(), err) : NULL;
    if (fd_count && !failures) ok = false;
    for (size_t i = 0, output = 1; output < fd_count; i++) {
        if (!is_waiting(&files[i])) continue;
        const char *failure = cJSON_GetStringValue(cJSON_GetArrayItem(failures, (int)output / 2));
        if (ok) take_result(&files[i], fds[output], failure);
        else close(fds[output]);
        output += 2;
    }
    cJSON_Delete(failures);
    free(fds);
    return ok;
}
