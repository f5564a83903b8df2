/* Ops as XProf describes them, for hlo_stats, op_profile and roofline_model. */
#include "server/xprof/hlo.h"

void xp_figures_add(xp_figures *sum, const xp_figures *more, double share) {
    sum->count += more->count * share;
    sum->total += more->total * share;
    sum->self += more->self * share;
    sum->flops += more->flops * share;
    sum->normalised_flops += more->normalised_flops * share;
    sum->bytes += more->bytes * share;
    for (xp_memory_path path = 0; path < XP_PATH_COUNT; path++) sum->path_bytes[path] += more->path_bytes[path] * share;
}

static const char *or_empty(const char *text) { return text ? text : ""; }

static const char *keep(xp_xprof_ops *self, const char *first, const char *joint, const char *second) {
    xp_buffer text = {0};
    xp_buffer_printf(&text, "%s%s%s", or_empty(first), joint, or_empty(second));
    const char *kept = xp_strings_add(&self->strings, xp_buffer_text(&text));
    self->failed |= !kept || text.failed;
    xp_buffer_free(&text);
    return or_empty(kept);
}

static const char *copy(xp_xprof_ops *self, const char *text) { return text ? keep(self, text, "", NULL) : ""; }

/* Normalised FLOPs are those of 16 bits that would take as long. */
static xp_figures figures_of(const xp_op *op, const xp_op_total *total) {
    double count = (double)total->executions, flops = count * xp_or_zero(xp_value_number(xp_integer(op->flops)));
    double speed = op->precision == XP_FP4 ? 4 : op->precision == XP_FP8 || op->precision == XP_INT8 ? 2 : 1;
    xp_figures figures = {count,
                          (double)total->times.total,
                          (double)total->times.self,
                          flops,
                          flops / speed,
                          .bytes = count * xp_or_zero(xp_value_number(xp_integer(op->moved_bytes)))};
    for (xp_memory_path path = 0; path < XP_PATH_COUNT; path++)
        figures.path_bytes[path] = count * xp_or_zero(xp_path_bytes(op, path));
    return figures;
}

static void add_record(xp_xprof_ops *self, const xp_op *op, const xp_op_total *total) {
    bool is_kernel_of_op = !op->program && op->name && op->instruction;
    xp_xprof_op record = {.op = op,
                          .name = op->instruction ? op->instruction : op->name,
                          .category = op->category ? op->category : "unknown",
                          .expression = or_empty(op->expression),
                          .provenance = op->name ? keep(self, op->name, ":", op->program ? NULL : op->type) : "",
                          .source = or_empty(op->source),
                          .stack = "",
                          .original = or_empty(op->original),
                          .figures = figures_of(op, total),
                          .only_groups = op->program && total->times.self < total->times.total};
    if (is_kernel_of_op) record.name = keep(self, op->name, "/", op->instruction);
    self->self_time += record.figures.self;
    self->failed |= !xp_vec_push(&self->records, record);
}

static void add_parts(xp_xprof_ops *self, xp_xprof_op *fusion, const xp_graph *graph, const xp_computation *body) {
    xp_xprof_op *parts = xp_arena_alloc(&self->arena, body->count + 1, sizeof *parts);
    self->failed |= !parts;
    fusion->parts = parts;
    for (uint32_t i = 0; parts && i < body->count; i++) {
        const xp_instruction *part = &graph->instructions.items[body->first + i];
        if (part->role == XP_PARAMETER || part->role == XP_TUPLE) continue;
        double count = fusion->figures.count, flops = count * xp_or_zero(part->flops);
        parts[fusion->part_count++] = (xp_xprof_op){.name = copy(self, part->name),
                                                    .category = copy(self, part->category),
                                                    .expression = copy(self, part->text),
                                                    .provenance = keep(self, part->op, ":", part->type),
                                                    .source = copy(self, part->source),
                                                    .stack = copy(self, part->stack),
                                                    .original = "",
                                                    .figures = {count, .flops = flops, .normalised_flops = flops}};
    }
}

/* Adds what only the program knows to its records. One that cannot be read leaves them as they are. */
static void consult_program(xp_xprof_ops *self, xp_xprof_op *records, size_t count) {
    const xp_program *program = xp_find_program(self->request->run, records->op->program);
    if (!program) return;
    xp_graph graph;
    xp_error err;
    bool is_read = xp_graph_read(program, &graph, &err);
    self->failed |= !is_read && xp_lacks_memory(&err);
    for (xp_xprof_op *record = records; is_read && record < records + count; record++) {
        uint32_t index = xp_find_instruction(&graph, xp_text_of(record->name));
        if (index == XP_NONE) continue;
        const xp_instruction *instruction = &graph.instructions.items[index];
        if (instruction->op) record->provenance = keep(self, instruction->op, ":", instruction->type);
        record->stack = copy(self, instruction->stack);
        if (instruction->original) record->original = copy(self, instruction->original);
        if (self->on_tpu && instruction->role == XP_FUSION)
            add_parts(self, record, &graph, &graph.computations.items[instruction->calls.items[0]]);
    }
    xp_graph_free(&graph);
}

