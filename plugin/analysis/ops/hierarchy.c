/* Layers, ops, instructions and kernels as one tree for each side. Every row has the sums of all below it. */
#include "analysis/code/site_times.h"
#include "analysis/memory/lifetimes.h"
#include "analysis/ops/symbol_times.h"

static const xp_column columns[] = {
    {"side", XP_TEXT, "Where it ran: host or device"},
    {"id", XP_INTEGER, "The row's number"},
    {"parent_id", XP_INTEGER, "The row that it is part of"},
    {"depth", XP_INTEGER, "How many rows it is part of"},
    {"level", XP_TEXT, "layer, op, instruction or kernel"},
    {"name", XP_TEXT, "Its name within its parent"},
    {"time_us", XP_REAL, "The self time of all ops in it"},
    {"time_percent", XP_REAL, "Its share of that of all ops on its side"},
    {"forward_us", XP_REAL, "Of that time, the forward pass's"},
    {"backward_us", XP_REAL, "The backward pass's"},
    {"update_us", XP_REAL, "The optimizer's"},
    {"other_us", XP_REAL, "What the trace puts in none of those"},
    {"count", XP_INTEGER, "Events"},
    {"flops", XP_REAL, "Floating-point operations, as stated or estimated from shapes"},
    {"moved_bytes", XP_REAL, "Memory read and written, as stated or estimated from shapes"},
    {"allocated_bytes", XP_INTEGER, "All the memory that it allocated"},
    {"at_peak_bytes", XP_INTEGER, "What of that was live at its allocator's peak"},
    {"kind", XP_TEXT, "The kind of its costliest events"},
    {"event", XP_TEXT, "Their name"},
    {"longest_start_ps", XP_INTEGER, "When the longest of them began"},
    {"source", XP_TEXT, "The line of code that they came from"},
    {"path", XP_TEXT, "Its parents' names and its own, parted by slashes"},
    {0},
};

/* A name that is met at two levels has the later: TensorFlow names a gradient's ops below their forward op. */
typedef enum { LAYER, OP, INSTRUCTION, KERNEL } tier;
static const char *const level_names[] = {"layer", "op", "instruction", "kernel"};

enum { HOST_ROOT, DEVICE_ROOT, ROOTS, DEEPEST_LAYER = 64 };

typedef struct {
    xp_text name;
    uint32_t parent;
    tier level;
    xp_sum time, by_pass[XP_PASS_COUNT];
    int64_t count;
    double flops, moved_bytes, allocated_bytes, at_peak_bytes; /* or NaN */
    const xp_site_time *costliest;                             /* NULL if it only allocated */
    uint32_t first_child, next_sibling;                        /* 0 for none */
} node;

typedef struct {
    XP_VEC(node) nodes;
    xp_map children; /* by parent and name */
    bool failed;
} tree;

static node new_node(xp_text name, uint32_t parent) {
    return (node){name, parent, .flops = NAN, .moved_bytes = NAN, .allocated_bytes = NAN, .at_peak_bytes = NAN};
}

static uint32_t child_of(tree *self, uint32_t parent, xp_text name, tier level) {
    uint64_t key = xp_hash_pair(parent, xp_text_hash(name));
    uint32_t id = xp_map_get(&self->children, key);
    if (id == XP_NONE) {
        id = (uint32_t)self->nodes.count;
        self->failed |= !xp_vec_push(&self->nodes, new_node(name, parent)) || !xp_map_put(&self->children, key, id);
    }
    if (self->failed) return parent;
    self->nodes.items[id].level = XP_MAX(self->nodes.items[id].level, level);
    return id;
}

/* A range is both a layer and an op, and a plain op its own instruction: a name is not repeated below itself. */
static uint32_t descend(tree *self, uint32_t parent, const char *name, tier level) {
    if (!name || xp_text_is(self->nodes.items[parent].name, name)) return parent;
    return child_of(self, parent, xp_text_of(name), level);
}

static uint32_t layer_of(tree *self, bool on_device, const char *layer) {
    uint32_t id = on_device ? DEVICE_ROOT : HOST_ROOT;
    xp_text rest = xp_text_of(layer ? layer : "");
    for (int depth = 1; rest.size && depth < DEEPEST_LAYER; depth++)
        id = child_of(self, id, xp_text_cut(&rest, '/'), LAYER);
    return rest.size ? child_of(self, id, rest, LAYER) : id;
}

static uint32_t leaf_of(tree *self, const xp_site_time *share) {
    const xp_op *op = share->op;
    uint32_t id = layer_of(self, op->on_device, share->site->layer);
    if (share->symbol->layer) return id;
    /* Some kernels are ops of their own, and only their launch tells of the framework's. */
    if (op->on_device && !op->layer && share->site->op != op->name) id = descend(self, id, share->site->op, OP);
    bool is_kernel = share->symbol->is_kernel;
    id = descend(self, id, op->own_name, is_kernel && !op->instruction ? KERNEL : OP);
    if (op->instruction == share->symbol->name || op->instruction == share->symbol->label)
        return descend(self, id, share->symbol->label, is_kernel || !op->program ? KERNEL : INSTRUCTION);
    id = descend(self, id, op->instruction, INSTRUCTION);
    return is_kernel && op->instruction ? descend(self, id, share->symbol->label, KERNEL) : id;
}

