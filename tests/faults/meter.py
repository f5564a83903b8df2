"""Runs one program of the suite: steps that warm it up, steps that are timed with no profiler, steps that are captured.

usage: PROGRAMS.py NAME faulty|fixed LOGDIR. Prints the timed steps' mean, in seconds.
"""

import sys
import time

import xplainer

WARM_UP, TIMED, CAPTURED = 6, 24, 8
STEPS = WARM_UP + TIMED + CAPTURED


def run(step, level="L1"):
    for i in range(WARM_UP):
        step(i)
    start = time.perf_counter()
    for i in range(WARM_UP, WARM_UP + TIMED):
        result = step(i)
    finish(result)
    print((time.perf_counter() - start) / TIMED)
    with xplainer.Profiler(sys.argv[3], run="run", level=level):
        for i in range(WARM_UP + TIMED, STEPS):
            with xplainer.step(i):
                result = step(i)
        finish(result)


def finish(result):
    if hasattr(result, "block_until_ready"):
        result.block_until_ready()


def fit(model, *data, callbacks=(), **options):
    import keras

    starts = []
    clock = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda *_, **__: starts.append(time.perf_counter()))
    capture = xplainer.KerasCallback(sys.argv[3], profile_batch=(STEPS - CAPTURED + 2, STEPS + 1), run="run")
    model.fit(*data, steps_per_epoch=STEPS + 2, callbacks=[clock, capture, *callbacks], verbose=0, **options)
    print((starts[WARM_UP + TIMED] - starts[WARM_UP]) / TIMED)


def main(programs):
    programs[sys.argv[1]](fixed=sys.argv[2] == "fixed")
