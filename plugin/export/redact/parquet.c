/* Parquet. pyarrow writes out the file's texts as JSON, which is cleaned like any other, and puts them back. */
#include "bridge/python_helper.h"
#include "codec/json/secrets.h"
#include "export/redact/formats.h"

/* Without pyarrow, or with a damaged file, the other files of a run can still be passed on. */
static bool run_pyarrow(const int *fds, size_t count, xp_error *err) {
    xp_helper helper = {"xplainer._parquet_texts", "parquet", true, fds, count};
    if (xp_helper_do(&helper, xp_document_new(), err)) return true;
    err->code = XP_INVALID;
    return xp_context(err, "is Parquet");
}

static bool put_back(const xp_input *input, const xp_input *texts, xp_edits *edits, xp_input *out, xp_error *err) {
    xp_input hidden;
    if (!xp_input_new_scratch(&hidden, err)) return false;
    bool ok = xp_edits_apply(edits, texts, &hidden, err);
    if (ok) ok = xp_input_new_scratch(out, err);
    if (ok) ok = run_pyarrow((const int[]){input->fd, hidden.fd, out->fd}, 3, err);
    xp_input_close(&hidden);
    return ok;
}

bool xp_write_redacted_parquet(const xp_input *input, xp_input *out, xp_error *err) {
    xp_input texts;
    xp_edits edits = {0};
    if (!xp_input_new_scratch(&texts, err)) return false;
    bool ok = run_pyarrow((const int[]){input->fd, texts.fd}, 2, err);
    if (ok) ok = xp_input_adopt(&texts, texts.fd, err);
    if (ok) ok = json_find_edits(&texts, &edits, err);
    if (ok && edits.texts.failed) ok = xp_fail_memory(err);
    if (ok && edits.all.count) ok = put_back(input, &texts, &edits, out, err);
    xp_edits_free(&edits);
    xp_input_close(&texts);
    return ok;
}
