#include "import/conventions/advice_traits.h"

#include "base/error.h"

static const struct {
    const char *prefix;
    xp_trait trait;
    xp_framework framework;
} known[] = {
    {"Garbage collection", XP_COLLECTS_GARBAGE, XP_ANY_FRAMEWORK},
    {"Python GC", XP_COLLECTS_GARBAGE, XP_ANY_FRAMEWORK},
    {"EagerExecute", XP_DISPATCHES_ONE_OP, XP_TENSORFLOW},
    {"KernelAndDevice", XP_RUNS_ONE_OP, XP_TENSORFLOW},
    {"ExecutorState::Process", XP_NO_TRAIT, XP_TENSORFLOW},
    {"PjitFunction(", XP_DISPATCHES_ONE_OP, XP_JAX},
    {"DevicePut", XP_MOVES_DATA, XP_JAX},
    {"Transpose::Execute", XP_MOVES_DATA, XP_ANY_FRAMEWORK},
    {"CommonPjRtClient::Linearize", XP_MOVES_DATA, XP_ANY_FRAMEWORK},
    {"Torch-Compiled Region", XP_ENTERS_GRAPH, XP_PYTORCH},
    {"aten::copy_", XP_MOVES_DATA, XP_PYTORCH},
    {"aten::_to_copy", XP_MOVES_DATA, XP_PYTORCH},
    {"aten::", XP_NO_TRAIT, XP_PYTORCH},
};

bool xp_describe_traits(xp_run *run, xp_error *err) {
    (void)err;
    for (xp_symbol *symbol = run->symbols.items; symbol < run->symbols.items + run->symbols.count; symbol++) {
        size_t i = 0;
        xp_text name = xp_text_of(symbol->name);
        if (xp_text_ends(name, " try_to_block") || xp_text_ends(name, " block_until_ready"))
            symbol->trait = XP_AWAITS_RESULT;
        while (i < XP_COUNT(known) && !xp_text_starts(name, known[i].prefix)) i++;
        if (i == XP_COUNT(known) || symbol->stack) continue;
        symbol->trait = (uint8_t)known[i].trait;
        /* TensorFlow beside another framework only feeds it, and so may PyTorch beside JAX. */
        if (run->framework != XP_JAX && (known[i].framework > run->framework || known[i].framework == XP_JAX))
            run->framework = known[i].framework;
    }
    return true;
}
