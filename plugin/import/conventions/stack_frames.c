#include "import/conventions/stack_frames.h"

#include "model/build.h"
#include "model/stacks.h"

/* A frame matches if its file holds `file`, and its function's own name is among `functions`, or that is NULL. */
static const struct {
    uint32_t doing;
    const char *file, *functions;
} known[] = {
    {XP_STACK_PROFILES, "/xplainer/_job/windows.py", NULL},
    {XP_STACK_PROFILES, "/xplainer/_job/loop_syntax.py", NULL},
    {XP_STACK_IMPORTS, "<frozen importlib", NULL},
    {XP_STACK_COMPILES, "/jax/_src/compiler.py", NULL},
    {XP_STACK_COMPILES, "/jax/_src/interpreters/mlir.py", NULL},
    {XP_STACK_COMPILES, "/jax/_src/interpreters/pxla.py", "compile lower_sharding_computation"},
    {XP_STACK_COMPILES, "/polymorphic_function/tracing_compilation.py", "_create_concrete_function"},
    {XP_STACK_COMPILES, "/torch/_dynamo/convert_frame.py", NULL},
    {XP_STACK_COMPILES, "/torch/_inductor/compile_fx.py", NULL},
    {XP_STACK_COMPILES, "/torch/jit/_trace.py", "trace trace_module"},
    {XP_STACK_COMPILES, "/torch/jit/_script.py", "script"},
    {XP_STACK_TRACES, "/jax/_src/interpreters/partial_eval.py", NULL},
    {XP_STACK_TRACES, "/jax/_src/pjit.py", "cache_miss"},
    {XP_STACK_SAVES, "/torch/serialization.py", "save"},
    {XP_STACK_SAVES, "/safetensors/", "save_file save_model"},
    {XP_STACK_SAVES, "/torch/distributed/checkpoint/", "save"},
    {XP_STACK_SAVES, "/transformers/", "_save_checkpoint save_model save_pretrained"},
    {XP_STACK_SAVES, "/accelerate/", "save_state"},
    {XP_STACK_SAVES, "lightning/", "save_checkpoint _save_checkpoint"},
    {XP_STACK_SAVES, "/callbacks/model_checkpoint.py", NULL},
    {XP_STACK_SAVES, "/keras/", "_save_model save save_weights save_model"},
    {XP_STACK_SAVES, "/tensorflow/python/checkpoint/", "save write"},
    {XP_STACK_SAVES, "/tensorflow/python/saved_model/save.py", NULL},
    {XP_STACK_SAVES, "/orbax/", "save"},
    {XP_STACK_SAVES, "/flax/", "save_checkpoint to_bytes msgpack_serialize"},
    {XP_STACK_SAVES, "/numpy/lib/", "save savez savez_compressed savetxt"},
    {XP_STACK_VALIDATES, "/keras/", "evaluate"},
    {XP_STACK_VALIDATES, "/transformers/trainer", "evaluate"},
    {XP_STACK_VALIDATES, "/loops/evaluation_loop.py", "run"},
    {XP_STACK_LOGS, "/torch/utils/tensorboard/", NULL},
    {XP_STACK_LOGS, "/tensorboard/", NULL},
    {XP_STACK_LOGS, "/tensorboardX/", NULL},
    {XP_STACK_LOGS, "/callbacks/tensorboard.py", NULL},
    {XP_STACK_LOGS, "/summary_ops_v2.py", NULL},
    {XP_STACK_LOGS, "/wandb/", NULL},
    {XP_STACK_LOGS, "/mlflow/", NULL},
    {XP_STACK_LOGS, "/matplotlib/", NULL},
    {XP_STACK_LOGS, "/logging/__init__.py", "info debug warning log"},
    {XP_STACK_LOGS, "/tqdm/", "refresh update"},
    {XP_STACK_LOGS, "/utils/progbar.py", NULL},
    {XP_STACK_LOGS, "/loggers/", "log_metrics save"},
    {XP_STACK_LOGS, "/torch/_tensor_str.py", NULL},
    {XP_STACK_LOGS, "/numpy/_core/arrayprint.py", NULL},
    {XP_STACK_LOADS, "/torch/utils/data/dataloader.py", "__next__ __iter__ __del__"},
    {XP_STACK_LOADS, "/data/ops/iterator_ops.py", "__next__ get_next get_next_as_optional"},
    {XP_STACK_LOADS, "/data/ops/dataset_ops.py", "__next__ __iter__"},
    {XP_STACK_LOADS, "/trainers/data_adapters/", NULL},
    {XP_STACK_LOADS, "/grain/", "__next__"},
    {XP_STACK_LOADS, "/datasets/", "__iter__ __getitem__"},
    {XP_STACK_STARTS_WORKERS, "/torch/utils/data/dataloader.py", "_shutdown_workers"},
    {XP_STACK_STARTS_WORKERS, "/multiprocessing/process.py", "start"},
    {XP_STACK_PREDICTS, "/keras/", "predict"},
    {XP_STACK_SETS_UP, "/trainers/epoch_iterator.py", "__init__"},
    {XP_STACK_SETS_UP, "/keras/", "get_tf_dataset get_data_adapter"},
    {XP_STACK_CHECKS, "/torch/fx/traceback.py", "format_stack"},
    {XP_STACK_CHECKS, "/jax/_src/", "check_special _check_special _nan_check_posthook check_special_array"},
    {XP_STACK_CHECKS, "/check_numerics_callback.py", NULL},
    {XP_STACK_UPDATES, "/torch/optim/", "step"},
    {XP_STACK_UPDATES, "/optax/", NULL},
    {XP_STACK_UPDATES, "/keras/src/optimizers/", "apply apply_gradients"},
    {XP_STACK_BACKWARD, "/torch/autograd/__init__.py", "backward grad"},
    {XP_STACK_EAGER, "/tensorflow/python/ops/", NULL},
    {XP_STACK_EAGER, "/tensorflow/python/eager/backprop.py", NULL},
    {XP_STACK_EAGER, "/keras/src/layers/layer.py", "__call__"},
    {XP_STACK_EAGER, "/keras/src/optimizers/", NULL},
    {XP_STACK_EAGER, "/jax/_src/numpy/", NULL},
    {XP_STACK_EAGER, "/jax/_src/lax/", NULL},
    {XP_STACK_EAGER, "/jax/_src/random", NULL},
    {XP_STACK_EAGER, "/jax/_src/interpreters/", NULL},
    {XP_STACK_EAGER, "/jax/_src/tree_util.py", "tree_map"},
    {XP_STACK_EAGER, "/flax/", NULL},
    {XP_STACK_EAGER, "/optax/", NULL},
    {XP_STACK_COMPILED, "/polymorphic_function/polymorphic_function.py", "_call"},
    {XP_STACK_BUILDS, "/torch/nn/", "__init__ reset_parameters"},
    {XP_STACK_BUILDS, "/transformers/", "from_pretrained"},
    {XP_STACK_BUILDS, "/keras/src/", "load_model clone_model"},
    {XP_STACK_BUILDS, "/torch/serialization.py", "load"},
    {XP_STACK_RECOMPUTES, "/torch/utils/checkpoint.py", "recompute_fn"},
    {XP_STACK_RUNS_CHILD, "/subprocess.py", NULL},
    {XP_STACK_AWAITS_THREAD, "/threading.py", "wait join"},
    {XP_STACK_AWAITS_THREAD, "/queue.py", "get put"},
    {XP_STACK_IN_FRAMEWORK, "/torch/", NULL},
    {XP_STACK_IN_FRAMEWORK, "/jax/", NULL},
    {XP_STACK_IN_FRAMEWORK, "/tensorflow/", NULL},
    {XP_STACK_IN_FRAMEWORK, "/keras/", NULL},
};

