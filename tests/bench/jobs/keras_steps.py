"""Trains in pairs of blocks, one plain and one profiled, and prints each block's mean step in seconds.

Usage: keras_steps.py LOGDIR STEPS_A_BLOCK PAIRS_AT_L0 OTHER_PAIRS
"""

import contextlib
import functools
import json
import sys
import time

import keras
import numpy as np
import tensorflow as tf

import xplainer

logdir, (steps, pairs_at_l0, other_pairs) = sys.argv[1], map(int, sys.argv[2:])
layers = keras.layers
model = keras.Sequential([keras.Input((28, 28, 1))])
for filters in 16, 32:
    model.add(layers.Conv2D(filters, 3, activation="relu"))
    model.add(layers.MaxPooling2D())
model.add(layers.Flatten())
model.add(layers.Dense(10))
model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
random = np.random.default_rng(0)
data = tf.data.Dataset.from_tensors((random.random((64, 28, 28, 1), np.float32), random.integers(10, size=64))).repeat()


class Clock(keras.callbacks.Callback):
    def on_train_batch_begin(self, batch, logs=None):
        if batch == 1:  # the first also starts the iterator
            self.start = time.perf_counter()
        self.step = (time.perf_counter() - self.start) / (batch - 1) if batch > 1 else None


def block(profiler) -> float:
    with profiler():
        model.fit(data, steps_per_epoch=steps + 2, callbacks=[clock := Clock()], verbose=0, shuffle=False)
    return clock.step


def pair(profiler, index: int) -> tuple[float, float]:
    """The order alternates, so that a drift in the machine's speed falls on both."""
    if index % 2:
        return block(contextlib.nullcontext), block(profiler)
    profiled = block(profiler)
    return block(contextlib.nullcontext), profiled


def ours(name: str, **options):
    return functools.partial(xplainer.Profiler, f"{logdir}/{name}", steps=steps + 2, **options)


def theirs(**options):
    profiler = tf.profiler.experimental
    return functools.partial(profiler.Profile, f"{logdir}_tensorflow", profiler.ProfilerOptions(**options))


profilers = {
    "L0": ours("L0", level="L0"),
    "L1": ours("L1", level="L1"),
    "sample": ours("sample", level="L1", mode="sample"),
    "L2": ours("L2", level="L2"),
    "TensorFlow's profiler": theirs(),
    "TensorFlow's profiler, with Python calls": theirs(python_tracer_level=1),
}
block(contextlib.nullcontext)
counts = {name: pairs_at_l0 if name == "L0" else other_pairs for name in profilers}
print(json.dumps({name: [pair(profilers[name], i) for i in range(count)] for name, count in counts.items()}))
