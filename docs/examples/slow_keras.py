"""A slow model, for the tutorial: python slow_keras.py LOGDIR [--cache] [--graph]"""

import sys

import keras
import numpy as np
import tensorflow as tf

import xplainer


def load(_):
    """Stands for reading and decoding a batch of files."""
    image = tf.image.resize(tf.random.uniform([32, 64, 64, 1]), [640, 640], "bicubic")
    return tf.reshape(tf.image.resize(image, [16, 16]), [32, -1]), np.arange(32) % 10


data = tf.data.Dataset.range(4).map(load, num_parallel_calls=1)
if "--cache" in sys.argv:
    data = data.cache()

model = keras.Sequential([keras.layers.Dense(64, activation="relu") for _ in range(3)] + [keras.layers.Dense(10)])
model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(True), run_eagerly="--graph" not in sys.argv)
profile = xplainer.KerasCallback(sys.argv[1], profile_batch=(10, 20))
model.fit(data.repeat(), steps_per_epoch=20, shuffle=False, verbose=2, callbacks=[profile])
