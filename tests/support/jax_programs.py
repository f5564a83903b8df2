"""Run by JAX's Python: traces a few programs, and prints what XLA says of each. Usage: jax_programs.py LOGDIR"""

import json
import sys
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

RUNS = 3
LAYOUT = ("NHWC", "HWIO", "NHWC")


def matmul(a: Any, b: Any) -> Any:
    return jnp.tanh(a @ b) + 1


def convolution(x: Any, kernel: Any) -> Any:
    return jax.nn.relu(lax.conv_general_dilated(x, kernel, (2, 2), "SAME", dimension_numbers=LAYOUT))


def gradients(x: Any, kernel: Any) -> Any:
    return jax.grad(lambda *both: convolution(*both).sum(), (0, 1))(x, kernel)


def dilated(x: Any, kernel: Any) -> Any:
    return lax.conv_general_dilated(x, kernel, (2, 3), ((3, 1), (-1, 4)), (3, 6), (2, 4), LAYOUT, 2)


def attention(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.softmax(jnp.einsum("bqd,bkd->bqk", q, k) / 8) @ v


def scan(state: Any, weights: Any, inputs: Any) -> Any:
    return lax.scan(lambda h, x: (jnp.tanh(h @ weights + x), h.sum()), state, inputs)


def small_loop(x: Any) -> Any:
    return lax.fori_loop(0, 7, lambda _, y: y * y + 1, x)


def indexing(a: Any, rows: Any) -> Any:
    pooled = lax.reduce_window(a, -jnp.inf, lax.max, (2, 2), (2, 2), "VALID")
    return jnp.sort(a, 0)[rows].at[rows].add(1.0).cumsum(1), pooled, jnp.argmax(a, 1), jnp.fft.fft(a)


def donating(a: Any, b: Any) -> Any:
    return a + (b @ b) @ b


def ones(*shapes: tuple[int, ...]) -> list[Any]:
    return [jnp.ones(shape) for shape in shapes]


arguments: dict[Any, list[Any]] = {
    matmul: ones((256, 512), (512, 128)),
    convolution: ones((4, 16, 16, 16), (3, 3, 16, 32)),
    gradients: ones((4, 16, 16, 16), (3, 3, 16, 32)),
    dilated: ones((2, 9, 7, 4), (3, 4, 2, 6)),
    attention: ones((4, 128, 64), (4, 128, 64), (4, 128, 64)),
    scan: ones((64, 128), (128, 128), (10, 64, 128)),
    small_loop: ones((4,)),
    indexing: [*ones((64, 64)), jnp.arange(8)],
    donating: ones((128, 128), (128, 128)),
}
compiled = {
    f: jax.jit(f, donate_argnums=[0] * (f is donating)).lower(*given).compile() for f, given in arguments.items()
}
copies = {f: [[jnp.array(array) for array in given] for _ in range(RUNS)] for f, given in arguments.items()}
with jax.profiler.trace(sys.argv[1]):
    for function, program in compiled.items():
        for given in copies[function]:
            jax.block_until_ready(program(*given))


def describe(program: Any) -> dict[str, float]:
    cost, memory = program.cost_analysis(), program.memory_analysis()
    sizes = {kind: getattr(memory, f"{kind}_size_in_bytes") for kind in ("argument", "output", "temp", "alias")}
    return {
        "runs": RUNS,
        "flops": cost["flops"],
        "bytes": cost["bytes accessed"],
        "peak": memory.peak_memory_in_bytes,
        **sizes,
    }


json.dump({f"jit_{function.__name__}": describe(program) for function, program in compiled.items()}, sys.stdout)
