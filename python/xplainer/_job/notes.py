"""Stores what the advice needs to know of the user's code. Only once it has run is that known."""

from __future__ import annotations

import sys

from xplainer import _native
from xplainer._job import compiles, loops, windows
from xplainer._job.failures import warning

places: set[tuple[str, int]] = set()  # lines that the samples may have missed


def record() -> None:
    with warning("store the lines of the program's code"):
        lines = [*_native.seen_lines(), *places]
        if not lines:
            return
        from xplainer._job import code_lines  # here, so that a job starts sooner

        if "jax" in sys.modules:  # whose ops have lines of their own
            lines += [(code.co_filename, line) for code in loops.model_code for *_, line in code.co_lines() if line]
        code_lines.record(lines, with_settings=not windows.is_worker(), run=loops.first_times)
        compiles.record_pytorch()
