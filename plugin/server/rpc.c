#include "server/rpc.h"

#include "base/json_writer.h"
#include "query/query.h"
#include "secrets/filter.h"

#include <stdio.h>

/* The client can stop a query whenever it likes. */
static const xp_query_options limits = {.memory_bytes = INT64_C(2) << 30};

static bool send_line(xp_buffer *line, xp_error *err) {
    xp_buffer_puts(line, "}\n");
    bool ok = line->failed ? xp_fail_memory(err)
                           : (fwrite(line->data, 1, line->size, stdout) == line->size && fflush(stdout) == 0) ||
                                 xp_fail_errno(err, "cannot answer");
    xp_buffer_free(line);
    return ok;
}

/* Python reads integers of any size, and tells a real by its point. */
static void write_cell(xp_buffer *out, xp_value cell) {
    if (cell.type != XP_INTEGER && cell.type != XP_REAL) {
        xp_json_value(out, cell);
        return;
    }
    xp_json_raw(out, "");
    size_t start = out->size;
    xp_value_print(out, cell);
    if (cell.type == XP_REAL && !out->failed && !strpbrk(xp_buffer_string(out) + start, ".eE"))
        xp_buffer_puts(out, ".0");
}

static bool send_part(void *context, const xp_table *part, xp_error *err) {
    (void)context;
    xp_buffer line = {0};
    xp_json_open(&line, '{');
    xp_json_member(&line, "note", string, part->note);
    xp_json_member(&line, "columns", open, '[');
    for (size_t c = 0; c < part->column_count; c++) {
        xp_json_open(&line, '{');
        xp_json_member(&line, "name", string, part->columns[c].name);
        xp_json_member(&line, "type", string, xp_type_names[part->columns[c].type]);
        xp_json_member(&line, "cells", open, '[');
        for (size_t row = 0; row < xp_table_rows(part); row++) write_cell(&line, xp_table_row(part, row)[c]);
        xp_buffer_puts(&line, "]}");
    }
    xp_buffer_putc(&line, ']');
    return send_line(&line, err);
}

static bool answer(const xp_report_subject *subject, const char *question, xp_buffer *text, xp_error *err) {
    xp_text rest = xp_text_of(question), verb = xp_text_cut(&rest, ' ');
    if (xp_text_is(verb, "query"))
        return xp_query(subject->run, subject->selection, rest.data, limits, send_part, NULL, err);
    if (!xp_text_is(verb, "table")) return xp_terminal_report(subject, (xp_terminal){0}, text, err);
    const xp_analysis *table = xp_find_table(rest.data, err);
    if (!table) return false;
    return xp_read_table(subject->run, subject->selection, subject->options, table, send_part, NULL, err);
}

static bool conclude(bool ok, const char *key, const char *value, xp_error *err) {
    static const char *const causes[] = {[XP_NOT_FOUND] = "missing",
                                         [XP_IO] = "io",
                                         [XP_NO_MEMORY] = "memory",
                                         [XP_OVER_BUDGET] = "memory",
                                         [XP_NOT_YET] = NULL};
    xp_buffer line = {0}, room = {0};
    xp_json_open(&line, '{');
    xp_json_member(&line, ok ? key : "error", string, ok ? value : xp_without_secrets(err->message, &room));
    xp_buffer_free(&room);
    if (!ok) xp_json_member(&line, "cause", string, causes[err->code]);
    return send_line(&line, err);
}

bool xp_rpc_refuse(xp_error *err) { return conclude(false, NULL, NULL, err); }

bool xp_rpc_serve(const xp_report_subject *subject, xp_error *err) {
    bool ok = conclude(true, "name", subject->run_name, err);
    char *question = NULL;
    size_t capacity = 0;
    while (ok && getdelim(&question, &capacity, '\0', stdin) > 0) {
        xp_buffer text = {0};
        bool answered = answer(subject, question, &text, err);
        ok = conclude(answered, "text", xp_buffer_string(&text), err);
        xp_buffer_free(&text);
    }
    free(question);
    return ok;
}
