/* The routes about compiled programs: their list, a part of one's graph, and its text. */
#include "analysis/hlo/graphs.h"
#include "server/page/page.h"

/* Laying more out takes the browser seconds, and nobody could read them. */
enum { MAX_NODES = 200, WIDEST = 100 };

static void write_time(xp_buffer *out, const xp_time_taken *time) {
    xp_json_member(out, "self_us", value, time ? xp_microseconds(time->self) : xp_null());
}

bool xp_answer_programs(xp_request *request, xp_error *err) {
    if (!xp_page_open(request, err)) return false;
    xp_buffer *out = &request->body;
    xp_programs programs = {0};
    xp_program_times times;
    bool ok = xp_time_programs(&times, request->run, &request->selection);
    if (ok) ok = xp_list_programs(request->run, &programs);
    xp_json_open(out, '{');
    xp_json_member(out, "note", string, programs.count ? NULL : XP_NO_PROGRAMS);
    xp_json_member(out, "programs", open, '[');
    for (size_t i = 0; ok && i < programs.count; i++) {
        xp_json_open(out, '{');
        xp_json_member(out, "name", string, programs.items[i]->name);
        write_time(out, xp_time_of(&times, programs.items[i], NULL));
        xp_buffer_putc(out, '}');
    }
    xp_buffer_puts(out, "]}");
    free((void *)programs.items);
    xp_program_times_free(&times);
    return ok || xp_fail_memory(err);
}

static const xp_program *open_program(xp_request *request, xp_error *err) {
    const char *name;
    if (!xp_required(request, "program", &name, err)) return NULL;
    if (!xp_page_open(request, err)) return NULL;
    const xp_program *program = xp_find_program(request->run, name);
    if (!program) xp_error_set(err, XP_NOT_FOUND, "the trace does not hold the program \"%s\"", name);
    return program;
}

bool xp_answer_program_text(xp_request *request, xp_error *err) {
    const xp_program *program = open_program(request, err);
    xp_buffer text = {0};
    bool ok = program && program->write(program, XP_AS_LONG_TEXT, &text, err) && (!text.failed || xp_fail_memory(err));
    xp_json_text(&request->body, xp_buffer_text(&text));
    xp_buffer_free(&text);
    return ok;
}

typedef struct {
    xp_buffer *out;
    const xp_program *program;
    xp_graph graph;
    xp_program_times times;
    xp_neighbourhood near;
} drawing;

static const xp_time_taken *time_at(const drawing *self, size_t instruction) {
    return xp_time_of(&self->times, self->program, self->graph.instructions.items[instruction].name);
}

static int64_t count_hidden(const drawing *self, xp_indexes neighbours) {
    int64_t hidden = 0;
    for (uint32_t i = 0; i < neighbours.count; i++) hidden += !self->near.distances[neighbours.items[i]];
    return hidden;
}

/* `fusion` is the open one that it is part of, or NULL. */
static void write_node(const drawing *self, uint32_t index, const xp_instruction *fusion) {
    xp_buffer *out = self->out;
    const xp_graph *graph = &self->graph;
    const xp_instruction *node = &graph->instructions.items[index];
    const xp_time_taken *time = time_at(self, index);
    xp_json_open(out, '{');
    xp_json_member(out, "name", string, node->name);
    xp_json_member(out, "opcode", string, node->opcode);
    xp_json_member(out, "category", string, node->category);
    xp_json_member(out, "shape", string, node->shape);
    xp_json_member(out, "text", string, node->text);
    xp_json_member(out, "op", string, node->op);
    xp_json_member(out, "source", string, node->source);
    xp_json_member(out, "flops", real, node->flops);
    xp_json_member(out, "moved_bytes", real, node->moved_bytes);
    xp_json_member(out, "count", integer, time ? time->executions : 0);
    write_time(out, time);
    xp_json_member(out, "fuses", bool, node->role == XP_FUSION);
    xp_json_member(out, "is_root", bool, graph->computations.items[node->computation].root == index);
    xp_json_member(out, "parameter", value, xp_integer(node->role == XP_PARAMETER ? node->parameter : XP_UNKNOWN));
    xp_json_member(out, "inside", string, fusion ? fusion->name : NULL);
    xp_json_member(out, "hidden", integer,
                   fusion ? 0 : count_hidden(self, node->operands) + count_hidden(self, node->users));
    xp_json_member(out, "operands", open, '[');
    for (uint32_t i = 0; i < node->operands.count; i++)
        xp_json_string(out, graph->instructions.items[node->operands.items[i]].name);
    xp_buffer_putc(out, ']');
    xp_json_member(out, "calls", open, '[');
    for (uint32_t i = 0; i < node->calls.count; i++)
        xp_json_string(out, graph->computations.items[node->calls.items[i]].name);
    xp_buffer_puts(out, "]}");
}