static int compare_programs(const void *left, const void *right) {
    return XP_ORDER((uintptr_t)((const xp_xprof_op *)left)->op->program,
                    (uintptr_t)((const xp_xprof_op *)right)->op->program);
}

static int compare_times(const void *left, const void *right) {
    const xp_xprof_op *a = left, *b = right;
    int order = XP_ORDER(b->figures.self, a->figures.self);
    if (!order) order = strcmp(a->name, b->name);
    return order ? order : strcmp(or_empty(a->op->program), or_empty(b->op->program));
}

bool xp_gather_records(xp_xprof_ops *out, const xp_request *request, bool only_compiled, xp_error *err) {
    const xp_run *run = request->run;
    *out = (xp_xprof_ops){request, xp_xprof_device(request), .on_tpu = strcmp(xp_xprof_hardware(request), "TPU") == 0};
    xp_op_total *totals = xp_op_totals(run, &request->selection);
    if (!totals) return xp_fail_memory(err);
    for (size_t i = 0; i < run->ops.count; i++) {
        const xp_op *op = &run->ops.items[i];
        bool is_wanted = out->device ? op->on_device : !op->on_device && (op->program || !only_compiled);
        if (is_wanted && totals[i].executions) add_record(out, op, &totals[i]);
    }
    free(totals);
    out->idle_time = round(xp_xprof_idle(request, out->device) * 1e6);
    xp_vec_sort(&out->records, compare_programs);
    xp_xprof_op *records = out->records.items;
    for (size_t first = 0, end = 0; first < out->records.count; first = end) {
        while (end < out->records.count && records[end].op->program == records[first].op->program) end++;
        if (records[first].op->program) consult_program(out, records + first, end - first);
    }
    xp_vec_sort(&out->records, compare_times);
    return !out->failed || xp_fail_memory(err);
}

void xp_xprof_ops_free(xp_xprof_ops *records) {
    free(records->records.items);
    xp_strings_free(&records->strings);
    xp_arena_free(&records->arena);
}

xp_rates xp_rates_of(const xp_figures *figures, const xp_device *device) {
    static const char *const names[] = {[XP_MAIN_MEMORY] = "HBM",
                                        [XP_CORE_READS] = "VMEM Read",
                                        [XP_CORE_WRITES] = "VMEM Write",
                                        [XP_CHIP_READS] = "CMEM Read",
                                        [XP_CHIP_WRITES] = "CMEM Write"};
    double seconds = figures->total / 1e12, flops = figures->normalised_flops;
    xp_rates rates = {xp_or_zero(figures->flops / seconds / 1e9), xp_or_zero(flops / seconds / 1e9),
                      xp_or_zero(figures->bytes / seconds / 0x1p30), .bound_by = "Unknown"};
    rates.compute_share = device ? xp_or_zero(flops / seconds / device->peak_flops) : 0;
    if (rates.compute_share > 0) {
        rates.bound_by = "Compute";
        rates.bound_intensity = xp_or_zero(flops / figures->bytes);
    }
    for (xp_memory_path path = 0; path < XP_PATH_COUNT; path++) {
        double bytes = figures->path_bytes[path],
               share = device ? xp_or_zero(bytes / seconds / xp_peak_bandwidth(device, path)) : 0;
        rates.path_bandwidth[path] = xp_or_zero(bytes / seconds / 0x1p30);
        if (share > XP_MAX(rates.compute_share, rates.memory_share)) {
            rates.bound_by = names[path];
            rates.bound_intensity = flops / bytes;
        }
        rates.memory_share = XP_MAX(rates.memory_share, share);
    }
    return rates;
}

xp_text xp_program_number(const char *program) {
    xp_text name = xp_text_of(or_empty(program)), number = xp_text_after_last(name, "(");
    return number.size < name.size && xp_text_ends(number, ")") ? xp_text_head(number, number.size - 1)
                                                                : xp_text_of("0");
}

void xp_write_source(xp_buffer *out, const char *source, xp_text stack, int64_t unknown_line) {
    xp_text place = xp_text_of(or_empty(source)), line = xp_text_after_last(place, ":");
    int64_t number;
    bool has_line = line.size < place.size && xp_text_to_i64(line, &number);
    xp_json_member(out, "sourceInfo", open, '{');
    xp_json_member(out, "fileName", text, has_line ? xp_text_head(place, place.size - line.size - 1) : place);
    xp_json_member(out, "lineNumber", integer, has_line ? number : unknown_line);
    if (stack.data) xp_json_member(out, "stackFrame", text, stack);
    xp_buffer_putc(out, '}');
}

void xp_write_html(xp_buffer *out, xp_text text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] && strchr("<>&'\"", text.data[i])) xp_buffer_printf(out, "&#%d;", text.data[i]);
        else xp_buffer_putc(out, text.data[i]);
}

xp_value xp_source_cell(xp_buffer *scratch, const xp_xprof_op *record) {
    if (!*record->source) return xp_string("");
    scratch->size = 0;
    xp_buffer_puts(scratch, "<div class='source-info-cell' title='");
    xp_write_html(scratch, xp_text_of(record->stack));
    xp_buffer_puts(scratch, "'>");
    xp_write_html(scratch, xp_text_of(record->source));
    xp_buffer_puts(scratch, "</div>");
    return xp_string(xp_buffer_string(scratch));
}
