"""Notes what had changed, each time that a framework compiles a function again."""

from __future__ import annotations

import collections
import functools
import re
import sys
from typing import Any

from xplainer import _native
from xplainer._job import imports, libraries
from xplainer._job.failures import warning

_MAX_NOTES_ON_A_FUNCTION, _MAX_FUNCTIONS, _MAX_LENGTH = 32, 4096, 120

is_wanted = False
_signatures: dict[str, dict[str, str]] = {}  # each function's latest arguments
_counts: collections.Counter[str] = collections.Counter()


def _shown(value: str) -> str:
    from xplainer._job.code_lines import hide_literals

    return hide_literals(value)[:_MAX_LENGTH] or "…"


def _note(function: str, change: str, source: str = "") -> None:
    _native.record_note("xplainer::compile", {"function": function[:_MAX_LENGTH], "change": change, "source": source})


def _compare(function: str, arguments: dict[str, str]) -> None:
    before = _signatures.get(function)
    if before is None and len(_signatures) > _MAX_FUNCTIONS:
        return
    _signatures[function] = arguments
    _counts[function] += 1
    caller = next(libraries.user_frames(sys._getframe()), None)
    if before is None or not caller or _counts[function] > _MAX_NOTES_ON_A_FUNCTION:
        return
    changes = (
        f"`{_shown(name)}` changed from {_shown(before.get(name, 'nothing'))} to {_shown(value)}"
        for name, value in arguments.items()
        if before.get(name) != value
    )
    _note(function, next(changes, ""), f"{caller.f_code.co_filename}:{caller.f_lineno}")


def follow_tensorflow(module: Any) -> None:
    trace = module._create_concrete_function

    @functools.wraps(trace)
    def note_and_trace(function_type: Any, context: Any, graph: Any, options: Any) -> Any:
        with warning("tell why TensorFlow traces a function"):
            if is_wanted:
                parameters = function_type.parameters.items()
                _compare(options.name, {name: _describe_type(value.type_constraint) for name, value in parameters})
        return trace(function_type, context, graph, options)

    module._create_concrete_function = note_and_trace


def _describe_type(constraint: Any) -> str:
    if hasattr(constraint, "dtype") and hasattr(constraint, "shape"):
        return f"{constraint.dtype.name}{constraint.shape}"
    return f"the value {constraint.value!r}" if hasattr(constraint, "value") else repr(constraint)


def follow_jax(jax: Any) -> None:
    def listen(event: str, seconds: float, **details: object) -> None:
        if is_wanted and event.endswith("/jaxpr_to_mlir_module_duration"):
            with warning("tell why JAX compiles a function"):
                _compare_jitted_call(jax)

    jax.monitoring.register_event_duration_secs_listener(listen)


def _compare_jitted_call(jax: Any) -> None:
    """The event has no arguments, but the frame of the call that missed the cache does."""
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "cache_miss":
        frame = frame.f_back
    if not frame or not {"fun", "args", "kwargs", "jit_info"} <= frame.f_locals.keys():
        return
    function, args, kwargs, facts = (frame.f_locals[name] for name in ("fun", "args", "kwargs", "jit_info"))
    names = _positional_names(function)
    named = {names[i] if i < len(names) else f"argument {i}": value for i, value in enumerate(args)} | kwargs
    static = {*facts.static_argnames, *(name for i, name in enumerate(named) if i in facts.static_argnums)}
    arguments = {name: _describe_value(named[name]) for name in static & named.keys()}
    for name in [name for name in named if name not in static]:
        for path, leaf in jax.tree_util.tree_leaves_with_path(named[name]):
            kind = f"{leaf.dtype}{list(leaf.shape)}" if hasattr(leaf, "shape") else type(leaf).__name__
            arguments[name + jax.tree_util.keystr(path).replace("['", ".").replace("']", "")] = kind
    _compare(getattr(function, "__name__", type(function).__name__), arguments)


def _positional_names(function: Any) -> list[str]:
    """Those of the user's function, also under `jax.grad` or `functools.partial`."""
    import inspect  # here, so that a job starts sooner

    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [own.name for own in parameters if own.kind in (own.POSITIONAL_ONLY, own.POSITIONAL_OR_KEYWORD)]


def _describe_value(value: object) -> str:
    is_plain = isinstance(value, int | float | str | tuple | None)
    return f"the value {value!r}" if is_plain else f"the {type(value).__name__} of hash {hash(value):x}"


def record_pytorch() -> None:
    """Its compiler keeps its own reasons."""
    dynamo = imports.loaded("torch._dynamo.utils")
    for code, reasons in list(getattr(dynamo, "guard_failures", {}).items()):
        for reason in reasons[:_MAX_NOTES_ON_A_FUNCTION]:
            guard = str(reason).partition("\n")[0].partition("  #")[0].split(": ", 1)[-1]
            guard = re.sub(r"\bL\['(\w+)'\]", r"\1", guard)  # a local variable
            _note(code.co_name, f"this check failed: {_shown(guard)}")
