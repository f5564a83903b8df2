"""PyTorch's profiler, in the one thread that starts it and in autograd's.

It can also record all threads, but stopping it then races with any that is running an op, which loses the window or
crashes the job.
"""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from xplainer import _native
from xplainer._job import gpu, op_counts, safe_points
from xplainer._job.frameworks import layers
from xplainer._job.frameworks.base import Framework, Recording, poll
from xplainer._job.frameworks.growth import Growth

# Measured on small ops with their shapes and allocations. On a GPU, each has about one launch and one kernel in three.
_PEAK_BYTES_AN_OP, _PEAK_BYTES_A_DEVICE_OP = 5200, 7200
# An op that takes a list, of up to a few thousand tensors, is judged by how the process grows meanwhile.
_MAX_BYTES_A_LIST_OP, _PEAK_BYTES_A_LIST_BYTE = 256 << 10, 4
_MAX_EMPTY_FILE_BYTES = 65536
_ERRORS_ONLY = 2


@contextlib.contextmanager
def _quiet_kineto() -> Iterator[None]:
    """It prints a line on the job's stderr at each start and stop."""
    above_all = 100
    level = _native.set_kineto_log_level(above_all)
    try:
        yield
    finally:
        _native.set_kineto_log_level(level)


def _export(session: Any, file: Path) -> bool:
    session.export_chrome_trace(str(file))
    is_large = file.stat().st_size > _MAX_EMPTY_FILE_BYTES
    return is_large or bool(re.search(rb'"cat": *"(?!Trace")', file.read_bytes()))


class PyTorch(Framework):
    module, title, suffix = "torch", "PyTorch", ".pt.trace.json"
    is_thread_local = True
    _bytes_an_op = _PEAK_BYTES_AN_OP
    _thread: int | None = None
    _is_displaced = False
    _list_ops: int
    _lists_growth: Growth

    @property
    def _torch(self) -> Any:
        return sys.modules["torch"]

    def is_ready(self, recheck: Callable[[], None]) -> bool:
        """In a build for CUDA the profiler starts CUDA, even to trace only the CPU."""
        _native.count_torch_ops(self._torch._C.__file__)
        return bool(not self._torch.version.cuda or self._device() or gpu.may_start_cuda())

    def why_not_ready(self) -> str | None:
        return gpu.WOULD_START_CUDA if op_counts.read().unrecorded else None

    def _device(self) -> str | None:
        """Only one that the program has set up: after that it can no longer fork, or choose its devices."""
        torch = self._torch
        return next(
            (name for name in ("cuda", "xpu") if hasattr(torch, name) and getattr(torch, name).is_initialized()), None
        )

    def may_use_device(self) -> bool:
        return self._device() is not None

    def is_safe_point(self) -> bool:
        """A backward pass swaps the thread's state out and in again, and waiting for a GPU breaks a graph's capture."""
        if self._torch._C._current_graph_task_id() != -1:
            return False
        return not (self._device() == "cuda" and self._torch.cuda.is_current_stream_capturing())

    def start(self, has_device: bool, max_size: int, give_way: Callable[[], None]) -> bool:
        profiler = self._torch.autograd.profiler
        if profiler._is_profiler_enabled or self._torch.autograd._profiler_enabled():
            return False
        device = self._device() if has_device else None
        self._bytes_an_op = _PEAK_BYTES_A_DEVICE_OP if device else _PEAK_BYTES_AN_OP
        self._thread, self._is_displaced = threading.get_ident(), False
        self._lists_growth, self._list_ops = Growth(), 0
        session = profiler.profile(use_kineto=True, use_device=device, record_shapes=True, profile_memory=True)
        modules = layers.name_modules(self._torch)
        try:
            session._prepare_trace()
            with _quiet_kineto():
                session._start_trace()
        except BaseException:
            self._reset()
            raise
        self._session = session
        _native.limit_torch_ops(max_size // self._bytes_an_op + 1)
        _native.record_op_lines(modules)
        # It would warn on the job's stderr of each block that was allocated before now.
        self._cleanup.callback(_native.set_core_log_level, _native.set_core_log_level(_ERRORS_ONLY))
        safe_points.allow_waking()

        def before_start(rival: Any) -> None:
            give_way()
            rival._prepare_trace()  # it was warming up when we started, which undid that

        self._intercept(profiler.profile, "_prepare_trace", lambda *_: give_way())
        self._intercept(profiler.profile, "_start_trace", before_start)
        for rival in profiler.emit_nvtx, profiler.emit_itt, self._torch.autograd.profiler_legacy.profile:
            self._intercept(rival, "__enter__", lambda *_: give_way())
        # Its backend cupti_monitor starts here, before the rest.
        self._intercept(self._torch.profiler.profiler._KinetoProfile, "prepare_trace", lambda *_: give_way())
        return True

    def size(self) -> int:
        counts = op_counts.read()
        new_lists, self._list_ops = counts.with_lists - self._list_ops, counts.with_lists
        lists_bytes = self._lists_growth.measure(max_bytes=new_lists * _MAX_BYTES_A_LIST_OP)
        return counts.recorded * self._bytes_an_op + lists_bytes * _PEAK_BYTES_A_LIST_BYTE

    def has_lost_ops(self) -> bool:
        return op_counts.read().is_muted

    def missed_op_count(self) -> int:
        return op_counts.read().elsewhere

    def take_over(self) -> bool:
        _native.halt_torch_threads()
        time.sleep(0.1)  # for the op that is under way
        self._thread = threading.get_ident()
        return _native.join_torch_profiler()

    def drain(self) -> None:
        """The profiler would wait for the current GPU, and so set it up, even if the job works on another."""
        if not self._session.use_device:
            return
        devices = getattr(self._torch, self._session.use_device)
        if self._session.use_device == "cuda":
            used = list(filter(self._torch._C._cuda_hasPrimaryContext, range(devices.device_count())))
        else:
            used = [devices.current_device()]
        poll([devices.current_stream(index).query for index in used])

    def _stop(self, session: Any) -> Recording:
        try:
            _native.end_torch_ops()
            session.use_device = None  # `drain` has waited
            with _quiet_kineto():
                session.__exit__(None, None, None)
        finally:
            self._reset()
        return functools.partial(_export, session)

    def _reset(self) -> None:
        """Leaves PyTorch fit for the next session, however this one ended."""
        if self._thread == threading.get_ident():
            _native.leave_torch_profiler()
        if not self._is_displaced:
            self._torch.autograd.profiler._run_on_profiler_stop()

    def displace(self) -> None:
        super().displace()
        self._is_displaced = True
        _native.limit_torch_ops(0)

    def abandon(self) -> bool:
        self._cleanup.close()
        _native.end_torch_ops()
        self._reset()
        return True
