"""XProf's routes, against the real XProf."""

import pytest

from support import xspace
from support.planted import event, host, write
from support.shared import cases

TOOLS = ("framework_op_stats", "memory_profile", "op_profile", "overview_page")


def records(table):
    return [
        dict(zip((c["id"] for c in table["cols"]), (c["v"] for c in row["c"]), strict=True)) for row in table["rows"]
    ]


def leaves(node, path=()):
    """Time by program and category."""
    if len(path) == 2 or not node["children"]:
        return {path: node["metrics"]["rawTime"]}
    return {key: time for child in node["children"] for key, time in leaves(child, (*path, child["name"])).items()}


def check_ops(ours, theirs):
    assert [table["cols"] for table in ours] == [table["cols"] for table in theirs]
    found = {(op["host_or_device"], op["operation"]): op for op in records(ours[1])}
    for want in records(theirs[1]):
        if want["total_time"]:  # XProf lists allocations as ops that take no time
            got = found[want["host_or_device"], want["operation"]]
            for column in ("total_time", "total_self_time"):
                assert got[column] == pytest.approx(want[column], abs=1e-3), want


def check_memory(ours, theirs):
    assert ours["memoryIds"] == theirs.get("memoryIds", [])
    for name, want in theirs.get("memoryProfilePerAllocator", {}).items():
        got = ours["memoryProfilePerAllocator"][name]
        assert got.keys() == want.keys()
        for key in ("memoryCapacity", "numAllocations", "numDeallocations"):
            assert got["profileSummary"][key] == want["profileSummary"][key]
        peak = want["profileSummary"]["peakStats"]["peakBytesInUse"]
        assert got["profileSummary"]["peakStats"]["peakBytesInUse"] == peak

        def size(active, got=got):
            snapshot, special = int(active["snapshotIndex"]), int(active["specialIndex"])
            block = (
                got["specialAllocations"][special]
                if snapshot < 0
                else got["memoryProfileSnapshots"][snapshot]["activityMetadata"]
            )
            return int(block["allocationBytes"]) * int(active["numOccurrences"])

        assert sum(map(size, got["activeAllocations"])) == int(peak)


@pytest.mark.parametrize("case", cases("reference/xprof.json"))
def test_replies_equal_xprofs(xplainer, xprof, case):
    (file,) = case.rglob("*.xplane.pb")
    theirs = xprof(file, *TOOLS)
    with xplainer.view(case) as server:
        (run,) = server.json("runs")
        ours = {
            tool: server.json("data", run=run, tag=tool, host=file.name.removesuffix(".xplane.pb")) for tool in TOOLS
        }
    check_ops(ours["framework_op_stats"], theirs["framework_op_stats"])
    check_memory(ours["memory_profile"], theirs["memory_profile"])

    tree, their_tree = (leaves(reply["op_profile"]["byProgramExcludeIdle"]) for reply in (ours, theirs))
    assert sum(tree.values()) > 0
    assert {path: time for path, time in their_tree.items() if path}.items() <= tree.items()

    overview, their_overview = ours["overview_page"], theirs["overview_page"]
    assert len(overview) == len(their_overview)
    if their_overview[1]["rows"]:
        assert overview[1]["cols"] == their_overview[1]["cols"]
        assert overview[1]["p"].keys() == their_overview[1]["p"].keys()
        times = [[(s["stepnum"], s["stepTimeMs"]) for s in records(page[1])] for page in (overview, their_overview)]
        assert times[0] == [(name, pytest.approx(time)) for name, time in times[1]]


@pytest.mark.parametrize("tag", ["trace_viewer", "trace_viewer@"])
def test_the_trace_holds_every_event(xplainer, tmp_path, tag):
    planted = [event(f"e{i % 50}", 3 * i, i % 3, n=i) for i in range(20_000)]
    file = write(tmp_path / "run", host(main=planted, _counters_=[event("CPU", 5, 0, percent=7.0)]))
    with xplainer.view(tmp_path) as server:
        events = server.json("data", run="run", tag=tag, host="worker")["traceEvents"]
    (thread,) = ((e["pid"], e["tid"]) for e in events if e.get("name") == "thread_name" and e["args"]["name"] == "main")
    assert thread == (701 if tag == "trace_viewer" else 1701, 1)
    found = [
        (e["name"], e["ts"], round(e.get("dur", 0))) for e in events if "ts" in e and (e["pid"], e.get("tid")) == thread
    ]
    assert found == [
        (e.name, e.start_ps / 1e6, e.duration_ps / 1e6) for e in xspace.read(file).events() if e.name != "CPU"
    ]
    (counter,) = (e for e in events if e.get("ph") == "C")
    assert counter.get("entries") == [[5, 7]] or (counter["ts"], counter["args"]) == (5, {"percent": 7})


def test_a_window_a_search_and_one_event(xplainer, tmp_path):
    write(
        tmp_path / "run", host(main=[event(name, 1000 * i, 500, n=i) for i, name in enumerate(["ab", "b", "ac", "d"])])
    )
    with xplainer.view(tmp_path) as server:

        def slices(**parameters):
            events = server.json("data", run="run", tag="trace_viewer@", **parameters)["traceEvents"]
            return [e for e in events if e["ph"] == "X" and "uid" in e["args"]]

        assert [e["name"] for e in slices(start_time_ms=1.2, end_time_ms=2.1)] == ["b", "ac"]
        assert [e["name"] for e in slices(search_prefix="A")] == ["ab", "ac"]
        (one,) = slices(event_name="ac", unique_id=slices()[2]["args"]["uid"])
        assert (one["name"], one["args"]["n"]) == ("ac", 2)


def test_a_listed_host_can_be_asked_for_whatever_its_file_is_called(xplainer, tmp_path):
    op = '{"ph":"X","cat":"cpu_op","name":"aten::mm","pid":1,"tid":1,"ts":0,"dur":1}'
    (tmp_path / "rank0.1798198402739706331.pt.trace.json").write_text(f'{{"schemaVersion":1,"traceEvents":[{op}]}}')
    with xplainer.view(tmp_path) as server:
        (listed,) = server.json("hosts", run=tmp_path.name, tag="op_profile")
        assert server.get("data", run=tmp_path.name, tag="op_profile", host=listed["hostname"]).status == 200


def test_hosts_and_errors(xplainer, tmp_path):
    for name in ("b", "a.b"):
        write(tmp_path / "run", host(main=[event("n:Add", 0, 1)]), name=name)
    with xplainer.view(tmp_path) as server:
        hosts = {
            "overview_page": ["ALL_HOSTS"],
            "framework_op_stats": ["ALL_HOSTS", "a.b", "b"],
            "op_profile": ["a.b", "b"],
        }
        for tag, names in hosts.items():
            assert server.json("hosts", run="run", tag=tag) == [{"hostname": name} for name in names]
        for name, count in (("ALL_HOSTS", 2), ("b", 1)):
            (op,) = records(server.json("data", run="run", tag="framework_op_stats", host=name)[1])
            assert op["occurrences"] == count
        unknown = server.get("data", run="run", tag="nothing")
        assert (unknown.status, unknown.body) == (404, b"No Data")
        assert server.get("data", run="run", tag="op_profile", host="nobody").status == 404
