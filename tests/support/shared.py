"""Listing the cases in the shared folder of other people's traces, which is no part of the repository."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from support.checkout import ROOT

SHARED = Path(os.environ.get("XPLAINER_SHARED") or ROOT.parent / "shared")


def cases(pattern: str, but: tuple[str, ...] = (), is_quick: Callable[[str], bool] = bool) -> list[object]:
    """Parameters: the folder of each case that holds a match of `pattern`, unless it or its group is in `but`.

    A case is a long test unless `is_quick` of its name.
    """
    names = {path.relative_to(SHARED).parts[:3] for path in SHARED.glob(f"traces/*/*/{pattern}")}
    found = [SHARED.joinpath(*parts) for parts in sorted(names) if not set(parts) & set(but)]
    missing = pytest.param(None, marks=pytest.mark.skip(reason=f"there is no {SHARED}/traces"))
    marks = {True: (), False: pytest.mark.long}
    return [pytest.param(folder, id=folder.name, marks=marks[is_quick(folder.name)]) for folder in found] or [missing]
