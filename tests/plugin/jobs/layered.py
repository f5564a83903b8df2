"""usage: layered.py keras|jax|pytorch LOGDIR

Trains a model whose layer `wide` has 16 times the arithmetic of `narrow`, for six steps, into LOGDIR/sound. Then again
into LOGDIR/leaky, where each step keeps one more tensor the size of a batch. Tests find lines by their comments.
"""

import os
import sys
from typing import Any

BATCH, WIDTH, NARROW, STEPS = 256, 512, 32, 6
kept: list[Any] = []


def train_keras(logdir: str, leaks: bool) -> None:
    os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "true"
    import keras
    import tensorflow as tf

    # Ops that race would be given blocks of other sizes in each step, which moves the steps' floors.
    tf.config.threading.set_inter_op_parallelism_threads(1)
    wide, narrow = keras.layers.Dense(WIDTH, name="wide"), keras.layers.Dense(NARROW, name="narrow")
    model = keras.Sequential([keras.Input((WIDTH,)), wide, narrow], name="net")
    optimizer = keras.optimizers.Adam()

    @tf.function
    def train(batch: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(batch) ** 2)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return tf.tanh(batch * loss, name="summary")

    batch = tf.random.normal((BATCH, WIDTH))
    train(batch)
    with tf.profiler.experimental.Profile(logdir):
        for step in range(STEPS):
            with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
                kept.append(train(batch))
                if not leaks:
                    kept.clear()


def train_jax(logdir: str, leaks: bool) -> None:
    import jax
    from jax import numpy as jnp

    def loss(weights: Any, batch: Any) -> Any:
        with jax.named_scope("net"):
            with jax.named_scope("wide"):
                hidden = batch @ weights[0]  # the wide product
            with jax.named_scope("narrow"):
                output = jnp.tanh(hidden) @ weights[1]  # the narrow product
        return jnp.mean(output**2)

    @jax.jit
    def train(weights: Any, batch: Any) -> Any:
        gradients = jax.grad(loss)(weights, batch)
        with jax.named_scope("optimizer"):
            return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)]

    batch = jnp.ones((BATCH, WIDTH))
    weights = train([jnp.ones((WIDTH, WIDTH)), jnp.ones((WIDTH, NARROW))], batch)
    jax.block_until_ready(weights)
    with jax.profiler.trace(logdir):
        for step in range(STEPS):
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                weights = jax.block_until_ready(train(weights, batch))


def train_pytorch(logdir: str, leaks: bool) -> None:
    import time

    import torch
    from torch import nn, profiler

    class Wide(nn.Linear):
        def forward(self, batch: Any) -> Any:  # the wide layer
            return super().forward(batch)

    class Narrow(nn.Linear):
        pass

    def summarise(batch: Any) -> None:  # the leaking function
        time.sleep(0.02)
        kept.append(torch.tanh(batch))
        if not leaks:
            kept.clear()

    torch.set_num_threads(1)
    model = nn.Sequential(Wide(WIDTH, WIDTH), Narrow(WIDTH, NARROW))
    optimizer = torch.optim.Adam(model.parameters())
    batch = torch.randn(BATCH, WIDTH)
    with profiler.profile(
        schedule=profiler.schedule(wait=0, warmup=0, active=STEPS, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(logdir),
        record_shapes=True,
        with_stack=True,
        profile_memory=True,
    ) as profile:
        for _ in range(STEPS):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
            summarise(batch)
            profile.step()


if __name__ == "__main__":
    trainer = {"keras": train_keras, "jax": train_jax, "pytorch": train_pytorch}[sys.argv[1]]
    trainer(f"{sys.argv[2]}/sound", False)
    if trainer is not train_jax:  # it records no allocations on a CPU
        trainer(f"{sys.argv[2]}/leaky", True)
