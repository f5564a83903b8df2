/* hlo_stats: each instruction's time and rates. */
#include "server/xprof/hlo.h"

static const xp_column columns[] = {
    {"rank", XP_REAL, "Rank"},
    {"program_id", XP_TEXT, "Program id"},
    {"category", XP_TEXT, "HLO op category"},
    {"hlo_op_name", XP_TEXT, "HLO op name"},
    {"hlo_op_expression", XP_TEXT, "HLO op text"},
    {"tf_op_name", XP_TEXT, "Framework op name"},
    {"occurrences", XP_REAL, "#Occurrences"},
    {"total_time", XP_REAL, "Total time (us)"},
    {"avg_time", XP_REAL, "Avg. time (us)"},
    {"total_self_time", XP_REAL, "Total self time (us)"},
    {"avg_self_time", XP_REAL, "Avg. self time (us)"},
    {"total_self_time_percent", XP_REAL, "Total self time (%)"},
    {"cumulative_total_self_time_percent", XP_REAL, "Cumulative total self time (%)"},
    {"dma_stall_percent", XP_REAL, "%time stalled by DMA"},
    {"model_flop_rate", XP_REAL, "Model GFLOP/s"},
    {"normalized_flop_rate", XP_REAL, "Normalized GFLOP/s"},
    {"measured_memory_bw", XP_REAL, "Measured memory BW (GiB/s)"},
    {"hbm_bw", XP_REAL, "HBM BW (GiB/s)"},
    {"cmem_read_bw", XP_REAL, "CMEM Read BW (GiB/s)"},
    {"cmem_write_bw", XP_REAL, "CMEM Write BW (GiB/s)"},
    {"operational_intensity", XP_REAL, "Operational intensity (FLOPS/Byte)"},
    {"bound_by", XP_TEXT, "Bound by"},
    {"hlo_rematerialization", XP_TEXT, "Rematerialization"},
    {"outside_compilation", XP_TEXT, "Outside Compilation"},
    {"autotuned", XP_TEXT, "Autotuned"},
    {"source_info", XP_TEXT, "Source Info"},
    {"core_type", XP_TEXT, "TPU core type"},
    {"parent_op_name", XP_TEXT, "Parent op name"},
    {"vdd_energy", XP_REAL, "VDD Energy (J)"},
    {0},
};

static xp_value yes_or_no(bool answer) { return xp_string(answer ? "Yes" : "No"); }

static bool runs_on_host(const xp_xprof_op *record) {
    xp_text provenance = xp_text_of(record->provenance);
    return xp_text_ends(provenance, ":XlaSendToHost") || xp_text_ends(provenance, ":XlaRecvFromHost") ||
           (strstr(record->expression, " send-done(") && strstr(record->expression, "is_host_transfer=true"));
}

static void write_rows(xp_request *request, const xp_xprof_ops *all) {
    xp_buffer *out = &request->body;
    xp_buffer source = {0}, number = {0};
    double whole = all->self_time + all->idle_time, so_far = 0;
    for (size_t i = 0; i < all->records.count; i++) {
        const xp_xprof_op *record = &all->records.items[i];
        const xp_figures *sums = &record->figures;
        xp_rates rates = xp_rates_of(sums, all->device);
        so_far += sums->self;
        number.size = 0;
        xp_buffer_utf8(&number, xp_program_number(record->op->program));
        xp_datatable_row(
            request, xp_integer((int64_t)i + 1), xp_string(xp_buffer_string(&number)), xp_string(record->category),
            xp_string(record->name), xp_string(record->expression), xp_string(record->provenance), xp_real(sums->count),
            xp_real(sums->total / 1e6), xp_real(sums->total / 1e6 / sums->count), xp_real(sums->self / 1e6),
            xp_real(sums->self / 1e6 / sums->count), xp_percent(sums->self, whole), xp_percent(so_far, whole),
            xp_null(), xp_real(rates.model_flops), xp_real(rates.flops), xp_real(rates.bandwidth),
            xp_real(rates.path_bandwidth[XP_MAIN_MEMORY]), xp_real(rates.path_bandwidth[XP_CHIP_READS]),
            xp_real(rates.path_bandwidth[XP_CHIP_WRITES]), xp_real(sums->normalised_flops / sums->bytes),
            xp_string(rates.bound_by),
            yes_or_no(strstr(record->name, ".remat") || strstr(record->provenance, "/rematted_computation/")),
            yes_or_no(runs_on_host(record)), yes_or_no(false), xp_source_cell(&source, record),
            xp_string(all->on_tpu ? "TensorCore" : ""), xp_string(""), xp_null());
    }
    out->failed |= source.failed || number.failed;
    xp_buffer_free(&source);
    xp_buffer_free(&number);
}

bool xp_xprof_hlo_stats(xp_request *request, xp_error *err) {
    xp_xprof_ops all;
    bool ok = xp_gather_records(&all, request, true, err);
    if (ok) {
        xp_datatable_open(request, columns);
        write_rows(request, &all);
        xp_buffer_puts(&request->body, "]}");
    }
    xp_xprof_ops_free(&all);
    return ok;
}
