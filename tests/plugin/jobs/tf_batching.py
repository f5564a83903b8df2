"""Serves requests through TensorFlow's batch scheduler, which TensorFlow Serving uses. Usage: tf_batching.py LOGDIR"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

tf.compat.v1.disable_eager_execution()


@tf.nondifferentiable_batch_function(
    num_batch_threads=1, max_batch_size=4, batch_timeout_micros=20_000, allowed_batch_sizes=[4], max_enqueued_batches=99
)
def model(rows: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(tf.matmul(rows, tf.ones([512, 512])))


rows = tf.compat.v1.placeholder(tf.float32, [None, 512])
scores = model(rows)
with tf.compat.v1.Session() as session, ThreadPoolExecutor(3) as clients:

    def ask(_: int) -> object:
        return session.run(scores, {rows: np.ones((1, 512))})

    ask(0)
    with tf.profiler.experimental.Profile(sys.argv[1]):
        list(clients.map(ask, range(12)))
