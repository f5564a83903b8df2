"""Measures one program on a GPU: with a stopwatch, under a capture, and under its framework's own profiler.

usage: PROGRAMS.py NAME faulty|fixed|model FOLDER. It warms up, prints a line, and waits for one, so that many programs
can start at once and then have the GPU in turn. It leaves a logdir in FOLDER, with truth.json.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import xplainer

WARM_UP, BLOCKS, TIMED, CAPTURED = 10, 3, 12, 6


def measure(step, wait, count_work, facts=None, **options):
    """`wait` returns once the GPU is idle. `count_work` runs a function under the framework's profiler."""
    folder = Path(sys.argv[3])

    def run(count):
        """The mean step in microseconds."""
        wait()
        start = time.perf_counter()
        for number in range(count):
            with xplainer.step(number):
                step()
        wait()
        return (time.perf_counter() - start) / count * 1e6

    run(WARM_UP)
    print("ready", flush=True)
    sys.stdin.readline()
    run(WARM_UP)
    blocks = [run(TIMED) for _ in range(BLOCKS)]
    with xplainer.Profiler(folder, run="run", **options):
        captured = run(CAPTURED)
    truth = {"step_us": statistics.median(blocks), "blocks_us": blocks, "steps": CAPTURED, "captured_step_us": captured}
    truth |= count_work(lambda: run(CAPTURED)) | (facts or {})
    (folder / "truth.json").write_text(json.dumps(truth, indent=1))


def main(programs):
    name, variant = sys.argv[1:3]
    if variant == "model":
        programs[name]()
    else:
        programs[name](fixed=variant == "fixed")
