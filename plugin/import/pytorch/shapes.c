/* An op's inputs as text: "aten::mm(float[2, 3], float[3, 4])". */
#include "import/pytorch/inputs.h"
#include "import/pytorch/reader.h"

xp_text pytorch_next_item(xp_text *items) {
    size_t size = 0;
    for (int depth = 0; size < items->size && (depth || items->data[size] != ','); size++)
        depth += (items->data[size] == '[') - (items->data[size] == ']');
    xp_text item = xp_text_head(*items, size);
    *items = xp_text_from(*items, XP_MIN(size + strlen(", "), items->size));
    return item;
}

bool pytorch_describe_shapes(xp_run *run, const chrome_event *event, xp_op *op) {
    pytorch_inputs inputs = {pytorch_inside(chrome_arg_text(event, "Input Dims")),
                             pytorch_inside(chrome_arg_text(event, "Input type")),
                             pytorch_inside(chrome_arg_text(event, "Concrete Inputs"))};
    if (!inputs.shapes.size) return true;
    pytorch_count_costs(event->name, &inputs, op);
    xp_buffer text = {0};
    xp_buffer_printf(&text, "%s(", op->name);
    while (inputs.shapes.size) {
        xp_text type = pytorch_inside(pytorch_next_item(&inputs.types)), shape = pytorch_next_item(&inputs.shapes);
        if (xp_text_is(shape, "[]")) shape = xp_text_of(type.size ? "" : "_");
        xp_buffer_printf(&text, "%.*s%.*s%s", XP_TEXT_ARG(type), XP_TEXT_ARG(shape), inputs.shapes.size ? ", " : ")");
    }
    op->expression = text.failed ? NULL : xp_intern(run, xp_buffer_text(&text));
    xp_buffer_free(&text);
    return op->expression;
}
