/* Time by line of the user's code: summed, and in its parts. */
#include "analysis/code/line_parts.h"
#include "analysis/code/site_times.h"
#include "analysis/code/source_root.h"

#define IF_EMPTY                                                                                                       \
    "The trace names no line of code. JAX's ops have theirs; PyTorch's need `with_stack=True`. "                       \
    "`xplainer capture -- COMMAND` samples the lines of any Python program."

#define PLACE_COLUMNS                                                                                                  \
    {"file", XP_TEXT, "As the trace names it; blank for what has no line"}, {"line", XP_INTEGER, "From 1"}

static xp_value text_cell(xp_table *out, xp_text text) { return text.size ? xp_table_text(out, text) : xp_null(); }
static xp_value line_cell(xp_location at) { return at.line ? xp_integer(at.line) : xp_null(); }

static const xp_column line_columns[] = {
    PLACE_COLUMNS,
    {"function", XP_TEXT, "The function that it is in"},
    {"time_us", XP_REAL, "The largest of the next four, which overlap"},
    {"device_us", XP_REAL, "The self time of its ops on devices"},
    {"host_us", XP_REAL, "The self time of its ops on the host"},
    {"python_us", XP_REAL, "The traced calls of the function that starts here, without the user's other functions"},
    {"sampled_us", XP_REAL, "Estimated from the samples in which it was the user's innermost line"},
    {"backward_us", XP_REAL, "The backward pass's part of its device time, or else of its host time"},
    {"flops", XP_REAL, "Floating-point operations, as stated or estimated from shapes"},
    {"allocated_bytes", XP_INTEGER, "All the memory that it allocated"},
    {"path", XP_TEXT, "The file under the source root that matches"},
    {"code", XP_TEXT, "The line there"},
    {0},
};

/* Reads through one file after another, since lines come in order. */
typedef struct {
    xp_source_root root;
    xp_text file, unread;
    const char *path;
    xp_buffer text, clean;
    int64_t lines_read;
} reader;

static void turn_to(reader *self, xp_text file) {
    if (xp_text_equal(file, self->file)) return;
    self->file = file;
    self->text.size = 0;
    self->lines_read = 0;
    self->path = xp_source_match(&self->root, file);
    if (self->path && !xp_source_read(&self->root, self->path, &self->text, &(xp_error){0})) self->text.size = 0;
    self->unread = xp_buffer_text(&self->text);
}

/* Without its indentation; empty if the file has no such line. */
static xp_text read_line(reader *self, xp_location at) {
    turn_to(self, at.file);
    xp_text line = xp_text_of("");
    for (; self->lines_read < at.line && self->unread.size; self->lines_read++) line = xp_text_cut(&self->unread, '\n');
    while (line.size && (*line.data == ' ' || *line.data == '\t')) line = xp_text_from(line, 1);
    line.size -= xp_text_ends(line, "\r");
    self->clean.size = 0;
    if (self->lines_read == at.line) xp_buffer_utf8(&self->clean, line);
    return xp_buffer_text(&self->clean);
}

static void add_line(xp_table *out, reader *code, const xp_line_part *parts, size_t count) {
    double us[XP_MEASURE_COUNT], backward[XP_MEASURE_COUNT], flops = NAN, bytes = NAN, largest = NAN;
    xp_location at = parts->at;
    for (size_t m = 0; m < XP_MEASURE_COUNT; m++) us[m] = backward[m] = NAN;
    for (const xp_line_part *part = parts; part < parts + count; part++) {
        if (part->measure != XP_ALLOCATIONS) xp_add_known(&us[part->measure], (double)part->time / 1e6);
        if (part->site.pass == XP_BACKWARD) xp_add_known(&backward[part->measure], (double)part->time / 1e6);
        /* An op's FLOPs are on the host as well as on its device, which comes first. */
        if (part->measure == parts->measure) xp_add_known(&flops, part->flops);
        xp_add_known(&bytes, part->bytes);
        largest = fmax(largest, us[part->measure]);
        if (!at.function.size) at.function = part->at.function;
    }
    xp_value text = text_cell(out, read_line(code, at));
    xp_table_add(out, text_cell(out, at.file), line_cell(at), text_cell(out, at.function), xp_real(largest),
                 xp_real(us[XP_DEVICE_OPS]), xp_real(us[XP_HOST_OPS]), xp_real(us[XP_CALLS]), xp_real(us[XP_SAMPLES]),
                 xp_real(backward[isnan(us[XP_DEVICE_OPS]) ? XP_HOST_OPS : XP_DEVICE_OPS]), xp_real(round(flops)),
                 xp_whole(bytes), text_cell(out, xp_text_of(code->path ? code->path : "")), text);
}

