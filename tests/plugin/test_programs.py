"""Compiled programs: their costs, their planned memory and the roofline."""

import itertools
import json
import random

import pytest

from support import hlo
from support.hlo import Instruction, array, message, metadata, ran, tuple_of
from support.planted import gpu, host, kernel, write
from support.xspace import Event, Line, Plane

TABLES = ("op_profile", "programs", "instructions", "planned_memory", "planned_heap", "planned_at_peak", "roofline")


@pytest.fixture(scope="module")
def live(recording):
    """A fresh JAX trace, and XLA's own analyses of its programs."""
    logdir, analyses = recording("jax", "support/jax_programs.py")
    return logdir, json.loads(analyses)


def by_module(rows):
    return {row["program"].partition("(")[0]: row for row in rows}


def test_costs_equal_xlas_cost_analysis(xplainer, live):
    logdir, truths = live
    programs = by_module(xplainer.table(logdir, "programs"))
    assert {name: (programs[name]["flops"], programs[name]["uncounted"]) for name in truths} == {
        name: (truth["flops"], 0) for name, truth in truths.items()
    }
    for name in ("jit_matmul", "jit_convolution", "jit_gradients", "jit_attention", "jit_scan"):
        assert programs[name]["moved_bytes"] == pytest.approx(truths[name]["bytes"], rel=1e-3), name


def test_the_ops_that_ran_add_up_to_every_turn_of_every_execution(xplainer, live):
    logdir, truths = live
    sums = by_module(
        xplainer.query(logdir, "select program, sum(flops) flops from op_profile group by 1 having program > ''")
    )
    turns = {
        "jit_matmul": 1,
        "jit_convolution": 1,
        "jit_gradients": 1,
        "jit_attention": 1,
        "jit_scan": 10,
        "jit_small_loop": 7,
    }
    for name, count in turns.items():
        # A loop's test, one FLOP, runs once more than its body, or not at all if its length is known.
        runs = truths[name]["runs"]
        assert sums[name]["flops"] == pytest.approx(
            truths[name]["flops"] * count * runs, abs=runs * count * (count > 1)
        ), name


def test_planned_memory_equals_xlas_memory_analysis(xplainer, live):
    logdir, truths = live
    plans = by_module(xplainer.table(logdir, "planned_memory"))
    for name, truth in truths.items():
        plan = plans[name]
        ours = [plan[f"{part}_bytes"] for part in ("parameter", "output", "temporary", "aliased")]
        assert ours == [truth[part] for part in ("argument", "output", "temp", "alias")], name
        held = truth["argument"] + truth["output"] - truth["alias"] + plan["constant_bytes"]
        assert plan["reserved_bytes"] == held + truth["temp"], name
        # On a CPU, XLA's own peak leaves the temporaries out. They are aligned, so a few of their bytes are gaps.
        assert truth["peak"] == held, name
        assert plan["peak_bytes"] == pytest.approx(held + truth["temp"], rel=0.01, abs=512), name
    assert sum(truth["temp"] > 10_000 for truth in truths.values()) >= 3
    assert truths["jit_donating"]["alias"]
    peaks = "select program, peak_bytes from planned_memory order by 1"
    for sums in ("sum(size_bytes) from planned_at_peak", "max(used_bytes) from planned_heap"):
        assert xplainer.tuples(logdir, f"select program, {sums} group by 1") == xplainer.tuples(logdir, peaks)


COSTS = "select name, count, self_us, flops, moved_bytes from op_profile"
RAN = [ran("dot_fusion", 0, 8), ran("tanh_fusion", 10, 2), ran("dot_fusion", 20, 8)]
LAYER_COSTS = [("dot_fusion", 2, 16, 2 * 65_536, 2 * 3 * 4096), ("tanh_fusion", 1, 2, 1024, 3 * 4096)]


