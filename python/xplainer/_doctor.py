"""The checks of `xplainer doctor` that need Python: TensorBoard, and the hooks. Each tries the real thing, in a process
of its own, with the user's environment variables."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata, util
from pathlib import Path
from typing import Literal, NamedTuple

from xplainer import _helper

_OLDEST_TENSORBOARD = (2, 2)  # earlier ones have a Profile tab of their own, which clashes with ours
_PATIENCE_SECONDS = 180

_START_TENSORBOARD = """
import tensorboard.main
from tensorboard import default
default.get_plugins()
import xplainer._tensorboard.plugin
"""
_FIND_PACKAGE = "from importlib import metadata; metadata.version('xplainer')"
_LIST_LIBRARIES = "\nprint(open('/proc/self/maps').read())"
_START_TENSORFLOW = """
import tensorflow as tf
tf.profiler.experimental.start("logs")
tf.profiler.experimental.stop(save=False)
"""
# The hook keeps its failures to itself, so as never to disturb a job.
_START_JAX = """
import logging, jax
failures = []
class Keep(logging.Handler):
    def emit(self, record):
        failures.append(repr(record.exc_info[1]) if record.exc_info else record.getMessage())
logging.getLogger("jax_plugins.xplainer").setLevel(logging.DEBUG)
logging.getLogger("jax_plugins.xplainer").addHandler(Keep())
jax.devices()
if failures:
    raise SystemExit(failures[0])
"""


class _Finding(NamedTuple):
    kind: Literal["ok", "note", "problem"]
    topic: str
    text: str
    fix: str = ""


class _Outcome(NamedTuple):
    output: str
    failure: str | None


def _attempt(code: str, python: str = sys.executable) -> _Outcome:
    """Runs in an empty folder, so that nothing is imported from the user's, and leaves the GPUs alone."""
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    try:
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                [python, "-c", code],
                cwd=folder,
                env=environment,
                capture_output=True,
                errors="replace",
                timeout=_PATIENCE_SECONDS,
            )
    except subprocess.TimeoutExpired:
        return _Outcome("", f"it was still starting after {_PATIENCE_SECONDS} s")
    except OSError as error:
        return _Outcome("", str(error))
    lines = done.stderr.strip().splitlines() or [f"it ended with status {done.returncode}"]
    cause = next((line for line in reversed(lines) if re.match(r"[\w.]+Error\b", line)), lines[-1])
    return _Outcome(done.stdout, cause if done.returncode else None)


def _pip(arguments: str, python: str = sys.executable) -> str:
    return f"`{shlex.quote(python)} -m pip {arguments}`"


def _interpreter_of(script: str) -> str | None:
    """The Python that a script of pip's, uv's or conda's names: after `#!`, or after `exec` if its path is awkward."""
    try:
        with Path(script).open(errors="replace") as file:
            head = file.read(4096)
    except OSError:
        return None
    match = re.match(r"""#!(/\S*python[\d.]*)\s|#!/bin/sh\n'''exec' ["']?(/.*?python[\d.]*)["']? """, head)
    return (match[1] or match[2]) if match else None


def _check_command() -> Iterator[_Finding]:
    script = shutil.which("tensorboard")
    python = _interpreter_of(script) if script else None
    if not python or Path(python).parent.resolve() == Path(sys.executable).parent.resolve():
        return
    if _attempt(_FIND_PACKAGE, python).failure:
        text = f"`tensorboard` is {script}, from another environment, which lacks xplainer."
        fix = f"Install xplainer there too, with {_pip('install', python)}, or activate {sys.prefix}."
        yield _Finding("problem", "TensorBoard", text, fix)


