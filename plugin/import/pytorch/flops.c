/* FLOPs as torch.utils.flop_counter counts them, two for each multiply and add, and the least memory traffic: each
 * operand read once and each result written once. Sizes are reals, so that one which is missing makes the result NaN.
 */
#include "codec/json/numbers.h"
#include "import/pytorch/inputs.h"

enum { MAX_AXES = 6 };

typedef struct {
    double sizes[MAX_AXES];
    int rank;
} shape;

typedef struct {
    double flops, elements;
} cost;

static const cost unknown = {NAN, NAN};

static xp_text item_at(xp_text items, int index) {
    while (index--) pytorch_next_item(&items);
    return pytorch_inside(pytorch_next_item(&items));
}

static shape parse_shape(xp_text sizes) {
    shape parsed = {0};
    while (sizes.size && parsed.rank < MAX_AXES) {
        int64_t size = json_to_integer(pytorch_next_item(&sizes));
        parsed.sizes[parsed.rank++] = size < 0 ? NAN : (double)size;
    }
    return sizes.size ? (shape){0} : parsed;
}

static shape tensor_at(const pytorch_inputs *inputs, int index) { return parse_shape(item_at(inputs->shapes, index)); }

/* A stride or the like, which may be given once for all axes. */
static double setting_at(const pytorch_inputs *inputs, int index, int axis) {
    shape list = parse_shape(pytorch_inside(item_at(inputs->values, index)));
    return list.rank == 1 ? list.sizes[0] : axis < list.rank ? list.sizes[axis] : NAN;
}

static double elements_from(shape of, int axis) {
    double count = of.rank ? 1 : NAN;
    while (axis < of.rank) count *= of.sizes[axis++];
    return count;
}

static double elements(shape of) { return elements_from(of, 0); }
static double from_end(shape of, int place) { return place <= of.rank ? of.sizes[of.rank - place] : NAN; }

/* [..., m, k] by [..., k, n], after `first` inputs that are added to it. */
static cost product(const pytorch_inputs *inputs, int first) {
    shape left = tensor_at(inputs, first), right = tensor_at(inputs, first + 1);
    if (left.rank < 2 || right.rank < 2) return unknown;
    double depth = from_end(left, 1), columns = from_end(right, 1);
    double result = depth > 0 ? elements(left) / depth * columns : 0;
    double addend = first && tensor_at(inputs, 0).rank ? elements(tensor_at(inputs, 0)) : 0;
    return (cost){2 * result * depth, elements(left) + elements(right) + result + addend};
}

/* Each weight meets each position of the output once, or each of the input if the convolution is transposed. */
static double convolution_flops(shape weight, shape positions) {
    return 2 * elements(weight) * positions.sizes[0] * elements_from(positions, 2);
}

static cost convolution(const pytorch_inputs *inputs, int first) {
    enum { INPUT, WEIGHT, BIAS, STRIDE, PADDING, DILATION, TRANSPOSED, OUTPUT_PADDING, GROUPS };
    shape input = tensor_at(inputs, first + INPUT), weight = tensor_at(inputs, WEIGHT), output = input;
    if (input.rank < 3 || weight.rank != input.rank) return unknown;
    bool transposed = xp_text_is(item_at(inputs->values, TRANSPOSED), "True");
    output.sizes[1] = transposed ? weight.sizes[1] * json_to_real(item_at(inputs->values, GROUPS)) : weight.sizes[0];
    for (int axis = 0; axis + 2 < input.rank; axis++) {
        double stride = setting_at(inputs, STRIDE, axis), *size = &output.sizes[axis + 2];
        double loss =
            setting_at(inputs, DILATION, axis) * (weight.sizes[axis + 2] - 1) - 2 * setting_at(inputs, PADDING, axis);
        *size = 1 + (transposed ? (*size - 1) * stride + loss + setting_at(inputs, OUTPUT_PADDING, axis)
                                : floor((*size - 1 - loss) / stride));
    }
    return (cost){convolution_flops(weight, transposed ? input : output),
                  elements(input) + elements(weight) + elements(output)};
}

