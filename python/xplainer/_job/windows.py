"""Runs the frameworks' profilers while some capture's schedule wants them.

A framework has one profiler, which the captures share. It is restarted whenever they change, so that each file lies
wholly within the windows of those that get it.

Profilers start and stop in a thread of the job's, at a safe point: as a step begins, as a capture is started or
stopped from code, or when an import ends. Our watcher only notices what is due. If no such point comes, it summons the
thread (safe_points.py).
"""

from __future__ import annotations

import functools
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING

from xplainer import _native
from xplainer._job import imports, op_counts, safe_points, sampler, threads
from xplainer._job.capture import Capture
from xplainer._job.failures import warn, warning
from xplainer._job.schedule import Order, Schedule, Turn

if TYPE_CHECKING:
    from xplainer._job.frameworks.base import Framework
    from xplainer._job.sessions import Session

_TICK_SECONDS, _SLOW_TICK_SECONDS = 0.02, 0.2
_PATIENCE_SECONDS = 1  # for a step's boundary, and then again for the summoned thread
_CLOSING_SECONDS = 3

_lock = threading.RLock()
_schedules: dict[int, Schedule] = {}
_sessions: dict[Framework, Session] = {}
_unusable: set[Framework] = set()  # it has failed, or was running when this process was forked
_unready: set[Framework] = set()  # it has been wanted, and has never been able to start
_driver: int | None = None  # the thread that steps, or else runs the ops
_stepped_at = _due_since = -float("inf")
_is_forked = _is_busy = _is_watching = _is_hurried = False


def serve(captures: dict[int, Capture], is_safe_point: bool) -> None:
    """Takes all the captures that want frameworks' ops now. Those that have gone get their files first."""
    with _lock:
        gone = [_schedules.pop(key) for key in _schedules.keys() - captures.keys()]
        for schedule in gone:
            schedule.is_open = False
            _explain_missing_ops(schedule)
        for key in captures.keys() - _schedules.keys():
            _schedules[key] = Schedule(captures[key], waits_for_steps=_is_bystander(captures[key]))
        _native.take_back_loop()  # a new schedule must hear of its turns
        _update(is_safe_point)
    if gone and not _await_sessions(_PATIENCE_SECONDS if is_safe_point else _CLOSING_SECONDS, gone):
        warn("some ops are not saved yet; the thread that records them does so when it next runs Python")


def step_begins(is_nested: bool = False, is_marked: bool = True) -> None:
    """A step inside another does not count, here as in the readers."""
    global _stepped_at
    if wants_turns(None):
        with warning("run the frameworks' profilers"):
            _begin_step(is_nested, Turn(None, 0, is_marked))
    elif _schedules:
        _stepped_at = time.monotonic()  # a later capture then waits for a step's boundary


def wants_turns(loop: object) -> bool:
    """None is the framework's or the program's steps."""
    if _sessions:
        return True
    return any(not schedule.is_over or schedule.loop is not loop for schedule in list(_schedules.values()))


def turn_begins(loop: object, turns_before: int) -> None:
    """As `step_begins`, for a loop of the user's, which may yet prove not to be the one that matters."""
    if wants_turns(loop):
        with warning("run the frameworks' profilers"):
            _begin_step(False, Turn(loop, turns_before, is_marked=False))


def _begin_step(is_nested: bool, turn: Turn) -> None:
    global _stepped_at
    with _lock:
        _stop_overflowed()
        if not is_nested:
            _stepped_at = time.monotonic()
            size = max((session.measure() for session in _running()), default=0)
            if any(schedule.is_new_loop(turn) for schedule in _schedules.values()):
                sampler.quicken()
            _note_reasons([schedule.step_begins(_stepped_at, turn, size) for schedule in _schedules.values()])
        if not _sessions and all(schedule.window is None for schedule in _schedules.values()):
            _listen_to_steps()
            return
        takes_over = not is_nested and _prepare_for_step()
        _update(is_safe_point=True, is_between_steps=not is_nested)
    if takes_over:
        _await_sessions(_PATIENCE_SECONDS)
    with _lock:
        if takes_over:
            _update(is_safe_point=True, is_between_steps=True)
        for session in _running():
            session.has_stepped |= _is_ours(session)
            session.framework.identify_thread()


