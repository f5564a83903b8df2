"""An ordinary, unmarked training script. With --seconds it prints how many steps fit in that time, start-up and all.

Usage: minute.py pytorch|tensorflow|jax STEPS | --seconds SECONDS
"""

import sys
import time

began = time.perf_counter()
framework, calibrates = sys.argv[1], sys.argv[2] == "--seconds"
steps = 400 if calibrates else int(sys.argv[2])
ends = []

import numpy as np  # noqa: E402

random = np.random.default_rng(0)
images, labels = random.random((4096, 28, 28, 1), np.float32), random.integers(10, size=4096)
BATCH = 64


def train_pytorch():
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten())
    model.extend([nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 10)])
    optimizer = torch.optim.Adam(model.parameters())
    data = torch.utils.data.TensorDataset(torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels))
    sampler = torch.utils.data.RandomSampler(data, num_samples=steps * BATCH)
    for x, y in torch.utils.data.DataLoader(data, BATCH, sampler=sampler):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
        ends.append(time.perf_counter())


def train_tensorflow():
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for filters in 16, 32:
        model.add(keras.layers.Conv2D(filters, 3, activation="relu"))
        model.add(keras.layers.MaxPooling2D())
    model.add(keras.layers.Flatten())
    model.add(keras.layers.Dense(10))
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    data = tf.data.Dataset.from_tensor_slices((images, labels)).repeat().batch(BATCH).prefetch(2)
    # At the end, `fit` can wait for the autotuner's next round, which may be a minute away.
    options = tf.data.Options()
    options.autotune.enabled = False
    data = data.with_options(options)
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter()))
    model.fit(data, steps_per_epoch=steps, callbacks=[clock], verbose=0, shuffle=False)


def train_jax():
    import jax

    def loss(weights, x, y):
        x = x.reshape(len(x), -1)
        for weight in weights[:-1]:
            x = jax.nn.relu(x @ weight)
        return -jax.nn.log_softmax(x @ weights[-1])[np.arange(len(y)), y].mean()

    @jax.jit
    def update(weights, x, y):
        value, gradients = jax.value_and_grad(loss)(weights, x, y)
        return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)], value

    weights = [random.normal(0, 0.03, shape).astype(np.float32) for shape in ((784, 1024), (1024, 1024), (1024, 10))]
    for _ in range(steps):
        chosen = random.integers(len(images), size=BATCH)
        weights, value = update(weights, images[chosen], labels[chosen])
        value.block_until_ready()
        ends.append(time.perf_counter())


{"pytorch": train_pytorch, "tensorflow": train_tensorflow, "jax": train_jax}[framework]()
if calibrates:
    half = steps // 2
    step = (ends[-1] - ends[-1 - half]) / half
    print(max(steps + round((float(sys.argv[3]) - (ends[-1] - began)) / step), 20))
