#include "import/conventions/op_names.h"

#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static bool starts_in_any_case(xp_text text, const char *prefix) {
    return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool spelt_with(xp_text text, const char *first, const char *rest) {
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(i ? rest : first, text.data[i])) return false;
    return text.size;
}

/* The last part of a name, without the number that makes it unique. */
static xp_text implied_type(xp_text name) {
    xp_text last = xp_text_after_last(name, "/"), number = xp_text_after_last(last, "_");
    bool numbered = number.size < last.size && spelt_with(number, DIGITS, DIGITS);
    return numbered ? xp_text_head(last, last.size - number.size - 1) : last;
}

xp_tf_op_name xp_parse_tf_op_name(xp_text text) {
    static const char *const copies[] = {"MemcpyHToD", "MemcpyDToH", "MemcpyDToD", "MemcpyHToH"};
    xp_tf_op_name unknown = {text, xp_text_of(""), false};
    xp_text right = text, left = xp_text_cut(&right, ':');
    if (left.size == text.size) {
        for (size_t i = 0; i < XP_COUNT(copies); i++)
            if (starts_in_any_case(text, copies[i])) return (xp_tf_op_name){text, xp_text_of(copies[i]), true};
        return unknown;
    }
    if (xp_text_is(left, "Iterator")) return (xp_tf_op_name){text, xp_text_of("Dataset"), true};
    if (spelt_with(left, UPPER LOWER DIGITS ".", LOWER UPPER DIGITS "_./>-") &&
        spelt_with(right, UPPER "_", LOWER UPPER DIGITS "_"))
        return (xp_tf_op_name){left, right, true};
    xp_text type = right.size ? right : implied_type(left), options = type;
    xp_text primitive = xp_text_ends(type, "]") ? xp_text_cut(&options, '[') : type;
    if (spelt_with(primitive, LOWER "_", LOWER DIGITS "_")) return (xp_tf_op_name){left, primitive, true};
    return right.size ? unknown : (xp_tf_op_name){left, type, true};
}

typedef struct {
    enum { IS, STARTS, HAS } test;
    xp_kind kind;
    const char *text;
} rule;

static xp_kind first_match(xp_text name, const rule *rules, size_t count, xp_kind otherwise) {
    for (const rule *next = rules; next < rules + count; next++)
        if ((next->test == IS ? xp_text_is : next->test == STARTS ? xp_text_starts : xp_text_has)(name, next->text))
            return next->kind;
    return otherwise;
}

xp_kind xp_tf_op_kind(xp_text type) {
    static const rule rules[] = {
        {HAS, XP_KIND_INPUT, "IteratorGetNext"},
        {STARTS, XP_KIND_INPUT, "QueueDequeue"},
        {HAS, XP_KIND_PIPELINE, "Iterator"},
        {HAS, XP_KIND_PIPELINE, "Dataset"},
        {STARTS, XP_KIND_PIPELINE, "InfeedEnqueue"},
        {STARTS, XP_KIND_COLLECTIVE, "Collective"},
        {STARTS, XP_KIND_COLLECTIVE, "Nccl"},
        {STARTS, XP_KIND_COLLECTIVE, "Horovod"},
        {STARTS, XP_KIND_COPY, "Memcpy"},
        {HAS, XP_KIND_COMPILE, "XlaCompile"},
        {STARTS, XP_KIND_COMPILE, "TPUCompile"},
        {HAS, XP_KIND_PYTHON, "PyFunc"},
        /* These only run other ops, or wait for them. */
        {HAS, XP_KIND_HOST, "PartitionedCall"},
        {STARTS, XP_KIND_HOST, "__inference_"},
        {STARTS, XP_KIND_HOST, "__forward_"},
        {HAS, XP_KIND_HOST, "XlaLaunch"},
        {HAS, XP_KIND_HOST, "XlaRun"},
        {IS, XP_KIND_HOST, "XlaModule"},
        {IS, XP_KIND_HOST, "RemoteCall"},
        {HAS, XP_KIND_HOST, "While"},
        {IS, XP_KIND_HOST, "If"},
        {IS, XP_KIND_HOST, "StatelessIf"},
        {IS, XP_KIND_HOST, "Case"},
        {IS, XP_KIND_HOST, "StatelessCase"},
        {IS, XP_KIND_HOST, "_Send"},
        {IS, XP_KIND_HOST, "_Recv"},
    };
    return first_match(type, rules, XP_COUNT(rules), XP_KIND_COMPUTE);
}

xp_kind xp_xla_instruction_kind(xp_text category) {
    static const rule rules[] = {
        {HAS, XP_KIND_COLLECTIVE, "all-reduce"},  {HAS, XP_KIND_COLLECTIVE, "all-gather"},
        {HAS, XP_KIND_COLLECTIVE, "all-to-all"},  {HAS, XP_KIND_COLLECTIVE, "reduce-scatter"},
        {HAS, XP_KIND_COLLECTIVE, "collective-"}, {STARTS, XP_KIND_COLLECTIVE, "send"},
        {STARTS, XP_KIND_COLLECTIVE, "recv"},     {STARTS, XP_KIND_INPUT, "infeed"},
        {STARTS, XP_KIND_COPY, "outfeed"},        {STARTS, XP_KIND_COPY, "host "},
        {STARTS, XP_KIND_COPY, "copy-"},          {IS, XP_KIND_SCOPE, "while"},
        {IS, XP_KIND_SCOPE, "conditional"},       {IS, XP_KIND_SCOPE, "call"},
    };
    return first_match(category, rules, XP_COUNT(rules), XP_KIND_COMPUTE);
}

xp_kind xp_xla_runtime_kind(xp_text name) {
    static const rule rules[] = {
        {STARTS, XP_KIND_PYTHON, "$"},
        {STARTS, XP_KIND_INPUT, "IteratorGetNext"},
        {STARTS, XP_KIND_PIPELINE, "InstantiatedCapturedFunction::"},
        /* These carry the name of what they run, which could match anything below. */
        {STARTS, XP_KIND_HOST, "Eager"},
        {STARTS, XP_KIND_HOST, "PjitFunction("},
        {HAS, XP_KIND_HOST, "Execute ("},
        {HAS, XP_KIND_COMPILE, "Compiler::"},
        {HAS, XP_KIND_COMPILE, "::Compile"},
        {STARTS, XP_KIND_COMPILE, "XlaCompile"},
        {STARTS, XP_KIND_COMPILE, "tf.function-graph_building"},
        {STARTS, XP_KIND_COMPILE, "backend_compile"},
        {STARTS, XP_KIND_COMPILE, "trace_to_jaxpr"},
        {STARTS, XP_KIND_COMPILE, "lower_sharding_computation"},
        {STARTS, XP_KIND_COMPILE, "lower_parallel_callable"},
        {STARTS, XP_KIND_SYNC, "Wait"},
        {HAS, XP_KIND_SYNC, "BlockHostUntil"},
        {HAS, XP_KIND_SYNC, "BlockUntilReady"},
        {IS, XP_KIND_SYNC, "np.asarray(jax.Array)"},
    };
    return first_match(name, rules, XP_COUNT(rules), XP_KIND_HOST);
}

bool xp_tf_is_implicit_root(xp_text name) {
    return xp_text_is(name, "FunctionRun") || xp_text_is(name, "SessionRun") || xp_text_is(name, "RunGraph") ||
           xp_text_is(name, "ExecutorState::Process");
}
