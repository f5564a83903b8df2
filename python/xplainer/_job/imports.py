"""Notices when the job has imported a framework. We never import one ourselves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_FRAMEWORKS = frozenset(
    {
        "jax",
        "keras",
        "tensorflow",
        "tf_keras",
        "torch",
        "torch.profiler._cupti_monitor",
        "transformers.generation.utils",
    }
)
_importing: set[str] = set()
_imported: set[str] = set()  # Python still calls these unfinished while we tell of them


def loaded(name: str) -> Any:
    """The module if its import has finished, or else None."""
    module = sys.modules.get(name)
    if name in _importing or (
        name not in _imported and getattr(getattr(module, "__spec__", None), "_initializing", False)
    ):
        return None
    return module


def watch(listener: Callable[[], None]) -> None:
    """From now on, calls the listener after each import of a framework that is not part of another's."""
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path = [_Finder(listener), *sys.meta_path]  # a new list, since a thread may be going through it


class _Finder:
    def __init__(self, listener: Callable[[], None]) -> None:
        self._listener = listener
        self._seeking: set[str] = set()  # another finder like this one may ask us in turn

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _FRAMEWORKS or name in self._seeking:
            return None
        self._seeking.add(name)
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._seeking.discard(name)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, self._listener)  # type: ignore[assignment]
        return spec


class _Loader:
    """Stands in for the real loader until the module runs."""

    def __init__(self, real: Any, listener: Callable[[], None]) -> None:
        self._real = real
        self._listener = listener

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._real
        _importing.add(name)
        try:
            self._real.exec_module(module)
        finally:
            _importing.discard(name)
        _imported.add(name)
        if not _importing:
            self._listener()
