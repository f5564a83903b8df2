"""Where the loops of a source file are, and what their words say that they go over."""

from __future__ import annotations

import ast
import enum
import functools
import linecache
import opcode
import re
import warnings
from types import CodeType
from typing import NamedTuple


class Over(enum.Enum):
    EPOCHS = enum.auto()  # a loop inside may have the steps
    BATCHES = enum.auto()  # of a data set
    STEPS = enum.auto()
    PARTS = enum.auto()  # of a step
    ANYTHING = enum.auto()


_WORDS = {
    Over.PARTS: "layer block param parameter p w g grad weight head expert micro accum accumulation sample row example "
    "optimizer opt",
    Over.EPOCHS: "epoch ep episode fold trial seed run repeat",
    Over.STEPS: "step it itr iter iteration update request req prompt query batch",
}
_INPUTS, _TARGETS = {"x", "xb", "inputs", "images", "data"}, {"y", "yb", "targets", "labels", "target"}
_DATA_SETS = {"loader", "dataloader", "dl", "dataset", "ds", "batches"}


class Header(NamedTuple):
    path: str
    line: int
    is_while: bool
    last_line: int  # to which a turn may jump back
    over: Over
    is_counted: bool = False  # it goes over a range


class _Scope(NamedTuple):
    lines: range
    loops: tuple[Header, ...]  # around it in its function, the outermost first


def _words(*nodes: ast.AST) -> list[str]:
    names = (getattr(node, "id", None) or getattr(node, "attr", "") for root in nodes for node in ast.walk(root))
    return re.findall("[a-z]+", " ".join(names).lower())


def _meaning(targets: list[str], sources: list[str]) -> Over:
    if _DATA_SETS.intersection(sources):
        return Over.BATCHES
    for words in targets, [word.removesuffix("s") for word in sources if word != "batch"]:
        for over, known in _WORDS.items():
            if set(known.split()).intersection(words):
                return over
    return Over.STEPS if _INPUTS.intersection(targets) and _TARGETS.intersection(targets) else Over.ANYTHING


def _header(path: str, node: ast.AST) -> Header | None:
    if isinstance(node, ast.While):
        return Header(path, node.lineno, True, node.body[0].lineno, _meaning(_words(node.test), []))
    if isinstance(node, ast.For):
        last = node.iter.end_lineno or node.lineno
        sources = _words(node.iter)
        return Header(path, node.lineno, False, last, _meaning(_words(node.target), sources), "range" in sources)
    if isinstance(node, ast.ListComp | ast.DictComp | ast.SetComp):
        over = _meaning(_words(node.generators[0].target), _words(node.generators[0].iter))
        return Header(path, node.lineno, False, node.end_lineno or node.lineno, over)
    return None


@functools.cache
def _scopes(path: str) -> list[_Scope]:
    """Outer ones come first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them already
            pending: list[tuple[ast.AST, tuple[Header, ...]]] = [(ast.parse("".join(linecache.getlines(path))), ())]
    except (SyntaxError, ValueError, RecursionError):  # as for a file that was edited after it began to run
        return []
    scopes = []
    while pending:
        node, loops = pending.pop()
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if (header := _header(path, node)) or is_function:
            loops = (*loops, header) if header else ()
            scopes.append(_Scope(range(vars(node)["lineno"], vars(node)["end_lineno"] + 1), loops))
        pending.extend((child, loops) for child in ast.iter_child_nodes(node))
    return scopes


@functools.lru_cache(1024)
def loops_around(path: str, line: int) -> tuple[Header, ...]:
    """In the line's own function, the outermost first."""
    return next((scope.loops for scope in reversed(_scopes(path)) if line in scope.lines), ())


def nest_of_jump(code: CodeType, target: int) -> tuple[Header, ...]:
    """Ends with the loop whose turn a backward jump ends. Empty for one that ends none, as out of an `except`."""
    line = next(line for start, end, line in code.co_lines() if start <= target < end) or 0
    is_while = opcode.opname[code.co_code[target]] not in ("FOR_ITER", "EXTENDED_ARG")
    nest = loops_around(code.co_filename, line)
    while nest and nest[-1].is_while != is_while:
        nest = nest[:-1]
    return nest if nest and line <= nest[-1].last_line else ()
