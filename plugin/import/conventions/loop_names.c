#include "import/conventions/loop_names.h"

#include "base/error.h"
#include "import/conventions/range_names.h"

#include <ctype.h>

typedef struct {
    uint8_t role, phase, signs;
    bool is_input;
} meaning;

static const struct {
    const char *prefix;
    xp_loop_role role;
    xp_phase phase;
} known[] = {
    {"Optimizer.step#", XP_ENDS_TURN, XP_PHASE_TRAIN},
    /* SGLang */
    {"step[DECODE", XP_MARKS_TURN, XP_PHASE_DECODE},
    {"step[TARGET_VERIFY", XP_MARKS_TURN, XP_PHASE_DECODE},
    {"step[EXTEND", XP_MARKS_TURN, XP_PHASE_PREFILL},
    {"step[MIXED", XP_MARKS_TURN, XP_PHASE_PREFILL},
    /* Keras 2 and 3 */
    {"train_function", XP_CALLS_STEP, XP_PHASE_TRAIN},
    {"test_function", XP_CALLS_STEP, XP_PHASE_EVAL},
    {"predict_function", XP_CALLS_STEP, XP_PHASE_EVAL},
    {"one_step_on_", XP_CALLS_STEP, XP_PHASE_TRAIN},
    {"multi_step_on_", XP_CALLS_STEP, XP_PHASE_TRAIN},
    {"PjitFunction(", XP_RUNS_PROGRAM, XP_PHASE_TRAIN},
    {"EagerLocalExecute: __inference_test_function", XP_RUNS_PROGRAM, XP_PHASE_EVAL},
    {"EagerLocalExecute: __inference_predict_function", XP_RUNS_PROGRAM, XP_PHASE_EVAL},
    {"EagerLocalExecute: __inference_", XP_RUNS_PROGRAM, XP_PHASE_TRAIN},
    {"SessionRun", XP_RUNS_PROGRAM, XP_PHASE_TRAIN},
    {"nn.Module: ", XP_CALLS_MODULE, XP_PHASE_TRAIN},
    {"MakeIterator", XP_RUNS_ASIDE, XP_PHASE_EPOCH_END},
    {"SaveV2", XP_RUNS_ASIDE, XP_PHASE_CHECKPOINT},
};

/* The number that follows `label` in a name; 0 if none does. */
static long count_after(const char *name, const char *label) {
    const char *at = strstr(name, label);
    return at ? strtol(at + strlen(label), NULL, 10) : 0;
}

/* vLLM's "execute_context_1(512)_generation_30(30)" and "execute_new_1_cached_30", and TensorRT-LLM's
 * "[Executor] _forward_step 7: 1 ctx reqs, 30 gen reqs", count the requests in prefill and those past it. */
static bool read_iteration(const char *name, meaning *out) {
    static const struct {
        const char *prefix, *prefills, *decodes;
    } servers[] = {{"execute_", "context_", "generation_"},
                   {"execute_new_", "new_", "cached_"},
                   {"[Executor] _forward_step", ": ", "reqs, "}};
    for (size_t i = 0; i < XP_COUNT(servers); i++) {
        if (!xp_text_starts(xp_text_of(name), servers[i].prefix)) continue;
        if (!strstr(name, servers[i].prefills) || !strstr(name, servers[i].decodes)) continue;
        *out = (meaning){XP_MARKS_TURN, count_after(name, servers[i].prefills) ? XP_PHASE_PREFILL : XP_PHASE_DECODE,
                         .signs = count_after(name, servers[i].decodes) ? XP_SIGN_OF_DECODING : 0};
        return true;
    }
    return false;
}

static bool has_any(const char *name, const char *parts) {
    for (xp_text rest = xp_text_of(parts), text = xp_text_of(name); rest.size;) {
        xp_text part = xp_text_cut(&rest, ' ');
        if (memmem(text.data, text.size, part.data, part.size)) return true;
    }
    return false;
}

static uint8_t signs_of_work(const char *name) {
    static const struct {
        uint8_t sign;
        const char *parts;
    } signs[] = {
        {XP_SIGN_OF_BACKWARD, "backward bwd dgrad wgrad"},
        {XP_SIGN_OF_UPDATE, "adam sgd multi_tensor_apply _foreach_"},
        {XP_SIGN_OF_MODEL, "embedding loss cross_entropy argmax multinomial sampling"},
        {XP_SIGN_OF_PRODUCT, "mm linear conv matmul dot"},
        {XP_SIGN_OF_ATTENTION, "attention attn fmha flash sdpa softmax"},
        {XP_SIGN_OF_NORM, "norm bn_fw"},
    };
    char lower[160] = "";
    for (size_t i = 0; name[i] && i + 1 < sizeof lower; i++) lower[i] = (char)tolower((unsigned char)name[i]);
    uint8_t found = 0;
    for (size_t i = 0; i < XP_COUNT(signs); i++)
        if (has_any(lower, signs[i].parts)) found |= signs[i].sign;
    if (has_any(lower, "rotary rope")) found &= ~XP_SIGN_OF_MODEL; /* an embedding that every layer has */
    if (has_any(lower, "copy")) found &= ~XP_SIGN_OF_UPDATE;       /* as FSDP gathers each layer */
    if (has_any(lower, "convert comm")) found &= ~XP_SIGN_OF_PRODUCT;
    if (has_any(lower, "normal_ cijk")) found &= ~(XP_SIGN_OF_NORM | XP_SIGN_OF_UPDATE);
    if (has_any(lower, "gemm xmma cutlass cudnn")) found &= ~XP_SIGN_OF_BACKWARD; /* some serve both passes */
    return found;
}

