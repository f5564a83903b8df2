#include "import/conventions/layers.h"

#include "import/conventions/op_names.h"
#include "model/build.h"
#include "model/source_location.h"

#include <ctype.h>
#include <strings.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool is_any(xp_text text, const char *const *words) {
    while (*words && (strlen(*words) != text.size || strncasecmp(text.data, *words, text.size) != 0)) words++;
    return *words;
}

static bool starts_any(xp_text text, const char *const *words) {
    while (*words && !xp_text_starts(text, *words)) words++;
    return *words;
}

/* "dense_3" and "_48" are "dense" and "". */
static xp_text without_number(xp_text name) {
    while (name.size && (isdigit((unsigned char)name.data[name.size - 1]) || name.data[name.size - 1] == '_'))
        name.size--;
    return name;
}

/* Of a name scope, or a range that the user named. */
static xp_pass pass_named(xp_text name) {
    if (xp_text_starts(name, "## ") && xp_text_ends(name, " ##") && name.size > strlen("##  ##"))
        name = (xp_text){name.data + strlen("## "), name.size - strlen("##  ##")};
    name = without_number(name);
    if (is_any(name, WORDS("forward", "fwd", "forward_pass"))) return XP_FORWARD;
    if (is_any(name, WORDS("backward", "bwd", "backward_pass", "gradient_tape", "gradients")) ||
        xp_text_starts(name, "grad_reducer-"))
        return XP_BACKWARD;
    bool updates = is_any(name, WORDS("optimizer", "optimizer_step", "optimizer.step", "update", "apply_updates",
                                      "apply_gradients", "loss_scale_optimizer", "sgd", "adam", "adamw",
                                      "adamweightdecay", "adamax", "nadam", "adagrad", "adadelta", "adafactor",
                                      "rmsprop", "ftrl", "lamb", "lion", "muon")) ||
                   starts_any(name, WORDS("optimizer-", "Optimizer.step#", "Optimizer.zero_grad#"));
    return updates ? XP_UPDATE : XP_NO_PASS;
}

/* Scopes that a framework adds by itself, and that differ between the passes or the replicas of one layer. */
static bool is_framework_scope(xp_text scope) {
    return !without_number(scope).size ||
           is_any(without_number(scope),
                  WORDS("StatefulPartitionedCall", "PartitionedCall", "replica", "while", "body", "cond", "then",
                        "else", "Default", "jit(main)", "checkpoint", "rematted_computation", "closed_call",
                        "ArithmeticOptimizer", "ConstantFolding")) ||
           (xp_text_starts(scope, "grad") && xp_text_ends(scope, "-expand"));
}

/* Like xp_text_cut, but what is in brackets stays whole. */
static xp_text cut_outside_brackets(xp_text *rest, char separator) {
    size_t size = 0;
    for (int depth = 0; size < rest->size && (depth > 0 || rest->data[size] != separator); size++)
        depth +=
            (rest->data[size] == '(' || rest->data[size] == '[') - (rest->data[size] == ')' || rest->data[size] == ']');
    xp_text part = xp_text_head(*rest, size);
    *rest = xp_text_from(*rest, XP_MIN(size + 1, rest->size));
    return part;
}

/* JAX wraps a scope in the transformations that it is under: "transpose(jvp(encoder))". */
static xp_text unwrap(xp_text scope, xp_pass *pass) {
    while (xp_text_ends(scope, ")") &&
           starts_any(scope, WORDS("jvp(", "transpose(", "vmap(", "remat(", "checkpoint("))) {
        xp_text transformation = xp_text_cut(&scope, '(');
        scope.size--;
        if (xp_text_is(transformation, "transpose")) *pass = XP_BACKWARD;
        else if (xp_text_is(transformation, "jvp") && *pass != XP_BACKWARD) *pass = XP_FORWARD;
    }
    return scope;
}

/* TensorFlow names gradients and reads of variables below the op that they are for: "dense/MatMul/ReadVariableOp". */
static bool is_outer_op(xp_text scope, xp_text rest, xp_pass pass) {
    return scope.size && isupper((unsigned char)*scope.data) && !xp_text_has(scope, "-") && !xp_text_has(rest, "/") &&
           isupper((unsigned char)*rest.data) && (pass == XP_BACKWARD || xp_text_starts(rest, "ReadVariableOp"));
}

/* Appends the layers in a scoped name to `path`, and returns the op's own name. */
static xp_text read_scopes(xp_text name, xp_buffer *path, xp_pass *pass) {
    name = cut_outside_brackets(&name, ';'); /* a compiler joins the names of what it merges */
    for (;;) {
        xp_text scope = cut_outside_brackets(&name, '/');
        if (!name.size) return scope;
        if (path->size && is_outer_op(scope, name, *pass)) return (xp_text){scope.data, scope.size + 1 + name.size};
        scope = unwrap(scope, pass);
        xp_pass named = pass_named(scope);
        if (named == XP_BACKWARD || !*pass) *pass = named;
        if (*pass == XP_BACKWARD && xp_text_ends(scope, "_grad")) scope.size -= strlen("_grad");
        if (named != XP_BACKWARD && !is_framework_scope(scope))
            xp_buffer_printf(path, "%s%.*s", path->size ? "/" : "", XP_TEXT_ARG(scope));
    }
}

