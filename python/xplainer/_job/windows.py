"""Runs the frameworks' profilers while some capture's schedule wants them.

A framework has one profiler, which the captures share. It is restarted whenever they change, so that each file lies
wholly within the windows of those that get it.
"""

from __future__ import annotations

import functools
import sys
import threading
import time
from typing import TYPE_CHECKING, NamedTuple

from xplainer import _native
from xplainer._job import imports
from xplainer._job.capture import Capture
from xplainer._job.sampler import THREAD_NAME
from xplainer._job.schedule import Schedule

if TYPE_CHECKING:
    from xplainer._job.frameworks import Framework

_TICK_SECONDS = 0.1


class _Order(NamedTuple):
    windows: frozenset[tuple[Schedule, int]]
    has_device: bool


_lock = threading.RLock()
_schedules: dict[int, Schedule] = {}
_orders: dict[Framework, _Order] = {}  # kept even if the profiler could not start, so that it is not tried again
_running: set[Framework] = set()
_inherited: set[Framework] = set()  # running when this process was forked, and of no use since
_clock: threading.Thread | None = None
_is_forked = _is_refreshing = False


def serve(captures: dict[int, Capture]) -> None:
    """Takes all the captures that want frameworks' ops now."""
    with _lock:
        for key in _schedules.keys() - captures.keys():
            gone = _schedules.pop(key)
            if gone.skip >= max(gone.steps_seen, 1) and not _is_bystander(gone.capture):
                _warn(f"no framework's ops were recorded: skip is {gone.skip}, and {gone.steps_seen} steps began")
        for key in captures.keys() - _schedules.keys():
            _schedules[key] = Schedule(captures[key], waits_for_steps=_is_bystander(captures[key]))
        refresh()


def step_begins(is_nested: bool = False) -> None:
    """A step inside another does not count, here as in the readers."""
    if not _schedules:
        return
    with _lock:
        now, schedules = time.monotonic(), [schedule for schedule in _schedules.values() if not schedule.is_over]
        reasons = [schedule.step_begins(now) for schedule in schedules if not is_nested]
        if _orders or any(schedule.window is not None or schedule.is_over for schedule in schedules):
            refresh(next(filter(None, reasons), None))
        for framework in _running:
            framework.identify_thread()


def refresh(reason: str | None = None) -> None:
    """Brings the profilers into line with the schedules. Warns with the reason if that ends a recording."""
    global _is_refreshing
    with _lock:
        if _is_refreshing:  # by a signal handler, or by a framework that imports another
            return
        _is_refreshing = True
        try:
            _native.listen_to_steps(step_begins if any(not s.is_over for s in _schedules.values()) else None)
            _carry_out(_wanted_orders(), reason)
        except Exception as error:
            _warn(f"cannot run the frameworks' profilers: {error!r}")
        finally:
            _is_refreshing = False


def forked() -> None:
    global _lock, _clock, _is_forked, _is_refreshing
    _lock, _clock, _is_forked, _is_refreshing = threading.RLock(), None, True, False
    for framework in _running:
        framework.abandon()
    _inherited.update(_running)
    for state in _schedules, _orders, _running:
        state.clear()


def is_worker() -> bool:
    """Whether this process was forked, or spawned by multiprocessing."""
    if _is_forked or "--multiprocessing-fork" in sys.orig_argv:
        return True
    process = imports.loaded("multiprocessing.process")  # a fork server's child may still be importing __main__
    return bool(process and (process.parent_process() or hasattr(process.current_process(), "_inheriting")))


def _is_bystander(capture: Capture) -> bool:
    """Most workers only load data, and a profiler in each would be waste. One that trains has steps."""
    return not capture.is_direct and is_worker()


def _warn(message: str) -> None:
    _native.warn(_native.XP_SOURCE_FRAMEWORK, message)


def _wanted_orders() -> dict[Framework, _Order]:
    windows = frozenset((schedule, schedule.window) for schedule in _schedules.values() if schedule.window is not None)
    if not windows or not any(map(imports.loaded, ("jax", "tensorflow", "torch"))):
        return {}
    from xplainer._job.frameworks import FRAMEWORKS  # here, so that a job with none starts sooner

    ready = [f for f in FRAMEWORKS if f not in _inherited and imports.loaded(f.module) and f.is_ready(refresh)]
    # A GPU serves one profiler at a time.
    device_owner = next((framework for framework in ready if framework.may_use_device()), None)
    return {framework: _Order(windows, framework is device_owner) for framework in ready}


def _carry_out(wanted: dict[Framework, _Order], reason: str | None) -> None:
    global _clock
    for framework in [framework for framework, order in _orders.items() if wanted.get(framework) != order]:
        _stop(framework, reason)
        del _orders[framework]
    for framework, order in wanted.items():
        if framework not in _orders:
            _orders[framework] = order
            _start(framework, order)
    if _orders and not _clock:
        _clock = threading.Thread(target=_keep_time, name=THREAD_NAME, daemon=True)
        _clock.start()


def _start(framework: Framework, order: _Order) -> None:
    try:
        if framework.start(order.has_device, functools.partial(_give_way, framework)):
            _running.add(framework)
        else:
            _warn(f"{framework.title}'s profiler is already running, so its ops are left to it")
    except Exception as error:
        _warn(f"cannot start {framework.title}'s profiler: {error!r}")


def _stop(framework: Framework, reason: str | None) -> None:
    if framework not in _running:
        return
    _running.remove(framework)
    try:
        if framework.stop_into([schedule.capture for schedule, _ in _orders[framework].windows]) and reason:
            _warn(f"{framework.title}'s ops stopped being recorded {reason}")
    except Exception as error:
        _warn(f"cannot save {framework.title}'s ops: {error!r}")


def _give_way(framework: Framework) -> None:
    """The program is about to start this profiler itself, and would fail if we had it."""
    with _lock:
        if framework in _running:
            _stop(framework, None)
            _warn(f"the program started {framework.title}'s profiler itself, so its ops are left to it")


def _keep_time() -> None:
    global _clock
    _native.adopt_thread()
    while True:
        with _lock:
            if not _orders:
                _clock = None
                return
            reasons = [schedule.time_passes(time.monotonic()) for schedule in _schedules.values()]
            refresh(next(filter(None, reasons), None))
        time.sleep(_TICK_SECONDS)