/* The gradients of the input and of the weights each cost a forward pass, if they are asked for. */
static cost convolution_backward(const pytorch_inputs *inputs, int first) {
    enum { GRADIENT, INPUT, WEIGHT, TRANSPOSED = 7, WANTED = 10 };
    shape gradient = tensor_at(inputs, first + GRADIENT), input = tensor_at(inputs, INPUT),
          weight = tensor_at(inputs, WEIGHT);
    xp_text wanted = pytorch_inside(item_at(inputs->values, WANTED));
    if (!wanted.size || input.rank < 3) return unknown;
    int passes = xp_text_is(pytorch_next_item(&wanted), "True");
    passes += xp_text_is(pytorch_next_item(&wanted), "True");
    bool transposed = xp_text_is(item_at(inputs->values, TRANSPOSED), "True");
    return (cost){passes * convolution_flops(weight, transposed ? input : gradient),
                  elements(gradient) + passes * (elements(input) + elements(weight))};
}

/* Query, key and value are [batch, heads, length, depth]. A backward pass has the gradient before them, works out the
 * scores again, and makes four gradients. */
static cost attention(const pytorch_inputs *inputs, int first) {
    shape query = tensor_at(inputs, first), key = tensor_at(inputs, first + 1), value = tensor_at(inputs, first + 2);
    double depth = from_end(query, 1), value_depth = from_end(value, 1), rows = elements(query) / depth;
    double scores = rows * from_end(key, 2);
    double tensors = elements(query) + elements(key) + elements(value) + rows * value_depth;
    return first ? (cost){2 * scores * (3 * depth + 2 * value_depth), 2 * tensors}
                 : (cost){2 * scores * (depth + value_depth), tensors};
}

/* Of a chain of calls such as conv2d, convolution, _convolution and cudnn_convolution, one is listed. */
static const struct {
    const char *name;
    cost (*count)(const pytorch_inputs *inputs, int first);
    int first; /* the first input that is multiplied */
} counted[] = {
    {"aten::mm", product, 0},
    {"aten::bmm", product, 0},
    {"aten::_scaled_mm", product, 0},
    {"aten::_int_mm", product, 0},
    {"aten::addmm", product, 1},
    {"aten::addmm_", product, 1},
    {"aten::baddbmm", product, 1},
    {"aten::_addmm_activation", product, 1},
    {"aten::convolution", convolution, 0},
    {"aten::convolution_backward", convolution_backward, 0},
    {"aten::_scaled_dot_product_flash_attention", attention, 0},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", attention, 0},
    {"aten::_scaled_dot_product_efficient_attention", attention, 0},
    {"aten::_scaled_dot_product_cudnn_attention", attention, 0},
    {"aten::_scaled_dot_product_flash_attention_backward", attention, 1},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", attention, 1},
    {"aten::_scaled_dot_product_efficient_attention_backward", attention, 1},
    {"aten::_scaled_dot_product_cudnn_attention_backward", attention, 1},
};

static const struct {
    const char *prefix;
    xp_precision precision;
    double bytes;
} types[] = {
    {"double", XP_FP64, 8},          {"float", XP_FP32, 4},      {"c10::Half", XP_FP16, 2},
    {"c10::BFloat16", XP_BF16, 2},   {"c10::Float8", XP_FP8, 1}, {"signed char", XP_INT8, 1},
    {"", XP_PRECISION_UNKNOWN, NAN},
};

static int64_t whole(double count) { return count >= 0 && count < 0x1p63 ? (int64_t)count : XP_UNKNOWN; }

void pytorch_count_costs(xp_text name, const pytorch_inputs *inputs, xp_op *op) {
    size_t i = 0, type = 0;
    while (i < XP_COUNT(counted) && !xp_text_is(name, counted[i].name)) i++;
    if (i == XP_COUNT(counted)) return;
    while (!xp_text_starts(item_at(inputs->types, counted[i].first), types[type].prefix)) type++;
    cost found = counted[i].count(inputs, counted[i].first);
    op->flops = whole(found.flops);
    op->moved_bytes = whole(found.elements * types[type].bytes);
    op->precision = (uint8_t)types[type].precision;
}