static bool describe_op(xp_run *run, xp_op *op) {
    xp_text name = xp_text_of(op->name ? op->name : ""), type = xp_text_of(op->type ? op->type : "");
    op->own_name = op->name;
    if (starts_any(type, WORDS("ResourceApply", "ResourceSparseApply", "Apply"))) op->pass = XP_UPDATE;
    if (xp_text_is(type, "layer")) {
        op->layer = op->name;
        op->own_name = NULL;
        return true;
    }
    /* An eager op's type is its name, and a slash in that is no scope. */
    if (!xp_text_has(name, "/") || op->type == op->name) return true;
    xp_buffer path = {0};
    xp_pass pass = XP_NO_PASS;
    xp_text own = read_scopes(name, &path, &pass);
    if (xp_text_has(own, "transpose(jvp(")) pass = XP_BACKWARD; /* several ops made one */
    if (pass) op->pass = (uint8_t)pass;
    bool ok = !path.failed && (!own.size || (op->own_name = xp_intern(run, own)));
    if (ok && path.size) ok = (op->layer = xp_intern(run, xp_buffer_text(&path)));
    xp_buffer_free(&path);
    return ok;
}

/* Most names do not say "forward": that is any other op in a layer. JAX's do, wherever there are gradients, and their
 * outermost scope is no layer but a function, as in "jit(step)". */
static void find_forward_ops(xp_run *run) {
    bool has_gradients = false;
    for (size_t i = 0; i < run->ops.count; i++) has_gradients |= run->ops.items[i].pass == XP_BACKWARD;
    for (size_t i = 0; i < run->ops.count; i++) {
        xp_op *op = &run->ops.items[i];
        if (op->pass || !op->layer) continue;
        xp_text inner = xp_text_of(op->layer), outermost = cut_outside_brackets(&inner, '/');
        if (!xp_text_ends(outermost, ")") || (inner.size && !has_gradients)) op->pass = XP_FORWARD;
    }
}

static bool is_autograd(xp_text name) {
    return starts_any(name, WORDS("autograd::engine::", "torch::autograd::", "torch.distributed.ddp.reducer::")) ||
           xp_text_ends(without_number(name), "Backward");
}

static void describe_call(xp_symbol *symbol) {
    xp_location at;
    if (!xp_parse_location(xp_text_of(symbol->label), &at)) return;
    symbol->is_user_code = !xp_is_library(at.file);
    if (xp_text_ends(at.file, "torch/autograd/__init__.py") && is_any(at.function, WORDS("backward", "grad")))
        symbol->pass = XP_BACKWARD;
}

/* PyTorch's record_function and NVTX give ops that do no work of their own. */
static bool is_range(const xp_run *run, const xp_symbol *symbol) {
    const char *category = symbol->op == XP_NONE ? NULL : run->ops.items[symbol->op].category;
    if (symbol->kind != XP_KIND_HOST || !category) return false;
    return !strcmp(category, "range") ||
           (category == symbol->label && xp_tf_op_kind(xp_text_of(category)) != XP_KIND_HOST);
}

static bool describe_symbol(xp_run *run, xp_symbol *symbol) {
    static const char module[] = "nn.Module: ";
    xp_text name = xp_text_of(symbol->name), label = xp_text_of(symbol->label);
    if (symbol->stack || symbol->state || symbol->detached || symbol->kind == XP_KIND_STEP) return true;
    if (symbol->kind == XP_KIND_PYTHON) {
        describe_call(symbol);
        return true;
    }
    if (xp_text_starts(name, module)) {
        symbol->pass = XP_FORWARD;
        return (symbol->layer = xp_intern(run, xp_text_from(name, strlen(module))));
    }
    /* A compiled op's label is its own, or its instruction's, and its scopes have had their say. */
    if (symbol->op != XP_NONE && run->ops.items[symbol->op].name != symbol->label) return true;
    symbol->pass = (uint8_t)(is_autograd(label) ? XP_BACKWARD : pass_named(label));
    if (is_range(run, symbol) && (!symbol->pass || symbol->pass == XP_UPDATE)) symbol->layer = symbol->label;
    return true;
}

bool xp_describe_layers(xp_run *run, xp_error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < run->ops.count; i++) ok = describe_op(run, &run->ops.items[i]);
    for (size_t i = 0; ok && i < run->symbols.count; i++) ok = describe_symbol(run, &run->symbols.items[i]);
    for (size_t i = 0; i < run->allocators.count; i++) {
        xp_allocator *allocator = &run->allocators.items[i];
        allocator->on_device = run->hosts.items[allocator->host].has_device_work &&
                               !strcasestr(allocator->name, "cpu") && !strcasestr(allocator->name, "host");
    }
    find_forward_ops(run);
    return ok || xp_fail_memory(err);
}
