"""Runs a program and its twin by turns, so that a change in the machine's speed falls on both."""

import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path

from faults.suite import ENVS, VARIANTS, Fault
from support.checkout import env_python

BLOCKS = 5  # as in meter.py, which needs the package


def start(stack: ExitStack, fault: Fault, logdir: Path, environment: dict[str, str]) -> list[subprocess.Popen[str]]:
    command = [env_python(ENVS[fault.framework]), f"{fault.framework}_faults.py", fault.name, logdir.name, logdir]
    log = stack.enter_context(logdir.with_suffix(".log").open("w"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
    meeting = {"WORLD_SIZE": str(fault.ranks), "MEETING": f"{logdir}.ranks", "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [meeting | {"RANK": str(rank)} for rank in range(fault.ranks)] if fault.ranks > 1 else [{}]
    folder = Path(__file__).parent
    jobs = (subprocess.Popen(command, cwd=folder, env=environment | rank, text=True, **pipes) for rank in ranks)
    started = [stack.enter_context(job) for job in jobs]
    for job in started:
        stack.callback(job.stdin.close)  # all before any is waited for, since ranks end together
    return started


def hear(jobs: list[subprocess.Popen[str]]) -> str:
    lines = [job.stdout.readline() for job in jobs]
    if not all(lines):
        raise RuntimeError(Path(f"{jobs[0].args[-1]}.log").read_text()[-2000:])
    return lines[0]


def run_block(jobs: list[subprocess.Popen[str]]) -> float:
    for job in jobs:
        print(file=job.stdin, flush=True)
    seconds = float(hear(jobs))
    hear(jobs)
    return seconds


def record(fault: Fault, folder: Path, environment: dict[str, str]) -> float:
    """Leaves a logdir in `folder` for each variant. Returns the percentage of a step that the fix saves, unprofiled."""
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        twins = [start(stack, fault, folder / variant, environment) for variant in VARIANTS]
        for jobs in twins:
            hear(jobs)
        blocks = [[run_block(jobs) for jobs in twins] for _ in range(BLOCKS)]
    del blocks[BLOCKS // 2]
    return statistics.median(100 * (1 - fixed / faulty) for faulty, fixed in blocks)
