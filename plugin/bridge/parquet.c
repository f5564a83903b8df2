#include "bridge/parquet.h"

#include "base/vec.h"
#include "bridge/python_helper.h"

#include <unistd.h>

static bool is_waiting(const xp_table_file *file) { return file->is_parquet && !file->failure.code; }

static void take_result(xp_table_file *file, int fd, const char *failure) {
    xp_input_close(&file->input);
    bool ok = xp_input_adopt(&file->input, fd, &file->failure);
    if (ok && failure) ok = xp_fail(&file->failure, XP_CORRUPT, "cannot be read as Parquet: %s", failure);
    if (!ok) xp_input_close(&file->input);
}

bool xp_parquet_to_csv(xp_table_file *files, size_t count, xp_error *err) {
    XP_VEC(int) fds = {0}; /* each input, then its output */
    bool ok = xp_vec_reserve(&fds, 2 * count + 1) || xp_fail_memory(err);
    for (size_t i = 0; ok && i < count; i++) {
        xp_input output;
        if (!is_waiting(&files[i])) continue;
        ok = xp_input_new_scratch(&output, err);
        if (!ok) break;
        fds.items[fds.count++] = files[i].input.fd;
        fds.items[fds.count++] = output.fd;
    }
    xp_helper helper = {"xplainer._parquet", "parquet", true, fds.items, fds.count};
    cJSON *failures = ok && fds.count ? xp_helper_run(&helper, xp_document_new(), err) : NULL;
    if (fds.count && !failures) ok = false;
    for (size_t i = 0, output = 1; output < fds.count; i++) {
        if (!is_waiting(&files[i])) continue;
        const char *failure = cJSON_GetStringValue(cJSON_GetArrayItem(failures, (int)output / 2));
        if (ok) take_result(&files[i], fds.items[output], failure);
        else close(fds.items[output]);
        output += 2;
    }
    cJSON_Delete(failures);
    free(fds.items);
    return ok;
}