def test_a_program_may_be_in_the_trace_or_beside_it_or_missing(xplainer, tmp_path):
    assert xplainer.tuples(write(tmp_path / "in", metadata(hlo.layer()), host(main=RAN)), COSTS) == LAYER_COSTS
    beside = tmp_path / "beside"
    write(beside, host(main=RAN))
    (beside / "NO_MODULE.hlo_proto.pb").touch()
    assert xplainer.tuples(beside, COSTS) == [("dot_fusion", 2, 16, None, None), ("tanh_fusion", 1, 2, None, None)]
    assert "no compiled program" in xplainer.run("report", beside, "programs").stderr
    (beside / "jit_f(5).hlo_proto.pb").write_bytes(hlo.layer())
    assert xplainer.tuples(beside, COSTS) == LAYER_COSTS
    write(beside, host(main=RAN), name="second")
    assert xplainer.tuples(beside, "select program, self_us, flops from programs") == [("jit_f(5)", 36, 65_536 + 1024)]
    assert xplainer.tuples(beside, "select sum(flops) from op_profile") == [(2 * (2 * 65_536 + 1024),)]
    assert not xplainer.table(beside, "problems")


def test_a_link_beside_the_trace_is_not_followed(xplainer, tmp_path):
    (tmp_path / "elsewhere").write_bytes(hlo.layer())
    write(tmp_path / "run", host(main=RAN))
    (tmp_path / "run/jit_f(5).hlo_proto.pb").symlink_to(tmp_path / "elsewhere")
    assert xplainer.tuples(tmp_path / "run", "select self_us, flops from op_profile") == [(16, None), (2, None)]
    assert "is a link" in xplainer.table(tmp_path / "run", "problems")[0]["message"]
    assert "is a link" in xplainer.table(tmp_path / "run", "programs")[0]["problem"]


def test_the_plan_names_buffers_and_padding(xplainer, tmp_path):
    file = write(tmp_path, metadata(hlo.layer()), host(main=RAN))
    assert xplainer.tuples(file, "select peak_bytes, padding_bytes, peak_instruction from planned_memory") == [
        (20_480, 4096, "dot_fusion")
    ]
    assert xplainer.tuples(file, "select used_bytes from planned_heap") == [(12_288,), (20_480,), (12_288,)]
    assert xplainer.tuples(
        file, "select instruction, purpose, size_bytes, padding_bytes, placed, freed from planned_at_peak"
    ) == [
        ("dot_fusion", "temporary", 8192, 4096, 1, 2),
        ("tanh_fusion", "output", 4096, 0, None, None),
        ("w", "parameter", 4096, 0, None, None),
        ("x", "parameter", 4096, 0, None, None),
    ]


def parameters(**shapes):
    return [Instruction(name, "parameter", shape) for name, shape in shapes.items()]


def test_a_convolution_counts_only_the_products_that_meet_its_input(xplainer, tmp_path):
    """cuDNN's three directions too, which do the same work. The truth is counted one product at a time."""
    numbers = message({7: 0, 8: 1, 11: (2,), 3: 1, 4: 0, 6: (2,), 9: 0, 10: 1, 12: (2,)})
    chance, body, truths = random.Random(1), [], {}
    for i in range(150):
        inputs, taps, outputs, stride, spread, gap = (chance.randint(1, most) for most in (9, 5, 12, 4, 3, 6))
        padding = chance.randint(-3, 6)
        places = (o * stride + k * spread - padding for o, k in itertools.product(range(outputs), range(taps)))
        flops = 2 * 2 * 3 * 5 * sum(place in range(0, inputs * gap, gap) for place in places)
        shapes = {f"x{i}": array(2, 3, inputs), f"k{i}": array(5, 3, taps), f"y{i}": array(2, 5, outputs)}
        x, k, y = shapes
        body += parameters(**shapes)
        fields = {15: message({1: message({1: taps, 2: stride, 3: padding, 5: spread, 6: gap})}), 16: numbers}
        body.append(Instruction(f"plain{i}", "convolution", shapes[y], (x, k), fields=fields))
        for way, (*operands, result) in {
            "Forward": (x, k, y),
            "BackwardInput": (y, k, x),
            "BackwardFilter": (x, y, k),
        }.items():
            shape = tuple_of(shapes[result], array(999, of="s8"))
            body.append(
                Instruction(f"{way}{i}", "custom-call", shape, operands, fields={**fields, 28: f"__cudnn$conv{way}"})
            )
        truths |= {each.name: flops for each in body[-4:]}
    file = write(tmp_path, metadata(hlo.program(main=body)), host(main=[ran("plain0", 0, 1)]))
    assert dict(xplainer.tuples(file, "select name, flops from instructions where opcode != 'parameter'")) == truths


