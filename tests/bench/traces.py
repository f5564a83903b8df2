"""The large traces, made once and kept outside the checkout: recorded by the real frameworks, or real ones repeated."""

import dataclasses
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from support import checkout
from support.checkout import ROOT, env_prefix, env_python
from support.shared import SHARED

CACHE = checkout.CACHE / "traces"


@dataclasses.dataclass(frozen=True)
class Recipe:
    script: str
    env: str
    steps: int
    suffix: str = ".xplane.pb"
    smallest_bytes: int = 100_000_000


RECIPES = {
    "keras": Recipe("record_keras.py", "tensorflow", 950),
    "jax": Recipe("record_jax.py", "jax", 320),
    "jax-short": Recipe("record_jax.py", "jax", 5, smallest_bytes=0),
    "xla": Recipe("record_xla.py", "jax", 300),
    "pytorch": Recipe("record_pytorch.py", "pytorch", 50, ".pt.trace.json", 200_000_000),
}
GPU_TRACE, GPU_TIMES = SHARED / "traces/public/tf_gpu_multi_worker/plugins/profile/run/worker0.xplane.pb", 60
NAMES = ["keras", "jax", "xla", *(["gpu"] if GPU_TRACE.exists() else []), "pytorch"]


def trace(name: str) -> Path:
    """Returns the file, recording it again only if its script or its framework's pins have changed."""
    if name == "gpu":
        return repeated(GPU_TRACE, GPU_TIMES)
    recipe = RECIPES[name]
    script = Path(__file__).with_name(recipe.script)
    key = hashlib.sha256(f"{recipe.steps} {env_prefix(recipe.env).name} {script.read_text()}".encode()).hexdigest()
    path = CACHE / f"{name}-{key[:10]}{recipe.suffix}"
    if not path.exists():
        print(f"Recording the {name} trace", flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as logdir:
            command = [env_python(recipe.env), script, logdir, str(recipe.steps)]
            subprocess.run(command, env={**os.environ, "TF_CPP_MIN_LOG_LEVEL": "2"}, check=True)
            (recorded,) = Path(logdir).rglob(f"*{recipe.suffix}")
            if recorded.stat().st_size < recipe.smallest_bytes:
                raise SystemExit(f"{recipe} gave only {recorded.stat().st_size:,} bytes; give it more steps")
            recorded.rename(path)
    return path


def repeated(source: Path, times: int, folder: Path = CACHE) -> Path:
    """The trace as if its job had run `times` as long."""
    path = folder / f"{times}x-{source.name}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch) / "draft"
            (_repeat_json if source.suffix == ".json" else _repeat_xspace)(source, times, draft)
            draft.rename(path)
    return path


def _repeat_xspace(source: Path, times: int, path: Path) -> None:
    tool, code = path.with_name("repeat"), Path(__file__).with_name("jobs") / "repeat.c"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, code, "-o", tool], check=True)
    subprocess.run([tool, source, str(times), path], check=True)


def _repeat_json(source: Path, times: int, path: Path) -> None:
    """For PyTorch's traces. Times and ids all move on by the same number, which is more than any of their ranges."""
    head, opening, rest = source.read_bytes().partition(b'"traceEvents": [')
    events, closing, tail = rest.rpartition(b"]")
    parts = re.split(
        rb'("(?:ts|id|External id|Python id|Python parent id|Sequence number)": |ProfilerStep#)(\d+)', events
    )
    numbers = [int(part) for part in parts[2::3]]
    starts = [number for key, number in zip(parts[1::3], numbers, strict=True) if key == b'"ts": ']
    stride = max(max(starts) - min(starts), len(numbers)) + 1000
    with path.open("wb") as file:
        file.write(head + opening)
        for turn in range(times):
            parts[2::3] = [b"%d" % (number + turn * stride) for number in numbers]
            file.write(b"," * (turn > 0) + b"".join(parts))
        file.write(closing + tail)
