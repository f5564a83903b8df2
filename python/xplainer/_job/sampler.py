"""Has the extension sample the stack of every Python thread, running or waiting."""

import functools
import sys
import threading

from xplainer import _native

# A job may be over within a second, and a window of ops is shorter still.
_QUICK_SECONDS = 2

_rate = 0


def set_rate(rate: int) -> None:
    """In samples a second; 0 stops."""
    global _rate
    if rate == _rate:
        return
    _rate = rate
    if rate:
        _name_new_threads()
    for thread in threading.enumerate():
        _name(thread)
    if not _native.set_sampling_rate(rate):
        _native.warn(_native.XP_SOURCE_STACKS, f"cannot sample the stacks of Python {sys.version.split()[0]}")


def quicken() -> None:
    """For the start of a loop."""
    _native.sample_quickly(_QUICK_SECONDS)


def _name(thread: threading.Thread) -> None:
    if thread.native_id:
        _native.name_sampled_thread(thread.native_id, thread.name)


@functools.cache
def _name_new_threads() -> None:
    set_id = threading.Thread._set_native_id  # type: ignore[attr-defined]

    @functools.wraps(set_id)
    def set_id_and_name(thread: threading.Thread) -> None:
        set_id(thread)
        if _rate and hasattr(thread, "_name"):
            _name(thread)

    threading.Thread._set_native_id = set_id_and_name  # type: ignore[attr-defined]


def forked() -> None:
    global _rate
    _rate = 0
    # Before Python 3.13, the surviving thread keeps the id that it had in the parent.
    threading.current_thread()._native_id = threading.get_native_id()  # type: ignore[attr-defined]
