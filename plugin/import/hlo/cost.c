/* What an instruction computes and moves, by the rules of XLA's own cost analysis. docs/hlo.md lists them. */
#include "import/hlo/hlo.h"

// NOLINTBEGIN(misc-no-recursion): computations call computations, no deeper than this
enum { DEEPEST_CALL = 128 };

typedef struct {
    hlo_module *module;
    unsigned depth;
    bool is_fused; /* so that what each instruction would move by itself need not be worked out */
} pricer;

static const hlo_cost unknown = {0, NAN, 0, NAN, .uncounted = 1};

static hlo_cost computation_cost(pricer self, hlo_computation *computation);

static hlo_cost called_cost(pricer self, const hlo_instruction *caller, size_t index) {
    return computation_cost(self, hlo_called(self.module, caller, index));
}

static double operand_bytes(const hlo_module *module, const hlo_instruction *of, size_t from, size_t to) {
    double bytes = 0;
    for (size_t i = from; i < to && i < of->message->n_operand_ids; i++)
        bytes += hlo_bytes(hlo_operand_shape(module, of, i));
    return bytes;
}

/* A library's call has its scratch space as its last result, and touches an unknown part of it. */
static double result_bytes(const hlo_instruction *of) {
    xp_text target = xp_bytes_text(of->message->custom_call_target);
    bool has_scratch = xp_text_starts(target, "__cublas$") || xp_text_starts(target, "__cudnn$conv");
    return hlo_bytes(has_scratch ? hlo_first_array(of->shape) : of->shape);
}

static double moved_bytes(const hlo_module *module, const hlo_instruction *of) {
    if (hlo_is(of, "parameter constant get-tuple-element bitcast after-all add-dependency domain opt-barrier"))
        return 0;
    if (hlo_is(of, "tuple")) return hlo_table_bytes(of->shape);
    double result = result_bytes(of);
    if (hlo_is(of, "slice")) return 2 * result;
    if (hlo_is(of, "dynamic-slice gather")) return 2 * result + operand_bytes(module, of, 1, 2);
    if (hlo_is(of, "dynamic-update-slice"))
        return 2 * operand_bytes(module, of, 1, 2) + operand_bytes(module, of, 2, 3);
    if (hlo_is(of, "scatter")) {
        size_t indices = of->message->n_operand_ids / 2;
        return operand_bytes(module, of, indices, indices + 1) + 3 * operand_bytes(module, of, indices + 1, SIZE_MAX);
    }
    if (hlo_is(of, "cholesky")) return result;
    if (hlo_is(of, "triangular-solve"))
        return result + operand_bytes(module, of, 0, 1) / 2 + operand_bytes(module, of, 1, 2);
    /* An asynchronous pair moves its data once, and its start's result holds its operands again. */
    if (xp_text_ends(of->opcode, "-done") || hlo_is(of, "async-update")) return 0;
    if (hlo_is(of, "copy-start all-gather-start collective-permute-start")) return result;
    return result + operand_bytes(module, of, 0, SIZE_MAX);
}

static double window_elements(const hlo_instruction *of) {
    double count = 1;
    const HloWindow *window = XP_OR_EMPTY(of->message->window);
    for (size_t i = 0; i < window->n_dimensions; i++) count *= (double)window->dimensions[i]->size;
    return count;
}

static double last_dimension(const HloShape *shape) { return hlo_dimension(shape, (int64_t)shape->n_dimensions - 1); }

static double applied(pricer self, const hlo_instruction *of, size_t index, double times) {
    hlo_cost each = called_cost(self, of, index);
    return each.uncounted ? NAN : each.flops * XP_MAX(0, times);
}

