"""Records the programs on a GPU of 80 GB or more. Needs xplainer installed, PyTorch, JAX and nvcc.

usage: record.py FOLDER [PROGRAM...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from programs import PROGRAMS

HERE = Path(__file__).resolve().parent


def record_python(folder: Path, names: list[str]) -> bool:
    """All warm up at once, and are then measured one at a time."""
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
    jobs = []
    for program in PROGRAMS:
        for variant in program.variants if not names or str(program) in names else []:
            logdir = folder / str(program) / variant
            command = [sys.executable, f"{program.framework}_programs.py", program.name, variant, logdir]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            jobs.append(subprocess.Popen(command, cwd=HERE, env=environment, text=True, **pipes))
    for job in jobs:
        job.stdout.readline()
    for job in jobs:
        print(*job.args[1:4], flush=True)
        job.communicate("\n")
    return not any(job.returncode for job in jobs)


def record_cuda(folder: Path) -> None:
    program, logdir = folder / "streams", folder / "cuda_streams/model"
    subprocess.run(["nvcc", "-O2", "-arch=native", "-o", program, HERE / "streams.cu", "-ldl"], check=True)
    plain = subprocess.check_output([program])
    captured = subprocess.check_output(["xplainer", "capture", "--logdir", logdir, "--run", "run", "--", program])
    truth = {"step_us": float(plain), "captured_step_us": float(captured)}
    (logdir / "truth.json").write_text(json.dumps(truth, indent=1))
    program.unlink()


if __name__ == "__main__":
    folder, names = Path(sys.argv[1]).resolve(), sys.argv[2:]
    folder.mkdir(parents=True)
    if not names or "cuda_streams" in names:
        record_cuda(folder)
    sys.exit(not record_python(folder, names))
