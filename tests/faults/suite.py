"""The programs, each with the cause that is planted in it."""

from pathlib import Path
from typing import NamedTuple

from support.program import Xplainer


class Fault(NamedTuple):
    framework: str
    name: str
    cause: str
    ranks: int = 1

    def __str__(self) -> str:
        return f"{self.framework}_{self.name}"


FAULTS = [
    Fault("keras", "slow_map", "input"),
    Fault("keras", "one_reader", "input"),
    Fault("keras", "eager", "python"),
    Fault("keras", "retracing", "compile"),
    Fault("keras", "busy_callback", "python"),
    Fault("jax", "new_shapes", "compile"),
    Fault("jax", "jit_in_loop", "compile"),
    Fault("jax", "no_jit", "python"),
    Fault("jax", "read_loss", "sync"),
    Fault("jax", "same_upload", "copy"),
    Fault("jax", "big_heap", "gc"),
    Fault("pytorch", "no_workers", "input"),
    Fault("pytorch", "row_by_row", "launch"),
    Fault("pytorch", "python_metric", "python"),
    Fault("pytorch", "big_heap", "gc"),
    Fault("pytorch", "new_shapes", "compile"),
    Fault("pytorch", "same_conversion", "copy"),
    Fault("pytorch", "many_threads", "threads"),
    Fault("pytorch", "slow_rank", "straggler", ranks=2),
    Fault("pytorch", "many_reductions", "collective", ranks=2),
]
ENVS = {"keras": "tensorflow", "jax": "jax", "pytorch": "pytorch"}
VARIANTS = ["faulty", "fixed"]


class Verdict(NamedTuple):
    first: str
    estimate: float | None
    is_named: bool
    is_close: bool
    twin_gets_it: bool


def judge(xplainer: Xplainer, fault: Fault, folder: Path, measured: float) -> Verdict:
    faulty, fixed = (xplainer.table(folder / variant, "advice") for variant in VARIANTS)
    first = faulty[0] if faulty else {"cause": "none", "saving_percent": None}
    is_named, estimate = first["cause"] == fault.cause, first["saving_percent"]
    is_close = is_named and estimate is not None and abs(estimate - measured) <= measured / 4
    return Verdict(first["cause"], estimate, is_named, is_close, any(row["cause"] == fault.cause for row in fixed))