def hurry() -> bool:
    """From now on no stop waits for queued work. False if there is nothing to stop."""
    global _is_hurried
    _is_hurried = True
    return _is_watching


def refresh() -> None:
    """For the job's threads, at a safe point."""
    with _lock:
        _update(is_safe_point=True)


def forked() -> None:
    global _lock, _driver, _is_forked, _is_busy, _is_watching
    _lock, _driver, _is_forked, _is_busy, _is_watching = threading.RLock(), None, True, False, False
    for session in _running():
        if not session.framework.abandon():
            _unusable.add(session.framework)
    _schedules.clear()
    _sessions.clear()
    _unready.clear()
    safe_points.dismiss()


def is_worker() -> bool:
    """Whether this process was forked, or spawned by multiprocessing."""
    if _is_forked or "--multiprocessing-fork" in sys.orig_argv:
        return True
    process = imports.loaded("multiprocessing.process")  # a fork server's child may still be importing __main__
    return bool(process and (process.parent_process() or hasattr(process.current_process(), "_inheriting")))


def _is_bystander(capture: Capture) -> bool:
    """Most workers only load data, and a profiler in each would be waste. One that trains has steps."""
    return not capture.is_direct and is_worker()


def _explain_missing_ops(gone: Schedule) -> None:
    for message in gone.stand_in.warnings:
        warn(message)
    if gone.skip >= max(gone.steps_seen, 1) and not _is_bystander(gone.capture):
        warn(f"no framework's ops were recorded: skip is {gone.skip}, and {gone.steps_seen} steps began")
    for framework in _unready:
        if reason := framework.why_not_ready():
            warn(f"{framework.title}'s ops were not recorded: {reason}")


# All below needs the lock, but for the watcher and those that wait.


def _running() -> list[Session]:
    return [session for session in _sessions.values() if session.is_running]


def _is_ours(session: Session) -> bool:
    return not session.framework.is_thread_local or session.thread == threading.get_ident()


def _note_reasons(reasons: list[str | None]) -> None:
    for session in _sessions.values():
        session.reason = session.reason or next(filter(None, reasons), None)


def _stop_overflowed() -> None:
    """Before the schedules move on, since it is the step before that has lost ops."""
    for session in filter(_is_ours, _running()):
        if session.framework.has_lost_ops() and not _is_busy and session.framework.is_safe_point():
            _stop(session)
            _settle()


def _prepare_for_step() -> bool:
    """True if a profiler must first come over from another thread. Of several that step, the first keeps it."""
    global _driver
    foreign = [session for session in _running() if not _is_ours(session)]
    if any(session.has_stepped and _stepped_at - session.grew_at < _PATIENCE_SECONDS for session in foreign):
        return False
    is_new, _driver = _driver != threading.get_ident(), threading.get_ident()
    for session in filter(_is_ours, _running()):
        session.step_begins()
    return is_new and bool(foreign)


def _listen_to_steps() -> None:
    _native.listen_to_steps(step_begins if wants_turns(None) else None)


def _wanted_frameworks() -> list[Framework]:
    is_open = any(schedule.window is not None for schedule in _schedules.values())
    if not is_open or not any(map(imports.loaded, ("jax", "tensorflow", "torch"))):
        return []
    from xplainer._job.frameworks import FRAMEWORKS  # here, so that a job with none starts sooner

    return [framework for framework in FRAMEWORKS if framework not in _unusable and imports.loaded(framework.module)]


def _is_ready(framework: Framework) -> bool:
    with warning(f"run {framework.title}'s profiler"):
        is_ready = framework in _sessions or framework.is_ready(refresh)
        (_unready.discard if is_ready else _unready.add)(framework)
        return is_ready
    _unusable.add(framework)
    return False


def _wanted_orders() -> dict[Framework, Order]:
    windows = frozenset((schedule, schedule.window) for schedule in _schedules.values() if schedule.window is not None)
    ready = [framework for framework in _wanted_frameworks() if _is_ready(framework)]
    # A GPU serves one profiler at a time.
    device_owner = next((framework for framework in ready if framework.may_use_device()), None)
    return {framework: Order(windows, framework is device_owner) for framework in ready}


