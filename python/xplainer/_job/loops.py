"""Records the turns of the user's own loops, in a program whose framework shows no steps.

A turn ends at its loop's backward jump, which sys.monitoring reports from Python 3.12 on. Loops nest, and only one of a
nest has the steps. Its words decide that, and else where the time goes. Of loops that follow one another, the reader
chooses.
"""

from __future__ import annotations

import functools
import sys
import threading
import time
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from xplainer import _native
from xplainer._job import libraries, padding, threads, windows
from xplainer._job.failures import warning

if TYPE_CHECKING:
    from xplainer._job.loop_syntax import Header

# A loop that runs under one of these is part of a model, a loader or a trace.
_FRAMEWORK_FILES = (
    *("/torch/nn/modules/", "/torch/_dynamo/", "/torch/_functorch/", "/torch/autograd/", "/torch/fx/", "/torch/jit/"),
    *("/torch/optim/", "/torch/utils/data/", "/jax/_src/", "/flax/", "/keras/src/", "/tensorflow/python/autograph/"),
    *("/tensorflow/python/data/", "/tensorflow/python/eager/", "/tensorflow/python/ops/"),
)
_COMPILER_FILES = "/torch/_dynamo/", "/torch/fx/", "/torch/jit/"
_TOOL_IDS = 5, 4, 3
_IS_GENERATOR = 0x20 | 0x200  # such a loop feeds another

_MIN_TURNS, _MIN_NS = 2, 2_000_000  # of a loop that has steps
# Each turn costs some microseconds, so a loop is let go once it has made this many that are shorter than that.
_TOO_QUICK = (500, 30_000), (20_000, 250_000)
_MANY_CALLS = 8  # of an inner loop, after which they may be the steps, as a server's requests are
_FREE_WINDOWS, _MAX_WINDOWS = 2, 6


class Loop:
    def __init__(self, source: str, header: Header | None, outer: list[Header]) -> None:
        self.source, self.header, self.outer = source, header, outer
        self.thread = threading.get_ident()
        self.began_ns: int | None = None  # the turn under way
        self.ended_ns = 0  # the last
        self.count = self.quick_count = self.total_ns = 0
        self.inner_ns = 0  # of the turn under way, in loops that have steps
        self.unrecorded: list[tuple[str, int, int]] = []
        self.has_steps = self.is_dismissed = self.has_had_window = False

    def encloses(self, other: Loop) -> bool:
        return self.header in other.outer


_is_wanted = _has_given_way = False
_tool: int | None = None
_loops: dict[object, Loop] = {}
_loop_of_jump: dict[tuple[object, ...], Loop | None] = {}
first_times: dict[tuple[str, int], int] = {}  # at which each line ran
_watched: list[CodeType] = []
_leader: Loop | None = None  # whose turns the windows count
_marked_before = 0
model_code: list[CodeType] = []  # the user's functions that a framework has called
library_listeners: dict[int, Callable[[CodeType, int], object]] = {}  # for the starts of functions, by their code's id


def watch(wanted: bool) -> None:
    global _is_wanted, _has_given_way, _marked_before
    if wanted == _is_wanted:
        return
    _is_wanted, _has_given_way = wanted, False
    if not wanted:
        _stop()
        return
    first_times.clear()
    padding.look_again()
    _marked_before, open_count = _native.count_steps()
    if sys.version_info >= (3, 12) and not open_count:
        _start_monitoring()


def claim_tool() -> int | None:
    monitoring = vars(sys)["monitoring"]
    tool = next((tool for tool in _TOOL_IDS if monitoring.get_tool(tool) is None), None)
    if tool is not None:
        monitoring.use_tool_id(tool, "xplainer loops")
    return tool


def _start_monitoring() -> None:
    global _tool
    monitoring: Any = vars(sys)["monitoring"]
    _tool = claim_tool()
    if _tool is None:
        return
    events = monitoring.events
    listeners: dict[int, Callable[..., object]] = {events.PY_START: _on_start, events.LINE: _on_line}
    for event, listener in (listeners | {events.JUMP: _on_jump}).items():
        gate = _native.for_user_code(
            listener, monitoring.DISABLE, _FRAMEWORK_FILES, model_code, library_listeners, _COMPILER_FILES
        )
        monitoring.register_callback(_tool, event, _native.unless_settled(gate) if event == events.JUMP else gate)
    monitoring.set_events(_tool, events.PY_START)
    for frame in libraries.user_frames(threads.frame_of(threads.main())):
        _on_start(frame.f_code, 0)


def give_way() -> None:
    """The program has steps of another kind."""
    global _has_given_way
    if not _has_given_way:
        _has_given_way = True
        _stop()


