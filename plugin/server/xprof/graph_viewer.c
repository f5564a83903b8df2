/* graph_viewer: a program as text or as it is stored, and an instruction's neighbourhood in Graphviz's DOT. */
#include "server/xprof/hlo.h"

typedef struct {
    xp_buffer *out;
    xp_graph graph;
    xp_neighbourhood near;
    uint32_t focus;
    bool shows_metadata, opens_fusions;
} drawing;

static bool is(const char *parameter, const char *value) { return parameter && strcmp(parameter, value) == 0; }

/* One line of a quoted label. */
static void write_line(xp_buffer *out, const char *text) {
    for (; text && *text; text++) {
        if (*text == '"' || *text == '\\') xp_buffer_putc(out, '\\');
        xp_buffer_putc(out, *text == '\n' ? ' ' : *text);
        if (!text[1]) xp_buffer_puts(out, "\\n");
    }
}

static void write_label(const drawing *self, const xp_instruction *of) {
    xp_buffer_puts(self->out, "label=\"");
    write_line(self->out, of->name);
    write_line(self->out, of->role == XP_FUSION ? of->category : of->opcode);
    write_line(self->out, of->shape);
    write_line(self->out, self->shows_metadata ? of->op : NULL);
    write_line(self->out, self->shows_metadata ? of->source : NULL);
    xp_buffer_putc(self->out, '"');
}

static void write_node(const drawing *self, uint32_t index) {
    const xp_instruction *of = &self->graph.instructions.items[index];
    xp_buffer_printf(self->out, "n%u [", index);
    write_label(self, of);
    xp_buffer_puts(self->out, ", tooltip=\"");
    write_line(self->out, of->text);
    xp_buffer_puts(self->out, index == self->focus ? "\", penwidth=3];\n" : "\"];\n");
}

/* The computation that is drawn in the instruction's place, or NULL. */
static const xp_computation *body_of(const drawing *self, uint32_t index) {
    const xp_instruction *of = &self->graph.instructions.items[index];
    if (!self->opens_fusions || of->role != XP_FUSION) return NULL;
    const xp_computation *body = &self->graph.computations.items[of->calls.items[0]];
    return body->root == XP_NONE ? NULL : body;
}

static void write_edge(const drawing *self, uint32_t from, uint32_t to) {
    const xp_computation *body = body_of(self, from);
    if (self->near.distances[from]) xp_buffer_printf(self->out, "n%u -> n%u;\n", body ? body->root : from, to);
}

static void write_fusion(const drawing *self, uint32_t index, const xp_computation *body) {
    const xp_instruction *all = self->graph.instructions.items, *fusion = &all[index];
    xp_buffer_printf(self->out, "subgraph cluster_%u {\nstyle=rounded; penwidth=%d; ", index,
                     index == self->focus ? 3 : 1);
    write_label(self, fusion);
    xp_buffer_puts(self->out, ";\n");
    for (uint32_t i = body->first; i < body->first + body->count; i++) {
        write_node(self, i);
        for (uint32_t o = 0; o < all[i].operands.count; o++)
            xp_buffer_printf(self->out, "n%u -> n%u;\n", all[i].operands.items[o], i);
    }
    xp_buffer_puts(self->out, "}\n");
    for (uint32_t i = body->first; i < body->first + body->count; i++)
        if (all[i].role == XP_PARAMETER && (uint64_t)all[i].parameter < fusion->operands.count)
            write_edge(self, fusion->operands.items[all[i].parameter], i);
}

static void write_dot(const drawing *self) {
    xp_buffer_puts(self->out, "digraph G {\nrankdir=TB; node [shape=rect, fontname=Helvetica];\n");
    for (size_t m = 0; m < self->near.members.count; m++) {
        uint32_t index = self->near.members.items[m];
        const xp_computation *body = body_of(self, index);
        xp_indexes operands = self->graph.instructions.items[index].operands;
        if (body) write_fusion(self, index, body);
        else write_node(self, index);
        for (uint32_t o = 0; !body && o < operands.count; o++) write_edge(self, operands.items[o], index);
    }
    xp_buffer_puts(self->out, "}\n");
}

static void write_url_parameter(xp_buffer *out, const char *key, const char *value) {
    xp_buffer_printf(out, "&amp;%s=", key);
    for (; *value; value++) xp_buffer_printf(out, "%%%02X", (unsigned char)*value);
}

/* XProf's page gets Graphviz from the internet. Ours leads to the view that lays the graph out. */
static void wrap_in_page(xp_request *request, const xp_program *program, const char *node) {
    xp_buffer dot = request->body, *out = &request->body;
    *out = (xp_buffer){.failed = dot.failed};
    xp_buffer_puts(out, "<!doctype html><meta charset=utf-8><title>Graph</title><p><a target=_blank "
                        "href=\"./?view=ops&amp;ops.as=graph");
    write_url_parameter(out, "run", xp_parameter(request, "run"));
    write_url_parameter(out, "program", program->name);
    write_url_parameter(out, "node", node);
    xp_buffer_puts(out, "\">Draw this graph</a><pre>");
    xp_write_html(out, xp_buffer_text(&dot));
    xp_buffer_puts(out, "</pre>");
    xp_buffer_free(&dot);
}

