"""Each framework's own profiler. These use private interfaces, so the caller expects anything to raise."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from xplainer._job.capture import Capture


class Framework:
    module: str
    title: str
    suffix = ".xplane.pb"

    def __init__(self) -> None:
        self._session: Any = None
        self._cleanup = contextlib.ExitStack()
        self._identified: set[int] = set()
        self._file_numbers = itertools.count(1)

    def is_ready(self, recheck: Callable[[], None]) -> bool:
        """If it is not, calls `recheck` once it may be."""
        return True

    def may_use_device(self) -> bool:
        return True

    def start(self, has_device: bool, give_way: Callable[[], None]) -> bool:
        """False if the program's own is running. Should that start before we stop, `give_way` is called first."""
        raise NotImplementedError

    def identify_thread(self) -> None:
        """Records this thread's id, by which a reader finds the ops that our steps enclose."""
        if (thread := threading.get_native_id()) not in self._identified:
            self._identified.add(thread)
            with self._annotate(f"xplainer::thread {thread}"):
                pass

    def _annotate(self, name: str) -> Any:
        return contextlib.nullcontext()  # enough where the framework's ids are the system's

    def _stop(self, session: Any, file: Path) -> bool:
        """Writes the file, unless nothing was recorded."""
        raise NotImplementedError

    def abandon(self) -> None:
        """In a forked child, where the session must never be stopped or freed."""
        self._cleanup.close()

    def stop_into(self, captures: list[Capture]) -> bool:
        """Gives each capture's run a file. False if there was nothing to give."""
        session, self._session = self._session, None
        self._cleanup.close()
        self._identified.clear()
        first, *others = sorted({(Path(capture.folder), capture.host) for capture in captures})
        draft = first[0] / f".{first[1]}_p{os.getpid()}_{self.title}.tmp"
        try:
            if not self._stop(session, draft):
                return False
            for folder, host in others:
                self._publish(Path(shutil.copy(draft, folder)), host)
            self._publish(draft, first[1])
            return True
        finally:
            draft.unlink(missing_ok=True)

    def _publish(self, draft: Path, host: str) -> None:
        names = (f"{host}_p{os.getpid()}_{self.title.lower()}{n}{self.suffix}" for n in self._file_numbers)
        draft.rename(next(file for file in map(draft.with_name, names) if not file.exists()))

    def _intercept(self, owner: object, name: str, before: Callable[..., object]) -> None:
        """Until the stop, has each call of the owner's function go to `before` first."""
        original = getattr(owner, name)

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            before(*args)
            return original(*args, **kwargs)

        setattr(owner, name, wrapper)
        self._cleanup.callback(setattr, owner, name, original)


class _Jax(Framework):
    module, title = "jax", "JAX"
    _is_watching = False

    def is_ready(self, recheck: Callable[[], None]) -> bool:
        """Devices' profilers come with the backends. Setting those up ourselves would break jax.distributed."""
        bridge: Any = sys.modules["jax._src.xla_bridge"]
        if bridge.backends_are_initialized():
            return True
        if not self._is_watching:
            self._is_watching, set_up = True, bridge.backends

            @functools.wraps(set_up)
            def set_up_and_recheck() -> Any:
                backends = set_up()
                self._is_watching, bridge.backends = False, set_up
                recheck()
                return backends

            bridge.backends = set_up_and_recheck
        return False

    def start(self, has_device: bool, give_way: Callable[[], None]) -> bool:
        profiler = sys.modules["jax._src.lib"]._profiler
        if profiler.TraceMe.is_enabled():
            return False
        options = profiler.ProfileOptions()
        options.python_tracer_level = 0
        self._session = profiler.ProfilerSession(options)
        self._intercept(profiler, "ProfilerSession", lambda *_: give_way())
        return True

    def _annotate(self, name: str) -> Any:
        return sys.modules["jax"].profiler.TraceAnnotation(name)

    def _stop(self, session: Any, file: Path) -> bool:
        return _write_space(session.stop(), file)