def _due_sessions() -> list[Session]:
    def is_misplaced(session: Session) -> bool:
        return session.framework.is_thread_local and _driver not in (None, session.thread)

    wanted = _wanted_orders()
    return [s for s in _sessions.values() if wanted.get(s.framework) != s.order or s.is_full or is_misplaced(s)]


def _update(is_safe_point: bool, is_between_steps: bool = False) -> None:
    """Brings the profilers into line with the schedules as far as this thread may. The watcher does the rest."""
    global _is_busy, _is_watching
    if _is_busy:  # under a signal handler, or a framework that imports another
        return
    _is_busy = True
    try:
        with warning("run the frameworks' profilers"):
            if not _is_watching and (_sessions or _wanted_frameworks()):
                threads.start_hidden(_watch)
                _is_watching = True
            if _native.is_terminated():
                _prepare_to_die()
            if is_safe_point:
                _stop_due(is_between_steps)
                _start_wanted()
    finally:
        _is_busy = False
        _settle()
    if is_safe_point and _native.is_terminated() and not _running():
        _native.await_death()


def _settle() -> None:
    _listen_to_steps()
    if not _sessions and all(schedule.window is None for schedule in _schedules.values()):
        _native.stop_counting_torch_ops()
        safe_points.dismiss()
    if not _schedules:
        _unready.clear()
    _native.set_window_open(bool(_running()))


def _stop_due(is_between_steps: bool) -> None:
    for session in _due_sessions():
        if not session.is_running or (_is_ours(session) and session.framework.is_safe_point()):
            _stop(session, is_between_steps)


def _stop(session: Session, is_between_steps: bool = False, drains: bool = True) -> None:
    del _sessions[session.framework]
    session.stop(is_between_steps, drains and not _is_hurried and not _native.is_terminated())


def _start_wanted() -> None:
    global _driver
    if _driver and not threads.is_alive(_driver) and _driver != threading.get_ident():
        _driver = None
    for framework, order in _wanted_orders().items():
        is_elsewhere = framework.is_thread_local and _driver not in (None, threading.get_ident())
        if framework not in _sessions and not is_elsewhere and framework.is_safe_point():
            _start(framework, order)


def _start(framework: Framework, order: Order) -> None:
    from xplainer._job.sessions import Session  # here, so that a job with no framework starts sooner

    without_room = [schedule for schedule, _ in order.windows if not schedule.capture.has_room()]
    for schedule in without_room:
        schedule.end_for_good()
    if without_room:
        return  # the order has changed
    session = _sessions[framework] = Session(framework, order)
    session.start(functools.partial(_give_way, session))
    if framework.is_thread_local:
        threads.when_this_one_ends(_leave_thread)
    if session.is_running and _driver == threading.get_ident():
        framework.identify_thread()


def _leave_thread() -> None:
    global _driver
    with _lock:
        if _driver == threading.get_ident():
            _driver = None
        for session in _running():
            if session.framework.is_thread_local and _is_ours(session):
                _stop(session)
        _settle()


def _give_way(session: Session) -> None:
    """The program is about to start this profiler itself, and would fail if we had it."""

    def stop() -> None:
        with _lock:
            if _is_ours(session):
                session.stop(is_between_steps=False)
                _settle()

    if not session.is_running:
        return
    stop()
    deadline = time.monotonic() + _CLOSING_SECONDS
    while session.is_running and time.monotonic() < deadline:
        safe_points.summon(session.thread, stop)
        time.sleep(_TICK_SECONDS)
    with _lock:
        if session.is_running:
            session.displace()
    warn(f"the program started {session.framework.title}'s profiler itself, so its ops are left to it")


def _await_sessions(seconds: float, schedules: list[Schedule] | None = None) -> bool:
    """Until other threads have stopped those that serve these schedules; with none given, those in the wrong thread."""
    deadline = time.monotonic() + seconds
    while True:
        with _lock:  # which a thread holds while it saves
            if schedules is None:
                left = [session for session in _running() if not _is_ours(session)]
            else:
                left = [session for session in _running() if set(session.schedules) & set(schedules)]
            if not left or _is_busy or time.monotonic() > deadline:
                return not left
            _attend()
        time.sleep(0.002)


