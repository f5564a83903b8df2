"""Compares the collector with torch.profiler on a real GPU. Needs only PyTorch.

Usage: against_torch.py kernels|overhead LIBRARY HARDWARE. Each measurement has a process of its own, since PyTorch
never lets go of CUPTI.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

SKIPPED = 77
ROUNDS = 5


def skip(reason: str) -> NoReturn:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


try:
    import torch
except ImportError:
    skip(f"{sys.executable} has no PyTorch; name one that has with -DPython_EXECUTABLE")


@contextlib.contextmanager
def xplainer(library: str, folder: Path) -> Iterator[None]:
    collector = ctypes.CDLL(library)
    collector.xp_capture_start.restype = ctypes.c_void_p
    capture = collector.xp_capture_start((ctypes.c_char_p * 5)(b"logdir", bytes(folder), b"level", b"L1", None))
    assert capture
    yield
    assert collector.xp_capture_stop(ctypes.c_void_p(capture)) & 0xFF


@contextlib.contextmanager
def pytorch(_: str, folder: Path) -> Iterator[None]:
    """With the GPU's events alone, which is the least that it can cost."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        yield
    profiler.export_chrome_trace(str(folder / "trace.json"))


def make_step(width: int) -> Callable[[], None]:
    torch.manual_seed(0)
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(width, width), torch.nn.GELU())]
    model, batch = torch.nn.Sequential(*layers).cuda(), torch.randn(width, width, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def measure(tool: str, library: str, folder: str, width: str, steps: str) -> None:
    """Prints the seconds that the steps took."""
    step = make_step(int(width))
    for _ in range(int(steps)):
        step()
    torch.cuda.synchronize()
    tools = {"xplainer": xplainer, "pytorch": pytorch, "none": lambda *_: contextlib.nullcontext()}
    with tools[tool](library, Path(folder)):
        began = time.perf_counter()
        for _ in range(int(steps)):
            step()
        torch.cuda.synchronize()
        print(time.perf_counter() - began)


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def run(tool: str, library: str, folder: str, width: int, steps: int) -> float:
    return float(output(sys.executable, __file__, "measure", tool, library, folder, width, steps).split()[-1])


def kernels_of(tool: str, library: str, hardware: str) -> tuple[int, float]:
    """Their count and microseconds, in a model whose kernels are long."""
    with tempfile.TemporaryDirectory() as folder:
        run(tool, library, folder, width=2048, steps=100)
        if tool == "xplainer":
            count, nanoseconds = output(hardware, "kernels-in", f"{folder}/plugins/profile/*/*.xplane.pb").split()
            return int(count), float(nanoseconds) / 1000
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
        durations = [event["dur"] for event in events if event.get("cat") == "kernel"]
        return len(durations), sum(durations)


def compare_kernels(library: str, hardware: str) -> bool:
    rounds = [[kernels_of(tool, library, hardware) for tool in ("xplainer", "pytorch")] for _ in range(ROUNDS)]
    counts = {count for pair in rounds for count, _ in pair}
    ratio = statistics.median(ours[1] / theirs[1] for ours, theirs in rounds)
    print(f"kernels: {sorted(counts)}; xplainer's time is {ratio:.4f} of torch.profiler's")
    return len(counts) == 1 and min(counts) > 0 and abs(ratio - 1) <= 0.02


def compare_overhead(library: str, _: str) -> bool:
    """By the median time of a model that waits for its launches."""
    seconds: dict[str, list[float]] = {"none": [], "xplainer": [], "pytorch": []}
    for _round in range(ROUNDS):
        for tool, times in seconds.items():
            with tempfile.TemporaryDirectory() as folder:
                times.append(run(tool, library, folder, width=64, steps=2000))
    plain, ours, theirs = map(statistics.median, seconds.values())
    print(f"overhead: xplainer {ours / plain - 1:.1%}, torch.profiler {theirs / plain - 1:.1%}; seconds: {seconds}")
    return ours <= theirs


if __name__ == "__main__":
    what, *arguments = sys.argv[1:]
    if not torch.cuda.is_available() or not torch.version.cuda:
        skip("PyTorch finds no NVIDIA GPU")
    if what == "measure":
        measure(*arguments)
    else:
        sys.exit(not {"kernels": compare_kernels, "overhead": compare_overhead}[what](*arguments))
