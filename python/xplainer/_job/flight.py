"""Saves flight recordings when an exception goes uncaught."""

import functools
import sys
import threading
from types import TracebackType

from xplainer import _native

_SAVED = "_xplainer_saved"


def save_for(exception: BaseException | None) -> None:
    """Once for each exception, however many Profilers it passes through."""
    if not isinstance(exception, Exception | KeyboardInterrupt):
        return
    if _SAVED not in vars(exception):
        vars(exception)[_SAVED] = True
        _native.save_flight("exception")


@functools.cache
def watch_exceptions() -> None:
    report, report_in_thread = sys.excepthook, threading.excepthook

    def save_and_report(kind: type[BaseException], exception: BaseException, traceback: TracebackType | None) -> None:
        save_for(exception)
        report(kind, exception, traceback)

    def save_and_report_in_thread(failure: threading.ExceptHookArgs) -> None:
        save_for(failure.exc_value)
        report_in_thread(failure)

    sys.excepthook, threading.excepthook = save_and_report, save_and_report_in_thread
