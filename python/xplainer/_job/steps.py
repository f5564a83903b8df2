"""Finds the steps of a program that marks none, from Keras's batches and PyTorch's optimizers."""

from __future__ import annotations

import functools
import time
import weakref
from collections.abc import Callable
from typing import Any

from xplainer import _native
from xplainer._job import imports, loaders, windows


class _Loop:
    """Records each step once it is over, and only if the program marked none of its own meanwhile."""

    def __init__(self, first_number: int) -> None:
        self._number = first_number
        self._start_ns: int | None = None
        self._marked = 0

    def _program_marks_steps(self) -> bool:
        begun, still_open = _native.count_steps()
        marks, self._marked = still_open or begun != self._marked, begun
        return bool(marks)

    def end_step(self) -> None:
        if self._start_ns is not None and _native.count_steps() == (self._marked, 0):
            _native.record_past_step(self._number - 1, self._start_ns)
        self._start_ns = None

    def begin_step(self) -> None:
        self._number += 1
        if not self._program_marks_steps():
            windows.step_begins()
            self._start_ns = time.monotonic_ns()


def _follow_keras(keras: Any) -> None:
    """A step lasts until the next thing begins, since a batch's work may go on after Keras says that it has ended."""
    callbacks, loop = keras.callbacks.CallbackList, _Loop(first_number=1)

    def wrap(name: str) -> None:
        method = getattr(callbacks, name)

        @functools.wraps(method)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            loop.end_step()
            result = method(*args, **kwargs)
            if name == "on_train_batch_begin":
                loop.begin_step()
            return result

        setattr(callbacks, name, wrapper)

    for name in "on_train_batch_begin", "on_test_begin", "on_epoch_end", "on_train_end":
        wrap(name)


def _follow_torch(torch: Any) -> None:
    """A step lasts from one update to the next. Of several optimizers, the first to update counts while it does."""
    loop = _Loop(first_number=1)
    leader: weakref.ref[Any] | None = None
    updates_by_others = 0

    def after_update(optimizer: Any, args: object, kwargs: object) -> None:
        nonlocal leader, updates_by_others
        if torch.compiler.is_compiling():
            return
        if not leader or leader() is not optimizer:
            updates_by_others += 1
            if leader and leader() is not None and updates_by_others < _PATIENCE:
                return
            leader = weakref.ref(optimizer)
        else:
            loop.end_step()
        updates_by_others = 0
        loop.begin_step()

    loaders.follow_torch()
    if hasattr(torch.compiler, "is_compiling"):
        imports.loaded("torch.optim.optimizer").register_optimizer_step_post_hook(after_update)


_PATIENCE = 1000  # updates by other optimizers, after which the leader counts as retired
_unfollowed: dict[str, Callable[[Any], None]] = {
    "keras": _follow_keras,
    "tf_keras": _follow_keras,
    "torch": _follow_torch,
}


def follow_frameworks() -> None:
    for name in list(_unfollowed):
        if (module := imports.loaded(name)) and (follow := _unfollowed.pop(name, None)):
            try:
                follow(module)
            except Exception as error:
                _native.warn(_native.XP_SOURCE_USER, f"cannot find steps in this version of {name}: {error!r}")
