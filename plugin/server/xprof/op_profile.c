/* op_profile: the ops as a tree, by program, category or name scope. */
#include "server/xprof/hlo.h"

/* Deeper name scopes stay joined, so that writing the tree needs little stack. */
enum { MAX_SCOPES = 64 };

typedef enum { BY_PROGRAM, BY_CATEGORY, BY_PROVENANCE, GROUPINGS } grouping;
/* A category's children are sets of instructions that compile to the same code. */
typedef enum { GROUP, CATEGORY, DUPLICATES, LEAF } level;

typedef struct {
    xp_text name;
    level level;
    const xp_xprof_op *record; /* of a leaf; of duplicates, the one with most time */
    xp_figures figures;
    XP_VEC(uint32_t) children;
} node;

typedef struct {
    xp_xprof_ops all;
    XP_VEC(node) nodes; /* the root is first */
    xp_map node_ids;    /* by parent, level and name */
    xp_buffer *out;
} tree;

/* Moves `*at` to its child of that name, making it if need be. */
static bool descend(tree *self, uint32_t *at, node wanted) {
    uint64_t key = xp_hash_pair((uint64_t)*at << 2 | wanted.level,
                                wanted.level == LEAF ? (uintptr_t)wanted.record : xp_text_hash(wanted.name));
    uint32_t child = xp_map_get(&self->node_ids, key);
    if (child == XP_NONE) {
        child = (uint32_t)self->nodes.count;
        if (!xp_vec_push(&self->nodes, wanted)) return false;
        if (!xp_map_put(&self->node_ids, key, child)) return false;
        if (!xp_vec_push(&self->nodes.items[*at].children, child)) return false;
    }
    *at = child;
    return true;
}

/* A node's time is self time, and its cost that of the ops that do the work, so that both add up. */
static void add_figures(node *to, const xp_xprof_op *record) {
    xp_figures more = record->only_groups ? (xp_figures){0} : record->figures;
    more.count = to->level == GROUP ? 0 : record->figures.count;
    more.total = record->figures.self;
    xp_figures_add(&to->figures, &more, 1);
}

static bool add_record(tree *self, const xp_xprof_op *record, grouping by) {
    const xp_op *op = record->op;
    node path[MAX_SCOPES + 4];
    size_t depth = 0;
    if (by != BY_CATEGORY) path[depth++] = (node){.name = xp_text_of(op->program ? op->program : "main")};
    for (xp_text scopes = xp_text_of(op->name ? op->name : "");
         by == BY_PROVENANCE && scopes.size && depth <= MAX_SCOPES;)
        path[depth++] = (node){.name = xp_text_cut(&scopes, '/')};
    path[depth++] = (node){xp_text_of(record->category), .level = CATEGORY};
    path[depth++] =
        (node){xp_text_of(*record->original ? record->original : record->name), DUPLICATES, .record = record};
    path[depth++] = (node){xp_text_of(record->name), LEAF, .record = record};
    uint32_t at = 0;
    add_figures(self->nodes.items, record);
    for (size_t i = 0; i < depth; i++) {
        if (!descend(self, &at, path[i])) return false;
        add_figures(&self->nodes.items[at], record);
    }
    for (size_t i = 0; i < record->part_count; i++) {
        const xp_xprof_op *part = &record->parts[i];
        uint32_t fusion = at;
        if (!descend(self, &fusion, (node){xp_text_of(part->name), LEAF, part, .figures = part->figures})) return false;
    }
    return true;
}

static void write_metrics(const tree *self, const node *of) {
    xp_buffer *out = self->out;
    const xp_figures *sums = &of->figures;
    const xp_device *device = self->all.device;
    double compute = xp_rates_of(sums, device).compute_share,
           share = xp_or_zero(sums->total / self->nodes.items[0].figures.total);
    const double bytes[] = {[XP_MAIN_MEMORY] = sums->path_bytes[XP_MAIN_MEMORY],
                            [XP_CORE_READS] = sums->path_bytes[XP_CORE_READS] + sums->path_bytes[XP_CHIP_READS],
                            [XP_CORE_WRITES] = sums->path_bytes[XP_CORE_WRITES] + sums->path_bytes[XP_CHIP_WRITES]};
    xp_json_member(out, "metrics", open, '{');
    xp_json_member(out, "rawTime", real, sums->total);
    xp_json_member(out, "rawFlops", real, sums->flops);
    xp_json_member(out, "bf16Flops", real, sums->normalised_flops);
    xp_json_member(out, "flops", real, XP_MIN(compute, 1) * share);
    xp_json_member(out, "uncappedFlops", real, compute * share);
    xp_json_member(out, "occurrences", real, sums->count);
    xp_json_member(out, "avgTimePs", real, xp_or_zero(sums->total / sums->count));
    bool is_idle = of->record && !of->record->op;
    xp_json_member(out, "normalizedTimePs", real,
                   self->all.on_tpu && !is_idle ? XP_MIN(sums->total, self->all.self_time) : 0);
    xp_json_member(out, "bandwidthUtils", open, '[');
    for (xp_memory_path path = 0; path < XP_COUNT(bytes); path++)
        xp_json_real(
            out, device ? fmin(xp_or_zero(bytes[path] * 1e12 / sums->total / xp_peak_bandwidth(device, path)), 1) : 0);
    xp_buffer_putc(out, ']');
    xp_json_member(out, "rawBytesAccessedArray", open, '[');
    for (size_t i = 0; i < XP_COUNT(bytes); i++) xp_json_real(out, bytes[i]);
    xp_buffer_puts(out, "]}");
}