/* NaN if unknown. */
static double flops_of(pricer self, const hlo_instruction *of) {
    const hlo_module *module = self.module;
    if (hlo_is(of, "parameter constant get-tuple-element tuple bitcast broadcast")) return 0;
    /* XLA counts these apart, as transcendentals. */
    if (hlo_is(of, "exponential tanh rsqrt sqrt log power logistic acos acosh asin asinh atan2 atanh cbrt cosh cosine "
                   "erf exponential-minus-one log-plus-one sine sinh tan"))
        return 0;
    if (hlo_is_elementwise(of) || hlo_is(of, "all-reduce all-reduce-start")) return hlo_elements(of->shape);
    if (hlo_is(of, "dot convolution custom-call ragged-dot scaled-dot")) return hlo_product_flops(module, of);
    const HloShape *input = hlo_operand_shape(module, of, 0);
    double results = hlo_elements(hlo_first_array(of->shape)), inputs = hlo_elements(hlo_first_array(input));
    if (hlo_is(of, "reduce")) return applied(self, of, 0, inputs - results);
    if (hlo_is(of, "map")) return applied(self, of, 0, results);
    if (hlo_is(of, "reduce-window")) return applied(self, of, 0, results * (window_elements(of) - 1));
    if (hlo_is(of, "scatter"))
        return applied(self, of, 0, hlo_elements(hlo_operand_shape(module, of, of->message->n_operand_ids / 2 + 1)));
    if (hlo_is(of, "select-and-scatter")) {
        double sources = hlo_elements(hlo_operand_shape(module, of, 1));
        return applied(self, of, 0, sources * (window_elements(of) - 1)) + applied(self, of, 1, sources);
    }
    if (hlo_is(of, "sort")) return inputs ? inputs * ceil(log2(inputs)) : 0;
    if (hlo_is(of, "cholesky")) return floor(inputs * last_dimension(input) / 3);
    if (hlo_is(of, "triangular-solve")) return 2 * last_dimension(input) * results;
    if (hlo_is(of, "fft")) {
        double flops = 8 * inputs;
        for (size_t i = 0; i < of->message->n_fft_length; i++) flops *= floor(log2((double)of->message->fft_length[i]));
        return flops;
    }
    return hlo_is(of, "scan batch-norm-training batch-norm-inference batch-norm-grad") || !of->opcode.size ? NAN : 0;
}

static void add_cost(hlo_cost *sum, hlo_cost more) {
    sum->flops += more.flops;
    sum->bytes += more.bytes;
    sum->looped_flops += more.looped_flops;
    sum->looped_bytes += more.looped_bytes;
    sum->uncounted += more.uncounted;
}

/* The compiler notes it in JSON: "known_trip_count":{"n":"10"}. */
static double turns_of(xp_text settings) {
    static const char key[] = "\"known_trip_count\":{\"n\":\"";
    const char *found = memmem(settings.data, settings.size, key, strlen(key));
    if (!found) return NAN;
    xp_text rest = xp_text_from(settings, (size_t)(found - settings.data) + strlen(key));
    int64_t turns;
    return xp_text_to_i64(xp_text_cut(&rest, '"'), &turns) && turns >= 0 ? (double)turns : NAN;
}

static hlo_cost loop_cost(pricer self, const hlo_instruction *loop) {
    hlo_cost cost = called_cost(self, loop, 0), test = called_cost(self, loop, 1);
    double turns = turns_of(hlo_settings(self.module, loop));
    add_cost(&cost, test);
    cost.looped_flops = cost.looped_flops * turns + test.looped_flops;
    cost.looped_bytes = cost.looped_bytes * turns + test.looped_bytes;
    return cost;
}

/* That of the dearest branch. Which ones ran is unknown. */
static hlo_cost branch_cost(pricer self, const hlo_instruction *choice) {
    hlo_cost cost = {.looped_flops = NAN, .looped_bytes = NAN};
    for (size_t i = 0; i < choice->message->n_called_ids; i++) {
        hlo_cost branch = called_cost(self, choice, i);
        if (branch.flops >= cost.flops) {
            cost.flops = branch.flops;
            cost.precision = branch.precision;
        }
        cost.bytes = XP_MAX(cost.bytes, branch.bytes);
        cost.uncounted += branch.uncounted;
    }
    return cost;
}

