"""Runs Python's sources for as long as some capture hears them, however that capture was started."""

import atexit
import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from xplainer import _native
from xplainer._job import (
    calls,
    compiles,
    flight,
    gpu,
    imports,
    libraries,
    loops,
    notes,
    sampler,
    steps,
    threads,
    turn_ends,
    windows,
)
from xplainer._job.capture import Capture

_MAX_EXIT_SECONDS = 9

_captures: dict[int, Capture] = {}
_lock = threading.RLock()


def install() -> None:
    atexit.register(_at_exit)
    os.register_at_fork(after_in_child=_forked)
    _native.observe(_observe)


def _observe(key: int, facts: tuple[bytes, bytes, int, dict[str, str], bool] | None) -> None:
    """Hears that a capture opens, or with no facts that it closes."""
    is_from_python = sys._getframe().f_back is not None  # and not from one of the collector's threads
    with _lock:
        if facts:
            folder, host, sources, options, is_direct = facts
            _captures[key] = Capture(key, os.fsdecode(folder), os.fsdecode(host), sources, options, is_direct)
            _finish_before_abrupt_exits()
            if windows.is_worker() or not _captures[key].number("flight"):
                _native.finish_when_terminated(not windows.is_worker())
                _finish_before_own_sigterm()
            imports.watch(_frameworks_changed)
            gpu.follow_frameworks()
            steps.follow_frameworks()
            (libraries.find_all if is_direct else libraries.find_first)()
            _apply(is_safe_point=is_from_python)
        else:
            _close([key], is_from_python)


def _close(keys: list[int], is_safe_point: bool) -> None:
    closed = [_captures.pop(key) for key in keys if key in _captures]
    _apply(is_safe_point)
    if any(capture.hears(_native.XP_SOURCE_STACKS) for capture in closed):
        notes.record()


def _apply(is_safe_point: bool = True) -> None:
    def hearing(source: int) -> dict[int, Capture]:
        return {key: capture for key, capture in _captures.items() if capture.hears(source)}

    if any(capture.number("flight") for capture in _captures.values()):
        flight.watch_exceptions()
    sampling = hearing(_native.XP_SOURCE_STACKS).values()
    sampler.set_rate(max((int(capture.number("rate")) for capture in sampling), default=0))
    loops.watch(any(capture.is_direct or not windows.is_worker() for capture in sampling))
    turn_ends.watch(bool(sampling))
    compiles.is_wanted = bool(sampling)
    calls.trace_collections(bool(sampling or hearing(_native.XP_SOURCE_GC)))
    calls.trace_calls(bool(hearing(_native.XP_SOURCE_PYTHON)))
    # A flight recorder keeps the latest seconds, which a framework's profiler cannot. Hardware counters need the GPU,
    # which it would take.
    wanting = hearing(_native.XP_SOURCE_FRAMEWORK)
    served = {key: c for key, c in wanting.items() if not c.number("flight") and not c.options["metrics"]}
    windows.serve(served, is_safe_point)  # last, since it takes long enough for the job's Ctrl-C to come


def _frameworks_changed() -> None:
    libraries.find_all()
    gpu.follow_frameworks()
    steps.follow_frameworks()
    windows.refresh()


def _retire() -> None:
    """Stops Python's sources. The collector finishes the captures themselves when the process ends."""
    windows.serve({}, is_safe_point=True)  # first, since a thread of ours may be waiting for this one to do so
    _native.stop_observing()
    with _lock:
        _close(list(_captures), is_safe_point=True)


def _at_exit() -> None:
    _retire()
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _native.process_ending()  # Python is about to kill itself with SIGINT, which skips C's exit handlers


@functools.cache
def _finish_before_abrupt_exits() -> None:
    """multiprocessing ends its forked workers by os._exit, which skips every exit handler."""
    end_process = os._exit

    @functools.wraps(end_process)
    def finish_and_exit(status: int) -> NoReturn:
        def end_anyway() -> None:
            time.sleep(_MAX_EXIT_SECONDS)
            end_process(status)

        try:
            if windows.hurry():  # a watchdog ends a job this way when another thread hangs
                threads.start_hidden(end_anyway)
            _retire()
            _native.process_ending()
        finally:
            end_process(status)

    os._exit = finish_and_exit


@functools.cache
def _finish_before_own_sigterm() -> None:
    """A handler often ends by putting the default back and sending the signal again. That call must not return."""
    kill, raise_signal = os.kill, signal.raise_signal

    def send(is_for_us: bool, number: int, deliver: Callable[[], None]) -> None:
        is_fatal = is_for_us and number == signal.SIGTERM and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if is_fatal and not all(capture.number("flight") for capture in list(_captures.values())):
            _native.finish_when_terminated(not windows.is_worker())
        deliver()
        if is_fatal:
            windows.refresh()

    os.kill = functools.wraps(kill)(lambda pid, number: send(pid == os.getpid(), number, lambda: kill(pid, number)))
    signal.raise_signal = functools.wraps(raise_signal)(lambda number: send(True, number, lambda: raise_signal(number)))


def _forked() -> None:
    global _lock
    if sys._getframe().f_back and sys._getframe(1).f_globals.get("__name__") == "subprocess":
        return  # it runs a preexec_fn, and then another program
    _lock = threading.RLock()
    _captures.clear()
    windows.forked()
    sampler.forked()
    loops.forked()
    turn_ends.forked()
    notes.places.clear()
    _apply()
    _finish_before_abrupt_exits()
    _native.process_forked()