static bool is_among(xp_text word, const char *words) {
    for (xp_text rest = xp_text_of(words); rest.size;)
        if (xp_text_equal(xp_text_cut(&rest, ' '), word)) return true;
    return false;
}

/* A user's function is trusted only where its name says what interrupts a loop. */
static uint32_t doings_of_user(xp_text function) {
    uint32_t doings = 0;
    while (function.size) {
        xp_text word = xp_text_cut(&function, '_');
        if (is_among(word, "eval evaluate evaluation validate validation val valid test")) doings |= XP_STACK_VALIDATES;
        if (is_among(word, "save ckpt")) doings |= XP_STACK_SAVES;
    }
    return doings;
}

/* Unlike xp_parse_location, it takes files such as "<frozen importlib._bootstrap>". */
static xp_location split_frame(xp_text frame) {
    xp_text function = xp_text_cut(&frame, ' ');
    return (xp_location){frame, function, 0};
}

static uint32_t doings_of(xp_text frame, bool is_users) {
    xp_location at = split_frame(frame);
    xp_text function = xp_text_after_last(at.function, ".");
    if (is_users) return doings_of_user(function);
    uint32_t doings = xp_text_has(at.file, "/xplainer/_job/") ? 0 : XP_STACK_IN_LIBRARY;
    for (size_t i = 0; i < XP_COUNT(known); i++)
        if (xp_text_has(at.file, known[i].file) && (!known[i].functions || is_among(function, known[i].functions)))
            doings |= known[i].doing;
    return doings;
}

typedef struct {
    xp_run *run;
    xp_map doings_of_frame, symbol_of_stack;
    xp_buffer text;
} describer;

static uint32_t known_doings(describer *self, xp_text frame, bool is_users) {
    uint64_t key = xp_text_hash(frame) + is_users;
    uint32_t doings = xp_map_get(&self->doings_of_frame, key);
    if (doings != XP_NONE) return doings;
    doings = doings_of(frame, is_users);
    self->text.failed |= !xp_map_put(&self->doings_of_frame, key, doings);
    return doings;
}