def _stop() -> None:
    global _tool, _leader
    _native.take_back_loop(True)
    if _leader and _leader.is_dismissed and _leader.has_steps:
        message = f"the loop at {_leader.source} turns too quickly to follow; it has steps for {_leader.count} turns"
        _native.warn(_native.XP_SOURCE_STACKS, message)
    tool, _tool, _leader = _tool, None, None
    if tool is not None:
        monitoring = vars(sys)["monitoring"]
        monitoring.set_events(tool, 0)
        for code in _watched:
            monitoring.set_local_events(tool, code, 0)
        monitoring.free_tool_id(tool)
    for table in _loops, _loop_of_jump, _watched:
        table.clear()


def forked() -> None:
    global _leader
    _leader = None
    watch(False)
    model_code.clear()


def _disable() -> object:
    return vars(sys)["monitoring"].DISABLE


def _on_start(code: CodeType, offset: int) -> object:
    monitoring = vars(sys)["monitoring"]
    if _tool is not None and not code.co_flags & _IS_GENERATOR:
        _watched.append(code)
        monitoring.set_local_events(_tool, code, monitoring.events.JUMP | monitoring.events.LINE)
    return monitoring.DISABLE


def _on_line(code: CodeType, line: int) -> object:
    first_times.setdefault((code.co_filename, line), time.monotonic_ns())
    return _disable()


def _on_jump(code: CodeType, offset: int, target: int) -> object:
    if target >= offset:
        return _disable()
    now, frame = time.monotonic_ns(), sys._getframe(1)
    # A function may be called once before the steps, and then in each.
    key = id(code), target, frame.f_back and (id(frame.f_back.f_code), frame.f_back.f_lasti)
    if key not in _loop_of_jump:
        _loop_of_jump[key] = None
        with warning("find the program's loop"):
            _loop_of_jump[key] = _find_loop(frame, target)
    if not (loop := _loop_of_jump.get(key)) or loop.is_dismissed:
        return _disable()
    end_turn(loop, "turn", now)
    return _hand_over(loop)


def _hand_over(loop: Loop) -> object:
    """To the extension, once all that is left to do for its turns is to record them."""
    is_slow_enough = loop.total_ns >= loop.count * _TOO_QUICK[-1][1]
    is_settled = loop.has_steps and is_slow_enough and loop.has_had_window and not windows.wants_turns(loop)
    if not is_settled or loop.thread != threading.get_ident():
        return None
    return functools.partial(_catch_up, loop), _event_name("turn", loop)


def _catch_up(loop: Loop, count: int, began_ns: int, updated_ns: int, thread: int) -> None:
    length = began_ns - (loop.began_ns or began_ns)
    if count and length > 0:
        loop.count += count
        loop.total_ns += length
        loop.began_ns = loop.ended_ns = began_ns
        _credit_outer_loops(loop, length)


def _event_name(kind: str, loop: Loop) -> str:
    return f"xplainer::{kind} {loop.source}"


def _credit_outer_loops(loop: Loop, length: int) -> None:
    for outer in list(_loops.values()):
        outer.inner_ns += length * outer.encloses(loop)


def _loops_around(frame: FrameType | None) -> list[Header]:
    """The outermost first."""
    from xplainer._job.loop_syntax import loops_around  # here, so that a job with no loop starts sooner

    frames = reversed(list(libraries.user_frames(frame)))
    return [header for frame in frames for header in loops_around(frame.f_code.co_filename, frame.f_lineno)]


def _find_loop(frame: FrameType, target: int) -> Loop | None:
    from xplainer._job.loop_syntax import nest_of_jump

    code = frame.f_code
    if not (nest := list(nest_of_jump(code, target))):
        return None
    header = nest.pop()
    outer = _loops_around(frame.f_back) + nest
    if (key := (header, *outer)) not in _loops:
        evaluates = code.co_name.lstrip("_").startswith(("eval", "valid", "test"))
        _add(key, Loop(f"{header.path}:{header.line}", header, outer), evaluates)
        _loops[key].began_ns = first_times.get((header.path, header.line))
    return _loops[key]


def _add(key: object, loop: Loop, evaluates: bool = False) -> None:
    from xplainer._job.loop_syntax import Over

    over = loop.header.over if loop.header else Over.ANYTHING
    is_in_a_step = any(header.over in (Over.STEPS, Over.BATCHES) for header in loop.outer)
    is_in_a_step &= over != Over.BATCHES or evaluates  # else "iterations" may be passes over the data
    is_in_background = loop.thread != threads.main() and threads.waits_for(threads.main()) != "thread"
    loop.is_dismissed = is_in_a_step or is_in_background or bool(loop.outer and over == Over.PARTS)
    _loops[key] = loop