def test_a_gpu_instruction_is_counted_once_however_many_kernels_it_launches(xplainer, tmp_path):
    settings = '{"gemm_backend_config":{"dot_dimension_numbers":{"lhs_contracting_dimensions":["1"]}}}'
    result = tuple_of(array(8, 4, of="bf16"), array(1 << 20, of="s8"))
    body = [
        *parameters(a=array(8, 16, of="bf16"), b=array(16, 4, of="bf16")),
        Instruction("gemm", "custom-call", result, "ab", fields={28: "__cublas$gemm", 43: settings}),
        Instruction("mine", "custom-call", array(4), "a", fields={28: "my_kernel"}),
    ]
    kernels = [("pack", "gemm"), ("multiply", "gemm"), ("mine", "mine")]
    stream = [
        kernel(name, 10 * i, 3 - i, i, hlo_op=op, hlo_module="jit_f", program_id=5)
        for i, (name, op) in enumerate(kernels)
    ]
    file = write(tmp_path, metadata(hlo.program(main=body)), gpu(stream))
    assert xplainer.tuples(file, COSTS) == [
        ("gemm", 1, 5, 2 * 8 * 16 * 4, 256 + 128 + 64),
        ("mine", 1, 1, None, 256 + 16),
    ]
    assert xplainer.tuples(file, "select precision from roofline where name = 'gemm'") == [("bf16",)]
    assert xplainer.tuples(file, "select flops, uncounted from programs") == [(1024, 1)]


def test_the_roofline_names_the_nearest_ceiling(xplainer, tmp_path):
    """Each op takes 1 µs, in which the device could do 10^6 FLOPs, move 1,000 bytes, or read 4,000 on its core."""
    on_core = message({1: [message({1: 1, 2: 3, 3: 3000}), message({1: 2, 2: 1, 3: 100})]})
    costs = {"a": (500_000, 100, {}), "b": (1000, 800, {}), "c": (1000, 3100, {"memory_access_breakdown": on_core})}
    ops = [
        Event(
            name,
            i * 10**6,
            10**6,
            {},
            name,
            {"hlo_category": "fusion", "program_id": 1, "flops": flops, "bytes_accessed": size, **more},
        )
        for i, (name, (flops, size, more)) in enumerate(costs.items())
    ]
    peaks = {
        "peak_teraflops_per_second": 1.0,
        "peak_hbm_bw_gigabytes_per_second": 1.0,
        "peak_vmem_rd_bw_gigabytes_per_second": 4.0,
    }
    file = write(tmp_path, Plane("/device:TPU:0", [Line("XLA Ops", ops)], stats=peaks))
    assert xplainer.tuples(file, "select name, intensity, bound_by, round(roof_percent, 6) from roofline") == [
        ("a", 5000, "compute", 50),
        ("b", 1.25, "main memory", 80),
        ("c", 10, "core memory reads", 75),
    ]
    assert xplainer.tuples(file, "select distinct coalesce(peak_flops, peak_bytes_per_second) from ceilings") == [
        (1e12,),
        (1e9,),
        (4e9,),
    ]


def ask_everything(server, run):
    """No request may hang or end the server, whatever it answers."""
    for table in TABLES:
        server.json("api/table", run=run, name=table)
    for tag in ("hlo_stats", "op_profile", "roofline_model"):
        server.json("data", run=run, tag=tag)
    server.json("data", run=run, tag="memory_viewer", program_id=5)
    server.json("api/program_text", run=run, program="jit_f(5)")
    server.get("api/graph", run=run, program="jit_f(5)", open="dot_fusion,tanh_fusion", width=9).json()
    for form in ("graph", "adj_nodes"):
        server.get("data", run=run, tag="graph_viewer", program_id=5, type=form, node_name="dot_fusion")


