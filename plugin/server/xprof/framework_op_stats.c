/* framework_op_stats */
#include "server/xprof/xprof.h"

enum { TENSOR_CORE_COLUMN = 17 };

static const xp_column columns[] = {
    {"rank", XP_REAL, "Rank"},
    {"host_or_device", XP_TEXT, "Host/device"},
    {"type", XP_TEXT, "Operation Type"},
    {"operation", XP_TEXT, "Operation Name"},
    {"occurrences", XP_REAL, "#Occurrences"},
    {"total_time", XP_REAL, "Total time (us)"},
    {"avg_time", XP_REAL, "Avg. time (us)"},
    {"total_self_time", XP_REAL, "Total self-time (us)"},
    {"avg_self_time", XP_REAL, "Avg. self-time (us)"},
    {"device_total_self_time_percent", XP_REAL, "Total self-time on Device (%)"},
    {"device_cumulative_total_self_time_percent", XP_REAL, "Cumulative total-self time on Device (%)"},
    {"host_total_self_time_percent", XP_REAL, "Total self-time on Host (%)"},
    {"Host_cumulative_total_self_time_percent", XP_REAL, "Cumulative total-self time on Host (%)"},
    {"measured_flop_rate", XP_REAL, "Normalized FLOP Rate (GFLOP/s)"},
    {"model_flop_rate", XP_REAL, "Model FLOP Rate (GFLOP/s)"},
    {"measured_memory_bw", XP_REAL, "Measured Memory BW (GBytes/Sec)"},
    {"operational_intensity", XP_REAL, "Operational Intensity (FLOPs/Byte)"},
    [TENSOR_CORE_COLUMN] = {"gpu_tensorcore_utilization", XP_REAL, "GPU TensorCore utilization"},
    {"bound_by", XP_TEXT, "Bound by"},
    {"eager", XP_TEXT, "Execution mode"},
    {0},
};

typedef struct {
    const char *type, *name;
    double count, total, self, flops, bytes;
    bool eager;
} record;

/* The kernels' time of each op, and the part of it on tensor cores. */
typedef struct {
    xp_map ids; /* by the op's name */
    struct {
        double all, on_tensor_cores;
    } *times;
} kernel_times;

typedef struct {
    xp_request *request;
    const xp_table *ops;
    const kernel_times *kernels;
    const xp_device *device;
    bool on_gpu, on_device;
    int64_t rank;
    double side_time, so_far;
} writer;

static const char *bound_by(const writer *self, const record *op) {
    double compute = self->device ? op->flops / self->device->peak_flops : NAN;
    double memory = self->device ? op->bytes / self->device->peak_memory : NAN;
    if (!self->on_device || !(compute + memory > 0)) return "Unknown";
    return compute >= memory ? "Compute" : "HBM";
}

static bool sum_kernels(kernel_times *out, const xp_request *request, xp_error *err) {
    xp_table shapes;
    bool ok = xp_analyse(&xp_kernel_ops, request->run, &request->selection, &shapes, err);
    if (ok) ok = (out->times = calloc(xp_table_rows(&shapes) + 1, sizeof *out->times));
    for (uint32_t row = 0; ok && row < xp_table_rows(&shapes); row++) {
        uint64_t key = (uintptr_t)xp_table_cell(&shapes, row, "op").text;
        uint32_t id = xp_map_get(&out->ids, key);
        if (id == XP_NONE) ok = xp_map_put(&out->ids, key, id = row);
        double time = xp_table_number(&shapes, row, "total_us");
        out->times[id].all += time;
        out->times[id].on_tensor_cores += time * xp_or_zero(xp_table_number(&shapes, row, "tensor_core_percent")) / 100;
    }
    xp_table_free(&shapes);
    return ok || xp_fail_memory(err);
}

static xp_value tensor_core_share(const writer *self, const record *op) {
    uint32_t id = self->on_device ? xp_map_get(&self->kernels->ids, (uintptr_t)op->name) : XP_NONE;
    return id == XP_NONE ? xp_null() : xp_real(self->kernels->times[id].on_tensor_cores / self->kernels->times[id].all);
}

