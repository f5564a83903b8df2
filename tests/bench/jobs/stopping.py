"""Prints the seconds that a stop takes, ours and torch.profiler's, for each round. Usage: stopping.py LOGDIR EVENTS"""

import json
import sys
import time

import torch

import xplainer

logdir, events = sys.argv[1], int(sys.argv[2])


def stop_time(profiler, span) -> float:
    profiler.start()
    for _ in range(events):
        with span("forward"):
            pass
    start = time.perf_counter()
    profiler.stop()
    return time.perf_counter() - start


def both() -> tuple[float, float]:
    ours = stop_time(xplainer.Profiler(logdir, level="L0"), xplainer.span)
    return ours, stop_time(torch.profiler.profile(), torch.profiler.record_function)


print(json.dumps([both() for _ in range(3)]))