static void add_share(tree *self, const xp_site_time *share) {
    for (uint32_t id = leaf_of(self, share); id != XP_NONE; id = self->nodes.items[id].parent) {
        node *sum = &self->nodes.items[id];
        sum->time += share->self;
        sum->by_pass[share->site->pass] += share->self;
        sum->count += share->count;
        xp_add_known(&sum->flops, share->flops);
        xp_add_known(&sum->moved_bytes, share->moved_bytes);
        if (!sum->costliest || share->self > sum->costliest->self) sum->costliest = share;
    }
}

static bool add_tensor(void *context, const xp_tensor *tensor) {
    tree *self = context;
    uint32_t id = descend(self, layer_of(self, tensor->allocator->on_device, tensor->site.layer), tensor->own_name, OP);
    for (; id != XP_NONE; id = self->nodes.items[id].parent) {
        xp_add_known(&self->nodes.items[id].allocated_bytes, tensor->is_selected ? (double)tensor->made->bytes : 0);
        xp_add_known(&self->nodes.items[id].at_peak_bytes, tensor->at_peak ? (double)tensor->made->bytes : 0);
    }
    return !self->failed;
}

/* Links each node's children, the longest first. */
static bool order_children(tree *self) {
    node *nodes = self->nodes.items;
    size_t count = self->nodes.count - ROOTS;
    xp_pair *order = calloc(count + 1, sizeof *order);
    if (!order) return false;
    for (size_t i = 0; i < count; i++)
        order[i] = (xp_pair){(uint64_t)XP_MIN(nodes[ROOTS + i].time, INT64_MAX), ROOTS + i};
    xp_sort_pairs(order, count);
    for (size_t i = 0; i < count; i++) {
        node *child = &nodes[order[i].value];
        child->next_sibling = nodes[child->parent].first_child;
        nodes[child->parent].first_child = (uint32_t)order[i].value;
    }
    free(order);
    return true;
}

typedef struct {
    const node *nodes;
    uint32_t root;
    xp_buffer path;
    xp_table *out;
} lister;

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_LAYER bounds it
static void list_children(lister *self, uint32_t parent, xp_value parent_row, int64_t depth) {
    size_t prefix = self->path.size;
    for (uint32_t id = self->nodes[parent].first_child; id; id = self->nodes[id].next_sibling) {
        const node *sum = &self->nodes[id];
        const xp_site_time *top = sum->costliest;
        xp_value row = xp_integer((int64_t)xp_table_rows(self->out));
        self->path.size = prefix;
        xp_buffer_printf(&self->path, "%s%.*s", depth ? "/" : "", XP_TEXT_ARG(sum->name));
        xp_table_add(self->out, xp_side(self->root == DEVICE_ROOT), row, parent_row, xp_integer(depth),
                     xp_string(level_names[sum->level == LAYER && !sum->first_child ? OP : sum->level]),
                     xp_table_text(self->out, sum->name), xp_microseconds(sum->time),
                     xp_percent((double)sum->time, (double)self->nodes[self->root].time),
                     xp_microseconds(sum->by_pass[XP_FORWARD]), xp_microseconds(sum->by_pass[XP_BACKWARD]),
                     xp_microseconds(sum->by_pass[XP_UPDATE]), xp_microseconds(sum->by_pass[XP_NO_PASS]),
                     xp_integer(sum->count), xp_real(round(sum->flops)), xp_real(round(sum->moved_bytes)),
                     xp_whole(sum->allocated_bytes), xp_whole(sum->at_peak_bytes),
                     xp_string(top ? xp_kind_names[top->symbol->kind] : NULL),
                     xp_string(top ? top->symbol->label : NULL), xp_integer(top ? top->longest.start : XP_UNKNOWN),
                     xp_string(top ? top->site->source : NULL), xp_table_text(self->out, xp_buffer_text(&self->path)));
        list_children(self, id, row, depth + 1);
    }
}

static bool run_hierarchy(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_sites sites;
    xp_site_times shares = {0};
    tree self = {0};
    bool ok = xp_find_sites(run, &sites);
    if (ok) ok = xp_find_site_times(run, selection, &sites, &shares);
    for (int root = 0; ok && root < ROOTS; root++) ok = xp_vec_push(&self.nodes, new_node(xp_text_of(""), XP_NONE));
    for (size_t i = 0; ok && i < shares.count; i++) add_share(&self, &shares.items[i]);
    ok = ok && !self.failed;
    if (ok) ok = xp_visit_tensors(run, selection, &sites, add_tensor, &self);
    if (ok) ok = order_children(&self);
    for (uint32_t root = ROOTS; ok && root--;) {
        lister list = {self.nodes.items, root, .out = out};
        list_children(&list, root, xp_null(), 0);
        ok = !list.path.failed;
        xp_buffer_free(&list.path);
    }
    free(self.nodes.items);
    xp_map_free(&self.children);
    free(shares.items);
    xp_sites_free(&sites);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_hierarchy = {"hierarchy", "Layers, ops and kernels as a tree, with forward and backward apart",
                                  columns, .run = run_hierarchy, XP_NO_OPS};
