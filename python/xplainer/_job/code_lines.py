"""Stores the text of the user's lines that the advice may show. Traces get shared, so no comment or string is kept."""

from __future__ import annotations

import linecache
import re
from collections.abc import Container, Iterable

from xplainer import _native

_MAX_LENGTH, _MAX_SETTINGS_IN_A_FILE = 200, 64

_LITERAL = re.compile(r"""#.*|("{3}|'{3})(?:\\.|[^\\])*?\1|(["'])(?:\\[\s\S]|[^\\\n])*?\2""")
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
)


def hide_literals(code: str) -> str:
    """Keeps the number of lines."""

    def hide(match: re.Match[str]) -> str:
        text = match[0]
        if text[0] == "#":
            return ""
        return text if _PLAIN_WORD.fullmatch(text[1:-1]) else f"{text[0]}…{text[0]}" + "\n" * text.count("\n")

    return _LITERAL.sub(hide, code)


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
