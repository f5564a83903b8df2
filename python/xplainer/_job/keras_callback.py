"""A Keras callback that profiles alike on every backend."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Sequence

import keras

from xplainer import _native
from xplainer._job.profiler import Profiler


class KerasCallback(keras.callbacks.Callback):
    """Captures each `fit`. The keywords are those of `Profiler`.

    `profile_batch` narrows that as in Keras's TensorBoard callback: to one batch or the first and last, counted from 1
    across epochs, or with 0 to none.
    """

    def __init__(
        self,
        logdir: str | os.PathLike[str] | None = None,
        profile_batch: int | str | Sequence[int] | None = None,
        **options: object,
    ) -> None:
        super().__init__()
        self._first, self._last = (1, sys.maxsize) if profile_batch is None else _parse_batches(profile_batch)
        window = {} if profile_batch is None else {"steps": self._last - self._first + 1}
        self._profiler = Profiler(logdir, **{**window, **options})
        self._step = contextlib.ExitStack()
        self._batch = 0

    def on_train_begin(self, logs: object = None) -> None:
        self._finish()  # an earlier fit may have raised
        self._batch = 0

    def on_train_batch_begin(self, batch: int, logs: object = None) -> None:
        self._step.close()  # when the data runs out, a batch begins and never ends
        self._batch += 1
        if self._batch == self._first:
            self._profiler.start()
        self._step.enter_context(_native.step(self._batch))

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        self._step.close()
        if self._batch >= self._last:
            self._profiler.stop()

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        self.on_train_batch_end(self._batch)

    def on_train_end(self, logs: object = None) -> None:
        self._finish()
        if self._batch < self._first:
            message = f"xplainer: nothing was captured: profile_batch starts at {self._first}, of {self._batch} batches"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def _finish(self) -> None:
        self._step.close()
        self._profiler.stop()


def _parse_batches(given: int | str | Sequence[int]) -> tuple[int, int]:
    with contextlib.suppress(TypeError, ValueError):
        parts = given.split(",") if isinstance(given, str) else given if isinstance(given, Sequence) else [given]
        first, last = (int(part) for part in (parts if len(parts) > 1 else [*parts, *parts]))
        if 0 <= first <= last:
            return max(first, min(last, 1)), last
    raise ValueError(f"profile_batch must be a batch's number, or the first and the last, not {given!r}")