class _TensorFlow(Framework):
    module, title = "tensorflow", "TensorFlow"
    _logdir: str

    def start(self, has_device: bool, give_way: Callable[[], None]) -> bool:
        profiler = sys.modules["tensorflow.python.profiler.profiler_v2"]._pywrap_profiler
        session = profiler.ProfilerSession()
        # TensorFlow makes the folder when it exports.
        self._logdir = f"{tempfile.gettempdir()}/xplainer-{os.urandom(8).hex()}"
        try:
            session.start(self._logdir, {} if has_device else {"device_tracer_level": 0})
        except sys.modules["tensorflow"].errors.AlreadyExistsError:
            return False
        self._session = session
        self._intercept(profiler, "ProfilerSession", lambda *_: give_way())
        return True

    def _annotate(self, name: str) -> Any:
        return sys.modules["tensorflow"].profiler.experimental.Trace(name)

    def _stop(self, session: Any, file: Path) -> bool:
        Path(self._logdir).mkdir(mode=0o700)
        try:
            session.export_to_tb()
            (exported,) = Path(self._logdir).rglob("*.xplane.pb")
            return _write_space(exported.read_bytes(), file)
        finally:
            shutil.rmtree(self._logdir)


class _PyTorch(Framework):
    module, title, suffix = "torch", "PyTorch", ".pt.trace.json"
    _LARGEST_EMPTY_FILE = 65536

    def _device(self) -> str | None:
        """Only one that the program has set up: after that it can no longer fork, or choose its devices."""
        torch = sys.modules["torch"]
        return next(
            (name for name in ("cuda", "xpu") if hasattr(torch, name) and getattr(torch, name).is_initialized()), None
        )

    def may_use_device(self) -> bool:
        return self._device() is not None

    def start(self, has_device: bool, give_way: Callable[[], None]) -> bool:
        torch = sys.modules["torch"]
        profiler = torch.autograd.profiler
        if profiler._is_profiler_enabled or torch.autograd._profiler_enabled():
            return False
        # Without this it hears only the thread that started it, and only that one can stop it.
        config = torch._C._profiler._ExperimentalConfig(profile_all_threads=True)
        device = self._device() if has_device else None
        session = profiler.profile(use_kineto=True, use_device=device, record_shapes=True, experimental_config=config)
        self._session = session.__enter__()

        def before_start(rival: Any) -> None:
            give_way()
            rival._prepare_trace()  # it was warming up when we started, which undid that

        self._intercept(profiler.profile, "_prepare_trace", lambda *_: give_way())
        self._intercept(profiler.profile, "_start_trace", before_start)
        return True

    def _stop(self, session: Any, file: Path) -> bool:
        session.__exit__(None, None, None)
        session.export_chrome_trace(str(file))
        is_large = file.stat().st_size > self._LARGEST_EMPTY_FILE
        return is_large or bool(re.search(rb'"cat": *"(?!Trace")', file.read_bytes()))

    def abandon(self) -> None:
        super().abandon()
        sys.modules["torch"].autograd._enable_record_function(False)  # or a worker would keep its ops for ever


FRAMEWORKS = _Jax(), _PyTorch(), _TensorFlow()  # in the order of their claims to the device


def _write_space(space: bytes, file: Path) -> bool:
    """Writes an XSpace less the counters that our hooks added to it, since the capture has its own."""
    planes, name, lines = 1, 2, 3
    kept, has_lines = [], False
    for number, content, whole in _fields(memoryview(space)):
        plane = {number: content for number, content, _ in _fields(content)} if number == planes else {}
        if bytes(plane.get(name, b"")) != b"/host:CPU counters":
            kept.append(whole)
            has_lines |= lines in plane
    if has_lines:
        with file.open("wb") as out:
            out.writelines(kept)
    return has_lines


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """The number, content and whole encoding of each field of a protobuf message."""
    at = 0

    def read_varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            byte, at = message[at], at + 1
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value

    while at < len(message):
        start = at
        number, wire_type = divmod(read_varint(), 8)
        value = read_varint() if wire_type in (0, 2) else 0
        size = {0: 0, 1: 8, 2: value, 5: 4}[wire_type]
        at += size
        yield number, message[at - size : at], message[start:at]
