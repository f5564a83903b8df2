"""XProf's tools about compiled programs, against the real XProf. docs/routes.md says why the exceptions are made."""

import functools
import json
import re
import subprocess

import pytest

from support import hlo
from support.checkout import ROOT, env_python
from support.hlo import metadata, ran
from support.planted import host, step, write
from support.shared import cases


def records(table):
    return [
        dict(zip((c["id"] for c in table["cols"]), (c["v"] for c in row["c"]), strict=True)) for row in table["rows"]
    ]


def assert_same(ours, theirs, but=(), path=()):
    if isinstance(theirs, dict):
        assert ours.keys() - but == theirs.keys() - but, path
        for key in theirs.keys() - but:
            assert_same(ours[key], theirs[key], but, (*path, key))
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), path
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, but, (*path, i))
    else:
        assert ours == (theirs if isinstance(theirs, str | bool) else pytest.approx(theirs, rel=1e-5)), path


def computations(text):
    """XProf reorders computations, and drops the back end's settings that it does not know."""
    return sorted(re.sub(r", backend_config=.*", "", text).split("\n\n"))


def check_module(ask, name, theirs, on_tpu):
    for form in ("short_txt", "long_txt"):
        assert computations(ask("graph_viewer", module_name=name, type=form).body.decode()) == computations(
            theirs[form]
        )
    ours = ask("graph_viewer", module_name=name, type="adj_nodes", node_name=theirs["root"]).json()
    if all(operand["opcode"] != "get-tuple-element" for operand in theirs["adj_nodes"]["operands"]):
        assert ours == theirs["adj_nodes"]
    unpadded = ("unpaddedHeapSizes", "peakUnpaddedHeapMib") if on_tpu else ()
    plan = theirs["memory_viewer"]
    # XProf forgets temporaries that are in no heap.
    has_forgotten = "heapSizes" not in plan and plan["totalBufferAllocationMib"] > plan["indefiniteBufferAllocationMib"]
    exceptions = {"color", *unpadded, *(("maxHeap", "maxHeapBySize") if has_forgotten else ())}
    assert_same(ask("memory_viewer", module_name=name).json(), plan, exceptions, (name,))


TIMES = {"total_time", "total_self_time", "category", "hlo_op_expression", "tf_op_name", "source_info"}


def comparable(row, on_tpu):
    """The columns of one of XProf's rows that ours must equal."""
    text = row.get("hlo_op_expression", "")
    if on_tpu:
        of_async_copy = {"hbm_bw", "bound_by", "roofline_efficiency", "max_mem_bw_utilization"}
        return row.keys() - {"source_info"} - (of_async_copy if row["category"].startswith("copy-") else set())
    if row["category"] == "custom-call":
        return TIMES & row.keys()
    counted_alike = row["category"] == "custom fusion" or not row["model_flop_rate"]
    costs = {"model_flop_rate", "operational_intensity"} if counted_alike and text else set()
    return row.keys() & {
        *TIMES,
        *costs,
        "occurrences",
        "avg_time",
        "total_self_time_percent",
        "hbm_bw",
        "measured_memory_bw",
    }


def check_table(ours, theirs, key, on_tpu):
    assert ours["cols"] == theirs["cols"]
    assert ours.get("p", {}).keys() == theirs.get("p", {}).keys()
    if float(theirs.get("p", {}).get("peak_flop_rate", 0)):
        assert_same(ours["p"], theirs["p"], () if on_tpu else {"device_type", "peak_hbm_bw", "hbm_ridge_point"})
    found = {tuple(row[column] for column in key): row for row in records(ours)}
    for want in records(theirs):
        if want.get("step", "Total") == "Total" and (on_tpu or want["category"] != "Program"):
            got = found[tuple(want[column] for column in key)]
            assert_same(got, want, want.keys() - comparable(want, on_tpu), (want["category"], want["rank"]))


def identity(node):
    return node["name"], node.get("xla", {}).get("programId")


def check_tree(ours, theirs, on_tpu, is_root=True):
    assert (ours.keys(), ours["metrics"].keys()) == (theirs.keys(), theirs["metrics"].keys())
    assert_same(ours.get("xla", {}), theirs.get("xla", {}), {"stackFrame"} if on_tpu else ())
    if on_tpu:
        assert_same(ours["metrics"], theirs["metrics"], path=(theirs["name"],))
    elif not is_root:
        assert ours["metrics"]["rawTime"] == theirs["metrics"]["rawTime"]
    children = {identity(child): child for child in ours["children"]}
    for child in theirs["children"]:
        if child["metrics"]["rawTime"]:
            check_tree(children[identity(child)], child, on_tpu, is_root=False)
        else:
            assert identity(child) in children  # a part of a fusion


