"""Runs the suite's programs."""

import subprocess
import tempfile
from pathlib import Path

from faults.suite import ENVS, Fault
from support.checkout import env_python

HERE = Path(__file__).parent


def record(fault: Fault, variant: str, logdir: Path, environment: dict[str, str]) -> float:
    """Leaves a capture in `logdir`, and returns the mean seconds of a step that no profiler watched."""
    command = [env_python(ENVS[fault.framework]), f"{fault.framework}_faults.py", fault.name, variant, logdir]
    with tempfile.TemporaryDirectory() as folder:
        shared = environment | {"MEETING": f"{folder}/ranks", "GLOO_SOCKET_IFNAME": "lo"}
        ranks = [{"RANK": str(rank), "WORLD_SIZE": str(fault.ranks)} for rank in range(fault.ranks)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        jobs = [
            subprocess.Popen(command, cwd=HERE, env=shared | (rank if fault.ranks > 1 else {}), text=True, **pipes)
            for rank in ranks
        ]
        outputs = [job.communicate() for job in jobs]
    for job, (_, errors) in zip(jobs, outputs, strict=True):
        if job.returncode:
            raise RuntimeError(f"{fault} failed: {errors[-2000:]}")
    return float(outputs[0][0].split()[-1])