static hlo_cost instruction_cost(pricer self, const hlo_instruction *of) {
    if (hlo_is(of, "while")) return loop_cost(self, of);
    if (hlo_is(of, "conditional")) return branch_cost(self, of);
    if (hlo_is(of, "call async-start")) return called_cost(self, of, 0);
    if (hlo_is(of, "fusion")) {
        hlo_computation *body = hlo_called(self.module, of, 0);
        self.is_fused = true;
        hlo_cost cost = computation_cost(self, body);
        if (body && body->state == HLO_PRICED) cost.bytes = cost.looped_bytes = body->fused_bytes;
        return cost;
    }
    double flops = flops_of(self, of), bytes = self.is_fused ? NAN : moved_bytes(self.module, of);
    if (!isfinite(flops) || flops < 0) return (hlo_cost){0, bytes, 0, bytes, .uncounted = 1};
    xp_precision precision = flops ? hlo_precision(hlo_operand_shape(self.module, of, 0)) : XP_PRECISION_UNKNOWN;
    return (hlo_cost){flops, bytes, flops, bytes, 0, precision || !flops ? precision : hlo_precision(of->shape)};
}

/* An update in place writes only its own part. */
static double written_bytes(const hlo_module *module, const hlo_instruction *result) {
    if (!result) return NAN;
    return hlo_is(result, "dynamic-update-slice") ? operand_bytes(module, result, 1, 2) : hlo_bytes(result->shape);
}

/* What one instruction in a fusion adds to its reading. Most share one pass over a parameter; slices take a part. */
static double read_bytes(hlo_module *module, const hlo_instruction *user) {
    if (hlo_is(user, "constant")) return hlo_elements(user->shape) > 1 ? hlo_bytes(user->shape) : 0;
    double bytes = 0;
    for (size_t i = 0; i < user->message->n_operand_ids; i++) {
        const hlo_instruction *operand = hlo_operand(module, user, i);
        bool first = i == 0;
        if (!operand || !hlo_is(operand, "parameter") || (first && hlo_is(user, "dynamic-update-slice"))) continue;
        bool *is_read_whole = &module->instructions.items[operand - module->instructions.items].is_read_whole;
        if (first && hlo_is(user, "slice dynamic-slice gather get-tuple-element")) bytes += hlo_bytes(user->shape);
        else if (hlo_is(user, "broadcast reshape")) bytes += hlo_bytes(operand->shape);
        else if (!*is_read_whole) {
            bytes += hlo_bytes(operand->shape);
            *is_read_whole = true;
        }
    }
    return bytes;
}

static double fused_bytes(hlo_module *module, const hlo_computation *body) {
    if (body->root == XP_NONE) return NAN;
    const hlo_instruction *root = &module->instructions.items[body->root];
    /* A scatter works in place, however large the array that it changes. */
    if (hlo_is(root, "scatter")) return moved_bytes(module, root);
    double bytes = hlo_is(root, "tuple") ? 0 : written_bytes(module, root);
    for (size_t i = 0; hlo_is(root, "tuple") && i < root->message->n_operand_ids; i++)
        bytes += written_bytes(module, hlo_operand(module, root, i));
    for (uint32_t i = 0; i < body->count; i++)
        bytes += read_bytes(module, &module->instructions.items[body->first + i]);
    return bytes;
}

static hlo_cost computation_cost(pricer self, hlo_computation *computation) {
    if (!computation || computation->state == HLO_BEING_PRICED || ++self.depth > DEEPEST_CALL) {
        self.module->state.damaged = true;
        return unknown;
    }
    if (computation->state == HLO_PRICED) return computation->cost;
    computation->state = HLO_BEING_PRICED;
    hlo_unpack_computation(self.module, computation);
    hlo_cost sum = {0};
    double max = 0;
    for (uint32_t i = 0; i < computation->count; i++) {
        hlo_cost part = instruction_cost(self, &self.module->instructions.items[computation->first + i]);
        add_cost(&sum, part);
        if (part.precision && part.flops > max) {
            max = part.flops;
            sum.precision = part.precision;
        }
    }
    computation->fused_bytes = fused_bytes(self.module, computation);
    computation->state = HLO_PRICED;
    computation->cost = sum;
    return sum;
}
// NOLINTEND(misc-no-recursion)

hlo_cost hlo_instruction_cost(hlo_module *module, const hlo_instruction *instruction) {
    return instruction_cost((pricer){.module = module}, instruction);
}

hlo_cost hlo_computation_cost(hlo_module *module, hlo_computation *computation) {
    return computation_cost((pricer){.module = module}, computation);
}
