"""Tells the extension which folders hold libraries. It takes site-packages for one, and the rest for the user's."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from xplainer import _native

# These are libraries even where they run from a checkout.
_FRAMEWORKS = (
    *("accelerate", "flax", "jax", "jaxlib", "keras", "lightning", "numpy", "optax", "pytorch_lightning"),
    *("tensorflow", "tf_keras", "torch", "torchvision", "transformers", "xplainer"),
)

_known: set[str] = set()


def user_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """From that one outwards."""
    while frame:
        if _native.is_user_file(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def find_first() -> None:
    """Quick enough for the start of any process."""
    _add(Path(os.__file__).parent, is_users=False)
    if (scripts := Path(sys.executable or "").parent).name == "bin":
        _add(scripts, is_users=False)
    for name in _FRAMEWORKS:
        if file := getattr(sys.modules.get(name), "__file__", None):
            _add(Path(file).parent, is_users=False)


def find_all() -> None:
    find_first()
    for folder in [folder for folder in sys.path[1:] if isinstance(folder, str) and folder not in _known]:
        _known.add(folder)
        with contextlib.suppress(OSError):
            _survey(Path(folder).absolute())


def _add(folder: Path, is_users: bool) -> None:
    if (prefix := f"{folder}/") not in _known:
        _known.add(prefix)
        _native.add_folder(prefix, is_users)


def _survey(folder: Path) -> None:
    """As `pip install --target` fills one. The user's scripts may lie beside the packages."""
    is_site = folder.name in ("site-packages", "dist-packages")
    for record in folder.glob("*.dist-info"):
        is_users = _is_from_a_local_project(record)
        if is_users or not is_site:
            for package in _packages_in(record):
                _add(folder / package, is_users and package not in _FRAMEWORKS)


def _read(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def _is_from_a_local_project(record: Path) -> bool:
    """As after `pip install .`, which is also how conda's packages are built."""
    return '"dir_info"' in _read(record / "direct_url.json") and "conda" not in _read(record / "INSTALLER")


def _packages_in(record: Path) -> set[str]:
    tops = {line.partition("/")[0] for line in _read(record / "RECORD").splitlines() if "/" in line}
    return set(filter(str.isidentifier, tops))