static bool is_listed(const char *name, const char *names) {
    for (xp_text rest = xp_text_of(names ? names : ""); rest.size;)
        if (xp_text_is(xp_text_cut(&rest, ','), name)) return true;
    return false;
}

static void write_graph(const drawing *self, uint32_t focus, const char *open) {
    xp_buffer *out = self->out;
    const xp_graph *graph = &self->graph;
    const xp_instruction *all = graph->instructions.items;
    const xp_computation *computation = &graph->computations.items[all[focus].computation];
    xp_json_open(out, '{');
    xp_json_member(out, "focus", string, all[focus].name);
    xp_json_member(out, "computation", string, computation->name);
    xp_json_member(out, "caller", string, computation->caller == XP_NONE ? NULL : all[computation->caller].name);
    xp_json_member(out, "damaged", bool, graph->damaged);
    xp_json_member(out, "left_out", integer, (int64_t)self->near.left_out);
    xp_json_member(out, "nodes", open, '[');
    for (size_t i = 0; i < self->near.members.count; i++) {
        const xp_instruction *node = &all[self->near.members.items[i]];
        write_node(self, self->near.members.items[i], NULL);
        if (node->role != XP_FUSION || node->calls.items[0] == node->computation || !is_listed(node->name, open))
            continue;
        const xp_computation *body = &graph->computations.items[node->calls.items[0]];
        for (uint32_t b = 0; b < body->count; b++) write_node(self, body->first + b, node);
    }
    xp_buffer_putc(out, ']');
    xp_json_member(out, "timed", open, '[');
    for (size_t i = 0; i < graph->instructions.count; i++) {
        if (!time_at(self, i)) continue;
        xp_json_open(out, '{');
        xp_json_member(out, "name", string, all[i].name);
        write_time(out, time_at(self, i));
        xp_buffer_putc(out, '}');
    }
    xp_buffer_puts(out, "]}");
}

/* The instruction that took longest, else the program's result. There must be one. */
static uint32_t default_focus(const drawing *self) {
    const xp_graph *graph = &self->graph;
    uint32_t focus = graph->entry == XP_NONE ? XP_NONE : graph->computations.items[graph->entry].root;
    xp_sum longest = 0;
    for (uint32_t i = 0; i < graph->instructions.count; i++) {
        const xp_time_taken *time = time_at(self, i);
        if (time && time->self > longest) {
            focus = i;
            longest = time->self;
        }
    }
    return focus == XP_NONE ? (uint32_t)graph->instructions.count - 1 : focus;
}

static bool draw(drawing *self, xp_request *request, xp_error *err) {
    const char *name = xp_parameter(request, "node");
    int64_t hops = 2;
    if (!xp_integer_parameter(request, "width", &hops, err)) return false;
    if (!xp_graph_read(self->program, &self->graph, err)) return false;
    if (!self->graph.instructions.count)
        return xp_fail(err, XP_CORRUPT, "%s is damaged, and has no whole instruction", self->program->name);
    if (!xp_time_programs(&self->times, request->run, &request->selection)) return xp_fail_memory(err);
    uint32_t width = (uint32_t)XP_MIN(XP_MAX(hops, 0), WIDEST);
    uint32_t focus = name ? xp_find_focus(&self->graph, name, &width) : default_focus(self);
    if (focus == XP_NONE)
        return xp_fail(err, XP_NOT_FOUND, "%s has no instruction or computation named \"%s\"", self->program->name,
                       name);
    if (!xp_find_neighbours(&self->near, &self->graph, focus, width, MAX_NODES)) return xp_fail_memory(err);
    write_graph(self, focus, xp_parameter(request, "open"));
    return true;
}

bool xp_answer_graph(xp_request *request, xp_error *err) {
    drawing self = {&request->body, .program = open_program(request, err)};
    bool ok = self.program && draw(&self, request, err);
    xp_neighbourhood_free(&self.near);
    xp_program_times_free(&self.times);
    xp_graph_free(&self.graph);
    return ok;
}
