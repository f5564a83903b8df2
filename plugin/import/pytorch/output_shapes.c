/* A trace has the shapes of an op's inputs and the sizes of what it allocates, but not the shapes of that. Most results
 * are shaped like an input or like their product, so where just one such shape has the size, it is offered, with a ?.
 */
#include "codec/json/numbers.h"
#include "import/pytorch/inputs.h"
#include "import/pytorch/reader.h"

typedef struct {
    xp_text type;
    xp_text leading, last; /* "2, 3, " and "4" */
} tensor;

static double element_bytes(xp_text type) {
    static const struct {
        const char *name;
        double bytes;
    } types[] = {{"double", 8},        {"long int", 8}, {"float", 4},       {"int", 4},          {"c10::Half", 2},
                 {"c10::BFloat16", 2}, {"bool", 1},     {"signed char", 1}, {"unsigned char", 1}};
    for (size_t i = 0; i < XP_COUNT(types); i++)
        if (xp_text_is(type, types[i].name)) return types[i].bytes;
    return NAN;
}

static double product_of(xp_text sizes) {
    double product = 1;
    while (sizes.size) {
        int64_t size = json_to_integer(pytorch_next_item(&sizes));
        product *= size < 0 ? NAN : (double)size;
    }
    return product;
}

/* A GPU's blocks are rounded up. */
static bool fits(tensor guess, int64_t bytes) {
    enum { GRAIN = 512 };
    double exact = element_bytes(guess.type) * product_of(guess.leading) * product_of(guess.last);
    return guess.last.size &&
           (exact == (double)bytes || (exact > GRAIN && ceil(exact / GRAIN) * GRAIN == (double)bytes));
}

static tensor parse_input(xp_text item) {
    tensor input = {.type = xp_text_cut(&item, '[')};
    item.size -= xp_text_ends(item, "]");
    input.last = xp_text_after_last(item, " ");
    input.leading = xp_text_head(item, item.size - input.last.size);
    return input;
}

bool pytorch_guess_output(xp_run *run, const xp_op *op, xp_allocation *record) {
    xp_text name = xp_text_of(op->name), inputs = pytorch_inside(xp_text_from(xp_text_of(op->expression), name.size));
    bool multiplies = xp_text_ends(name, "mm") && op->flops != XP_UNKNOWN;
    tensor found = {0}, previous = {0};
    while (inputs.size) {
        tensor input = parse_input(pytorch_next_item(&inputs));
        if (!input.last.size) continue;
        if (multiplies) found = (tensor){input.type, previous.leading, input.last};
        previous = input;
        if (multiplies || !fits(input, record->bytes)) continue;
        if (found.last.size && !(xp_text_equal(found.leading, input.leading) && xp_text_equal(found.last, input.last)))
            return true;
        if (!found.last.size) found = input;
    }
    if (!fits(found, record->bytes)) return true;
    record->shape = xp_intern_format(run, "[%.*s%.*s]?", XP_TEXT_ARG(found.leading), XP_TEXT_ARG(found.last));
    record->data_type = xp_intern(run, found.type);
    return record->shape && record->data_type;
}
