"""Prints the nanoseconds of a recorded span, and of JAX's, for each round. Usage: python_spans.py LOGDIR ROUNDS"""

import json
import sys
import time

import jax

import xplainer

BURST = 20_000


def cost(span) -> float:
    time.sleep(0.02)  # the writer catches up
    start = time.perf_counter_ns()
    for _ in range(BURST):
        with span("forward"):
            pass
    return (time.perf_counter_ns() - start) / BURST


logdir, rounds = sys.argv[1], int(sys.argv[2])
options = jax.profiler.ProfileOptions()
options.python_tracer_level = 0
with xplainer.Profiler(logdir, level="L0"), jax.profiler.trace(f"{logdir}_jax", profiler_options=options):
    print(json.dumps([(cost(xplainer.span), cost(jax.profiler.TraceAnnotation)) for _ in range(rounds)]))