/* Its shape is without layouts. */
static void write_summary(xp_buffer *out, const xp_instruction *of) {
    xp_buffer shape = {0};
    for (xp_text rest = xp_text_of(of->shape); rest.size; xp_text_cut(&rest, '}'))
        xp_buffer_utf8(&shape, xp_text_cut(&rest, '{'));
    xp_json_open(out, '{');
    xp_json_member(out, "name", string, of->name);
    xp_json_member(out, "opcode", string, of->opcode);
    xp_json_member(out, "shape", text, xp_buffer_text(&shape));
    xp_buffer_putc(out, '}');
    out->failed |= shape.failed;
    xp_buffer_free(&shape);
}

/* Looks through the instructions that only pick a part of a tuple. Names may repeat; summaries do not. */
static void write_adjacent(const drawing *self, const char *key, bool of_users, bool as_summaries) {
    const xp_instruction *all = self->graph.instructions.items;
    XP_VEC(uint32_t) pending = {0};
    xp_map visits = {0};
    bool ok = xp_vec_push(&pending, self->focus);
    xp_json_member(self->out, key, open, '[');
    for (bool first = true; ok && pending.count; first = false) {
        uint32_t index = pending.items[--pending.count], earlier = xp_map_get(&visits, index) + 1;
        ok = xp_map_put(&visits, index, earlier);
        if (!first && all[index].role != XP_GET_TUPLE_ELEMENT) {
            if (!as_summaries) xp_json_string(self->out, all[index].name);
            else if (!earlier) write_summary(self->out, &all[index]);
            continue;
        }
        /* A pick may be an operand twice, but only damage could make one come round again and again. */
        if (earlier > all[self->focus].operands.count) continue;
        xp_indexes next = of_users ? all[index].users : all[index].operands;
        for (uint32_t i = next.count; ok && i--;) ok = xp_vec_push(&pending, next.items[i]);
    }
    xp_buffer_putc(self->out, ']');
    self->out->failed |= !ok;
    free(pending.items);
    xp_map_free(&visits);
}

static bool answer_about_node(drawing *self, xp_request *request, const xp_program *program, xp_error *err) {
    const char *type = xp_parameter(request, "type"), *given = xp_parameter(request, "graph_width"), *node;
    int64_t hops;
    if (!given || !xp_text_to_i64(xp_text_of(given), &hops) || hops < 0) hops = 3;
    uint32_t width = (uint32_t)XP_MIN(hops, INT32_MAX);
    if (!xp_required(request, "node_name", &node, err)) return false;
    if (!xp_graph_read(program, &self->graph, err)) return false;
    if ((self->focus = xp_find_focus(&self->graph, node, &width)) == XP_NONE)
        return xp_fail(err, XP_NOT_FOUND, "%s has no instruction or computation named \"%s\"", program->name, node);
    request->content_type = "text/plain; charset=utf-8";
    if (is(type, "graph")) {
        if (!xp_find_neighbours(&self->near, &self->graph, self->focus, width, SIZE_MAX)) return xp_fail_memory(err);
        write_dot(self);
        if (is(xp_parameter(request, "format"), "dot")) return true;
        wrap_in_page(request, program, node);
        request->content_type = "text/html; charset=utf-8";
        return true;
    }
    if (width == XP_NONE) return xp_fail(err, XP_INVALID, "\"%s\" is a computation, not an instruction", node);
    if (is(type, "custom_call")) {
        const char *settings = self->graph.instructions.items[self->focus].settings;
        xp_buffer_puts(self->out, settings ? settings : "");
        return true;
    }
    xp_json_open(self->out, '{');
    xp_json_key(self->out, "center_node");
    write_summary(self->out, &self->graph.instructions.items[self->focus]);
    write_adjacent(self, "consumer_names", true, false);
    write_adjacent(self, "consumers", true, true);
    write_adjacent(self, "operand_names", false, false);
    write_adjacent(self, "operands", false, true);
    xp_buffer_putc(self->out, '}');
    return true;
}

static bool answer(xp_request *request, xp_error *err) {
    static const char *const forms[] = {
        [XP_AS_STORED] = "pb", [XP_AS_SHORT_TEXT] = "short_txt", [XP_AS_LONG_TEXT] = "long_txt"};
    const char *type = xp_parameter(request, "type");
    const xp_program *program = xp_requested_program(request, err);
    if (!program) return false;
    request->content_type = "application/octet-stream";
    for (xp_program_form form = 0; form < XP_COUNT(forms); form++)
        if (is(type, forms[form])) return program->write(program, form, &request->body, err);
    if (!is(type, "graph") && !is(type, "adj_nodes") && !is(type, "custom_call"))
        return xp_fail(err, XP_INVALID, "type should be graph, short_txt, long_txt, pb, adj_nodes or custom_call");
    drawing self = {&request->body, .shows_metadata = is(xp_parameter(request, "show_metadata"), "true"),
                    .opens_fusions = !is(xp_parameter(request, "merge_fusion"), "true")};
    bool ok = answer_about_node(&self, request, program, err);
    xp_neighbourhood_free(&self.near);
    xp_graph_free(&self.graph);
    return ok;
}

bool xp_xprof_graph_viewer(xp_request *request, xp_error *err) {
    if (answer(request, err)) return true;
    err->code = XP_IO; /* XProf answers every failure of this tool with 500 */
    return false;
}
