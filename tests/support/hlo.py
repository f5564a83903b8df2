"""Planting XLA programs. Field numbers are those of XLA's hlo.proto."""

import dataclasses
from collections.abc import Iterable, Sequence

from support.planted import event
from support.xspace import Event, Plane, encode_field

TYPES = {"s8": 2, "f32": 11, "bf16": 16}
TUPLE = 13


def message(fields: dict[int, object]) -> bytes:
    """A list is a repeated field, and a tuple a packed one."""

    def encode(number: int, value: object) -> bytes:
        if isinstance(value, list):
            return b"".join(encode(number, item) for item in value)
        if isinstance(value, tuple):
            value = b"".join(encode_field(1, item)[1:] for item in value)
        assert isinstance(value, int | str | bytes)
        return encode_field(number, value)

    return b"".join(encode(*item) for item in fields.items())


def array(*sizes: int, of: str = "f32") -> bytes:
    return message({2: TYPES[of], 3: sizes})


def tuple_of(*shapes: bytes) -> bytes:
    return message({2: TUPLE, 4: list(shapes)})


@dataclasses.dataclass(frozen=True)
class Instruction:
    name: str
    opcode: str
    shape: bytes
    operands: Sequence[str] = ()
    calls: Sequence[str] = ()
    fields: dict[int, object] = dataclasses.field(default_factory=dict)


def program(assignment: bytes = b"", more: bytes = b"", **computations: Iterable[Instruction]) -> bytes:
    """The last computation is the entry, and each one's last instruction its root. Instructions count from 1.

    `more` holds further fields of the module.
    """
    bodies = {name: list(body) for name, body in computations.items()}
    ids = {each.name: i for i, each in enumerate((each for body in bodies.values() for each in body), 1)}
    called = {name: i for i, name in enumerate(bodies, 1)}

    def instruction(each: Instruction) -> bytes:
        links = {36: tuple(ids.get(name, 0) for name in each.operands), 38: tuple(called[c] for c in each.calls)}
        return message({1: each.name, 2: each.opcode, 3: each.shape, 35: ids[each.name], **links, **each.fields})

    encoded = [
        message({1: name, 2: [instruction(each) for each in body], 5: called[name], 6: ids[body[-1].name]})
        for name, body in bodies.items()
    ]
    return message({1: message({1: "jit_f", 3: encoded, 6: len(bodies)}) + more, 3: assignment})


def metadata(hlo: bytes) -> Plane:
    return Plane("/host:metadata", unused_metadata={5: Event("jit_f(5)", metadata_stats={"Hlo Proto": hlo})})


def ran(name: str, start: float, duration: float) -> Event:
    return event(name, start, duration, hlo_op=name, hlo_module="jit_f", program_id=5)


def layer() -> bytes:
    """tanh(x @ w) * x, with the product and the rest in a fusion each: 65,536 and 1,024 FLOPs."""
    square = array(32, 32)
    x, w, p, q, r, s = (Instruction(name, "parameter", square, fields={9: i % 2}) for i, name in enumerate("xwpqrs"))
    dot = Instruction("dot", "dot", square, "pq", fields={30: message({1: (1,), 2: (0,)})})
    source: dict[int, object] = {11: "kLoop", 7: message({2: "jit(f)/<b>tanh</b>", 3: "model.py", 4: 12})}
    return program(
        plan(),
        product=[p, q, dot],
        rest=[r, s, Instruction("tanh", "tanh", square, "r"), Instruction("times", "multiply", square, ["tanh", "s"])],
        main=[
            x,
            w,
            Instruction("dot_fusion", "fusion", square, "xw", ["product"], {11: "kOutput"}),
            Instruction("tanh_fusion", "fusion", square, ["dot_fusion", "x"], ["rest"], source),
        ],
    )


def plan() -> bytes:
    """For `layer`: x, w and the result take 4,096 bytes each, and the product is a temporary padded to 8,192."""
    sizes = {8: 4096, 9: 4096, 10: 8192, 11: 4096}
    flags: dict[int, dict[int, object]] = {8: {5: 1}, 9: {5: 1}, 10: {}, 11: {7: 1}}
    buffers = [message({1: i, 2: size, 3: message({4: i})}) for i, size in sizes.items()]
    blocks = [message({1: i, 2: size, 9: message({1: i, 3: size}), **flags[i]}) for i, size in sizes.items()]
    heap = message({1: [message({1: kind, 2: 10, 4: "dot_fusion"}) for kind in (0, 1)]})
    return message({1: buffers, 3: blocks, 4: heap})