def _visit() -> None:
    if _lock.acquire(timeout=_TICK_SECONDS):  # its holder may be waiting for something that this thread has
        try:
            _update(is_safe_point=True)
        finally:
            _lock.release()


def _watch() -> None:
    global _is_watching
    while True:
        with _lock:
            if not _sessions and not _wanted_frameworks():
                _is_watching = False
                return
            with warning("watch the frameworks' profilers"):
                _check_limits()
                _attend()
            is_brisk = _running() or _due_since > 0
        time.sleep(_TICK_SECONDS if is_brisk else _SLOW_TICK_SECONDS)


def _check_limits() -> None:
    if _native.is_terminated():
        _prepare_to_die()
    if not _sessions:
        return
    reasons = [schedule.time_passes(time.monotonic()) for schedule in _schedules.values()]
    _note_reasons(reasons)
    for session in _running():
        session.is_cut |= any(reasons) and session.has_stepped
        session.measure()
        if session.framework.is_thread_local and not session.has_stepped:
            _follow_ops(session)


def _thread_with_unrecorded_ops() -> int | None:
    thread = op_counts.read().last_unrecorded_thread
    return thread if threads.is_alive(thread) else None


def _follow_ops(session: Session) -> None:
    """With no steps to go by, moves the profiler from an idle thread to a busy one, unless that one feeds it."""
    global _driver
    busy = _thread_with_unrecorded_ops()
    idle_seconds = time.monotonic() - session.grew_at
    if not busy or busy == session.thread or idle_seconds < _TICK_SECONDS:
        return
    awaited = threads.waits_for(session.thread)
    if awaited == "thread" or (awaited == "time" and idle_seconds > _PATIENCE_SECONDS):
        _driver = busy


def _attend() -> None:
    """Summons the thread that has something to start or stop."""
    global _due_since
    due = _due_sessions()
    unstarted = _wanted_orders().keys() - _sessions.keys()
    now = time.monotonic()
    if not due and not unstarted:
        _due_since = -float("inf")
        safe_points.dismiss()
        return
    if _due_since < 0:
        _due_since = now
    waited = now - _due_since
    is_urgent = _native.is_terminated() or any(s.is_full or not s.has_stepped for s in due)
    if not is_urgent and _due_since - _stepped_at < _PATIENCE_SECONDS and waited < _PATIENCE_SECONDS:
        return  # a step's boundary is the better place
    if _stop_from_outside(due, waited):
        return
    safe_points.summon(_thread_to_summon(due, unstarted, is_overdue=waited > _PATIENCE_SECONDS), _visit)


def _thread_to_summon(due: list[Session], unstarted: set[Framework], is_overdue: bool) -> int:
    for session in due:
        if session.is_running and session.framework.is_thread_local:
            return session.thread
    if not is_overdue:
        return _driver or threads.main()
    if any(framework.is_thread_local for framework in unstarted):
        return _driver or _thread_with_unrecorded_ops() or threads.main()
    return safe_points.ANY_THREAD


def _stop_from_outside(due: list[Session], waited: float) -> bool:
    """The last resort, as in one endless compiled call, or in a job that hangs. True if it stopped any."""
    is_dying = _native.is_terminated() and waited > _PATIENCE_SECONDS
    stopped = []
    for session in [session for session in due if session.is_running]:
        framework = session.framework
        session.unanswered_count += 1  # not by the clock, which also runs while the job holds the GIL
        is_swelling = session.size > 1.2 * session.max_size and session.unanswered_count > 1
        if (is_swelling and framework.may_stop_from_outside()) or (is_dying and framework.take_over()):
            session.is_cut |= session.has_stepped  # the job goes on meanwhile
            _stop(session, drains=False)
            stopped.append(framework)
    for framework, order in _wanted_orders().items():
        if framework in stopped:
            _start(framework, order)
    if stopped:
        _settle()
    return bool(stopped)


def _prepare_to_die() -> None:
    """SIGTERM has come. Once no window is open, the collector finishes its files and the signal has its way."""
    for schedule in _schedules.values():
        schedule.end_for_good()
    for session in _running():
        session.is_cut |= session.has_stepped
    if threading.get_ident() == threads.main():
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # DataLoader's handler raises when its workers die too
