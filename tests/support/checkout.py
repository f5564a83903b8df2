"""The checkout under test, and what its `./dev` provides."""

import functools
import os
import subprocess
from pathlib import Path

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
