"""Finds the steps of a program that marks none, from what its framework does once a turn."""

from __future__ import annotations

import functools
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from xplainer import _native
from xplainer._job import compiles, imports, loaders, loops, padding, turn_ends, windows


class _Loop:
    """Records each step once it is over, and only if the program marked none of its own meanwhile."""

    def __init__(self, first_number: int) -> None:
        self._number = first_number
        self._start_ns: int | None = None
        self._marked = 0
        self.has_rival = False  # another optimizer, whose updates must be counted

    def _program_marks_steps(self) -> bool:
        begun, still_open = _native.count_steps()
        marks, self._marked = still_open or begun != self._marked, begun
        return bool(marks)

    def _is_unmarked(self) -> bool:
        return _native.count_steps() == (self._marked, 0)

    def end_step(self, past_ns: int | None = None) -> None:
        if self._start_ns is not None and self._is_unmarked():
            _native.record_past_step(self._number - 1, self._start_ns, past_ns or time.monotonic_ns())
        self._start_ns = None

    def find_first_step(self) -> None:
        """Nothing marked its beginning, but that of the user's loop may be known."""
        self._marked = _native.count_steps()[0]
        self._start_ns = loops.first_turn_began_ns()

    def begin_step(self, past_ns: int | None = None) -> None:
        self._number += 1
        if not self._program_marks_steps():
            loops.give_way()
            windows.step_begins(is_marked=False)
            self._start_ns = past_ns or time.monotonic_ns()

    def next_step(self, past_ns: int | None = None) -> None:
        self.end_step(past_ns)
        self.begin_step(past_ns)

    def next_step_with_turn(self) -> None:
        if not (self._is_unmarked() and turn_ends.wait(self)):
            self.next_step()

    def settled_number(self) -> int | None:
        return None if self._start_ns is None or self.has_rival or windows.wants_turns(None) else self._number - 1

    def catch_up(self, count: int, start_ns: int) -> None:
        if start_ns != self._start_ns:
            self._number += count
            self._start_ns = start_ns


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
    for kind in "test", "predict":
        _follow_library_loop((callbacks, f"on_{kind}_begin"), (callbacks, f"on_{kind}_batch_end"), "batch", "batch")


def _follow_library_loop(opening: tuple[Any, str], ending: tuple[Any, str], first: str, later: str) -> None:
    """Takes the methods that it calls before its first turn and after each, and the names of those turns."""
    state = threading.local()

    def begin() -> None:
        state.loop, state.name = loops.enter_library_loop(), first

    def end_turn() -> None:
        if loop := getattr(state, "loop", None):
            loops.end_turn(loop, state.name, time.monotonic_ns())
            state.name = later

    _call_after(*opening, begin)
    _call_after(*ending, end_turn)


def _call_after(owner: Any, name: str, function: Callable[[], None]) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        is_compiling = getattr(sys.modules.get("torch.compiler"), "is_compiling", None)
        if not (is_compiling and is_compiling()):
            function()
        return result

    setattr(owner, name, wrapper)


def _follow_generation(module: Any) -> None:
    """`generate` asks after each token whether to stop."""
    opening, ending = (module.GenerationMixin, "_get_stopping_criteria"), (module.StoppingCriteriaList, "__call__")
    _follow_library_loop(opening, ending, "prefill", "decode")


def _follow_tensorflow(tensorflow: Any) -> None:
    if module := imports.loaded("tensorflow.python.eager.polymorphic_function.tracing_compilation"):
        compiles.follow_tensorflow(module)


def _follow_torch(torch: Any) -> None:
    """A step has one update. Of several optimizers, the first to update counts while it does."""
    loop = _Loop(first_number=1)
    leader: weakref.ref[Any] | None = None
    updates_by_others = 0

    def after_update(optimizer: Any, args: object, kwargs: object) -> None:
        nonlocal leader, updates_by_others
        if torch.compiler.is_compiling():
            return
        is_new = not leader or leader() is not optimizer
        if not is_new and _native.note_update():
            return
        _native.take_back_loop()
        updates_by_others += is_new
        loop.has_rival = bool(leader and leader() is not None and updates_by_others)
        if is_new and loop.has_rival and updates_by_others < _PATIENCE:
            return
        turn_ends.give_up()
        if is_new:
            leader = weakref.ref(optimizer)
            loop.find_first_step()
        updates_by_others = 0
        loop.next_step_with_turn()

    loaders.follow_torch()
    loops.library_listeners[id(torch.nn.functional.embedding.__code__)] = padding.at_embedding
    if hasattr(torch.compiler, "is_compiling"):
        imports.loaded("torch.optim.optimizer").register_optimizer_step_post_hook(after_update)


_PATIENCE = 1000  # updates by other optimizers, after which the leader counts as retired
_unfollowed: dict[str, Callable[[Any], None]] = {
    "keras": _follow_keras,
    "tf_keras": _follow_keras,
    "torch": _follow_torch,
    "transformers.generation.utils": _follow_generation,
    "tensorflow": _follow_tensorflow,
    "jax": compiles.follow_jax,
}


def follow_frameworks() -> None:
    for name in list(_unfollowed):
        if (module := imports.loaded(name)) and (follow := _unfollowed.pop(name, None)):
            try:
                follow(module)
            except Exception as error:
                _native.warn(_native.XP_SOURCE_USER, f"cannot find steps in this version of {name}: {error!r}")
