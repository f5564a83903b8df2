/* Transfers between slices of TPUs. Each goes through the host as a send and a receive that share a rendezvous. */
#include "import/hlo/hlo.h"
#include "import/xspace/hardware.h"
#include "proto/xprof_stats.pb-c.h"

typedef struct {
    const xspace_layout *layout;
    const xp_run *run;
    xp_transfer_parts *out;
    xp_map group_sizes; /* by the hash of a program's id and a send's name */
} finder;

static bool goes_through_host(const xp_op *op) {
    return op->on_device && op->program && op->instruction && op->category &&
           (strstr(op->category, "host send") || strstr(op->category, "host recv"));
}

/* The size is 0 if the collective names no group. */
static bool add_group_size(finder *self, uint64_t key, xp_wire packed) {
    xp_unpacker unpacker = {0};
    const DcnCollectiveInfo *collective = xp_unpack(&unpacker, &dcn_collective_info__descriptor, packed);
    size_t size = collective->n_groups ? collective->groups[0]->n_endpoints : 0;
    if (collective->n_one_to_one_groups) size = 1;
    xp_arena_free(&unpacker.arena);
    return !unpacker.failed && xp_map_put(&self->group_sizes, key, (uint32_t)size);
}

static bool find_group_sizes(finder *self) {
    for (size_t p = 0; p < self->layout->planes.count; p++) {
        const xspace_plane *plane = &self->layout->planes.items[p];
        for (size_t i = 0; i < plane->event_metadata.count; i++) {
            xspace_metadata metadata = xspace_metadata_parse(plane->event_metadata.items[i]);
            xp_field collective = xspace_named_stat(plane, metadata.stats, XSPACE_METADATA_STAT, "dcn_collective_info");
            if (collective.tag != XSPACE_BYTES) continue;
            uint64_t program = xspace_named_stat(plane, metadata.stats, XSPACE_METADATA_STAT, "program_id").value;
            if (!add_group_size(self, xp_hash_pair(program, xp_text_hash(metadata.display_name)), collective.bytes))
                return false;
        }
    }
    return true;
}

static double network_share(xp_text type, uint32_t group) {
    double members = group == XP_NONE || !group ? NAN : (double)group;
    if (xp_text_is(type, "ONE_TO_ONE")) return 1;
    if (xp_text_is(type, "ALL_GATHER") || xp_text_is(type, "ALL_TO_ALL")) return (members - 1) / members;
    if (xp_text_is(type, "ALL_REDUCE")) return 2 * (members - 1) / members;
    return xp_text_is(type, "REDUCE_SCATTER") ? members - 1 : NAN;
}

static xp_text attribute(const hlo_instruction *instruction, const char *key) {
    const HloAttribute *found = hlo_attribute(instruction, key);
    return xp_bytes_text(XP_OR_EMPTY(found)->value);
}

/* The end of a send or receive may leave it to its start to name the rendezvous. */
static xp_text rendezvous_of(const hlo_module *module, const hlo_instruction *instruction, const xp_map *by_channel) {
    xp_text own = attribute(instruction, "_xla_host_transfer_rendezvous");
    uint32_t start = xp_map_get(by_channel, (uint64_t)instruction->message->channel_id);
    return own.size || start == XP_NONE
               ? own
               : attribute(&module->instructions.items[start], "_xla_host_transfer_rendezvous");
}

static bool add_part(finder *self, uint32_t op_id, hlo_module *module, const xp_map *by_channel) {
    static const char *const opcodes[XP_TRANSFER_PHASES] = {"send", "send-done", "recv", "recv-done"};
    const xp_op *op = &self->run->ops.items[op_id];
    const hlo_instruction *instruction = hlo_find(module, xp_text_of(op->instruction));
    if (!instruction) return true;
    xp_transfer_part part = {.share = NAN, .bytes = hlo_bytes(instruction->shape)};
    while (part.phase < XP_TRANSFER_PHASES && !xp_text_is(instruction->opcode, opcodes[part.phase])) part.phase++;
    xp_text name = rendezvous_of(module, instruction, by_channel),
            type = attribute(instruction, "_xla_megascale_transfer_type");
    if (part.phase == XP_TRANSFER_PHASES || !name.size) return true;
    uint64_t program = 0;
    if (part.phase == XP_SEND && type.size && xspace_program_id_in(xp_text_of(op->program), &program)) {
        uint64_t key = xp_hash_pair(program, xp_text_hash(instruction->name));
        part.share = network_share(type, xp_map_get(&self->group_sizes, key));
        part.type = xp_strings_add(&self->out->strings, type);
        if (!part.type) return false;
    }
    part.name = xp_strings_add(&self->out->strings, name);
    if (!part.name || !xp_map_put(&self->out->by_op, op_id, (uint32_t)self->out->parts.count)) return false;
    return xp_vec_push(&self->out->parts, part);
}

static bool is_wanted(const finder *self, uint32_t op_id, const xp_program *program) {
    const xp_op *op = &self->run->ops.items[op_id];
    return op->program == program->name && goes_through_host(op) && xp_map_get(&self->out->by_op, op_id) == XP_NONE;
}

static bool add_program(finder *self, const xp_program *program, xp_error *err) {
    uint32_t first = 0;
    while (first < self->run->ops.count && !is_wanted(self, first, program)) first++;
    if (first == self->run->ops.count) return true;
    xp_buffer bytes = {0};
    if (!program->write(program, XP_AS_STORED, &bytes, err)) {
        xp_buffer_free(&bytes);
        return false;
    }
    hlo_module module = {0};
    xp_map by_channel = {0};
    bool ok = !bytes.failed && hlo_index(&module, xp_buffer_text(&bytes));
    if (ok) hlo_unpack_all(&module);
    ok = ok && !module.state.failed;
    for (uint32_t i = 0; ok && i < module.instructions.count; i++)
        if (hlo_is(&module.instructions.items[i], "send recv"))
            ok = xp_map_put(&by_channel, (uint64_t)module.instructions.items[i].message->channel_id, i);
    for (uint32_t i = first; ok && i < self->run->ops.count; i++)
        if (is_wanted(self, i, program)) ok = add_part(self, i, &module, &by_channel);
    xp_map_free(&by_channel);
    hlo_free(&module);
    xp_buffer_free(&bytes);
    return ok || xp_fail_memory(err);
}

bool xspace_add_transfer_parts(const void *layout, const xp_run *run, xp_transfer_parts *out, xp_error *err) {
    bool has_any = false;
    for (uint32_t i = 0; !has_any && i < run->ops.count; i++)
        has_any = goes_through_host(&run->ops.items[i]) && xp_map_get(&out->by_op, i) == XP_NONE;
    if (!has_any) return true;
    finder self = {layout, run, .out = out};
    bool ok = find_group_sizes(&self) || xp_fail_memory(err);
    for (const xp_file *file = run->files.items; file < run->files.items + run->files.count; file++)
        for (size_t i = 0; ok && file->reader == layout && i < file->program_count; i++)
            ok = add_program(&self, &file->programs[i], err);
    xp_map_free(&self.group_sizes);
    return ok;
}
