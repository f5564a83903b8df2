"""JAX's and TensorFlow's profilers, which are both XLA's. They record every thread."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xplainer import _native
from xplainer._job import gpu, threads
from xplainer._job.frameworks import layers
from xplainer._job.frameworks.base import Framework, Recording, poll
from xplainer._job.frameworks.growth import Growth

# Measured on loops of small eager ops.
_PEAK_BYTES_A_RECORDED_BYTE = 5
_PEAK_BYTES_A_FILE_BYTE = 16

# A thread with a frame in one of these is importing, tracing or compiling, which takes memory by itself.
_GROWING_FILES = (
    "<frozen importlib._bootstrap_external>",
    "/jax/_src/compiler.py",
    "/jax/_src/interpreters/mlir.py",
    "/jax/_src/interpreters/partial_eval.py",
    "/tensorflow/python/framework/func_graph.py",
)


class _Xla(Framework):
    suffix = ".xplane.pb"
    _growth: Growth
    _traces_device: bool
    _identified: set[int]

    def _begin(self, profiler: Any, session: Any, traces_device: bool, give_way: Callable[[], None]) -> None:
        self._session = session
        self._traces_device = traces_device
        self._identified = set()
        self._intercept(profiler, "ProfilerSession", lambda *_: give_way())

    def size(self) -> int:
        max_bytes = 0 if threads.has_just_entered(_GROWING_FILES) else float("inf")
        return self._growth.measure(max_bytes) * _PEAK_BYTES_A_RECORDED_BYTE

    def confirms_size(self, file_bytes: int, size: int) -> bool:
        """If not, it was the job that grew."""
        return file_bytes * _PEAK_BYTES_A_FILE_BYTE >= size // 4

    def may_stop_from_outside(self) -> bool:
        """Stopping finalises CUPTI, which forbids that work is submitted meanwhile."""
        return not self._traces_device

    def abandon(self) -> bool:
        """Freeing a session stops it, which a forked child must not do to a device's tracer."""
        self._cleanup.close()
        if not self._traces_device:
            self._session = None
        return not self._traces_device

    def identify_thread(self) -> None:
        if (thread := threading.get_native_id()) not in self._identified:
            self._identified.add(thread)
            with self._annotate(f"xplainer::thread {thread}"):
                pass

    def record_sources(self) -> None:
        layers.record_keras_layers()

    def _annotate(self, name: str) -> Any:
        raise NotImplementedError


class Jax(_Xla):
    module, title = "jax", "JAX"
    _is_watching = False

    def is_ready(self, recheck: Callable[[], None]) -> bool:
        """Devices' profilers come with the backends. Setting those up ourselves would break jax.distributed."""
        bridge: Any = sys.modules["jax._src.xla_bridge"]
        if bridge._default_backend is not None:  # read with no lock, which the job may hold for minutes
            return not gpu.jax_has_cuda() or gpu.may_start_cuda()  # its plugin traces even if the CPU is chosen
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

    def why_not_ready(self) -> str | None:
        return gpu.WOULD_START_CUDA if self._backends() else None

    def _backends(self) -> dict[str, Any]:
        return dict(sys.modules["jax._src.xla_bridge"]._backends)

    def start(self, has_device: bool, max_size: int, give_way: Callable[[], None]) -> bool:
        profiler = sys.modules["jax._src.lib"]._profiler
        if profiler.TraceMe.is_enabled():
            return False
        options = profiler.ProfileOptions()
        options.python_tracer_level = 0
        traces_device = self._backends().keys() != {"cpu"} or gpu.jax_has_cuda()
        self._growth = Growth()
        self._begin(profiler, profiler.ProfilerSession(options), traces_device, give_way)
        return True

    def _annotate(self, name: str) -> Any:
        return sys.modules["jax"].profiler.TraceAnnotation(name)

    def drain(self) -> None:
        poll([array.is_ready for backend in self._backends().values() for array in backend.live_arrays()])

    def _stop(self, session: Any) -> Recording:
        return functools.partial(_write_space, session.stop())


class TensorFlow(_Xla):
    """Its ops have submitted their kernels by the time that they return, so there is nothing to drain."""

    module, title = "tensorflow", "TensorFlow"
    _logdir: str

    def _is_built_for_gpus(self) -> bool:
        build = sys.modules["tensorflow"].test
        return bool(build.is_built_with_cuda() or build.is_built_with_rocm())

    def may_use_device(self) -> bool:
        """The GPU's tracer starts CUDA, so it waits until the job has set up its devices."""
        if not self._is_built_for_gpus():
            return True
        context = sys.modules["tensorflow.python.eager.context"].context_safe()
        sessions = sys.modules["tensorflow.python.client.session"]._python_session_create_counter
        return bool((context and context._initialized) or sessions.get_cell().value())

    def start(self, has_device: bool, max_size: int, give_way: Callable[[], None]) -> bool:
        profiler = sys.modules["tensorflow.python.profiler.profiler_v2"]._pywrap_profiler
        session = profiler.ProfilerSession()
        # TensorFlow makes the folder when it exports.
        self._logdir = f"{tempfile.gettempdir()}/xplainer-{os.urandom(8).hex()}"
        self._growth = Growth()
        try:
            session.start(self._logdir, {} if has_device else {"device_tracer_level": gpu.LevelZero()})
        except sys.modules["tensorflow"].errors.AlreadyExistsError:
            return False
        self._begin(profiler, session, has_device and self._is_built_for_gpus(), give_way)
        return True

    def record_sources(self) -> None:
        super().record_sources()
        layers.record_graph_ops()

    def _annotate(self, name: str) -> Any:
        return sys.modules["tensorflow"].profiler.experimental.Trace(name)

    def _stop(self, session: Any) -> Recording:
        Path(self._logdir).mkdir(mode=0o700)
        try:
            session.export_to_tb()
            (exported,) = Path(self._logdir).rglob("*.xplane.pb")
            return functools.partial(_write_space, exported.read_bytes())
        finally:
            shutil.rmtree(self._logdir)


def _write_space(space: bytes, file: Path) -> bool:
    """Writes an XSpace less the counters that our hooks added to it, unless nothing else has events."""
    if kept := _native.select_planes(space):
        with file.open("wb") as out:
            out.writelines(memoryview(space)[start:end] for start, end in kept)
    return bool(kept)