static bool list_lines(const xp_run *run, const xp_selection *selection, xp_table_options options, xp_table *out,
                       xp_error *err) {
    xp_line_parts parts;
    reader code = {.root.path = options.source_root};
    bool ok = xp_find_line_parts(run, selection, &parts);
    const xp_line_part *all = parts.all.items;
    for (size_t first = 0, end = 0; ok && first < parts.all.count; first = end) {
        while (end < parts.all.count && all[end].at.line == all[first].at.line &&
               xp_text_equal(all[end].at.file, all[first].at.file))
            end++;
        add_line(out, &code, all + first, end - first);
    }
    xp_table_sort(out, "time_us");
    ok &= !code.root.failed && !code.text.failed && !code.clean.failed;
    xp_source_root_free(&code.root);
    xp_buffer_free(&code.text);
    xp_buffer_free(&code.clean);
    xp_line_parts_free(&parts);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_lines = {"lines", "Time and memory by line of code, largest first", line_columns,
                              .if_empty = IF_EMPTY, .run_with = list_lines};

static const xp_column part_columns[] = {
    PLACE_COLUMNS,
    {"what", XP_TEXT, "device or host, for ops; python, for a function's calls; sampled; or memory"},
    {"name", XP_TEXT, "The op, the function, or the sample's innermost frame"},
    {"pass", XP_TEXT, "forward, backward or update"},
    {"layer", XP_TEXT, "The layers around it"},
    {"count", XP_INTEGER, "Events, samples or allocations"},
    {"time_us", XP_REAL, "Their self time; an estimate for samples"},
    {"flops", XP_REAL, "Floating-point operations, as stated or estimated from shapes"},
    {"allocated_bytes", XP_INTEGER, "The memory that they allocated"},
    {"event", XP_TEXT, "The name of the longest event"},
    {"longest_start_ps", XP_INTEGER, "When that began, or the time of one sample or allocation"},
    {"longest_us", XP_REAL, "How long it took"},
    {0},
};

static bool list_parts(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    static const char *const names[XP_MEASURE_COUNT] = {"device", "host", "python", "sampled", "memory"};
    xp_line_parts parts;
    bool ok = xp_find_line_parts(run, selection, &parts);
    for (size_t i = 0; ok && i < parts.all.count; i++) {
        const xp_line_part *part = &parts.all.items[i];
        if (!part->at.file.size) continue;
        xp_table_add(out, text_cell(out, part->at.file), line_cell(part->at), xp_string(names[part->measure]),
                     text_cell(out, part->measure == XP_CALLS ? part->at.function : part->name),
                     xp_string(xp_pass_names[part->site.pass]),
                     text_cell(out, xp_text_of(part->site.layer ? part->site.layer : "")), xp_integer(part->count),
                     part->measure == XP_ALLOCATIONS ? xp_null() : xp_microseconds(part->time),
                     xp_real(round(part->flops)), xp_whole(part->bytes), xp_string(part->event),
                     xp_integer(part->longest.start),
                     part->event ? xp_microseconds(part->longest.end - part->longest.start) : xp_null());
    }
    xp_line_parts_free(&parts);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_line_parts_table = {"line_parts", "The ops, calls, samples and allocations of each line of code",
                                         part_columns, .run = list_parts, IF_EMPTY};