/* Empty for a frame that only wraps another. */
static xp_text public_name(xp_text frame) {
    xp_text name = split_frame(frame).function, own = xp_text_after_last(name, ".");
    bool is_private = xp_text_starts(own, "_") && !xp_text_ends(own, "__");
    return xp_text_has(name, "<") || is_private ? xp_text_of("") : name;
}

/* "Model.fit" for a method, and "torch.save" for a function. */
static const char *name_callee(describer *self, xp_text frame) {
    xp_text name = public_name(frame), file = split_frame(frame).file;
    xp_text package = xp_text_after_last(file, "-packages/");
    if (package.size == file.size) {
        package = xp_text_after_last(file, "/lib/python");
        xp_text_cut(&package, '/');
    }
    package = xp_text_cut(&package, '/');
    package = xp_text_cut(&package, '.');
    /* Keras's models get these methods from a class that no user names. */
    if (xp_text_is(package, "keras") && xp_text_has(name, "Trainer."))
        return xp_intern_format(self->run, "Model.%.*s", XP_TEXT_ARG(xp_text_after_last(name, ".")));
    if (xp_text_has(name, ".") || !package.size) return xp_intern(self->run, name);
    return xp_intern_format(self->run, "%.*s.%.*s", XP_TEXT_ARG(package), XP_TEXT_ARG(name));
}

static bool is_users_frame(const xp_symbol *symbol, size_t index, xp_text frame) {
    xp_location at;
    if (symbol->state >= XP_CALLS_OP) return true;
    if (symbol->user_frames)
        return index < strnlen(symbol->user_frames, index + 1) && symbol->user_frames[index] == '1';
    return xp_parse_location(frame, &at) && !xp_is_library(at.file);
}

/* The callee is the library's function that the user called; or, under a long call such as `fit`, the one in it that
 * does something else than train. */
static bool describe(describer *self, xp_symbol *symbol, xp_text frames) {
    const uint32_t below_user =
        XP_STACK_IN_LIBRARY | XP_STACK_IN_FRAMEWORK | XP_STACK_IMPORTS | XP_STACK_AWAITS_THREAD | XP_STACK_UPDATES;
    const uint32_t asides = XP_STACK_SAVES | XP_STACK_VALIDATES | XP_STACK_LOGS;
    xp_text callee = {0};
    bool has_aside = false, is_in_callback = false;
    self->text.size = 0;
    for (size_t i = 0; frames.size; i++) {
        xp_text frame = xp_text_cut(&frames, '\n');
        bool is_users = is_users_frame(symbol, i, frame);
        uint32_t doings = known_doings(self, frame, is_users);
        is_in_callback |= is_users && xp_text_has(split_frame(frame).function, ".on_");
        if (is_in_callback && doings & XP_STACK_PREDICTS) doings |= XP_STACK_VALIDATES;
        symbol->doings = (is_users ? symbol->doings & ~below_user : symbol->doings) | doings;
        if (is_users) {
            xp_buffer_printf(&self->text, "%s%.*s", self->text.size ? "\n" : "", XP_TEXT_ARG(frame));
            callee.size = 0;
            has_aside = false;
        } else if (doings && public_name(frame).size && (!callee.size || (doings & asides && !has_aside))) {
            callee = frame;
            has_aside = doings & asides;
        }
    }
    symbol->user_stack = self->text.size ? xp_intern(self->run, xp_buffer_text(&self->text)) : NULL;
    symbol->callee = callee.size ? name_callee(self, callee) : NULL;
    return !self->text.failed && (!self->text.size || symbol->user_stack) && (!callee.size || symbol->callee);
}

bool xp_describe_stacks(xp_run *run, xp_error *err) {
    describer self = {.run = run};
    bool ok = true;
    for (uint32_t i = 0; ok && i < run->symbols.count; i++) {
        xp_symbol *symbol = &run->symbols.items[i];
        const char *frames = symbol->kind == XP_KIND_PYTHON ? symbol->stack : symbol->user_stack;
        if (!frames) continue;
        run->has_stacks = true;
        uint64_t key = xp_hash_pair((uintptr_t)frames, (uintptr_t)symbol->user_frames);
        uint32_t twin = xp_map_get(&self.symbol_of_stack, key);
        if (twin == XP_NONE) {
            ok = describe(&self, symbol, xp_text_of(frames)) && xp_map_put(&self.symbol_of_stack, key, i);
            continue;
        }
        symbol->user_stack = run->symbols.items[twin].user_stack;
        symbol->callee = run->symbols.items[twin].callee;
        symbol->doings = run->symbols.items[twin].doings;
    }
    xp_map_free(&self.doings_of_frame);
    xp_map_free(&self.symbol_of_stack);
    xp_buffer_free(&self.text);
    return ok || xp_fail_memory(err);
}
