#include "analysis/advice/wording.h"

static const char *const fixes[XP_FIX_COUNT][XP_FRAMEWORK_COUNT] = {
    [XP_FIX_COLLECTIVES] =
        {
            "Start each collective as soon as its data is ready, on a stream of its own, and join small ones.",
            [XP_TENSORFLOW] =
                "Reduce gradients in packs, with `CommunicationOptions(bytes_per_pack=...)`, or use larger batches.",
            [XP_JAX] =
                "Set `XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true`, check the shardings for needless "
                "gathers, or use larger batches.",
            [XP_PYTORCH] =
                "Let `DistributedDataParallel` reduce gradients during the backward pass, and tune its "
                "`bucket_cap_mb`; use `no_sync()` while accumulating, and `async_op=True` for your own collectives.",
        },
    [XP_FIX_COMPILE] =
        {
            "Compile once, before the loop, and give every step the same shapes.",
            [XP_TENSORFLOW] =
                "Pass tensors to a `tf.function`, not Python numbers; define it outside the loop; and pad batches "
                "to one shape or give it an `input_signature`.",
            [XP_JAX] =
                "Call `jax.jit` once, outside the loop; pad batches to a few shapes; and keep changing values out of "
                "`static_argnums`. `jax.config.update(\"jax_explain_cache_misses\", True)` says which it is.",
            [XP_PYTORCH] =
                "Pad batches to a few shapes, or use `torch.compile(model, dynamic=True)`. `TORCH_LOGS=recompiles` "
                "names the guard that fails.",
        },
    [XP_FIX_COPIES] =
        {
            "Copy what does not change once, before the loop, and copy the rest from pinned memory on a stream of its "
            "own.",
            [XP_TENSORFLOW] =
                "Make what does not change a `tf.constant` or `tf.Variable` once, and end the pipeline with "
                "`.apply(tf.data.experimental.prefetch_to_device(\"/gpu:0\"))`.",
            [XP_JAX] =
                "Hand what does not change to `jax.device_put` once, before the loop, and put each batch there a step "
                "ahead, in the type that the model uses.",
            [XP_PYTORCH] = "Convert or move what does not change once, before the loop. To a GPU, copy batches with "
                           "`DataLoader(pin_memory=True)` and `.to(device, non_blocking=True)`.",
        },
    [XP_FIX_PROGRAM_COPIES] =
        {
            "Keep the program's arrays in the device's memory and in one layout. The Graph view shows what each copy "
            "moves.",
            [XP_JAX] = "Check the memory kinds and shardings of the function's arguments, and donate those that it "
                       "replaces, with `donate_argnums`. The Graph view shows what each copy moves.",
        },
    [XP_FIX_DISPATCH] =
        {
            "Do more work in each call, with larger batches or several steps at once, or launch the step as one graph.",
            [XP_TENSORFLOW] = "Use larger batches, or raise `steps_per_execution`.",
            [XP_JAX] = "Use larger batches, or run several steps in one call with `jax.lax.scan`.",
            [XP_PYTORCH] =
                "Use larger batches, or replay the step as a graph with `torch.compile(mode=\"reduce-overhead\")`.",
        },
    [XP_FIX_EAGER] =
        {
            "Compile the step, or capture it as a graph.",
            [XP_TENSORFLOW] = "Remove `run_eagerly=True` from `model.compile`, or put `@tf.function` on the step.",
            [XP_JAX] = "Put `@jax.jit` on the whole step, the update included.",
            [XP_PYTORCH] = "Use `torch.compile(model)`, and an optimizer with `fused=True`.",
        },
    [XP_FIX_MEMORY] =
        {
            "Use smaller batches or 16-bit types, or recompute activations.",
            [XP_TENSORFLOW] = "Use smaller batches, mixed precision or `tf.recompute_grad`. Against fragmentation, set "
                              "`TF_GPU_ALLOCATOR=cuda_malloc_async`.",
            [XP_JAX] =
                "Donate the state with `jax.jit(step, donate_argnums=0)`, recompute with `jax.checkpoint`, or use "
                "smaller batches.",
            [XP_PYTORCH] =
                "Use smaller batches, `torch.autocast` or `torch.utils.checkpoint`. Against fragmentation, set "
                "`PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`.",
        },
    [XP_FIX_PRECISION] =
        {
            "Multiply in a 16-bit type, with sizes that are multiples of 8.",
            [XP_TENSORFLOW] =
                "Call `keras.mixed_precision.set_global_policy(\"mixed_float16\")`, and make sizes multiples of 8.",
            [XP_JAX] =
                "Compute in `jnp.bfloat16`, or under `jax.default_matmul_precision(\"tensorfloat32\")`, and make sizes "
                "multiples of 8.",
            [XP_PYTORCH] = "Run the model under `torch.autocast(\"cuda\")`, or call "
                           "`torch.set_float32_matmul_precision(\"high\")`, and make sizes multiples of 8.",
        },
    [XP_FIX_SYNC] =
        {
            "Do not wait for the device inside the step: read results every few steps, or a step late.",
            [XP_TENSORFLOW] =
                "Keep `.numpy()`, `float()` and `print` of tensors out of the step: accumulate in a metric, and "
                "read it every few steps. In Keras, `steps_per_execution` does that.",
            [XP_JAX] = "Keep `float()`, `print`, `np.asarray` and `block_until_ready` out of the step: keep the "
                       "arrays, and read "
                       "them every few steps.",
            [XP_PYTORCH] =
                "Keep `.item()`, `.cpu()`, `print`, `nonzero`, boolean masks and `if tensor:` out of the step, and "
                "copy with `non_blocking=True`. `torch.cuda.set_sync_debug_mode(\"warn\")` finds each.",
        },
    [XP_FIX_THREADS] =
        {
            "Set `OMP_NUM_THREADS` so that all processes together have one thread a core.",
            [XP_TENSORFLOW] = "Lower `tf.config.threading.set_intra_op_parallelism_threads`, `num_parallel_calls` and "
                              "`OMP_NUM_THREADS`, until all processes together have one thread a core.",
            [XP_PYTORCH] =
                "Lower `torch.set_num_threads` (or `OMP_NUM_THREADS`) and the loader's `num_workers`, until all "
                "processes together have one thread a core.",
        },
    [XP_FIX_TINY_OPS] =
        {
            "Fuse the kernels, use larger batches, or launch the step as one graph.",
            [XP_TENSORFLOW] =
                "Fuse the ops with `jit_compile=True`, use larger batches, or raise `steps_per_execution`.",
            [XP_JAX] = "Replace Python loops with `jax.vmap` or `jax.lax.scan`, or use larger batches.",
            [XP_PYTORCH] = "Replace loops over rows or tensors with batched ops, or use "
                           "`torch.compile(mode=\"reduce-overhead\")`.",
        },
    [XP_FIX_WARM_UP] =
        {
            "Start the capture a few steps later, as with `xplainer capture --skip 5`.",
            [XP_TENSORFLOW] = "Start the capture a few steps later, as with `profile_batch=\"10,20\"`.",
            [XP_JAX] = "Run a few steps before the capture starts, or use `xplainer.Profiler(logdir, skip=5)`.",
            [XP_PYTORCH] = "Run a few steps before the capture starts, as with `schedule(wait=5, warmup=2, active=5)`.",
        },
    [XP_FIX_GARBAGE] = {"Call `gc.freeze()` once the model and data are loaded, raise `gc.set_threshold`, and "
                        "keep `gc.collect()` out of the step."},
    [XP_FIX_GRAPH_BREAKS] = {"Compile with `fullgraph=True` to find each break, which is often `.item()`, `print` or a "
                             "branch on a tensor. `TORCH_LOGS=graph_breaks` lists them."},
    [XP_FIX_HEAT] = {"Check the machine's cooling, or move the job to another."},
    [XP_FIX_POWER_LIMIT] =
        {"Raise the device's power limit if it is below its maximum; `nvidia-smi -q -d POWER` shows both."},
    [XP_FIX_NEW_FUNCTION] =
        {"Define and compile the function once, outside the loop, and pass it what changes as arguments."},
    [XP_FIX_CHANGING_SHAPE] =
        {"Pad that argument to one shape, or to a few, and mask the padding.",
         [XP_TENSORFLOW] = "Pad that argument to one shape, or give the `tf.function` an `input_signature` with `None` "
                           "for that size, or `reduce_retracing=True`.",
         [XP_PYTORCH] = "Pad that argument to one shape or a few, or use `torch.compile(model, dynamic=True)`."},
    [XP_FIX_CHANGING_VALUE] =
        {"Pass that argument as a tensor, so that its value is no part of the compiled code.",
         [XP_TENSORFLOW] = "Pass that argument as a tensor, with `tf.constant(value)`, or keep it in a `tf.Variable`.",
         [XP_JAX] = "Take that argument out of `static_argnums` and `static_argnames`, and pass it as an array."},
    [XP_FIX_FORCED_EAGER] = {"Remove that setting, so that the step is compiled."},
    [XP_FIX_EAGER_LINE] = {"Move that work into the compiled step.",
                           [XP_TENSORFLOW] = "Move that work into one `@tf.function`, with the rest of the step, and "
                                             "use batched ops in place of Python loops.",
                           [XP_JAX] = "Move that work into the step, under one `@jax.jit`, with `jax.vmap` or "
                                      "`jax.lax.scan` in place of Python loops. Prepare batches with NumPy."},
    [XP_FIX_DEBUG_MODE] =
        {"Turn the debug mode off.",
         [XP_TENSORFLOW] = "Remove `tf.debugging.enable_check_numerics()`, and check only the loss.",
         [XP_JAX] = "Turn `jax_debug_nans` and `jax_debug_infs` off, and check only the loss.",
         [XP_PYTORCH] =
             "Remove `torch.autograd.set_detect_anomaly(True)` or `detect_anomaly`, and check only the loss."},
    [XP_FIX_FLOAT64] = {"Cast the data to float32, and keep the model in that.",
                        [XP_JAX] = "Leave `jax_enable_x64` off, or cast the data and the weights to `jnp.float32`.",
                        [XP_PYTORCH] = "Cast the data to float32 once, with `.float()`, and leave the model in "
                                       "float32. NumPy makes float64 by default."},
    [XP_FIX_LEAK] = {"Keep only numbers from each step, not its arrays, or bound the list or cache that holds them.",
                     [XP_PYTORCH] = "Keep `.item()` or `.detach()` of a result, not the tensor, which holds its whole "
                                    "graph. Evaluate under `torch.no_grad()`."},
    [XP_FIX_HOST_COPIES] =
        {"Convert or copy what does not change once, before the loop, and take only the batch's part in each step."},
    [XP_FIX_HALF_PRECISION] =
        {"Multiply in float16, with sizes that are multiples of 8.",
         [XP_TENSORFLOW] =
             "Call `keras.mixed_precision.set_global_policy(\"mixed_float16\")`, and make sizes multiples of 8.",
         [XP_PYTORCH] =
             "Run the model under `torch.autocast(\"cuda\", torch.float16)`, and make sizes multiples of 8."},
    [XP_FIX_SHORT_WARM_UP] = {"Record more steps, or start the capture after the first."},
    [XP_FIX_EAGER_INFERENCE] =
        {"Compile the model, or capture it as a graph.",
         [XP_TENSORFLOW] = "Remove `run_eagerly=True` from `model.compile`, or put `@tf.function` on the step.",
         [XP_JAX] = "Put `@jax.jit` on the whole step.",
         [XP_PYTORCH] = "Use `torch.compile(model)`, or larger batches."},
    [XP_FIX_INFERENCE_MEMORY] = {"Use smaller batches, a smaller cache, or 16-bit or quantised weights."},
    [XP_FIX_INFERENCE_COLLECTIVES] = {"Spread the model over fewer devices or faster links, or use larger batches."},
};

