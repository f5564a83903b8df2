"""XProf's routes, on planted traces. tests/compat compares them with the real XProf's."""

import pytest

from compat.fields import records
from support import xspace
from support.planted import event, host, write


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
