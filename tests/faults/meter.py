"""Runs one program of the suite, in blocks of steps: each is timed, and the middle one is captured.

usage: PROGRAMS.py NAME faulty|fixed LOGDIR. It waits for a line before each block, so that twins can take turns, and
prints the block's mean step in seconds.
"""

import sys
import time

import xplainer

BLOCKS, SETTLING, MEASURED = 5, 4, 8
BLOCK = SETTLING + MEASURED
STEPS = BLOCKS * BLOCK


class Meter:
    def __init__(self, level="L1"):
        self.profiler = xplainer.Profiler(sys.argv[3], run="run", level=level)

    def before(self, step, result=None):
        block, place = divmod(step, BLOCK)
        if place in (0, SETTLING) and hasattr(result, "block_until_ready"):
            result.block_until_ready()
        if place == 0 and block:
            seconds = (time.perf_counter() - self.start) / MEASURED
            if block - 1 == BLOCKS // 2:
                self.profiler.stop()
            print(seconds, flush=True)
        if place == 0:
            print("ready", flush=True)
            sys.stdin.readline()
        if place == SETTLING:
            if block == BLOCKS // 2:
                self.profiler.start()
            self.start = time.perf_counter()


def run(step, **options):
    meter, result = Meter(**options), None
    for i in range(STEPS):
        meter.before(i, result)
        with xplainer.step(i):
            result = step(i)
    meter.before(STEPS, result)


def fit(model, data, callbacks=()):
    import keras

    meter = Meter()
    clock = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: meter.before(batch))
    model.fit(data, steps_per_epoch=STEPS + 1, callbacks=[clock, *callbacks], verbose=0)


def main(programs):
    programs[sys.argv[1]](fixed=sys.argv[2] == "fixed")
