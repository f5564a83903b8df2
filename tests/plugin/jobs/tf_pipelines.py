"""Records one run for each of several tf.data pipelines with a known slow stage. Usage: tf_pipelines.py LOGDIR"""

import sys
import time
from collections.abc import Callable

import tensorflow as tf

SLOW = 0.04


def pause(seconds: float) -> Callable[[tf.Tensor], tf.Tensor]:
    def sleep(x: object) -> object:
        time.sleep(seconds)
        return x

    return lambda x: tf.ensure_shape(tf.numpy_function(sleep, [x], x.dtype), x.shape)


def passes(seconds: float) -> Callable[[tf.Tensor], tf.Tensor]:
    return lambda x: tf.reduce_all(pause(seconds)(x) >= 0)


def record(name: str, dataset: tf.data.Dataset, step_seconds: float = 0) -> None:
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    batches = iter(dataset.with_options(options))
    next(batches)
    time.sleep(2 * step_seconds)
    with tf.profiler.experimental.Profile(f"{sys.argv[1]}/{name}"):
        for number in range(8):
            with tf.profiler.experimental.Trace("train", step_num=number, _r=1):
                next(batches)
                time.sleep(step_seconds)


numbers = tf.data.Dataset.range(1000)
record("map", numbers.filter(passes(0)).map(pause(SLOW / 2)).batch(2))
record("map_prefetched", numbers.filter(passes(0)).map(pause(SLOW / 2)).batch(2).prefetch(1))
record("filter_prefetched", numbers.filter(passes(SLOW / 2)).map(pause(0)).batch(2).prefetch(1))
record("parallel_map", numbers.filter(passes(0)).map(pause(SLOW), num_parallel_calls=2).batch(2).prefetch(1))
record("hidden", numbers.filter(passes(0)).map(pause(SLOW / 8)).batch(2).prefetch(2), step_seconds=3 * SLOW)
with tf.io.TFRecordWriter(records := f"{sys.argv[1]}/data.tfrecord") as writer:
    for _ in range(100):
        writer.write(b"record")
files = tf.data.Dataset.from_tensor_slices([records] * 4)
read = files.interleave(
    lambda file: tf.data.TFRecordDataset(file).map(pause(SLOW)), cycle_length=2, num_parallel_calls=2
)
record("interleave", read.batch(4))