def test_cycles_and_endless_depth_leave_costs_unknown(xplainer, tmp_path):
    square = array(4, 4)
    nested = square
    for _ in range(2000):
        nested = tuple_of(nested)
    chain = {f"c{i}": [Instruction(f"call{i}", "call", square, calls=[f"c{i + 1}"])] for i in range(5000)}
    picks = [Instruction(a, "get-tuple-element", square, b) for a, b in ("uv", "vu")]
    programs = {
        "calls_itself": hlo.program(
            main=[*picks, Instruction("dot_fusion", "fusion", square, ["u", "dot_fusion"], ["main"])]
        ),
        "deep_calls": hlo.program(**chain, c5000=[Instruction("dot_fusion", "fusion", square, calls=["c0"])]),
        "deep_tuple": hlo.program(main=[Instruction("dot_fusion", "add", nested, ["missing"])]),
    }
    for name, program in programs.items():
        file = write(tmp_path / name, metadata(program), host(main=RAN[:1]))
        assert xplainer.tuples(file, "select self_us, flops from op_profile") == [(8, None)]
        assert "damaged" in xplainer.table(file, "programs")[0]["problem"]
    with xplainer.view(tmp_path) as server:
        for name in programs:
            ask_everything(server, name)


def test_a_shape_that_would_exhaust_the_stack_or_memory_is_left_out(xplainer, tmp_path):
    nested = array(4, 4)
    for _ in range(30_000):
        nested = tuple_of(nested)
    # Protobuf merges the repeats of a message, copying all that came before each time.
    for name, shapes in {"deep": [nested], "repeated": [array(1)] * 100_000}.items():
        sound = Instruction("tanh_fusion", "add", array(4, 4))
        program = hlo.program(main=[Instruction("dot_fusion", "add", b"", fields={3: shapes}), sound])
        file = write(tmp_path / name, metadata(program), host(main=RAN))
        assert xplainer.tuples(file, "select self_us, flops from op_profile") == [(16, None), (2, 4 * 4)]
        assert "damaged" in xplainer.table(file, "programs")[0]["problem"]


@pytest.mark.long
def test_a_cut_or_changed_program_keeps_the_times(xplainer, tmp_path):
    whole, chance = hlo.layer(), random.Random(2)
    programs = {f"cut{size}": whole[:size] for size in range(1, len(whole), 11)}
    for i in range(100):
        changed = bytearray(whole)
        for _ in range(4):
            changed[chance.randrange(len(whole))] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
        programs[f"changed{i}"] = bytes(changed)
    for name, program in programs.items():
        write(tmp_path / name, metadata(program), host(main=RAN))
    with xplainer.view(tmp_path) as server:
        for name in programs:
            ask_everything(server, name)
            times = server.json("api/table", run=name, name="op_profile")
            column = [each["name"] for each in times["columns"]].index("self_us")
            assert [row[column] for row in times["rows"]] == [16, 2]
            if name.startswith("cut"):
                assert "cut off or damaged" in server.get("api/table", run=name, name="problems").body.decode(), name


def test_a_cpus_peaks_are_measured_only_when_asked_for(xplainer, tmp_path):
    file = write(tmp_path / "cpu", metadata(hlo.layer()), host(main=RAN))
    assert xplainer.tuples(file, "select intensity, achieved_flops, bound_by from roofline limit 1") == [
        (pytest.approx(65_536 / 12_288), pytest.approx(65_536 / 8e-6), None)
    ]
    assert "xplainer measure" in xplainer.run("report", file, "ceilings").stderr

    ceilings = json.loads(xplainer.output("measure", "--format", "json"))
    assert [row["name"] for row in ceilings] == ["fp64", "fp32", "main memory", "core memory reads"]
    for row in ceilings:
        assert 0 < (row["peak_flops"] or row["peak_bytes_per_second"]) < 1e15
        assert "measured on the machine that runs xplainer" in row["source"]
    held = xplainer.run("measure", file, "--format", "json")
    assert "measured on this machine" in held.stderr
    assert [row["bound_by"] in {"compute", "main memory"} for row in json.loads(held.stdout)] == [True, True]
    assert "ran on a device" in xplainer.error("measure", write(tmp_path / "gpu", gpu([kernel("k", 0, 1, 1)])))
