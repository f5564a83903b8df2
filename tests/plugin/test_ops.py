"""Ops, kernels and memory, on planted files."""

from support.planted import event, gpu, host, kernel, launch, step, write
from support.xspace import Event, Line, Plane, encode_field


def test_self_time_subtracts_only_ops(xplainer, tmp_path):
    main = [
        event("loop:While", 0, 100),
        event("runtime", 5, 60),
        event("a/b:MatMul", 10, 20),
        event("a/b:MatMul", 70, 10),
    ]
    sql = "select side, name, type, count, total_us, self_us, flops from ops"
    assert xplainer.tuples(write(tmp_path, host(main=main)), sql) == [
        ("host", "loop", "While", 1, 100, 70, None), ("host", "a/b", "MatMul", 2, 30, 30, None),
    ]  # fmt: skip


def test_an_op_with_two_kernels_counts_once(xplainer, tmp_path):
    stream = [kernel(name, 10 * i, 4, i, tf_op="conv:Conv2D") for i, name in enumerate(["pad", "conv"] * 3)]
    stream += [kernel("stray", 70, 1, 9), event("MemcpyH2D", 80, 9, memcpy_details="size:1")]
    file = write(tmp_path, gpu(stream))
    assert xplainer.tuples(file, "select side, name, count, self_us from ops") == [("device", "conv", 3, 24)]
    assert xplainer.tuples(file, "select name, count, total_us from kernels") == [
        ("conv", 3, 12),
        ("pad", 3, 12),
        ("stray", 1, 1),
    ]
    assert xplainer.tuples(file, "select sum(self_us) from op_profile") == [(34,)]


def test_a_kernel_is_eager_if_its_launch_was(xplainer, tmp_path):
    main = [
        event("EagerExecute", 0, 5, is_func=0),
        launch(1, 1),
        event("EagerExecute", 10, 5, is_func=1),
        launch(11, 2),
    ]
    stream = [kernel("k", 2, 1, 1, tf_op="n:Add"), kernel("k", 12, 3, 2, tf_op="n:Add")]
    assert xplainer.tuples(write(tmp_path, host(main=main), gpu(stream)), "select eager_percent from ops") == [(25,)]


def hlo_program():
    """%fusion.1 = f32[2,3] fusion(%x), from line 12 of model.py."""
    metadata = encode_field(2, "jit(f)/layer/tanh") + encode_field(15, 1)
    shape = encode_field(2, 11) + encode_field(3, bytes([2, 3]))
    fusion = {1: "fusion.1", 2: "fusion", 3: shape, 7: metadata, 11: "kLoop", 35: 8, 36: bytes([7])}
    instructions = [
        encode_field(1, "x") + encode_field(3, shape) + encode_field(35, 7),
        b"".join(encode_field(*item) for item in fusion.items()),
    ]
    stacks = encode_field(1, "model.py") + encode_field(3, encode_field(1, 1) + encode_field(3, 12))
    stacks += encode_field(4, encode_field(1, 1))
    computation = b"".join(encode_field(2, instruction) for instruction in instructions)
    return encode_field(1, encode_field(3, computation) + encode_field(17, stacks))


def test_compiled_ops_are_named_from_their_program(xplainer, tmp_path):
    programs = Plane(
        "/host:metadata", unused_metadata={5: Event("jit_f(5)", metadata_stats={"Hlo Proto": hlo_program()})}
    )
    ops = [
        event("op", 10 * i, 5 - i, hlo_op="fusion.1", hlo_module="jit_f", program_id=id) for i, id in enumerate((5, 6))
    ]
    sql = "select side, program, category, name, op, type, expression, source from op_profile"
    assert xplainer.tuples(write(tmp_path, programs, host(main=ops)), sql) == [
        (
            "host",
            "jit_f(5)",
            "loop fusion",
            "fusion.1",
            "jit(f)/layer/tanh",
            "tanh",
            "%fusion.1 = f32[2,3] fusion(f32[2,3] %x), kind=kLoop",
            "model.py:12",
        ),
        ("host", "jit_f(6)", None, "fusion.1", None, None, None, None),
    ]


