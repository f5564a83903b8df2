"""`xplainer export`: what it writes reads back the same, here and in other tools."""

import contextlib
import json
import sqlite3

import pytest

from support import xspace
from support.planted import event, gpu, host, kernel, launch, step, write
from support.shared import cases
from support.trace_events import US, slice_event, write_trace

EVENTS = "select name, kind, start_ps, duration_ps, count(*) from events group by 1, 2, 3, 4"
KERNELS = "select name, sum(count), round(sum(total_us), 3) from kernels group by 1"
SUFFIXES = {"xplane": ".xplane.pb", "chrome": ".json", "sqlite": ".db"}


def export(xplainer, path, to, folder, *flags):
    folder.mkdir(exist_ok=True)
    xplainer.output("export", path, "--to", to, "-o", file := folder / f"out{SUFFIXES[to]}", *flags)
    return file


@pytest.fixture
def trace(tmp_path):
    main = [
        e
        for i in range(2)
        for e in (step(i, 100 * i, 100), event('a"b:Add', 100 * i, 9, x=0.5), launch(100 * i + 1, i))
    ]
    main.append(xspace.Event("long name", 2**53 + 1, 1, {"text": "é\n"}, display_name="short"))
    stream = [kernel("k", 100 * i + 10, 20, i, tf_op="net/x:MatMul") for i in range(2)]
    return write(tmp_path / "in", host(main=main, _counters_=[event("CPU", 5, 0, percent=7.5)]), gpu(stream))


@pytest.mark.parametrize("to", ["xplane", "chrome"])
@pytest.mark.parametrize(
    "sql",
    [
        EVENTS,
        "select e.name, t.name, t.side, self_ps from events e join tracks t on t.id = track_id order by start_ps, 1",
        "select name, key, value from events join args on id = event_id where key in ('x', 'text') order by start_ps",
        "select name, time_ps, value, unit from counters",
        "select name, count, total_us from kernels",
        "select step, inferred, duration_us, compute_us from steps",
    ],
)
def test_a_planted_run_reads_back_the_same(xplainer, trace, tmp_path, to, sql):
    before = xplainer.query(trace, sql)
    assert before and xplainer.query(export(xplainer, trace, to, tmp_path / "out"), sql) == before


LARGE = ("jax_recompile", "nsys_h100_2gpu", "tf_gpu_multi_worker", "torch_resnet50_2021")


@pytest.mark.parametrize("case", cases("*", ("awkward", "neuron_neff"), lambda name: not name.startswith(LARGE)))
def test_shared_runs_read_back_the_same(xplainer, case, tmp_path):
    before = xplainer.output("query", case, EVENTS, "--format", "csv")
    for to in ("xplane", "chrome"):
        file = export(xplainer, case, to, tmp_path / to)
        assert xplainer.output("query", file, EVENTS, "--format", "csv") == before
        assert xplainer.table(file, "problems") == []
        if to == "chrome":
            assert xplainer.query(file, KERNELS) == xplainer.query(case, KERNELS)


def test_xprof_finds_the_steps_ops_and_kernels_of_a_pytorch_trace(xplainer, xprof, tmp_path):
    def slice_(category, name, start, duration, pid=1, **args):
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": pid,
            "tid": 7,
            "ts": start,
            "dur": duration,
            "args": args,
        }

    events = []
    for i in range(2):
        events += [
            slice_("user_annotation", f"ProfilerStep#{i + 3}", 100 * i, 100),
            slice_("cpu_op", "aten::mm", 100 * i + 1, 9),
            slice_("cuda_runtime", "cudaLaunchKernel", 100 * i + 2, 3, correlation=i + 1),
            slice_("kernel", "gemm", 100 * i + 10, 40, pid=0, correlation=i + 1, device=0, stream=7),
        ]
    (source := tmp_path / "a.pt.trace.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    tools = xprof(
        export(xplainer, source, "xplane", tmp_path / "out"), "overview_page", "framework_op_stats", "kernel_stats"
    )
    assert [row["c"][-1]["v"] for row in tools["overview_page"][1]["rows"]] == [0.04, 0.04]  # the kernels' span, in ms
    ops = {(row["c"][1]["v"], row["c"][3]["v"], row["c"][5]["v"]) for row in tools["framework_op_stats"][1]["rows"]}
    assert ops == {("Device", "aten__mm", 80), ("Host", "aten__mm", 18), ("Host", "cudaLaunchKernel", 6)}
    assert [row["c"][1]["v"] for row in tools["kernel_stats"]["rows"]] == ["gemm"]


def test_the_chrome_file_is_plain_json_with_whole_flows(xplainer, trace, tmp_path):
    events = json.loads(export(xplainer, trace, "chrome", tmp_path / "out", "--steps", "1").read_text())["traceEvents"]
    assert {(e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X"} == {
        ("train", 100, 100), ('a"b:Add', 100, 9), ("cuLaunchKernel", 101, 1), ("k", 110, 20),
    }  # fmt: skip
    start, end = (e for e in events if e["ph"] in "sf")
    assert (start["id"], start["ts"], end["ts"]) == (end["id"], 101, 110)


def test_what_half_overlaps_is_no_plain_slice_since_perfetto_would_drop_it(xplainer, tmp_path):
    trace = write(tmp_path / "in", host(main=[event("a", 0, 10), event("b", 5, 10), event("c", 10, 2)]))
    file = export(xplainer, trace, "chrome", tmp_path / "out")
    events = [(e["ph"], e["name"], e["ts"]) for e in json.loads(file.read_text())["traceEvents"] if "ts" in e]
    assert events == [("X", "a", 0), ("b", "b", 5), ("e", "b", 15), ("X", "c", 10)]
    assert xplainer.query(file, EVENTS) == xplainer.query(trace, EVENTS)


def test_kernels_and_nesting_are_not_guessed_from_a_chrome_export(xplainer, tmp_path):
    def on_device(pid, thread):
        names = [("process_name", f"/device:TPU:{pid}"), ("thread_name", thread)]
        slices = [slice_event("outer", 0, 10, pid=pid), slice_event("inner", 2, 3, pid=pid)]
        return [
            {"ph": "M", "name": what, "pid": pid, "tid": 1, "args": {"name": name}} for what, name in names
        ] + slices

    source = write_trace(tmp_path / "a.json", on_device(0, "XLA Ops") + on_device(1, "Stream"))
    file = export(xplainer, source, "chrome", tmp_path / "out")
    assert xplainer.tuples(file, "select name, total_us from kernels") == [("outer", 10), ("inner", 3)]
    assert xplainer.tuples(file, f"select self_ps / {US} from events where name = 'outer' order by 1") == [(7,), (10,)]


def test_the_database_has_every_table(xplainer, trace, tmp_path):
    with contextlib.closing(sqlite3.connect(export(xplainer, trace, "sqlite", tmp_path / "out"))) as database:
        names = [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]
        assert {"events", "args", "counters", "tracks", "steps", "ops"} <= set(names)
        for name in names:
            rows = [
                tuple(str(v) if isinstance(v, int) and v > 2**53 else v for v in row)
                for row in database.execute(f"select * from {name}")
            ]
            assert rows == xplainer.tuples(trace, f"select * from {name}")


def test_an_export_never_replaces_its_input(xplainer, trace):
    before = trace.read_bytes()
    assert "the run itself" in xplainer.error("export", trace.parent, "--to", "xplane", "-o", trace)
    assert "--to xplane|chrome|sqlite" in xplainer.error("export", trace, "--to", "pdf", "-o", trace.parent / "out")
    assert trace.read_bytes() == before and list(trace.parent.iterdir()) == [trace]
