/* megascale_stats, from the `slice_transfers` table. Like XProf's, it has only each host's first TPU. */
#include "server/xprof/xprof.h"

#include <stdio.h>

static const xp_column columns[] = {
    {"rendezvous_name", XP_TEXT, "Rendezvous Name"},
    {"recv_op_name", XP_TEXT, "Recv Op Name"},
    {"send_op_name", XP_TEXT, "Send Op Name"},
    {"transfer_type", XP_TEXT, "Transfer Type"},
    {"slack_time", XP_REAL, "Slack Time (ms)"},
    {"host_stall", XP_TEXT, "Host Stall (ms)"},
    {"observed_duration", XP_REAL, "Observed Duration (ms)"},
    {"send_stall", XP_REAL, "Send Stall (ms)"},
    {"send_done_stall", XP_REAL, "SendDone Stall (ms)"},
    {"recv_stall", XP_REAL, "Recv Stall (ms)"},
    {"recv_done_stall", XP_REAL, "RecvDone Stall (ms)"},
    {"stall_duration", XP_REAL, "Stall Duration (ms)"},
    {"total_stall", XP_REAL, "Aggregated Total Stall (ms)"},
    {"occurrences", XP_REAL, "Occurrences"},
    {"net_tx_bytes", XP_REAL, "Data Transmitted Size"},
    {"required_bandwidth", XP_REAL, "Required Bandwidth (Gbps)"},
    {0},
};

enum { BYTES_COLUMN = 14 };
typedef enum { SLACK, DURATION, SEND, SEND_DONE, RECEIVE, RECEIVE_DONE, STALL, TIMES } time_column;

/* One rendezvous, over all hosts. */
typedef struct {
    size_t row;
    double count, milliseconds[TIMES];
} summary;

typedef XP_VEC(summary) summaries;

static bool sum_hosts(const xp_table *table, summaries *out) {
    static const char *const sources[TIMES] = {"slack_us",   "duration_us",     "send_us", "send_done_us",
                                               "receive_us", "receive_done_us", "stall_us"};
    xp_map ids = {0};
    bool ok = true;
    for (size_t row = 0; ok && row < xp_table_rows(table); row++) {
        if (strcmp(xp_table_cell(table, row, "device").text, "/device:TPU:0") != 0) continue;
        uint64_t key = xp_text_hash(xp_text_of(xp_table_cell(table, row, "name").text));
        uint32_t id = xp_map_get(&ids, key);
        if (id >= out->count) {
            ok = xp_map_put(&ids, key, id = (uint32_t)out->count);
            if (ok) ok = xp_vec_push(out, (summary){.row = row});
        }
        if (!ok) break;
        double count = xp_table_number(table, row, "count");
        out->items[id].count += count;
        for (size_t i = 0; i < TIMES; i++)
            out->items[id].milliseconds[i] += count * xp_table_number(table, row, sources[i]) / 1e3;
    }
    xp_map_free(&ids);
    return ok;
}

static void write_summary(xp_request *request, const xp_table *table, const summary *sum) {
    const double *times = sum->milliseconds;
    double bytes = floor(xp_or_zero(xp_table_number(table, sum->row, "network_bytes"))), scaled = bytes;
    int power = 0;
    for (; scaled >= 1024 && power < 6; power++) scaled /= 1024;
    char size[32];
    snprintf(size, sizeof size, "%.*f%c", XP_MIN(power, 2), scaled, "BKMGTPE"[power]);
    const xp_value cells[] = {
        xp_table_cell(table, sum->row, "name"),
        xp_table_cell(table, sum->row, "receive_op"),
        xp_table_cell(table, sum->row, "send_op"),
        xp_table_cell(table, sum->row, "type"),
        xp_real(times[SLACK] / sum->count),
        xp_string("-"),
        xp_real(times[DURATION] / sum->count),
        xp_real(times[SEND] / sum->count),
        xp_real(times[SEND_DONE] / sum->count),
        xp_real(times[RECEIVE] / sum->count),
        xp_real(times[RECEIVE_DONE] / sum->count),
        xp_real(times[STALL] / sum->count),
        xp_real(times[STALL]),
        xp_real(sum->count),
        [BYTES_COLUMN] = xp_real(bytes),
        xp_real(times[SLACK] > 0 ? bytes * 8e-6 * sum->count / times[SLACK] : INT32_MAX),
    };
    xp_datatable_formatted(request, cells, XP_COUNT(cells), BYTES_COLUMN, size);
}

bool xp_xprof_megascale(xp_request *request, xp_error *err) {
    if (xp_xprof_flag(request, "perfetto"))
        return xp_fail(err, XP_NOT_FOUND, "perfetto is not offered; Perfetto opens `xplainer export --to chrome`");
    xp_table table;
    summaries sums = {0};
    bool ok = xp_analyse(&xp_slice_transfers, request->run, &request->selection, &table, err);
    if (ok) ok = sum_hosts(&table, &sums) || xp_fail_memory(err);
    xp_json_open(&request->body, '[');
    xp_datatable_open(request, columns);
    for (size_t i = 0; ok && i < sums.count; i++) write_summary(request, &table, &sums.items[i]);
    xp_buffer_puts(&request->body, "]}]");
    free(sums.items);
    xp_table_free(&table);
    return ok;
}
