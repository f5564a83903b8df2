import time

import keras
import meter
import numpy as np
import tensorflow as tf

BATCH, WIDTH = 512, 512
X, Y = np.random.rand(BATCH, WIDTH).astype("float32"), np.random.randint(10, size=BATCH)


def model(sizes=(1024, 512), **options):
    layers = [keras.layers.Dense(size, activation="relu") for size in sizes]
    network = keras.Sequential([keras.Input([WIDTH]), *layers, keras.layers.Dense(10)])
    network.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True), **options)
    return network


def batches():
    return tf.data.Dataset.from_tensors((X, Y)).repeat()


def slow_map(fixed):
    """Each epoch prepares the same few batches again."""

    def prepare(x, y):
        image = tf.image.resize(x[None, :, :, None], [1536, 1536], "bicubic")
        return tf.image.resize(image, [BATCH, WIDTH])[0, :, :, 0], y

    data = batches().take(3).map(prepare)
    meter.fit(model([128]), (data.cache() if fixed else data).repeat())


def one_reader(fixed):
    """Batches come from slow storage, one at a time."""

    class Storage(keras.utils.PyDataset):
        def __len__(self):
            return 1000

        def __getitem__(self, index):
            time.sleep(0.06)
            return X, Y

    meter.fit(model([512]), Storage(workers=8 if fixed else 1))


def eager(fixed):
    meter.fit(model(run_eagerly=not fixed), batches())


def retracing(fixed):
    """A Python number is part of a function's signature."""
    network = model()

    @tf.function
    def train(x, y, rate):
        with tf.GradientTape() as tape:
            loss = network.compute_loss(y=y, y_pred=network(x))
        for weight, gradient in zip(network.weights, tape.gradient(loss, network.weights), strict=True):
            weight.assign_sub(rate * gradient)
        return loss

    x, y = tf.constant(X), tf.constant(Y)
    meter.run(lambda i: train(x, y, tf.constant(0.01 / (i + 1)) if fixed else 0.01 / (i + 1)))


def busy_callback(fixed):
    def measure(*_, **__):
        return float((X * X).sum()) if fixed else sum(value * value for row in X.tolist() for value in row)

    meter.fit(model(), batches(), callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=measure)])


meter.main(globals())
