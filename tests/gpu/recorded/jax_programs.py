import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import measuring
import numpy as np


def count_work(run):
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            run()
        (file,) = Path(folder).rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(file)).planes
        lines = [line for plane in planes if plane.name == "/device:GPU:0" for line in plane.lines]
        events = [event for line in lines if line.name.startswith("Stream") for event in line.events]
        kernels = [event.duration_ns / 1000 for event in events if "kernel_details" in dict(event.stats)]
    counts = {"kernels": len(kernels), "kernel_us": sum(kernels)}
    return counts | {"gpu": jax.devices()[0].device_kind, "framework": f"JAX {jax.__version__}"}


def normal(shape, dtype=jnp.bfloat16):
    return jax.random.normal(jax.random.key(0), shape, dtype) / shape[-1] ** 0.5


def loss_of(weights, x):
    for layer in weights:
        x = jnp.tanh(x @ layer)
    return jnp.mean(x * x)


def update(weights, x):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x)
    return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)], loss


def train(function, batch, width=4096, depth=4, dtype=jnp.bfloat16, reads_loss=False):
    weights = [normal((width, width), dtype) for _ in range(depth)]

    def step():
        weights[:], loss = function(weights, batch())
        return float(loss) if reads_loss else loss

    measuring.measure(step, lambda: jax.block_until_ready(weights), count_work)


def no_jit(fixed):
    x = normal((1024, 1024))
    train(jax.jit(update) if fixed else update, lambda: x, width=1024)


def read_loss(fixed):
    """Reading each step's loss keeps the next batch from being prepared meanwhile."""
    x = normal((8192, 4096))

    def prepare():
        time.sleep(0.003)
        return x

    train(jax.jit(update), prepare, reads_loss=not fixed)


def same_upload(fixed):
    """A batch that never changes is sent from the host in each step."""
    x = normal((8192, 4096))
    x = x if fixed else np.asarray(x)
    train(jax.jit(update), lambda: x)


def float32(fixed):
    jax.config.update("jax_default_matmul_precision", "tensorfloat32" if fixed else "highest")
    x = normal((4096, 4096), jnp.float32)
    train(jax.jit(update), lambda: x, dtype=jnp.float32)


def jit_in_loop(fixed):
    x = normal((1024, 1024))
    train(jax.jit(update) if fixed else lambda *args: jax.jit(lambda *args: update(*args))(*args), lambda: x, 1024, 1)


measuring.main(globals())