def compare(xplainer, file):
    command = [env_python("xprof"), ROOT / "tests/support/xprof_hlo.py", file]
    theirs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    on_tpu = theirs["op_profile"]["program"]["deviceType"] == "TPU"
    with xplainer.view(file) as server:
        (run,) = server.json("runs")

        def ask(tag, **parameters):
            return server.get("data", run=run, tag=tag, **parameters)

        tools = {"hlo_stats", "roofline_model", "graph_viewer", "memory_viewer"}
        assert tools & set(server.json("run_tools", run=run)) == tools & set(theirs["tools"])
        assert server.get("module_list", run=run).body.decode() == theirs["module_list"]
        for name, replies in theirs["modules"].items():
            check_module(ask, name, replies, on_tpu)
        check_table(ask("hlo_stats").json(), theirs["hlo_stats"], ("program_id", "hlo_op_name"), on_tpu)
        key = ("step", "hlo_module_id", "operation", "include_infeed_outfeed")
        check_table(ask("roofline_model").json()[0], theirs["roofline_model"][0], key, on_tpu)
        for by, want in theirs["op_profile"].items():
            got = ask("op_profile", group_by=by).json()
            assert got.keys() == want.keys()
            tree = f"by{by.title()}ExcludeIdle"
            if want[tree]["children"]:
                check_tree(got[tree], want[tree], on_tpu)


@pytest.mark.parametrize("case", cases("**/*.xplane.pb", but=("awkward", "jax_recompile")))
def test_replies_equal_xprofs(xplainer, case):
    (file,) = case.rglob("*.xplane.pb")
    compare(xplainer, file)


@pytest.mark.long
def test_replies_equal_xprofs_on_a_fresh_trace(xplainer, tmp_path):
    subprocess.run(
        [env_python("jax"), ROOT / "tests/support/jax_programs.py", tmp_path], stdout=subprocess.PIPE, check=True
    )
    (file,) = tmp_path.rglob("*.xplane.pb")
    compare(xplainer, file)


@pytest.fixture
def ask(xplainer, tmp_path):
    events = [
        step(0, 0, 15),
        ran("dot_fusion", 0, 8),
        ran("tanh_fusion", 10, 2),
        step(1, 20, 10),
        ran("dot_fusion", 20, 8),
    ]
    write(tmp_path / "run", metadata(hlo.layer()), host(main=events))
    with xplainer.view(tmp_path) as server:
        yield functools.partial(server.get, "data", run="run")


def edges(dot):
    names = dict(re.findall(r'(n\d+) \[label="(\w+)', dot))
    return {f"{names[a]}>{names[b]}" for a, b in re.findall(r"(n\d+) -> (n\d+)", dot)}


def test_a_neighbourhood_in_dot(ask):
    def dot(**parameters):
        return ask(tag="graph_viewer", type="graph", format="dot", **parameters).body.decode()

    assert edges(dot(node_name="w", graph_width=1, merge_fusion="true")) == {"w>dot_fusion"}
    assert edges(dot(node_name="w", graph_width=1)) == {"w>q", "p>dot", "q>dot"}
    assert edges(dot(node_name="w")) == {
        "x>p",
        "w>q",
        "p>dot",
        "q>dot",
        "dot>r",
        "x>s",
        "r>tanh",
        "tanh>times",
        "s>times",
    }
    assert edges(dot(node_name="rest", graph_width=0, program_id=5)) == {"r>tanh", "tanh>times", "s>times"}
    assert "model.py:12" in dot(node_name="tanh_fusion", show_metadata="true")
    assert "model.py:12" not in dot(node_name="tanh_fusion")


def test_pages_keep_a_traces_text_as_text(ask):
    page = ask(tag="graph_viewer", type="graph", format="html", node_name="tanh_fusion", show_metadata="true")
    assert page.headers.get_content_type() == "text/html"
    assert b"&#60;b&#62;tanh" in page.body
    assert b"<b>" not in page.body
    heap = ask(tag="memory_viewer", program_id=5, view_memory_allocation_timeline="true")
    assert b"<rect x=0 y=0 width=1 height=8192" in heap.body


def test_the_stored_program_and_errors(ask):
    assert ask(tag="graph_viewer", type="pb", module_name="jit_f(5)").body == hlo.layer()
    for parameters, cause in (
        ({"type": "graph", "node_name": "nothing"}, b"nothing"),
        ({"type": "long_txt", "module_name": "../jit_g(6)"}, b"jit_g(6)"),
        ({"type": "pbtxt", "program_id": 5}, b"type should be"),
    ):
        reply = ask(tag="graph_viewer", **parameters)
        assert (reply.status, cause in reply.body) == (500, True)
    assert ask(tag="memory_viewer", program_id=6).status == 404
    assert ask(tag="memory_viewer", program_id=5, memory_space=1).json() == {
        "moduleName": "jit_f",
        "entryComputationName": "main",
    }


def test_a_cpu_has_rates_in_all_and_by_step(ask):
    stats = [(row["hlo_op_name"], row["model_flop_rate"]) for row in records(ask(tag="hlo_stats").json())]
    assert stats == [("dot_fusion", pytest.approx(65_536 / 8e3)), ("tanh_fusion", pytest.approx(1024 / 2e3))]
    rows = records(ask(tag="roofline_model").json()[0])
    rates = {row["step"]: row["model_flop_rate"] for row in rows if row["operation"] == "Program"}
    assert rates == pytest.approx(
        {"Total": (2 * 65_536 + 1024) / 28e3, "0": (65_536 + 1024) / 15e3, "1": 65_536 / 10e3}
    )
