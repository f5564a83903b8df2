"""Notes how much of the first few batches of token ids is padding, which no trace of shapes can tell."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from xplainer import _native

_MIN_WIDTH, _MAX_NUMBERS = 16, 1 << 20

looks_left = 0


def look_again() -> None:
    """For a capture's start."""
    global looks_left
    looks_left = 12


def in_batch(batch: object) -> None:
    """Takes what a loader has collated."""
    if looks_left > 0:
        _look(lambda: batch["input_ids"] if isinstance(batch, Mapping) and "input_ids" in batch else None)


def at_embedding(code: CodeType, offset: int) -> object:
    """For the start of PyTorch's function of that name."""
    frame = sys._getframe(1)
    _look(lambda: frame.f_locals.get("input"))
    return None if looks_left > 0 else vars(sys)["monitoring"].DISABLE


def _look(find_ids: Callable[[], object]) -> None:
    global looks_left
    looks_left -= 1
    with contextlib.suppress(Exception):  # as for a nested tensor, under vmap, or without NumPy
        _measure(find_ids())


def _measure(ids: Any) -> None:
    """Only on the CPU, since reading a device's tensor would wait for it."""
    if type(ids) is not sys.modules["torch"].Tensor or ids.device.type != "cpu" or ids.dim() != 2:
        return
    if len(ids) < 2 or ids.shape[1] < _MIN_WIDTH or ids.numel() > _MAX_NUMBERS:
        return
    array = ids.clone().numpy()  # a tensor that NumPy has seen can never be resized
    last = sorted(array[:, -1].tolist())
    is_token = array != last[len(last) // 2]
    counts = {"width": array.shape[1], "longest": is_token.any(0).sum(), "mean": round(is_token.sum(1).mean())}
    if counts["longest"] > 1:  # or they are all one id, as a model's token types are
        _native.record_note("xplainer::padding", {name: str(count) for name, count in counts.items()})