static void write_record(writer *self, record op) {
    self->so_far += op.self;
    xp_value share = xp_real(op.self / self->side_time), cumulative = xp_real(self->so_far / self->side_time),
             none = xp_null();
    xp_value flop_rate = xp_real(op.flops / (op.total * 1e3));
    xp_value cells[] = {
        xp_integer(++self->rank),
        xp_string(self->on_device ? "Device" : "Host"),
        xp_string(op.type),
        xp_string(op.name),
        xp_real(op.count),
        xp_real(op.total),
        xp_real(op.total / op.count),
        xp_real(op.self),
        xp_real(op.self / op.count),
        self->on_device ? share : none,
        self->on_device ? cumulative : none,
        self->on_device ? none : share,
        self->on_device ? none : cumulative,
        flop_rate,
        flop_rate,
        xp_real(op.bytes / 0x1p30 / (op.total / 1e6)),
        xp_real(op.flops / op.bytes),
        [TENSOR_CORE_COLUMN] = tensor_core_share(self, &op),
        xp_string(bound_by(self, &op)),
        xp_string(op.eager ? "Eager" : "Function"),
    };
    if (!self->on_gpu) memmove(cells + TENSOR_CORE_COLUMN, cells + TENSOR_CORE_COLUMN + 1, 2 * sizeof *cells);
    xp_datatable_append(self->request, cells, XP_COUNT(cells) - !self->on_gpu);
}

static bool on_side(const writer *self, size_t row) {
    return strcmp(xp_table_cell(self->ops, row, "side").text, xp_side(self->on_device).text) == 0;
}

/* `idle` is NaN to leave that row out. */
static void write_side(writer *self, bool on_device, double idle) {
    const xp_table *ops = self->ops;
    record idle_row = {"IDLE", "IDLE", .total = idle, .self = idle};
    bool owes_idle = !isnan(idle) && (!on_device || self->device);
    self->on_device = on_device;
    self->so_far = 0;
    self->side_time = xp_or_zero(idle);
    for (size_t i = 0; i < xp_table_rows(ops); i++)
        self->side_time += on_side(self, i) ? xp_table_number(ops, i, "self_us") : 0;
    for (size_t i = 0; i < xp_table_rows(ops); i++) {
        if (!on_side(self, i)) continue;
        record op = {xp_or_empty(xp_table_cell(ops, i, "type")), xp_table_cell(ops, i, "name").text,
                     xp_table_number(ops, i, "count"),           xp_table_number(ops, i, "total_us"),
                     xp_table_number(ops, i, "self_us"),         xp_table_number(ops, i, "flops"),
                     xp_table_number(ops, i, "moved_bytes"),     xp_table_number(ops, i, "eager_percent") > 0};
        if (owes_idle && idle >= op.self) {
            write_record(self, idle_row);
            owes_idle = false;
        }
        write_record(self, op);
    }
    if (owes_idle) write_record(self, idle_row);
}

static void write_table(xp_request *request, const xp_table *ops, const kernel_times *kernels, bool with_idle) {
    writer self = {request, ops, kernels, xp_xprof_device(request),
                   .on_gpu = strcmp(xp_xprof_hardware(request), "GPU") == 0};
    xp_column shown[XP_COUNT(columns)];
    for (size_t i = 0, kept = 0; i < XP_COUNT(columns); i++)
        if (self.on_gpu || i != TENSOR_CORE_COLUMN) shown[kept++] = columns[i];
    xp_datatable_open(self.request, shown);
    write_side(&self, true, with_idle ? xp_xprof_idle(request, true) : NAN);
    write_side(&self, false, with_idle ? xp_xprof_idle(request, false) : NAN);
    xp_datatable_properties(&request->body);
    xp_datatable_property(&request->body, "architecture_type", "Unknown");
    xp_datatable_property(&request->body, "task_type", xp_xprof_is_training(request->run) ? "Training" : "Inference");
    xp_datatable_close(&request->body);
}

bool xp_xprof_op_stats(xp_request *request, xp_error *err) {
    xp_table ops;
    kernel_times kernels = {0};
    bool ok = xp_analyse(&xp_ops, request->run, &request->selection, &ops, err);
    if (ok) ok = sum_kernels(&kernels, request, err);
    if (ok) {
        xp_json_open(&request->body, '[');
        write_table(request, &ops, &kernels, true);
        write_table(request, &ops, &kernels, false);
        xp_buffer_putc(&request->body, ']');
    }
    xp_map_free(&kernels.ids);
    free(kernels.times);
    xp_table_free(&ops);
    return ok;
}
