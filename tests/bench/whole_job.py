"""What a default capture costs a minute-long job, from its start to its exit.

A shared machine's speed drifts by more than that cost. So the plain job and the captured one take short turns, and
each is timed only while it runs. Both are held to one core, since on several the first to begin is quicker.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.collector import JOBS, slowdown
from bench.report import MB
from support.checkout import env_python

TURN_SECONDS = 0.2  # shorter ones wake the collector more often than a job that runs on would
MAX_PERCENT, MAX_BYTES = 2, 20 * MB
# Left to itself, malloc gives memory back in every step of some runs and not of others, which outweighs any profiler.
STEADY_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


class Job:
    def __init__(self, command: Sequence[object]) -> None:
        self.command = list(map(str, command))
        self.process: subprocess.Popen[bytes] | None = None
        self.seconds = 0.0
        self._ended = threading.Event()

    def _await_end(self, process: subprocess.Popen[bytes]) -> None:
        process.wait()
        self._ended.set()

    def send(self, number: int) -> None:
        if self.process and not self._ended.is_set():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def take_turn(self) -> bool:
        """False once it has ended."""
        start = time.perf_counter()
        if self.process:
            self.send(signal.SIGCONT)
        else:
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen(
                self.command, stdout=quiet, stderr=quiet, env=os.environ | STEADY_MALLOC, start_new_session=True
            )
            threading.Thread(target=self._await_end, args=[self.process], daemon=True).start()
        has_ended = self._ended.wait(TURN_SECONDS)
        if not has_ended:
            self.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - start
        if has_ended and self.process.wait():
            raise SystemExit(f"{self.command} failed")
        return not has_ended


def take_turns(*commands: Sequence[object]) -> list[float]:
    jobs = [Job(command) for command in commands]
    running = jobs
    try:
        while running:
            running = [job for job in running if job.take_turn()]
    finally:
        for job in jobs:
            job.send(signal.SIGKILL)
    return [job.seconds for job in jobs]


def on_core(core: int, command: Sequence[object]) -> list[object]:
    return ["taskset", "--cpu-list", core, *command]


def measure_pair(
    program: Path, plain: Sequence[object], logdir: Path, core: int, index: int
) -> tuple[list[float], int]:
    """The plain and the captured time, and the bytes written."""
    commands = [on_core(core, plain), on_core(core, [program, "capture", "--logdir", logdir, "--", *plain])]
    times = take_turns(*commands) if index % 2 else take_turns(*commands[::-1])[::-1]
    size = sum(file.stat().st_size for file in logdir.glob("plugins/profile/*/*"))
    shutil.rmtree(logdir)
    print(f"{plain[-2]}: {times[0]:.2f} s plain, {times[1]:.2f} s captured", file=sys.stderr)
    return times, size


def run(program: Path, scratch: Path, pair_count: int, seconds: float) -> bool:
    print("## A default capture of a whole job\n")
    print("| Framework | Steps | Plain, s | Slower, % | 95% confidence | Written, MB | Target |")
    print("|---|--:|--:|--:|--:|--:|---|")
    all_met, cores = True, sorted(os.sched_getaffinity(0))
    for framework in "pytorch", "tensorflow", "jax":
        script = [env_python(framework), JOBS / "minute.py", framework]
        calibrate = list(map(str, on_core(cores[0], [*script, "--seconds", seconds])))
        steps = int(subprocess.run(calibrate, env=os.environ | STEADY_MALLOC, capture_output=True, check=True).stdout)
        results = []
        with ThreadPoolExecutor(len(cores)) as pool:
            for first in range(0, pair_count, len(cores)):
                running = [
                    pool.submit(measure_pair, program, [*script, steps], scratch / f"whole_job{index}", core, index)
                    for core, index in zip(cores, range(first, pair_count), strict=False)
                ]
                results += [pair.result() for pair in running]
        pairs, size = [times for times, _ in results], max(size for _, size in results)
        middle, low, high = slowdown(pairs)
        met = high < MAX_PERCENT and size < MAX_BYTES
        all_met &= met
        outcome = "met" if met else "not settled" if low < MAX_PERCENT and size < MAX_BYTES else "MISSED"
        cells = framework, steps, f"{pairs[0][0]:.1f}", f"{middle:+.2f}", f"{low:+.2f} to {high:+.2f}"
        print(f"| {' | '.join(map(str, cells))} | {size / MB:.1f} | {outcome} |", flush=True)
    print()
    return all_met