const char *xp_fix_wording(xp_fix fix, xp_framework framework) {
    return fixes[fix][framework] ? fixes[fix][framework] : fixes[fix][XP_ANY_FRAMEWORK];
}

const char *const xp_stage_remedies[XP_STAGE_TYPE_COUNT] = {
    [XP_STAGE_OTHER] = "Make it cheaper, or run it ahead of the steps.",
    [XP_STAGE_LOADER] = "Give the loader `num_workers`, or more of them.",
    [XP_STAGE_LOADER_WITH_WORKERS] = "Raise the loader's `num_workers`, or make this stage cheaper.",
    [XP_STAGE_PARALLEL_MAP] =
        "Map whole batches, after `.batch`, raise its `num_parallel_calls`, or `.cache()` its result.",
    [XP_STAGE_MAP] = ("Run it in parallel, with `.map(f, num_parallel_calls=tf.data.AUTOTUNE)`, map whole batches, "
                      "after `.batch`, or `.cache()` its result."),
    [XP_STAGE_READ] = "Read several files at once, with `.interleave(read, num_parallel_calls=tf.data.AUTOTUNE)`.",
    [XP_STAGE_INTERLEAVE] = "Use `.interleave` with a higher `cycle_length` and `num_parallel_calls`.",
    [XP_STAGE_SEQUENTIAL] = "It takes one element at a time: make it cheaper, or `.cache()` its result.",
    [XP_STAGE_SHUFFLE] = "Its buffer is slow to fill: lower `buffer_size`.",
    [XP_STAGE_GENERATOR] =
        "A Python generator runs on one thread: move its work into a parallel `.map`, or give a `PyDataset` `workers`.",
};
