"""The programs that are recorded on a GPU."""

from typing import NamedTuple


class Program(NamedTuple):
    framework: str
    name: str
    cause: str | None = None  # of the fault, if it has a fixed twin

    def __str__(self) -> str:
        return f"{self.framework}_{self.name}"

    @property
    def variants(self) -> list[str]:
        return ["faulty", "fixed"] if self.cause else ["model"]


PROGRAMS = [
    Program("pytorch", "read_loss", "sync"),
    Program("pytorch", "pageable", "copy"),
    Program("pytorch", "float32", "precision"),
    Program("pytorch", "tiny_kernels", "launch"),
    Program("pytorch", "no_workers", "input"),
    Program("pytorch", "new_shapes", "compile"),
    Program("pytorch", "python_metric", "python"),
    Program("pytorch", "graph_breaks", "compile"),
    Program("pytorch", "optimizer_loop", "launch"),
    Program("pytorch", "unfused", "fusion"),
    Program("pytorch", "written_attention", "fusion"),
    Program("jax", "no_jit", "python"),
    Program("jax", "read_loss", "sync"),
    Program("jax", "same_upload", "copy"),
    Program("jax", "float32", "precision"),
    Program("jax", "jit_in_loop", "compile"),
    Program("pytorch", "transformer"),
    Program("pytorch", "short_window"),
    Program("pytorch", "convolutions"),
]
