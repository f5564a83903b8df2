"""Finds the program's layers among its objects, since no framework's profiler says where they are in the code."""

from __future__ import annotations

import sys
from typing import Any

from xplainer import _native
from xplainer._job import imports, notes

_MAX_GRAPHS, _MAX_OPS, _MAX_INPUTS, _MAX_NAME = 64, 4000, 4, 512
_TAKE_NO_TIME = frozenset({"Const", "Identity", "NoOp", "Placeholder", "ReadVariableOp", "Reshape", "Shape"})


def name_modules(torch: Any) -> dict[int, str]:
    """By id, as "Net/block/0"."""
    modules = _native.instances_of(torch.nn.Module)
    children = {id(module): vars(module).get("_modules", {}) for module in modules}
    inner = {id(child) for own in children.values() for child in own.values()}
    names = {id(module): type(module).__name__ for module in modules if id(module) not in inner}
    pending = list(names)
    while pending:
        parent = pending.pop()
        for name, child in children.get(parent, {}).items():
            if child is not None and id(child) not in names:
                names[id(child)] = f"{names[parent]}/{name}"[-_MAX_NAME:]
                pending.append(id(child))
    return names


def _record(name: str, place: tuple[str, int] | None, **facts: str) -> None:
    if place:
        notes.places.add(place)
    source = f"{place[0]}:{place[1]}" if place else ""
    _native.record_note("xplainer::source", {"name": name[-_MAX_NAME:], "source": source, **facts})


def record_keras_layers() -> None:
    """A compiled op has its layers' names in its own."""
    if keras := imports.loaded("keras") or imports.loaded("tf_keras"):
        for layer in _native.instances_of(keras.layers.Layer):
            code = getattr(type(layer).call, "__code__", None)
            if code and _native.is_user_file(code.co_filename):
                _record(layer.name, (code.co_filename, code.co_firstlineno))


def _describe(tensor: Any) -> str:
    sizes = ", ".join("?" if size is None else str(size) for size in tensor.shape) if tensor.shape.rank else ""
    return f"{tensor.dtype.name}[{sizes}]"


def _is_pipelines(graph: Any) -> bool:
    return bool(graph.name.startswith("Dataset_"))


def record_graph_ops() -> None:
    """TensorFlow keeps the stack from which each op of a graph was made. A gradient's says nothing of its layer."""
    graphs = _native.instances_of(sys.modules["tensorflow.python.framework.func_graph"].FuncGraph)
    graphs = graphs[-_MAX_GRAPHS:]
    ops = {op.name: op for graph in graphs for op in graph.get_operations()}
    in_models = {op.name for graph in graphs if not _is_pipelines(graph) for op in graph.get_operations()}
    for op in [op for op in ops.values() if op.type not in _TAKE_NO_TIME][:_MAX_OPS]:
        inputs = f"{op.type}({', '.join(map(_describe, op.inputs[:_MAX_INPUTS]))})"
        frames = () if "gradient_tape/" in op.name else reversed(op.traceback or ())
        frame = next((frame for frame in frames if _native.is_user_file(frame.filename)), None)
        place = (frame.filename, frame.lineno) if frame else None
        _record(op.name, place, inputs=inputs, in_pipeline="" if op.name in in_models else "yes")
