"""Requests: the spans of a thread or task work for whichever ones its context names."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal

from xplainer import _native

_MARKS = {"queued": _native.XP_MARK_QUEUED, "dequeued": _native.XP_MARK_DEQUEUED, "token": _native.XP_MARK_TOKEN}
_current: ContextVar[tuple[str, ...]] = ContextVar("xplainer.requests", default=())


@contextlib.contextmanager
def request(request_id: object, /, **arguments: object) -> Iterator[str]:
    """Covers one request from its arrival to the end of its reply, serving it. Gives the id, as a string."""
    text = str(request_id)
    event, error = _native.begin_request(text, arguments), None
    try:
        with serving(text):
            yield text
    except Exception as exception:
        error = type(exception).__name__
        raise
    finally:
        _native.end_request(event, error)


@contextlib.contextmanager
def serving(*request_ids: object) -> Iterator[None]:
    """Says that the spans and marks inside it are for these requests, which may have begun in any thread."""
    _native.follow_requests(_current.get)
    token = _current.set(tuple(map(str, request_ids)))
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # a generator may end in another context than it began in
            _current.reset(token)


def mark(what: Literal["queued", "dequeued", "token"], /, *request_ids: object) -> None:
    """Says that requests begin to wait, stop waiting, or have produced a token. By default, those being served."""
    if what not in _MARKS:
        raise ValueError(f"a mark is one of {', '.join(_MARKS)}, not {what!r}")
    for request_id in request_ids or _current.get():
        _native.mark_request(str(request_id), _MARKS[what])
