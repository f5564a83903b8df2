#include "import/conventions/traits.h"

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
    /* CUPTI's records of overhead, as Kineto and Nsight Systems name them. */
    {"Activity Buffer", XP_PROFILES, XP_ANY_FRAMEWORK},
    {"Buffer Flush", XP_PROFILES, XP_ANY_FRAMEWORK},
    {"CUDA profiling", XP_PROFILES, XP_ANY_FRAMEWORK},
    {"Instrumentation", XP_PROFILES, XP_ANY_FRAMEWORK},
    {"Lazy Function Loading", XP_LOADS_CODE, XP_ANY_FRAMEWORK},
    {"Runtime Triggered Module Loading", XP_LOADS_CODE, XP_ANY_FRAMEWORK},
    {"Driver Compiler", XP_LOADS_CODE, XP_ANY_FRAMEWORK},
    {"Command Buffer Full", XP_AWAITS_ROOM, XP_ANY_FRAMEWORK},
};

/* CUDA, HIP and Ascend's runtime name their calls alike. */
static xp_trait trait_of_call(xp_text name) {
    static const struct {
        const char *part;
        xp_trait trait;
    } calls[] = {{"Synchronize", XP_AWAITS_DEVICE},   {"Memcpy", XP_CALLS_COPY},
                 {"GraphLaunch", XP_LAUNCHES_GRAPH},  {"LaunchKernel", XP_LAUNCHES_KERNEL},
                 {"BeginCapture", XP_CAPTURES_GRAPH}, {"EndCapture", XP_CAPTURES_GRAPH},
                 {"ModuleLoad", XP_LOADS_CODE},       {"LibraryLoad", XP_LOADS_CODE},
                 {"ProfilerStart", XP_PROFILES},      {"ProfilerStop", XP_PROFILES}};
    if (!xp_text_starts(name, "cu") && !xp_text_starts(name, "hip") && !xp_text_starts(name, "acl")) return XP_NO_TRAIT;
    for (size_t i = 0; i < XP_COUNT(calls); i++)
        if (xp_text_has(name, calls[i].part)) return calls[i].trait;
    return XP_NO_TRAIT;
}

/* A TPU shows a transfer from its start to its end on a row of its own, beside the instruction that waits for it. */
static bool stays_in_flight(const xp_symbol *symbol) {
    bool is_transfer = symbol->kind == XP_KIND_COPY || symbol->kind == XP_KIND_COLLECTIVE;
    return symbol->detached && is_transfer && !symbol->is_kernel && !symbol->launch && strstr(symbol->name, "-start");
}

static xp_trait trait_of_copy(const char *name) {
    if (strcasestr(name, "HtoD") || strstr(name, "H2D")) return XP_COPIES_IN;
    return strcasestr(name, "DtoH") || strstr(name, "D2H") ? XP_COPIES_OUT : XP_NO_TRAIT;
}

static xp_trait trait_of(const xp_symbol *symbol, xp_text name) {
    if (xp_text_ends(name, " try_to_block") || xp_text_ends(name, " block_until_ready")) return XP_AWAITS_RESULT;
    if (stays_in_flight(symbol)) return XP_STAYS_IN_FLIGHT;
    if (symbol->kind == XP_KIND_COPY) return trait_of_copy(symbol->name);
    return xp_kind_is_work(symbol->kind) ? XP_NO_TRAIT : trait_of_call(name);
}

bool xp_describe_traits(xp_run *run, xp_error *err) {
    (void)err;
    for (xp_symbol *symbol = run->symbols.items; symbol < run->symbols.items + run->symbols.count; symbol++) {
        size_t i = 0;
        xp_text name = xp_text_of(symbol->name);
        if (symbol->stack || symbol->state) continue;
        if (symbol->trait == XP_IS_UNCLASSIFIED || symbol->trait == XP_STANDS_FOR_KERNELS) continue;
        symbol->trait = (uint8_t)trait_of(symbol, name);
        while (i < XP_COUNT(known) && !xp_text_starts(name, known[i].prefix)) i++;
        if (i == XP_COUNT(known)) continue;
        symbol->trait = (uint8_t)known[i].trait;
        /* TensorFlow beside another framework only feeds it, and so may PyTorch beside JAX. */
        if (run->framework != XP_JAX && (known[i].framework > run->framework || known[i].framework == XP_JAX))
            run->framework = known[i].framework;
    }
    return true;
}
