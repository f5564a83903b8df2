"""The checkout under test, and what its `./dev` provides."""

import functools
import gzip
import hashlib
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "xplainer-dev"
CHROMIUM = "chromium-headless-shell"


def dev(*args: str | Path) -> str:
    """Runs `./dev` and returns what it printed on stdout."""
    return subprocess.run([ROOT / "dev", *args], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@functools.cache
def env_prefix(name: str) -> Path:
    """The pinned environment tools/envs/<name>.txt, which has no xplainer and must not be changed."""
    return Path(dev("env", name))


def env_python(name: str) -> Path:
    return env_prefix(name) / "bin/python"


def remembered(key: str, compute: Callable[[], Any]) -> Any:
    """A peer's result, as JSON holds it, from the cache that all checkouts share. `key` has all that decides it."""
    file = CACHE / "replies" / hashlib.sha256(key.encode()).hexdigest()[:16]
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_bytes(gzip.compress(json.dumps(compute()).encode(), 1))
        draft.rename(file)
    return json.loads(gzip.decompress(file.read_bytes()))