static meaning meaning_of_range(const xp_symbol *symbol, xp_text name) {
    xp_range_meaning range = xp_meaning_of_range(name);
    if (symbol->kind == XP_KIND_STEP)
        return (meaning){.phase = (uint8_t)(range.phase < XP_PHASE_CUT ? range.phase : XP_PHASE_TRAIN)};
    if (range.is_input) return (meaning){.is_input = true};
    if (range.is_step) return (meaning){.role = XP_MARKS_TURN, .phase = (uint8_t)range.phase};
    meaning found = {.signs = range.is_pass ? XP_SIGN_OF_TURN : 0};
    if (range.is_numbered_layer) found.role = XP_NUMBERS_LAYER;
    if (range.is_warm_up) found.role = XP_WARMS_UP;
    if (range.phase == XP_PHASE_EVAL || range.phase == XP_PHASE_CHECKPOINT) {
        found.role = XP_RUNS_ASIDE;
        found.phase = range.phase == XP_PHASE_EVAL ? XP_PHASE_VALIDATION : XP_PHASE_CHECKPOINT;
    }
    return found;
}

/* Of Python's functions, only the names that say what interrupts a loop are trusted. */
static meaning meaning_of_function(const xp_symbol *symbol, xp_text name) {
    xp_text function = xp_text_after_last(name, " ");
    bool saves = xp_text_is(function, "save") || xp_text_starts(function, "save_");
    if (saves) return (meaning){.role = XP_RUNS_ASIDE, .phase = XP_PHASE_CHECKPOINT};
    if (!symbol->is_user_code || xp_meaning_of_range(function).phase != XP_PHASE_EVAL) return (meaning){0};
    return (meaning){.role = XP_RUNS_ASIDE, .phase = XP_PHASE_VALIDATION};
}

static meaning meaning_of(const xp_symbol *symbol) {
    xp_text name = xp_text_of(symbol->name);
    meaning found = {0};
    if (read_iteration(symbol->name, &found)) return found;
    for (size_t i = 0; i < XP_COUNT(known); i++)
        if (xp_text_starts(name, known[i].prefix)) return (meaning){.role = known[i].role, .phase = known[i].phase};
    if (xp_kind_is_work(symbol->kind)) return (meaning){.signs = signs_of_work(symbol->name)};
    if (symbol->kind == XP_KIND_PYTHON) return meaning_of_function(symbol, name);
    /* The runtimes' own events have a namespace, a type or a trait. */
    bool is_range = symbol->kind == XP_KIND_HOST && !symbol->trait && !xp_text_has(name, "::") &&
                    !xp_text_starts(name, "Eager") && !xp_text_starts(name, "cu") && !xp_text_ends(name, "Backward0");
    return is_range || symbol->kind == XP_KIND_STEP ? meaning_of_range(symbol, name) : found;
}

static uint8_t signs_from_model(const xp_run *run, const xp_symbol *symbol) {
    xp_pass pass = symbol->pass || symbol->op == XP_NONE ? symbol->pass : run->ops.items[symbol->op].pass;
    bool awaits_all =
        symbol->trait == XP_AWAITS_RESULT || (symbol->trait == XP_AWAITS_DEVICE && strstr(symbol->name, "Device"));
    return (pass == XP_BACKWARD ? XP_SIGN_OF_BACKWARD : 0) | (pass == XP_UPDATE ? XP_SIGN_OF_UPDATE : 0) |
           (symbol->product ? XP_SIGN_OF_PRODUCT : 0) |
           (awaits_all || symbol->kind == XP_KIND_INPUT ? XP_SIGN_OF_TURN : 0);
}

static void describe(const xp_run *run, xp_symbol *symbol, meaning found) {
    if (found.is_input && !symbol->detached) symbol->kind = XP_KIND_INPUT;
    symbol->loop_role = symbol->trait == XP_LAUNCHES_GRAPH ? XP_RUNS_PROGRAM : found.role;
    symbol->phase = found.phase;
    symbol->signs = found.signs | signs_from_model(run, symbol);
}

bool xp_describe_loop(xp_run *run, xp_error *err) {
    xp_map known_names = {0}; /* shapes make many symbols of one name */
    XP_VEC(meaning) meanings = {0};
    bool ok = true, serves = false;
    for (xp_symbol *symbol = run->symbols.items; ok && symbol < run->symbols.items + run->symbols.count; symbol++) {
        run->has_own_turns |= symbol->loop_role == XP_IS_OWN_TURN;
        serves |= !strcmp(symbol->name, "xplainer::request");
        if (symbol->stack || symbol->state || symbol->loop_role >= XP_IS_OWN_TURN) continue;
        uint64_t key = xp_hash_pair((uintptr_t)symbol->name, symbol->kind);
        uint32_t id = xp_map_get(&known_names, key);
        if (id == XP_NONE) {
            id = (uint32_t)meanings.count;
            ok = xp_map_put(&known_names, key, id);
            if (ok) ok = xp_vec_push(&meanings, meaning_of(symbol));
        }
        if (ok) describe(run, symbol, meanings.items[id]);
    }
    run->has_own_turns &= !serves; /* its loop only waits for requests, or makes them */
    xp_map_free(&known_names);
    free(meanings.items);
    return ok || xp_fail_memory(err);
}
