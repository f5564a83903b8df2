"""Stores the text of the user's lines that the advice may show. Traces get shared, so no comment or string is kept."""

from __future__ import annotations

import io
import itertools
import linecache
import re
import tokenize
import warnings
from collections.abc import Container, Iterable, Iterator

from xplainer import _native

_MAX_LENGTH, _MAX_SETTINGS_IN_A_FILE = 200, 64

# Those that only name an option of a framework's.
_PLAIN_WORD = re.compile(
    r"((mixed_)?b?float\d\d|cpu|cuda(:\d)?|jax_[a-z_]+\d*|batch|epoch|steps|eager|max_length|longest|[rwa]b?)?"
)

# Lines that take no time themselves, but decide how long others take.
_SETTING = re.compile(
    r"DataLoader\(|\.(double|shuffle|map|append|extend)\(|from_generator|py_function|numpy_function|float64|x64|\+="
    r"|detect_anomaly|eagerly|check_numerics|debug_nans|debug_infs|disable_jit|use_cache|attn_implementation"
    r"|Embedding(Bag)?\(|(?i:batch(_?size)?|\bbs)\s*=|\.batch\(|set_num_threads|gradient_checkpointing"
    r"|checkpoint(_sequential)?\(|autocast|float16|\.half\(|bf16|fp16|(?i:max_?len)|padding=|pad_sequence\(|jit"
    r"|(save|eval|logging)_(steps|freq)|ModelCheckpoint|TensorBoard\(|every_n_|val_check_interval|validation_data"
    r"|map_fn\(|hessian\(|jac(obian|fwd|rev)\("
)


def _literals(code: str) -> Iterator[tuple[int, int]]:
    """Where each comment and string begins and ends. From Python 3.12 on, an f-string is many tokens."""
    line_starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in code.split("\n"))]
    depth = start = 0
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        kind = tokenize.tok_name[token.type]
        if kind == "ERRORTOKEN":
            raise tokenize.TokenError(token.string)
        if not depth:
            start = line_starts[min(token.start[0], len(line_starts) - 1)] + token.start[1]
        depth += kind.endswith("STRING_START") - kind.endswith("STRING_END")
        if not depth and kind.endswith(("STRING", "STRING_END", "COMMENT")):
            yield start, line_starts[token.end[0]] + token.end[1]


def _hide(literal: str) -> str:
    if literal[0] == "#":
        return ""
    return (
        literal if _PLAIN_WORD.fullmatch(literal[1:-1]) else f"{literal[-1]}…{literal[-1]}" + "\n" * literal.count("\n")
    )


def hide_literals(code: str) -> str:
    """Keeps the number of lines. Empty if it is no Python, since its strings cannot be told then."""
    parts, done = [], 0
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them already
            for start, end in _literals(code):
                parts += [code[done:start], _hide(code[start:end])]
                done = end
    except (tokenize.TokenError, SyntaxError):
        return ""
    return "".join(parts) + code[done:]


def record(places: Iterable[tuple[str, int]], with_settings: bool, run: Container[tuple[str, int]]) -> None:
    """`run` has lines that are known to have run."""
    wanted: dict[str, set[int]] = {}
    for path, number in places:
        wanted.setdefault(path, set()).add(number)
    for path, numbers in wanted.items():
        lines = hide_literals("".join(linecache.getlines(path))).split("\n")
        if with_settings:
            numbers.update([n for n, line in enumerate(lines, 1) if _SETTING.search(line)][:_MAX_SETTINGS_IN_A_FILE])
        for number in sorted(numbers):
            if 0 < number <= len(lines) and (text := lines[number - 1].strip()[:_MAX_LENGTH]):
                has_run = "yes" * ((path, number) in run)
                _native.record_note("xplainer::code", {"source": f"{path}:{number}", "code": text, "has_run": has_run})
