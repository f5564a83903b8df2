"""How a framework's file gets into the runs of the captures that share it."""

from __future__ import annotations

import collections
import contextlib
import gzip
import itertools
import os
import resource
import shutil
from collections.abc import Iterator
from pathlib import Path

from xplainer._job.capture import Capture
from xplainer._job.frameworks.base import Framework

_numbers: dict[Framework, Iterator[int]] = collections.defaultdict(lambda: itertools.count(1))


def _places(captures: list[Capture]) -> list[tuple[Path, str]]:
    return sorted({(Path(capture.folder), capture.host) for capture in captures})


@contextlib.contextmanager
def spare_descriptors() -> Iterator[None]:
    """Lets a job that has run out of descriptors save its window, as far as its hard limit allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft + 16, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@contextlib.contextmanager
def draft(captures: list[Capture], framework: Framework) -> Iterator[Path]:
    """A name that readers pass over, in the first run."""
    folder, host = _places(captures)[0]
    file = folder / f".{host}_p{os.getpid()}_{framework.title}.tmp"
    try:
        yield file
    finally:
        file.unlink(missing_ok=True)


def compress(file: Path) -> None:
    with file.open("rb") as plain:
        file.unlink()
        with gzip.open(file, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed, 1 << 20)


def publish(file: Path, captures: list[Capture], framework: Framework, ending: str) -> list[Path]:
    def rename(copy: Path, host: str) -> Path:
        names = (f"{host}_p{os.getpid()}_{framework.title.lower()}{n}{ending}" for n in _numbers[framework])
        return copy.rename(next(target for target in map(copy.with_name, names) if not target.exists()))

    first, *others = _places(captures)
    copies = [rename(Path(shutil.copy(file, folder)), host) for folder, host in others]
    return [*copies, rename(file, first[1])]