def test_a_tpu_op_takes_the_devices_own_time_and_its_stated_cost(xplainer, tmp_path):
    facts = {
        "hlo_category": "convolution",
        "program_id": 1,
        "flops": 1000,
        "bytes_accessed": 64,
        "tf_op": "jit(f)/conv:",
    }
    times = [{"device_offset_ps": start, "device_duration_ps": 3_000_000} for start in (0, 3_000_000)]
    ops = [Event("%conv = ...", i, 9 - 2 * i, stats, "conv", facts) for i, stats in enumerate(times)]
    file = write(tmp_path, Plane("/device:TPU:0", [Line("XLA Ops", ops)]))
    sql = "select name, type, count, self_us, flops, moved_bytes from ops"
    assert xplainer.tuples(file, sql) == [("jit(f)/conv", "conv", 2, 6, 2000, 128)]


def memory_trace(folder):
    """1,000 bytes are in use from the start. The peak of 1,700 is in the second step."""
    changes = [
        ("a", 1, 100),
        ("b", 2, 200),
        ("a", 1, -100),
        ("b", 3, 200),
        ("c", 1, 300),
        ("c", 1, -300),
        ("b", 2, -200),
    ]
    events, used = [step(0, 0, 25), step(1, 25, 35), step(2, 60, 10)], 1000
    for time, (op, address, size) in enumerate(changes):
        used += size
        stats = {
            "bytes_allocated": used,
            "bytes_available": 4000 - used,
            "allocation_bytes": abs(size),
            "addr": address,
        }
        name = "MemoryAllocation" if size > 0 else "MemoryDeallocation"
        events.append(
            event(name, 10 * time, 0, allocator_name="pool", tf_op=op, shape="[2]", fragmentation=time / 8, **stats)
        )
    return write(folder, host(main=events))


def test_xprofs_profile_keeps_many_allocators_apart(xplainer, tmp_path):
    sizes = {f"pool{i}": [i + 1, 7 * i + 9] for i in range(300)}
    events = [
        event("MemoryAllocation", 1000 * turn + i, 0, allocator_name=name, bytes_allocated=used[turn], addr=turn)
        for turn in range(2)
        for i, (name, used) in enumerate(sizes.items())
    ]
    write(tmp_path / "run", host(main=events))
    with xplainer.view(tmp_path) as server:
        profiles = server.json("data", run="run", tag="memory_profile")["memoryProfilePerAllocator"]
    assert sizes == {
        name: [int(sample["aggregationStats"]["heapAllocatedBytes"]) for sample in profile["sampledTimelineSnapshots"]]
        for name, profile in profiles.items()
    }


def test_the_peak_and_what_was_live_at_it(xplainer, tmp_path):
    file = memory_trace(tmp_path)
    sql = """select allocator, peak_bytes, peak_step, capacity_bytes, fragmentation_percent, lifetime_peak_bytes
             from memory"""
    assert xplainer.tuples(file, sql) == [("pool", 1700, 1, 4000, 50, None)]
    assert xplainer.tuples(file, "select op, shape, region, count, allocated_bytes from memory_at_peak") == [
        (None, None, "before the capture", None, 1000),
        ("b", "[2]", None, 2, 400),
        ("c", "[2]", None, 1, 300),
    ]
    assert xplainer.tuples(file, "select peak_bytes from memory", "--steps", "0") == [(1300,)]
    assert xplainer.table(file, "ops") == []


def test_a_thinned_memory_timeline_keeps_its_extremes(xplainer, tmp_path):
    used = [1000 + i % 10 for i in range(20_000)]
    used[7777], used[12_345] = 5000, 3
    file = write(tmp_path, host(main=[event("MemoryAllocation", i, 0, bytes_allocated=n) for i, n in enumerate(used)]))
    ((rows, least, most),) = xplainer.tuples(
        file, "select count(*), min(used_bytes), max(used_bytes) from memory_timeline"
    )
    assert (least, most) == (3, 5000) and rows <= 2100
