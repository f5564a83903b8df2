"""What no real trace here holds: a TPU's performance counters, and transfers between slices."""

import math
import random
import re

from support import hlo
from support.checkout import env_prefix
from support.hlo import Instruction, array, message, tuple_of
from support.planted import US, event, host, step
from support.xspace import Event, Line, Plane, Space, Uint

MODELS = {"v6e": "TPU v6 Lite", "v7x": "TPU v7x"}
TOKEN, CONTEXT = message({2: 17}), message({2: 8})


def counters(chip: str) -> Space:
    """Two samples of every counter that XProf knows the chip to have."""
    (header,) = env_prefix("xprof").glob(f"lib/*/site-packages/xprof/utils/tpu_counter_ids_{chip}.h")
    ids = re.findall(r"(VF_\w+) =\s+(\d+)", header.read_text())
    draw = random.Random(chip)

    def reading(name: str, number: str) -> Event:
        is_clock = name.endswith(("COUNT_CYCLES", "CYCLE_COUNT"))
        stats = {
            "counter_value": Uint(4 * draw.randrange(10**8, 2 * 10**8) if is_clock else draw.randrange(1, 10**7)),
            "performance_counter_id": Uint(int(number)),
            "performance_counter_description": f"What {number} counts",
            "performance_counter_sets": "all",
        }
        return Event(name, stats=stats)

    idle = Event("IDLE_COUNTER", stats={"counter_value": Uint(0)})
    lines = [Line(f"counters_{i}", [*(reading(*each) for each in ids), idle], id=i) for i in (11, 12)]
    op = Event("%add = ...", 0, US, {}, "add", {"hlo_category": "loop fusion", "program_id": 5, "symbol_id": 1})
    lines += [
        Line("XLA Modules", [Event("jit_f(5)", 0, US, metadata_stats={"program_id": 5})], id=2),
        Line("XLA Ops", [op], id=3),
    ]
    stats = {"device_id": 2, "global_chip_id": 6, "device_type_string": MODELS[chip]}
    return Space([Plane("/device:TPU:2", lines, stats, id=2), host(main=[event("main", 0, 1)])])


def eager_input() -> Space:
    """An eager op that calls an iterator, and a pool with nothing free, of which TensorFlow records a NaN."""
    pool = {"allocator_name": "cpu_bfc", "bytes_reserved": 0, "bytes_available": 0, "fragmentation": math.nan}
    block = {"bytes_allocated": 64, "peak_bytes_in_use": 64, "requested_bytes": 64, "allocation_bytes": 64, "addr": 8}
    main = [
        event("EagerExecute", 10, 50),
        event("EagerKernelExecute", 11, 48),
        event("IteratorGetNext:IteratorGetNext", 12, 40),
        event("Iterator::Root::Map", 15, 30),
        event("MemoryAllocation", 20, 0, data_type=0, **pool, **block),
    ]
    return Space([host(main=[step(0, 0, 100), *main, step(1, 100, 50)])])


# The size of each one's group.
TRANSFERS = {"ALL_REDUCE": 4, "ALL_GATHER": 4, "ALL_TO_ALL": 2, "REDUCE_SCATTER": 3, "ONE_TO_ONE": 0}


def _instructions(kind: str, channel: int) -> list[Instruction]:
    def fields(channel: int) -> dict[int, object]:
        attributes = {"_xla_host_transfer_rendezvous": kind.lower(), "_xla_megascale_transfer_type": kind}
        return {26: channel, 47: 1, 68: message({1: [message({1: k, 2: v}) for k, v in attributes.items()]})}

    data, send, recv = array(512, 1024), f"send.{channel}", f"recv.{channel}"
    return [
        Instruction(send, "send", tuple_of(data, CONTEXT, TOKEN), ["x", "order"], fields=fields(2 * channel)),
        Instruction(recv, "recv", tuple_of(data, CONTEXT, TOKEN), ["order"], fields=fields(2 * channel + 1)),
        Instruction(f"send-done.{channel}", "send-done", TOKEN, [send], fields={26: 2 * channel, 47: 1}),
        Instruction(f"recv-done.{channel}", "recv-done", tuple_of(data, TOKEN), [recv], fields=fields(2 * channel + 1)),
    ]


def transfers() -> Space:
    """Each of 2 MiB, twice. All five overlap: their sends and receives come first, 100 us apart, and then the waits."""
    body = [Instruction("x", "parameter", array(512, 1024)), Instruction("order", "after-all", TOKEN)]
    ops = []
    for channel, (kind, group) in enumerate(TRANSFERS.items(), 1):
        body += (parts := _instructions(kind, channel))
        groups = {2: message({1: [message({1: i}) for i in range(group)]})} if group else {3: message({1: b""})}
        for turn in (1, 2):
            for i, (each, start) in enumerate(zip(parts, (0, 20, 1000 * turn, 1000 * turn + 30), strict=True)):
                stats = {"hlo_category": f"host {each.opcode}", "program_id": 5, "symbol_id": 4 * channel + i}
                stats |= {"dcn_collective_info": message(groups)} if each.opcode == "send" else {}
                at = 10_000 * turn + 100 * channel + start
                ops.append(Event(f"%{each.name} = ...", at * US, 2 * (i + 1 + channel) * US, {}, each.name, stats))
    shape = message({1: array(512, 1024), 2: body[-1].shape, 3: "x"})
    program = hlo.program(more=message({2: "main", 4: shape}), main=body)
    lines = [
        Line("XLA Modules", [event("jit_f(5)", 10_000 * turn, 5000) for turn in (1, 2)]),
        Line("XLA Ops", sorted(ops, key=lambda op: op.offset_ps)),
    ]
    return Space([Plane("/device:TPU:0", lines), host(main=[event("MegaScale: run", 0, 1)]), hlo.metadata(program)])
