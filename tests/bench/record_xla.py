"""usage: record_xla.py LOGDIR STEPS

A deep Transformer in JAX, compiled as a whole with its layers unrolled: one large program, and an event for each of its
instructions.
"""

import sys

import jax
import jax.numpy as jnp

logdir, steps = sys.argv[1], int(sys.argv[2])
batch = jnp.ones((2, 8, 16))
weights = [list(jax.random.normal(key, (6, 16, 16)) / 8) for key in jax.random.split(jax.random.key(0), 48)]


def loss(weights, x):
    for number, (query, key, value, out, up, down) in enumerate(weights):
        with jax.named_scope(f"block_{number}"):
            normal = jax.nn.standardize(x)
            x += jax.nn.softmax((normal @ query) @ (normal @ key).mT) @ (normal @ value) @ out
            x += jax.nn.gelu(jax.nn.standardize(x) @ up) @ down
    return jnp.mean(x**2)


@jax.jit
def train(weights):
    return jax.tree.map(lambda w, g: w - 0.01 * g, weights, jax.grad(loss)(weights, batch))


weights = jax.block_until_ready(train(weights))
with jax.profiler.trace(logdir):
    for step in range(steps):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            weights = jax.block_until_ready(train(weights))
