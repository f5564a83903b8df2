"""What a worker does with one shard of a run's files. plugin/store/summaries/summaries.h says what those are."""

import dataclasses
import functools
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from xplainer._helper import Refusal
from xplainer._program import find_program
from xplainer._remote.cache import Wanted
from xplainer._remote.head import save_head
from xplainer._remote.store import Store

_program = functools.cache(find_program)


def _run(root: Path, steps: str, names: list[str]) -> tuple[bool, bytes]:
    options = ["--steps", steps] if steps else []
    result = subprocess.run([_program(), "summarise", *options, "--", root, *names], capture_output=True)
    if result.returncode < 0:
        return (
            False,
            f"was not read: on {socket.gethostname()}, xplainer was ended by signal {-result.returncode}".encode(),
        )
    if result.returncode:
        raise Refusal(result.stderr.decode(errors="replace").removeprefix("xplainer: "))
    return True, result.stdout


def _download(url: str, objects: list[Wanted], root: Path) -> None:
    store = Store(url)
    for wanted in objects:
        target = root / wanted.path
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if wanted.is_whole:
                store.download(wanted.name, target, {})
            else:
                save_head(functools.partial(store.read, wanted.name), wanted.size, target)
        except Refusal as refusal:
            target.unlink(missing_ok=True)
            if not isinstance(refusal.__cause__, FileNotFoundError):  # else the summary lists it as missing
                raise Refusal(f"{url}: {refusal}") from None


def summarise(url: str, root: str, steps: str, names: list[str], objects: list[dict[str, Any]]) -> tuple[bool, bytes]:
    """The summary, or false and why this shard has none. What would fail for every shard is raised."""
    if not url:
        if not Path(root).is_dir():
            raise Refusal(f"{root} is not there; workers must have the logdir at the same path, or be given a URL")
        return _run(Path(root), steps, names)
    with tempfile.TemporaryDirectory(prefix="xplainer-") as folder:
        wanted = [dataclasses.replace(one, path=one.path.relative_to(root)) for one in Wanted.parse(objects)]
        _download(url, wanted, Path(folder))
        return _run(Path(folder), steps, names)