def _check_start() -> Iterator[_Finding]:
    version = next(filter(None, map(_version_of, ("tensorboard", "tb-nightly"))), None)
    upgrade = f"Run {_pip('install --upgrade tensorboard')}."
    if not version:
        fix = f"Run {_pip('install tensorboard')}, or use `xplainer view`, which needs none."
        yield _Finding("note", "TensorBoard", f"It is not installed in {sys.prefix}.", fix)
    elif tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_TENSORBOARD:
        yield _Finding("problem", "TensorBoard", f"{version} is too old for this plugin.", upgrade)
    elif failure := _attempt(_START_TENSORBOARD).failure:
        if "pkg_resources" in failure:
            older = _pip("install 'setuptools<81'")
            upgrade += f" If TensorFlow holds it back, run {older}, which still has that module."
        yield _Finding("problem", "TensorBoard", f"{version} cannot start: {failure}", upgrade)
    elif not metadata.entry_points(group="tensorboard_plugins", name="xplainer"):
        yield _Finding("problem", "TensorBoard", "The plugin is not registered.", "Install xplainer again.")
    else:
        yield _Finding("ok", "TensorBoard", f"{version} starts, and finds the plugin.")


def _version_of(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _check_rivals() -> Iterator[_Finding]:
    owners = {
        point.dist.name for point in metadata.entry_points(group="tensorboard_plugins", name="profile") if point.dist
    }
    if names := " ".join(sorted(owners)):
        text = f"{names} has the Profile tab, so ours is named xplainer, at /#xplainer."
        yield _Finding("note", "Other plugin", text, f"To give ours the tab, run {_pip(f'uninstall {names}')}.")


def _check_hook(framework: str, module: str, start: str, pattern: str, remedy: str) -> Iterator[_Finding]:
    if not util.find_spec(module):
        return
    recorded = [Path(file.locate()) for file in metadata.files("xplainer") or () if file.match(pattern)]
    if not recorded or not recorded[0].is_file():
        text = "Its hook is missing, so its captures lack the system's counters."
        yield _Finding("problem", framework, text, "Install xplainer again.")
        return
    hook, outcome = recorded[0], _attempt(start + _LIST_LIBRARIES)
    if outcome.failure:
        culprit = "xplainer" if hook.name in outcome.failure else f"{module} and xplainer"
        text = f"It does not start with its hook: {outcome.failure}"
        yield _Finding("problem", framework, text, f"Install {culprit} again.")
    elif hook.name not in outcome.output:
        text = f"It does not load {hook}, so its captures lack the system's counters."
        yield _Finding("problem", framework, text, remedy)
    else:
        yield _Finding("ok", framework, "It loads its hook.")


def _check_plugin_folders() -> Iterator[_Finding]:
    for folder in [Path(packages, "tensorflow-plugins") for packages in sys.path]:
        if folder.is_dir() and all("xplainer" in file.name for file in folder.iterdir()):
            text = f"Since {folder} exists, importing TensorFlow starts CUDA."
            yield _Finding("problem", "TF plugins", text, "Delete it; xplainer does not use it.")


def _findings() -> Iterator[_Finding]:
    checks = [
        _check_command(),
        _check_start(),
        _check_rivals(),
        _check_hook(
            "TensorFlow",
            "tensorflow",
            _START_TENSORFLOW,
            "xplainer/_hooks/*.so",
            f"Install xplainer in the site-packages of {sys.prefix}, where Python reads xplainer.pth.",
        ),
        _check_plugin_folders(),
        _check_hook(
            "JAX",
            "jax",
            _START_JAX,
            "jax_plugins/xplainer/*.so",
            "Delete any jax_plugins/__init__.py, which hides other packages' plugins, and install xplainer again.",
        ),
    ]
    with ThreadPoolExecutor() as pool:
        for started in [pool.submit(list, check) for check in checks]:
            yield from started.result()


def _work(_request: _helper.Request, _progress: _helper.Progress) -> dict[str, object]:
    findings = [{key: re.sub(r"[\t\n]", " ", text) for key, text in found._asdict().items()} for found in _findings()]
    return {"path": ":".join(sys.path), "findings": findings}


if __name__ == "__main__":
    _helper.run(_work)
