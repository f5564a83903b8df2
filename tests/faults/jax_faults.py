import gc
import itertools
import time

import jax
import jax.numpy as jnp
import meter
import numpy as np

X = np.random.rand(512, 512).astype("float32")


def start(width=1024, depth=2):
    sizes = [512, *[width] * depth, 10]
    return [jnp.full(shape, 0.001) for shape in itertools.pairwise(sizes)]


def loss_of(weights, x):
    for layer in weights:
        x = jnp.tanh(x @ layer)
    return jnp.mean(x * x)


def update(weights, x):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x)
    return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)], loss


def train(function, batch, weights=None, wait=True, **options):
    state = weights or start()

    def step(i):
        state[:], loss = function(state, batch(i))
        return float(loss) if wait else loss

    meter.run(step, **options)


def new_shapes(fixed):
    """Batches differ in length, unless they are padded."""
    train(jax.jit(update), lambda i: np.pad(X[: 512 - i], [(0, i if fixed else 0), (0, 0)]))


def jit_in_loop(fixed):
    train(jax.jit(update) if fixed else lambda *args: jax.jit(lambda *args: update(*args))(*args), lambda _: X)


def no_jit(fixed):
    x = jnp.asarray(X[:256])
    train(jax.jit(update) if fixed else update, lambda _: x, start(width=256, depth=12))


def read_loss(fixed):
    """Reading each step's loss keeps the next batch from being fetched meanwhile."""

    def fetch(_):
        time.sleep(0.012)
        return X

    train(jax.jit(update), fetch, wait=not fixed)


def same_upload(fixed):
    """A table that never changes is converted and handed over in each step."""
    table = np.random.rand(32768, 512)
    table = jnp.asarray(table) if fixed else table
    train(jax.jit(lambda weights, rows: update(weights, rows[:512])), lambda _: table)


def big_heap(fixed):
    records = [{"tokens": [i]} for i in range(300_000)]

    def batch(i):
        if not fixed:
            gc.collect()
        return X + records[i]["tokens"][0] / 1000

    train(jax.jit(update), batch, level="L2")


meter.main(globals())
