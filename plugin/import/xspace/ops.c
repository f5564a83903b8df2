/* The op that an event's time counts towards. */
#include "import/conventions/op_names.h"
#include "import/xspace/reader.h"
#include "proto/xprof_stats.pb-c.h"

#include <inttypes.h>

typedef struct {
    xspace_reader *reader;
    const xspace_stats *stats;
    xp_op op;
    bool failed; /* out of memory */
} finder;

static const char *keep(finder *self, xp_text text) {
    return xspace_intern_optional(self->reader->run, text, &self->failed);
}

static void set_framework_op(finder *self, xp_text full_name) {
    xp_tf_op_name parsed = xp_parse_tf_op_name(full_name);
    self->op.name = keep(self, parsed.name);
    self->op.type = keep(self, parsed.type);
}

/* Without a colon a name has no type; one that is added lets it be implied. */
static void set_compiled_op(finder *self, xp_text name, xp_text type) {
    xp_buffer full = {0};
    if (!name.size) return;
    xp_buffer_printf(&full, "%.*s:%.*s", XP_TEXT_ARG(name), XP_TEXT_ARG(type));
    xp_tf_op_name parsed = xp_parse_tf_op_name(xp_buffer_text(&full));
    self->op.name = keep(self, parsed.known ? parsed.name : name);
    self->op.type = keep(self, parsed.known ? parsed.type : type);
    self->failed |= full.failed;
    xp_buffer_free(&full);
}

/* Names the program, and returns it, or NULL if the trace lacks it. */
static xspace_hlo_program *find_program(finder *self) {
    xp_run *run = self->reader->run;
    xp_text module = xspace_text(self->stats, XSPACE_HLO_MODULE);
    bool has_id = xspace_has(self->stats, XSPACE_PROGRAM_ID);
    uint64_t id = (uint64_t)xspace_integer(self->stats, XSPACE_PROGRAM_ID);
    xspace_hlo_program *program;
    self->failed |= !xspace_hlo_find(&self->reader->hlo, has_id ? &id : NULL, module, &program);
    if (!module.size) module = xp_text_of("program");
    if (program) self->op.program = program->source->name;
    else if (has_id) self->op.program = xp_intern_format(run, "%.*s(%" PRIu64 ")", XP_TEXT_ARG(module), id);
    else self->op.program = xp_intern(run, module);
    self->failed |= !self->op.program;
    return program;
}

static int64_t whole(double cost) { return cost >= 0 && cost < 0x1p63 ? (int64_t)cost : XP_UNKNOWN; }

/* What a loop, branch or call runs has events and costs of its own, unless a CPU runs all of it as one kernel. */
static void estimate_cost(finder *self, hlo_module *module, const hlo_instruction *instruction) {
    bool is_one_kernel = hlo_attribute(instruction, "xla_cpu_small_call");
    if (hlo_is(instruction, "while conditional call") && !is_one_kernel) return;
    /* On a CPU the copies of a sort's operands are events of its name too, so its executions cannot be counted. */
    if (hlo_is(instruction, "sort") && !self->op.on_device) return;
    hlo_cost cost = hlo_instruction_cost(module, instruction);
    if (self->op.flops == XP_UNKNOWN && !cost.uncounted) self->op.flops = whole(cost.looped_flops);
    if (self->op.moved_bytes == XP_UNKNOWN) self->op.moved_bytes = whole(cost.looped_bytes);
    self->op.precision = (uint8_t)cost.precision;
}

static void describe_from_program(finder *self, hlo_module *module, const hlo_instruction *instruction) {
    const HloMetadata *metadata = XP_OR_EMPTY(instruction->message->metadata);
    xp_buffer text = {0};
    set_compiled_op(self, xp_bytes_text(metadata->op_name), xp_bytes_text(metadata->op_type));
    self->op.category = keep(self, hlo_category(instruction));
    hlo_print_instruction(&text, module, instruction, (hlo_style){.percent = true, .operand_shapes = true});
    self->op.expression = keep(self, xp_buffer_text(&text));
    text.size = 0;
    hlo_print_source(&text, module, metadata);
    self->op.source = keep(self, xp_buffer_text(&text));
    self->failed |= text.failed;
    xp_buffer_free(&text);
    estimate_cost(self, module, instruction);
    self->failed |= module->state.failed;
}

static bool describe_instruction(finder *self, xp_error *err) {
    xp_text name = xp_text_after_last(xspace_text(self->stats, XSPACE_HLO_OP), "::");
    self->op.instruction = keep(self, name);
    xspace_hlo_program *program = find_program(self);
    if (program && !xspace_hlo_read(&self->reader->hlo, program, err)) return false;
    const hlo_instruction *instruction = program ? hlo_find(&program->module, name) : NULL;
    if (instruction) describe_from_program(self, &program->module, instruction);
    else if (xspace_text(self->stats, XSPACE_NAME).size)
        set_compiled_op(self, xspace_text(self->stats, XSPACE_NAME), xp_text_of(""));
    else if (!xp_text_starts(xspace_text(self->stats, XSPACE_TF_OP), "XlaModule"))
        set_framework_op(self, xspace_text(self->stats, XSPACE_TF_OP));
    return true;
}

static xp_kind instruction_kind(const xp_op *op) {
    xp_text name = xp_text_of(op->instruction ? op->instruction : "");
    return xp_xla_instruction_kind(op->category ? xp_text_of(op->category) : xp_text_cut(&name, '.'));
}