static void write_instruction(const tree *self, const node *of) {
    xp_buffer *out = self->out;
    const xp_xprof_op *record = of->record;
    bool is_mixed = of->level == DUPLICATES && xp_text_ends(xp_text_of(record->category), " fusion");
    xp_json_member(out, "xla", open, '{');
    xp_json_raw(out, "\"op\":\"\",\"fingerprint\":\"0\",\"computationPrimitiveSize\":0,\"xprofKernelMetadata\":\"\"");
    xp_json_member(out, "expression", string, record->expression);
    xp_json_member(out, "provenance", string, is_mixed ? "" : record->provenance);
    xp_json_member(out, "category", string, record->category);
    xp_json_member(out, "programId", text, xp_program_number(record->op ? record->op->program : NULL));
    if (of->level == DUPLICATES && !is_mixed) xp_json_member(out, "layout", raw, "{\"dimensions\":[]}");
    xp_write_source(out, record->source, xp_text_of(record->stack), record->op && !self->all.on_tpu ? -1 : 0);
    xp_buffer_putc(out, '}');
}

/* The parts of a fusion have no time of their own. */
static int compare_nodes(const void *left, const void *right, void *nodes) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const xp_figures *first = &((const node *)nodes)[a].figures, *second = &((const node *)nodes)[b].figures;
    int order = XP_ORDER(second->total, first->total);
    if (!order) order = XP_ORDER(second->flops, first->flops);
    return order ? order : XP_ORDER(a, b);
}

static void write_node(const tree *self, const node *of) { // NOLINT(misc-no-recursion)
    xp_buffer *out = self->out, name = {0};
    if (of->level == DUPLICATES && of->children.count == 1) of = &self->nodes.items[of->children.items[0]];
    if (of->level == DUPLICATES) xp_buffer_printf(&name, "%s and its duplicate(s)", of->record->name);
    xp_json_open(out, '{');
    xp_json_member(out, "name", text, name.size ? xp_buffer_text(&name) : of->name);
    out->failed |= name.failed;
    xp_buffer_free(&name);
    write_metrics(self, of);
    if (of->record) write_instruction(self, of);
    xp_json_member(out, "numChildren", integer, (int64_t)of->children.count);
    xp_json_member(out, "children", open, '[');
    if (of->children.count)
        qsort_r(of->children.items, of->children.count, sizeof(uint32_t), compare_nodes, self->nodes.items);
    for (size_t i = 0; i < of->children.count; i++) write_node(self, &self->nodes.items[of->children.items[i]]);
    xp_buffer_puts(out, "]}");
}

static void write_tree(tree *self, const char *key, const char *suffix) {
    xp_json_raw(self->out, "");
    xp_buffer_printf(self->out, "\"%s%s\":", key, suffix);
    write_node(self, self->nodes.items);
}

static const struct {
    const char *parameter, *key, *root;
} groupings[GROUPINGS] = {{"program", "byProgram", "by_program"},
                          {"category", "byCategory", "by_category"},
                          {"provenance", "byProvenance", "by_provenance"}};

static bool write_profile(tree *self, grouping by) {
    static const xp_xprof_op idle = {
        .name = "IDLE", .category = "IDLE", .expression = "", .provenance = "", .stack = ""};
    if (!xp_vec_push(&self->nodes, (node){.name = xp_text_of(groupings[by].root)})) return false;
    for (size_t i = 0; i < self->all.records.count; i++)
        if (!add_record(self, &self->all.records.items[i], by)) return false;
    xp_json_open(self->out, '{');
    xp_json_member(self->out, "deviceType", string, xp_xprof_hardware(self->all.request));
    xp_json_member(self->out, "aggDvfsTimeScaleMultiplier", integer, self->all.on_tpu);
    write_tree(self, groupings[by].key, "ExcludeIdle");
    uint32_t root = 0;
    if (!descend(self, &root, (node){xp_text_of(idle.name), LEAF, &idle, .figures.total = self->all.idle_time}))
        return false;
    self->nodes.items[0].figures.total += self->all.idle_time;
    write_tree(self, groupings[by].key, "");
    xp_buffer_putc(self->out, '}');
    return true;
}

bool xp_xprof_op_profile(xp_request *request, xp_error *err) {
    const char *wanted = xp_parameter(request, "group_by");
    grouping by = BY_PROGRAM;
    for (grouping each = 0; wanted && each < GROUPINGS; each++)
        if (strcmp(wanted, groupings[each].parameter) == 0) by = each;
    tree self = {.out = &request->body};
    bool ok = xp_gather_records(&self.all, request, false, err);
    if (ok) ok = write_profile(&self, by) || xp_fail_memory(err);
    for (size_t i = 0; i < self.nodes.count; i++) free(self.nodes.items[i].children.items);
    free(self.nodes.items);
    xp_map_free(&self.node_ids);
    xp_xprof_ops_free(&self.all);
    return ok;
}
