"""Starting and stopping captures from code."""

from __future__ import annotations

import os
import warnings

from xplainer import _native
from xplainer._job import flight


class Profiler:
    """A capture, which covers every thread, from `start` to `stop` or for the length of a `with`.

    The keywords are the collector's options, such as level="L0". Profilers may overlap, and each gets what began
    while it ran.
    """

    def __init__(self, logdir: str | os.PathLike[str] | None = None, **options: object) -> None:
        pairs = {"logdir": logdir, **options}.items()
        self._options = tuple(_encode(part) for pair in pairs for part in pair)
        self._captures: list[object] = []

    def start(self) -> None:
        """Raises ValueError if an option is wrong or the logdir cannot be written."""
        self._captures.append(_native.start(self._options))

    def stop(self) -> None:
        """Finishes the files. A failure is only a warning, since the job matters more than its profile."""
        try:
            capture = self._captures.pop()
        except IndexError:
            return
        if failure := _native.stop(capture):
            warnings.warn(f"xplainer: {failure}", RuntimeWarning, stacklevel=2)

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        if exception is not None and self._captures and float(_native.get_option(self._captures[-1], "flight")):
            flight.save_for(exception)  # by the time that it proves uncaught, this recorder will be gone
        self.stop()


def _encode(value: object) -> bytes:
    if isinstance(value, int):  # also a bool, or a signal
        value = int(value)
    return os.fsencode(value if isinstance(value, bytes | os.PathLike) else "" if value is None else str(value))


def save_flight(reason: str = "saved") -> bool:
    """Makes each flight recorder save what it holds, as the run <run>_<reason>. Warns, and is false, if none did."""
    if failure := _native.save_flight(reason):
        warnings.warn(f"xplainer: {failure}", RuntimeWarning, stacklevel=2)
    return not failure
