/* Choosing a file's cleaner, and packing the copy as the file was packed. */
#include "export/redact/redact.h"

#include "codec/json/scanner.h"
#include "codec/sqlite/database.h"
#include "import/needs_converter.h"
#include "import/xspace/xspace.h"

#include "codec/json/secrets.h"
#include "codec/protobuf_secrets.h"
#include "export/redact/formats.h"
#include <unistd.h>
#include <zlib.h>

enum { HEAD_BYTES = 4096, PIECE = 256 << 10 };

/* In UTF-16, every other byte of a header is NUL. */
static bool is_text(xp_text head) {
    if (xp_text_starts(head, "\xff\xfe") || xp_text_starts(head, "\xfe\xff")) return true;
    for (size_t i = 0; i < head.size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        if (byte < ' ' && (byte ? !strchr("\t\n\r\x1b", byte) : i + 1 < head.size && !head.data[i + 1])) return false;
    }
    return true;
}

/* NULL if the format is unknown. */
static xp_edit_finder *finder_for(const xp_trace_file *file, xp_text head) {
    if (xp_names_program(file->name)) return xp_find_message_edits;
    if (xp_xspace_format.recognises(head)) return xspace_find_edits;
    if (json_recognises(head)) return json_find_edits;
    if (xp_text_starts(head, "\x80")) return pickle_find_edits;
    return is_text(head) ? csv_find_edits : NULL;
}

static bool write_edited(const xp_input *input, xp_edit_finder *find, xp_input *out, xp_error *err) {
    xp_edits edits = {0};
    bool ok = !find || find(input, &edits, err);
    if (ok && edits.texts.failed) ok = xp_fail_memory(err);
    if (ok && (edits.all.count || !find)) {
        ok = xp_input_new_scratch(out, err);
        if (ok) ok = xp_edits_apply(&edits, input, out, err);
    }
    xp_edits_free(&edits);
    return ok;
}

static bool write_plain(const xp_trace_file *file, const xp_input *input, xp_input *out, xp_error *err) {
    char bytes[HEAD_BYTES];
    xp_text head = {bytes, XP_MIN(sizeof bytes, input->size)};
    if (!xp_input_read(input, 0, bytes, head.size, err)) return false;
    if (!head.size) return true;
    if (xp_explain_closed(file, head, err))
        return xp_fail(err, XP_INVALID, "is in a vendor's closed format, which may hold the job's environment");
    if (sqlite_recognises(head)) return sqlite_write_redacted(input, out, err);
    if (xp_text_starts(head, "PAR1")) return xp_write_redacted_parquet(input, out, err);
    xp_edit_finder *find = finder_for(file, head);
    if (!find) return xp_fail(err, XP_INVALID, "is in no format that xplainer reads");
    return write_edited(input, find, out, err);
}

static bool deflate_all(const xp_input *plain, int fd, xp_error *err) {
    int own = dup(fd);
    gzFile packed = own < 0 ? NULL : gzdopen(own, "wb1");
    if (!packed) {
        xp_error_set_errno(err, "cannot be packed");
        if (own >= 0) close(own);
        return false;
    }
    xp_window window = {.input = plain};
    bool ok = true, is_written = true;
    for (uint64_t offset = 0; ok && is_written && offset < plain->size; offset += PIECE) {
        unsigned size = (unsigned)XP_MIN(PIECE, plain->size - offset);
        const uint8_t *bytes = xp_window_at(&window, offset, size, err);
        ok = bytes != NULL;
        if (ok) is_written = gzwrite(packed, bytes, size) > 0;
    }
    free(window.bytes);
    if (gzclose(packed) != Z_OK) is_written = false;
    return ok && (is_written || xp_fail(err, XP_IO, "cannot be packed in the temporary folder ($TMPDIR)"));
}

static bool pack(xp_input *copy, xp_error *err) {
    xp_input packed;
    if (!xp_input_new_scratch(&packed, err)) return false;
    bool ok = deflate_all(copy, packed.fd, err);
    xp_input_close(copy);
    *copy = packed;
    return ok && xp_input_adopt(copy, copy->fd, err);
}

bool xp_redact_file(const xp_trace_file *file, xp_redacted_copy *out, xp_error *err) {
    xp_input input, *copy = &out->input;
    *out = (xp_redacted_copy){.input.fd = -1};
    if (!xp_input_open(&input, file->path, err)) return false;
    bool ok = write_plain(file, &input, copy, err);
    /* What could not be unpacked has not been checked, so only the rest is passed on. */
    if (ok && copy->fd < 0 && (input.cut_short || input.skipped_bytes)) ok = write_edited(&input, NULL, copy, err);
    if (ok && copy->fd >= 0) {
        ok = xp_input_adopt(copy, copy->fd, err);
        if (ok && input.was_gzipped) ok = pack(copy, err);
        out->was_riegeli = input.was_riegeli;
    }
    xp_input_close(&input);
    if (!ok) xp_input_close(copy);
    return ok;
}
