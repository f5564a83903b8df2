"""Waits from an optimizer's update to the end of that turn of the user's loop, so that a step has all of its turn."""

from __future__ import annotations

import functools
import sys
import threading
import time
from types import CodeType, FrameType
from typing import TYPE_CHECKING, NamedTuple, Protocol

from xplainer import _native
from xplainer._job import loops
from xplainer._job.failures import warning

if TYPE_CHECKING:
    from xplainer._job.loop_syntax import Header

# Any other library between the loop and the update may have a loop of its own, as a trainer does.
_THIN_LIBRARIES = "/torch/", "/accelerate/", "/lightning/fabric/", "/xplainer/"


class Steps(Protocol):
    def next_step(self, past_ns: int | None = None) -> None: ...

    def settled_number(self) -> int | None:
        """Of the step under way, if all that is left to do for further ones is to record them."""

    def catch_up(self, count: int, start_ns: int) -> None: ...


class _Waiter(NamedTuple):
    steps: Steps
    thread: int
    updated_ns: int


_is_wanted = False
_tool: int | None = None
_watched: tuple[CodeType, Header] | None = None
_targets: set[int] = set()  # of the jumps that end its turns
_site = 0  # of the last update that was in that loop
_waiter: _Waiter | None = None
_credit = 0  # turns that ended as awaited, less twice those that did not


def watch(wanted: bool) -> None:
    global _is_wanted, _tool, _credit
    _is_wanted = wanted and sys.version_info >= (3, 12)
    if wanted or _tool is None:
        return
    give_up()
    _follow(None)
    vars(sys)["monitoring"].free_tool_id(_tool)
    _tool, _credit = None, 0


def forked() -> None:
    """The step is the parent's."""
    global _waiter
    _native.take_back_loop(True)
    _waiter = None


def give_up() -> None:
    """A turn that left its loop by `break`, or that has a second update, ends its step at the update."""
    global _waiter, _credit
    _native.take_back_loop(True)
    waiter, _waiter = _waiter, None
    if waiter and waiter.thread == threading.get_ident():
        _credit -= 2
        waiter.steps.next_step(waiter.updated_ns)


def wait(steps: Steps) -> bool:
    """Call in an update. False if the turn's end cannot be seen, and then the step is not ended."""
    global _waiter, _site
    if not _is_wanted or _credit < -2:
        return False
    site = _native.call_site()
    if not site or site != _site:
        if not _follow_own_loop():
            return False
        _site = site
    _waiter = _Waiter(steps, threading.get_ident(), time.monotonic_ns())
    return True


def _follow_own_loop() -> bool:
    with warning("find the program's loop"):
        if (loop := _loop_around(sys._getframe())) and _has_tool():
            _follow(loop)
            return True
    return False


def _loop_around(frame: FrameType | None) -> tuple[CodeType, Header] | None:
    from xplainer._job.loop_syntax import Over, loops_around

    found = None
    while frame:
        code, path = frame.f_code, frame.f_code.co_filename
        if "/torch/_dynamo/" in path:  # it would compile our listener
            return None
        if not found and _native.is_user_file(path):
            nest = [header for header in loops_around(path, frame.f_lineno) if header.over != Over.PARTS]
            found = (code, nest[-1]) if nest else None
        elif not found and not any(part in path for part in _THIN_LIBRARIES):
            return None
        frame = frame.f_back
    return found


def _has_tool() -> bool:
    global _tool
    if _tool is None:
        loops.give_way()
        _tool = loops.claim_tool()
        if _tool is not None:
            monitoring = vars(sys)["monitoring"]
            monitoring.register_callback(_tool, monitoring.events.JUMP, _native.unless_settled(_on_jump))
    return _tool is not None


def _follow(loop: tuple[CodeType, Header] | None) -> None:
    global _watched, _site
    if loop == _watched:
        return
    monitoring = vars(sys)["monitoring"]
    if _watched:
        monitoring.set_local_events(_tool, _watched[0], 0)
    _watched, _site = loop, 0
    _targets.clear()
    if loop:
        monitoring.set_local_events(_tool, loop[0], monitoring.events.JUMP)


def _ends_turn(code: CodeType, target: int) -> bool:
    from xplainer._job.loop_syntax import nest_of_jump

    if _watched:
        with warning("find the program's loop"):
            if nest_of_jump(code, target)[-1:] == _watched[1:]:
                _targets.add(target)
    return target in _targets


def _on_jump(code: CodeType, offset: int, target: int) -> object:
    global _waiter, _credit
    if target >= offset or not (target in _targets or _ends_turn(code, target)):
        return vars(sys)["monitoring"].DISABLE
    _native.take_back_loop()
    if not (waiter := _waiter) or waiter.thread != threading.get_ident():
        return None
    _waiter, _credit = None, _credit + 1
    waiter.steps.next_step()
    number = waiter.steps.settled_number()
    return None if number is None else (functools.partial(_catch_up, waiter.steps), number)


def _catch_up(steps: Steps, count: int, began_ns: int, updated_ns: int, thread: int) -> None:
    global _waiter, _credit
    _credit += count
    if count:
        steps.catch_up(count, began_ns)
    if updated_ns:
        _waiter = _Waiter(steps, thread, updated_ns)
