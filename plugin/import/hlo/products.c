/* The FLOPs of matrix products and convolutions: two for each multiplication. */
#include "import/hlo/hlo.h"

static double dot_flops(const HloShape *left, const HloShape *result, const HloDot *dot) {
    double flops = 2 * hlo_elements(result);
    for (size_t i = 0; i < dot->n_lhs_contracting; i++) flops *= hlo_dimension(left, dot->lhs_contracting[i]);
    return flops;
}

/* Where the contracted dimension is the ragged one, each group in the result takes only its share of it. */
static double ragged_dot_flops(const HloShape *left, const HloShape *result, const HloRaggedDot *ragged) {
    const HloDot *dot = XP_OR_EMPTY(ragged->dot);
    double flops = dot_flops(left, result, dot);
    for (size_t i = 0; i < dot->n_lhs_contracting; i++)
        if (dot->lhs_contracting[i] == hlo_item(HLO_LIST(ragged, lhs_ragged), 0))
            return flops / hlo_dimension(result, 0);
    return flops;
}

/* A library's product has its dimensions in JSON: "lhs_contracting_dimensions":["1"]. */
static double library_dot_flops(const HloShape *left, const HloShape *result, xp_text settings) {
    static const char key[] = "\"lhs_contracting_dimensions\":[";
    const char *found = memmem(settings.data, settings.size, key, strlen(key));
    if (!found) return NAN;
    xp_text rest = xp_text_from(settings, (size_t)(found - settings.data) + strlen(key));
    double flops = 2 * hlo_elements(result);
    for (xp_text list = xp_text_cut(&rest, ']'); list.size;) {
        xp_text item = xp_text_cut(&list, ',');
        if (item.size > 2 && item.data[0] == '"') item = (xp_text){item.data + 1, item.size - 2};
        int64_t dimension;
        flops *= xp_text_to_i64(item, &dimension) ? hlo_dimension(left, dimension) : NAN;
    }
    return flops;
}

static int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/* Euclid's algorithm: the greatest common divisor, and a factor that turns `a` into it, modulo `b`. */
static int64_t common_divisor(int64_t a, int64_t b, int64_t *factor) {
    int64_t next = 0;
    for (*factor = 1; b;) {
        int64_t remainder = a % b, after = *factor - a / b * next;
        a = b;
        b = remainder;
        *factor = next;
        next = after;
    }
    return a;
}

/* Along one dimension, how often an element of the kernel meets one of the input, rather than padding or a hole.
 * Element k meets place `o * stride + k * spread - padding` for output o, and inputs lie `gap` places apart. */
static double valid_positions(const HloWindowDimension *window, double inputs, double kernel, double outputs) {
    enum { LONGEST_KERNEL = 1 << 22, LONGEST = 1 << 30 };
    int64_t stride = window->stride, padding = window->padding_low;
    int64_t spread = window->window_dilation, gap = window->base_dilation;
    if (!(kernel <= LONGEST_KERNEL && inputs <= LONGEST && outputs <= LONGEST) || stride < 1 || stride > LONGEST ||
        spread < 1 || spread > LONGEST || gap < 1 || gap > LONGEST || padding < -LONGEST || padding > LONGEST)
        return NAN;
    int64_t inverse, divisor = common_divisor(stride, gap, &inverse), period = gap / divisor, total = 0;
    for (int64_t k = 0; k < (int64_t)kernel; k++) {
        int64_t behind = padding - k * spread;
        if (behind % divisor) continue;
        int64_t first = XP_MAX(-floor_divide(-behind, stride), 0);
        int64_t last = XP_MIN(floor_divide(((int64_t)inputs - 1) * gap + behind, stride), (int64_t)outputs - 1);
        int64_t phase = behind / divisor % period * inverse % period; // NOLINT(clang-analyzer-core.DivideZero)
        if (first <= last) total += floor_divide(last - phase, period) - floor_divide(first - 1 - phase, period);
    }
    return (double)total;
}

static double convolution_flops(const HloInstruction *message, const HloShape *input, const HloShape *kernel,
                                const HloShape *output) {
    const HloConvolution *dims = XP_OR_EMPTY(message->convolution);
    const HloWindow *window = XP_OR_EMPTY(message->window);
    double flops = 2 * floor(hlo_dimension(input, dims->input_batch) / (double)XP_MAX(message->batch_group_count, 1)) *
                   floor(hlo_dimension(input, dims->input_feature) / (double)XP_MAX(message->feature_group_count, 1)) *
                   hlo_dimension(output, dims->output_feature);
    for (int64_t i = 0; isfinite(flops) && i < (int64_t)window->n_dimensions; i++)
        flops *=
            valid_positions(window->dimensions[i], hlo_dimension(input, hlo_item(HLO_LIST(dims, input_spatial), i)),
                            hlo_dimension(kernel, hlo_item(HLO_LIST(dims, kernel_spatial), i)),
                            hlo_dimension(output, hlo_item(HLO_LIST(dims, output_spatial), i)));
    return flops;
}

double hlo_product_flops(const hlo_module *module, const hlo_instruction *instruction) {
    const HloInstruction *message = instruction->message;
    const HloShape *left = hlo_operand_shape(module, instruction, 0),
                   *right = hlo_operand_shape(module, instruction, 1);
    const HloShape *result = hlo_first_array(instruction->shape);
    xp_text target = xp_bytes_text(message->custom_call_target);
    if (hlo_is(instruction, "dot scaled-dot")) return dot_flops(left, result, XP_OR_EMPTY(message->dot));
    if (hlo_is(instruction, "ragged-dot")) return ragged_dot_flops(left, result, XP_OR_EMPTY(message->ragged_dot));
    if (xp_text_starts(target, "__cublas$gemm") || xp_text_starts(target, "__cublas$lt$matmul"))
        return library_dot_flops(left, result, hlo_settings(module, instruction));
    /* A gradient's window and dimensions are those of the forward pass, whose arrays have changed places. */
    if (xp_text_is(target, "__cudnn$convBackwardInput")) return convolution_flops(message, result, right, left);
    if (xp_text_is(target, "__cudnn$convBackwardFilter")) return convolution_flops(message, left, result, right);
    if (hlo_is(instruction, "convolution") || xp_text_starts(target, "__cudnn$conv"))
        return convolution_flops(message, left, right, result);
    return NAN;
}