def enter_library_loop() -> Loop | None:
    """For a library's function that loops, such as `generate`. It counts as a loop at the user's call."""
    frame = next(libraries.user_frames(sys._getframe()), None) if _is_wanted and not _has_given_way else None
    if not frame:
        return None
    source = f"{frame.f_code.co_filename}:{frame.f_lineno}"
    if source not in _loops:
        with warning("find the program's loop"):
            _add(source, Loop(source, None, _loops_around(frame)))
    if loop := _loops.get(source):
        loop.began_ns = time.monotonic_ns()
    return loop


def first_turn_began_ns() -> int | None:
    """Of the innermost of the user's loops around the caller, but for those over a step's parts."""
    from xplainer._job.loop_syntax import Over

    with warning("find the program's loop"):
        is_unmarked = _tool is not None and _native.count_steps()[0] == _marked_before
        nest = _loops_around(sys._getframe()) if is_unmarked else []
        for header in [header for header in nest if header.over != Over.PARTS][-1:] or nest[-1:]:
            return first_times.get((header.path, header.line))
    return None


def end_turn(loop: Loop, name: str, now: int) -> None:
    _native.take_back_loop()
    if _native.count_steps()[0] != _marked_before:
        give_way()
    if _has_given_way or not _is_wanted or loop.is_dismissed or loop.thread != threading.get_ident():
        return
    others = [other for other in list(_loops.values()) if other is not loop and not other.is_dismissed]
    if loop.began_ns is not None:
        # A loop that is entered again has been left for as long as others have turned.
        began = max([loop.began_ns, *(other.ended_ns for other in others if not loop.encloses(other))])
        _count_turn(loop, name, began, now, others)
    if loop.has_steps and _takes_lead(loop, others):
        windows.turn_begins(loop, loop.count)
    loop.ended_ns, loop.inner_ns = now, 0
    loop.began_ns = time.monotonic_ns()


def _count_turn(loop: Loop, name: str, began: int, now: int, others: list[Loop]) -> None:
    loop.count += 1
    loop.quick_count += now - began < _TOO_QUICK[0][1]
    loop.total_ns += now - began
    loop.unrecorded.append((name, began, now))
    if not loop.has_steps and _proves_to_have_steps(loop, now - began):
        loop.has_steps = True
        for inner in filter(loop.encloses, others):
            inner.is_dismissed, inner.has_steps = True, False
    if loop.has_steps:
        for kind, start, end in loop.unrecorded:
            _native.record_turn(_event_name(kind, loop), start, end)
            _credit_outer_loops(loop, end - start)
    if loop.has_steps or len(loop.unrecorded) > _TOO_QUICK[0][0]:
        loop.unrecorded.clear()
    for count, length in _TOO_QUICK:
        if loop.count >= count and loop.total_ns < loop.count * length:
            loop.is_dismissed = True
            loop.has_steps &= count > _TOO_QUICK[0][0]
    if any(other.has_steps and other.encloses(loop) for other in others):
        loop.is_dismissed, loop.has_steps = True, False


def _keeps_steps(inner: Loop, outer: Loop) -> bool:
    """Against a loop around it that has made many turns. Unnamed epochs are fewer than the steps in each."""
    from xplainer._job.loop_syntax import Over

    if not inner.header or inner.header.over != Over.ANYTHING:
        return bool(inner.header)
    may_be_epochs = outer.header and (outer.header.is_counted or outer.header.is_while)
    return bool(may_be_epochs) and outer.count < inner.count / outer.count


def _proves_to_have_steps(loop: Loop, length: int) -> bool:
    from xplainer._job.loop_syntax import Over

    has_epochs = loop.header and loop.header.over == Over.EPOCHS
    holds_steps = loop.inner_ns > length // (10 if has_epochs else 2)
    if holds_steps and loop.count >= _MANY_CALLS and not has_epochs:
        inner = [other for other in list(_loops.values()) if other.has_steps and loop.encloses(other)]
        holds_steps = any(_keeps_steps(other, loop) for other in inner)
    is_inside = any(other.has_steps and other.encloses(loop) for other in list(_loops.values()))
    is_slow_enough = loop.total_ns >= _MIN_NS and 2 * loop.quick_count < loop.count
    return loop.count >= _MIN_TURNS and is_slow_enough and not holds_steps and not is_inside


def _takes_lead(loop: Loop, others: list[Loop]) -> bool:
    """Each loop gets one window of ops. Many short ones may come before the one that matters."""
    global _leader
    if loop.has_had_window:
        return loop is _leader
    rivals = [other.total_ns for other in others if other.has_had_window]
    given = sum(other.has_had_window for other in list(_loops.values()))
    if given >= _MAX_WINDOWS or (len(rivals) >= _FREE_WINDOWS and 4 * loop.total_ns < max(rivals)):
        return False
    _leader, loop.has_had_window = loop, True
    return True
