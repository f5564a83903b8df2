"""Our own Python threads, and what we can see of the job's."""

from __future__ import annotations

import _thread
import os
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Literal

from xplainer import _native

_local = threading.local()


def start_hidden(function: Callable[[], None]) -> None:
    """The module `threading` never hears of the thread, so a job that counts or joins its threads does not meet it."""

    def run() -> None:
        _native.adopt_thread()
        function()

    _thread.start_new_thread(run, ())


def main() -> int:
    return threading.main_thread().ident or 0


def is_alive(thread: int) -> bool:
    return any(other.ident == thread for other in threading.enumerate())


def frame_of(thread: int) -> FrameType | None:
    frames = sys._current_frames()
    try:
        return frames.get(thread)
    finally:
        frames.clear()  # it holds this function's own frame: a cycle, which would keep the job's locals alive


def _walk(frame: FrameType | None) -> Iterator[CodeType]:
    while frame:
        yield frame.f_code
        frame = frame.f_back


def _stacks() -> dict[int, list[CodeType]]:
    """The code of each thread's frames, the innermost first."""
    frames = sys._current_frames()
    stacks = {thread: list(_walk(frame)) for thread, frame in frames.items()}
    frames.clear()  # it holds this function's own frame: a cycle, which would keep the job's locals alive
    return stacks


def has_just_entered(files: tuple[str, ...]) -> bool:
    """Whether some thread is in one of these files, and not in a script that one of them runs, as an import may."""
    return any(code.co_filename.endswith(files) for stack in _stacks().values() for code in stack[:40])


def _is_on_a_line_that_sleeps(thread: int) -> bool:
    import dis  # here, since few jobs need it

    frames = sys._current_frames()
    code, line = (frames[thread].f_code, frames[thread].f_lineno) if thread in frames else (None, None)
    frames.clear()
    if not code or "sleep" not in code.co_names:
        return False
    offsets = [range(start, end) for start, end, number in code.co_lines() if number == line]
    names = [i.argval for i in dis.get_instructions(code) if any(i.offset in part for part in offsets)]
    return "sleep" in names


def waits_for(thread: int) -> Literal["queue", "thread", "time"] | None:
    """None unless it waits in Python's own library, where a signal does no harm."""
    stack = _stacks().get(thread, [])[:4]
    files = [code.co_filename.rpartition("/")[2] for code in stack]
    if not stack:
        return None
    if files[0] not in ("threading.py", "selectors.py"):
        return "time" if _is_on_a_line_that_sleeps(thread) else None
    if "queue.py" in files or "queues.py" in files:
        return "queue"
    return "thread" if any(code.co_name in ("join", "_shutdown", "result") for code in stack) else "time"


class _Farewell:
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function
        self._place = os.getpid(), threading.get_ident()

    def __del__(self) -> None:
        # A forked child, and an interpreter that ends, free other threads' variables.
        if self._place == (os.getpid(), threading.get_ident()):
            self._function()


def when_this_one_ends(function: Callable[[], None]) -> None:
    """The thread calls it itself, as the last that it does."""
    if threading.get_ident() != main() and not hasattr(_local, "farewell"):
        _local.farewell = _Farewell(function)
