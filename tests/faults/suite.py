"""The programs, each with the cause that is planted in it."""

from typing import NamedTuple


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
