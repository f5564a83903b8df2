/* What the vendor's names mean. */
#include "import/ascend/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool has_any(xp_text text, const char *const *words) {
    while (*words && !xp_text_has(text, *words)) words++;
    return *words;
}

int64_t ascend_final_number(xp_text text) {
    size_t start = text.size;
    while (start && isdigit((unsigned char)text.data[start - 1])) start--;
    return json_to_integer(xp_text_from(text, start));
}

bool ascend_name_framework_op(xp_run *run, xp_symbol *symbol) {
    xp_text name = xp_text_of(symbol->name);
    if (xp_text_starts(name, "ProfilerStep#")) symbol->kind = XP_KIND_STEP;
    else if (xp_text_starts(name, "enumerate(DataLoader)")) symbol->kind = XP_KIND_INPUT;
    else if (has_any(name, WORDS("#", ".forward", "mstx_"))) symbol->kind = XP_KIND_SCOPE;
    else if (xp_text_starts(name, "c10d::") || xp_text_starts(name, "Hccl")) symbol->kind = XP_KIND_COLLECTIVE;
    else if (xp_text_starts(name, "acl") || xp_text_ends(name, "_event")) symbol->kind = XP_KIND_LAUNCH;
    else symbol->kind = XP_KIND_COMPUTE;
    if (!xp_kind_is_work(symbol->kind)) return true;
    xp_op op = {symbol->label, symbol->label, .category = symbol->label, .flops = XP_UNKNOWN,
                .moved_bytes = XP_UNKNOWN};
    symbol->dispatch = XP_DISPATCH_EAGER;
    return (symbol->op = xp_add_op(run, &op)) != XP_NONE;
}

void ascend_name_python_call(xp_symbol *symbol) {
    symbol->kind = xp_text_starts(xp_text_of(symbol->name), "nn.Module: ") ? XP_KIND_SCOPE : XP_KIND_PYTHON;
}

void ascend_name_runtime_call(xp_symbol *symbol) {
    xp_text name = xp_text_of(symbol->name);
    if (xp_text_has(name, "Synchronize")) symbol->kind = XP_KIND_SYNC;
    else if (has_any(name, WORDS("aunch", "Execute", "Async", "aclnn", "hcom_", "RecordEvent", "StreamWaitEvent")))
        symbol->kind = XP_KIND_LAUNCH;
    else if (has_any(name, WORDS("Memcpy", "MemCopy", "Memset"))) symbol->kind = XP_KIND_COPY;
    else if (has_any(name, WORDS("Compile", "BuildModel"))) symbol->kind = XP_KIND_COMPILE;
    else symbol->kind = XP_KIND_HOST;
}

/* Stands in for a type that no file gives. Two kinds of name hold it: "aclnnMm_CastAiCore_Cast" and "net/Cast-op7". */
static xp_text guess_category(xp_text name, xp_kind kind) {
    xp_text leaf = xp_text_after_last(name, "/");
    if (xp_text_has(leaf, "-op")) return xp_text_cut(&leaf, '-');
    if (xp_text_starts(name, "aclnn")) return xp_text_after_last(name, "_");
    return xp_text_of(kind == XP_KIND_COLLECTIVE ? "collective" : "other");
}

/* Only a table or the database knows an op's type, so the type is no part of what tells ops apart. */
bool ascend_name_kernel(xp_run *run, xp_kind kind, xp_text type, xp_symbol *symbol) {
    xp_op unknown = {symbol->label, .flops = XP_UNKNOWN, .moved_bytes = XP_UNKNOWN, .on_device = true};
    symbol->kind = (uint8_t)kind;
    symbol->is_kernel = symbol->detached = true;
    if ((symbol->op = xp_add_op(run, &unknown)) == XP_NONE) return false;
    xp_op *op = &run->ops.items[symbol->op];
    if (!op->type && type.size) op->type = op->category = xp_intern(run, type);
    else if (!op->category) op->category = xp_intern(run, guess_category(xp_text_of(symbol->label), kind));
    return op->category;
}

/* The runtime's own tasks have names such as EVENT_WAIT, or are named for their type. */
static bool is_runtime_task(xp_text name, xp_text core) {
    if (has_any(core, WORDS("AI_CORE", "AI_VECTOR", "AI_CPU", "MIX_AI", "KERNEL_", "DSA", "DVPP"))) return false;
    return xp_text_equal(name, core) || strspn(name.data, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/ ") == name.size;
}

void ascend_name_runtime_task(xp_symbol *symbol) {
    if (has_any(xp_text_of(symbol->name), WORDS("MEMCPY", "MEMSET"))) symbol->kind = XP_KIND_COPY;
    else symbol->kind = strcasestr(symbol->name, "wait") ? XP_KIND_SYNC : XP_KIND_HOST;
    symbol->detached = true;
}

/* A stream also runs the pieces of a collective, which as a whole is an event on another track. */
bool ascend_name_task(xp_run *run, xp_text core, xp_text type, xp_symbol *symbol) {
    xp_text name = xp_text_of(symbol->name);
    symbol->detached = true;
    if (has_any(core, WORDS("MSTX", "MsTx"))) symbol->kind = XP_KIND_SCOPE;
    else if (has_any(core, WORDS("HCCL", "COMMUNICATION")) || xp_text_starts(name, "hcom_") ||
             xp_text_ends(name, "AicpuKernel") || xp_text_is(name, "AivKernel"))
        symbol->kind = XP_KIND_HOST;
    else if (!is_runtime_task(name, core)) return ascend_name_kernel(run, XP_KIND_COMPUTE, type, symbol);
    else ascend_name_runtime_task(symbol);
    return true;
}

void ascend_name_transfer(xp_symbol *symbol) {
    symbol->kind = strcasestr(symbol->name, "wait") ? XP_KIND_SYNC : XP_KIND_COLLECTIVE;
    symbol->detached = true;
}

bool ascend_name_unit(xp_run *run, xp_text metric, const char **unit) {
    char letters[64];
    xp_text name = {letters, XP_MIN(metric.size, sizeof letters)};
    for (size_t i = 0; i < name.size; i++)
        letters[i] = isalnum((unsigned char)metric.data[i]) ? (char)tolower((unsigned char)metric.data[i]) : '_';
    *unit = NULL;
    return !xp_text_ends(name, "_ratio") || (*unit = xp_intern(run, xp_text_head(name, name.size - strlen("_ratio"))));
}

const char *ascend_name_core(xp_run *run, bool is_vector, int64_t number) {
    return xp_intern_format(run, "%s %" PRId64, is_vector ? "AI Vector Core" : "AI Core", number);
}