static bool find_host_op(finder *self, xp_symbol *symbol, xp_error *err) {
    const xspace_stats *stats = self->stats;
    /* Beside a device, an HLO op on the host is only its launch. */
    if (xspace_text(stats, XSPACE_HLO_OP).size && !self->reader->has_devices) {
        if (!describe_instruction(self, err)) return false;
        symbol->kind = (uint8_t)instruction_kind(&self->op);
        return true;
    }
    if (symbol->kind == XP_KIND_PYTHON) return true;
    xp_tf_op_name parsed = xp_parse_tf_op_name(xp_text_of(symbol->name));
    if (xspace_has(stats, XSPACE_INPUT_STAGE) && xspace_has(stats, XSPACE_INPUT_STAGE_CATEGORY)) {
        self->op.name = symbol->name;
        self->op.type = keep(self, xspace_text(stats, XSPACE_INPUT_STAGE_CATEGORY));
    } else if (parsed.known) {
        set_framework_op(self, xp_text_of(symbol->name));
        if (symbol->kind != XP_KIND_LAUNCH) symbol->kind = (uint8_t)xp_tf_op_kind(parsed.type);
    } else if (xp_parse_tf_op_name(xspace_text(stats, XSPACE_TF_OP)).known) {
        set_framework_op(self, xspace_text(stats, XSPACE_TF_OP));
    }
    return true;
}

static bool find_stream_op(finder *self, xp_symbol *symbol, xp_error *err) {
    if (!xp_kind_is_work(symbol->kind)) return true;
    if (xspace_text(self->stats, XSPACE_HLO_OP).size) {
        if (!describe_instruction(self, err)) return false;
        if (instruction_kind(&self->op) == XP_KIND_COLLECTIVE) symbol->kind = XP_KIND_COLLECTIVE;
        return true;
    }
    /* Files from TensorFlow 2.3 and before have the op in their outermost annotation. */
    xp_text op = xspace_text(self->stats, XSPACE_TF_OP), annotation = xspace_text(self->stats, XSPACE_ANNOTATION);
    if (op.size || xp_parse_tf_op_name(annotation).known) set_framework_op(self, op.size ? op : annotation);
    self->op.instruction = symbol->label;
    return true;
}

static void share_out_bytes(finder *self, const xp_field *stat) {
    xp_op *op = &self->op;
    op->has_paths = !op->flops; /* one half of an asynchronous copy has an empty list: the other has its bytes */
    if (stat->tag != XSPACE_BYTES) return;
    xp_unpacker unpacker = {0};
    const MemoryAccessBreakdown *breakdown = xp_unpack(&unpacker, &memory_access_breakdown__descriptor, stat->bytes);
    for (size_t i = 0; i < breakdown->n_accesses; i++) {
        const MemoryAccess *access = breakdown->accesses[i];
        bool writes = access->operation == MEMORY_ACCESS__OPERATION__WRITE;
        int64_t bytes = access->bytes, *sum = &op->path_bytes[XP_MAIN_MEMORY];
        if (access->space == MEMORY_ACCESS__SPACE__VMEM) sum = &op->path_bytes[writes ? XP_CORE_WRITES : XP_CORE_READS];
        if (access->space == MEMORY_ACCESS__SPACE__CMEM) sum = &op->path_bytes[writes ? XP_CHIP_WRITES : XP_CHIP_READS];
        if (bytes > 0 && bytes <= INT64_MAX - *sum) *sum += bytes;
        op->has_paths = true;
    }
    self->failed |= unpacker.failed;
    xp_arena_free(&unpacker.arena);
}

/* A TPU's op lines say all in their metadata, whose name is the instruction's text. */
static void find_line_op(finder *self, const xp_symbol *symbol) {
    find_program(self);
    set_framework_op(self, xspace_text(self->stats, XSPACE_TF_OP));
    self->op.instruction = symbol->label;
    self->op.expression = symbol->name;
    self->op.category = keep(self, xspace_text(self->stats, XSPACE_HLO_CATEGORY));
    self->op.source = keep(self, xspace_text(self->stats, XSPACE_SOURCE));
    self->op.original = keep(self, xspace_text(self->stats, XSPACE_ORIGINAL));
    if (xspace_has(self->stats, XSPACE_BYTES_BY_MEMORY))
        share_out_bytes(self, &self->stats->values[XSPACE_BYTES_BY_MEMORY]);
}

static int64_t cost(const xspace_stats *stats, xspace_role role) {
    return xspace_integer(stats, role) < 0 ? XP_UNKNOWN : xspace_integer(stats, role);
}

bool xspace_find_op(xspace_reader *reader, const xspace_line *line, const xspace_stats *stats, xp_symbol *symbol,
                    xp_error *err) {
    finder self = {reader, stats,
                   .op = {.flops = cost(stats, XSPACE_FLOPS),
                          .moved_bytes = cost(stats, XSPACE_BYTES_ACCESSED),
                          .on_device = line->role != XSPACE_THREAD}};
    if (line->role == XSPACE_THREAD && !find_host_op(&self, symbol, err)) return false;
    if (line->role == XSPACE_STREAM && !find_stream_op(&self, symbol, err)) return false;
    if (line->role == XSPACE_OPS) find_line_op(&self, symbol);
    if (xspace_has(stats, XSPACE_EXPORTED_KIND)) {
        self.op.name = keep(&self, xspace_text(stats, XSPACE_EXPORTED_OP));
        self.op.type = keep(&self, xspace_text(stats, XSPACE_EXPORTED_OP_TYPE));
    }
    if (!self.op.category) self.op.category = self.op.type;
    if (!self.failed && xp_op_name(&self.op)) self.failed = (symbol->op = xp_add_op(reader->run, &self.op)) == XP_NONE;
    return !self.failed || xp_fail_memory(err);
}
