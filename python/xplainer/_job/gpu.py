"""Lends CUPTI, which serves one profiler at a time, to a framework's profiler for as long as that runs.

It does not matter who starts it, the program or we: either would find no GPU while the collector had it. Each kernel
then goes to one trace or the other.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from xplainer import _native
from xplainer._job import imports

_followed: set[str] = set()


def follow_frameworks() -> None:
    """Call it before anything starts a loaded framework's profiler."""
    for name, follow in {"jax": _follow_jax, "tensorflow": _follow_tensorflow, "torch": _follow_torch}.items():
        if name not in _followed and (module := imports.loaded(name)):
            _followed.add(name)
            try:
                follow(module)
            except Exception as error:  # these interfaces are private
                _warn(f"{name}'s profiler may find the GPU taken: {error!r}")


def _warn(message: str) -> None:
    _native.warn(_native.XP_SOURCE_DEVICE, message)


def _is_our_call() -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "xplainer._job.frameworks":
        frame = frame.f_back
    return bool(frame) and frame.f_code.co_name == "start"


class _Loan:
    def __init__(self, title: str, uses_cupti: Callable[[], bool], stays_subscribed: bool = False) -> None:
        self._title, self._uses_cupti, self._stays_subscribed = title, uses_cupti, stays_subscribed
        self._process: int | None = None  # in which it is open

    @contextlib.contextmanager
    def beginning(self) -> Iterator[None]:
        """Around the profiler's start."""
        is_new = self._process != os.getpid() and self._uses_cupti()
        if is_new:
            self._process = os.getpid()
            if _native.lend_gpu() and not _is_our_call():
                _warn(f"while {self._title} runs, the GPU's events are left to it")
        try:
            yield
        except BaseException:
            if is_new:
                self.end()
            raise

    def end(self) -> None:
        process, self._process = self._process, None
        if process == os.getpid():
            _native.reclaim_gpu(self._stays_subscribed)


def _beginning(function: Callable[..., Any], loan_of: Callable[..., _Loan]) -> Callable[..., Any]:
    @functools.wraps(function)
    def start(*args: Any, **kwargs: Any) -> Any:
        with loan_of(*args[:1]).beginning():
            return function(*args, **kwargs)

    return start


def _ending(function: Callable[..., Any], loan_of: Callable[..., _Loan]) -> Callable[..., Any]:
    @functools.wraps(function)
    def stop(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        finally:
            loan_of(*args[:1]).end()

    return stop


def _follow_torch(torch: Any) -> None:
    profiler = torch.autograd.profiler
    loan = _Loan("the program's own PyTorch profiler", lambda: bool(torch.version.cuda), stays_subscribed=True)
    profiler._prepare_profiler = _beginning(profiler._prepare_profiler, lambda *_: loan)
    if os.environ.get("TEARDOWN_CUPTI") != "1":  # with that, it shuts CUPTI down at some later moment
        profiler._disable_profiler = _ending(profiler._disable_profiler, lambda *_: loan)
    elif torch.version.cuda:
        _warn("TEARDOWN_CUPTI is set, so no GPU events are recorded after PyTorch's profiler has run")


def _follow_xla(profiler: Any, title: str, uses_cupti: Callable[[], bool], start: str) -> None:
    """JAX's and TensorFlow's profilers have a class of sessions, whose method `start` begins one."""
    original = profiler.ProfilerSession

    def loan_of(session: Any) -> _Loan:
        loan: _Loan = vars(session).setdefault("_loan", _Loan(f"the program's own {title} profiler", uses_cupti))
        return loan

    methods = {start: _beginning(getattr(original, start), loan_of)}
    for name in dir(original):
        if name.startswith(("stop", "export_to_tb")):
            methods[name] = _ending(getattr(original, name), loan_of)
    profiler.ProfilerSession = type(original)("ProfilerSession", (original,), methods)

    # A server starts sessions without Python, at any time.
    server = _Loan(f"{title}'s profiler server", uses_cupti)
    if hasattr(profiler, "start_server"):
        profiler.start_server = _beginning(profiler.start_server, lambda *_: server)


def _follow_jax(_: Any) -> None:
    def uses_cupti() -> bool:
        return any(name.startswith(("jax_plugins.xla_cuda", "jax_cuda")) for name in list(sys.modules))

    _follow_xla(sys.modules["jax._src.lib"]._profiler, "JAX", uses_cupti, start="__init__")


def _follow_tensorflow(tensorflow: Any) -> None:
    profiler = sys.modules["tensorflow.python.profiler.profiler_v2"]._pywrap_profiler
    _follow_xla(profiler, "TensorFlow", lambda: bool(tensorflow.test.is_built_with_cuda()), start="start")
