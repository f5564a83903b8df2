"""XProf's smaller routes and parameters, against the real XProf."""

import csv
import io
import shutil
import urllib.error
import urllib.request
from urllib.parse import urlencode

import pytest

from compat import planted
from support import hlo, oracle
from support.planted import event, gpu, host, kernel, launch, step, write
from support.xspace import Event, Line, Plane

ODD = 'say "é",\\ [1]\n{"v":2}'


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    odd = event(
        ODD, 2050, 3, correlation_id=1, kernel_details="regs:32 static_shared:8 grid:2,1,1 block:64,1,1 occ_pct:50"
    )
    work = [step(0, 2000, 100), event("n:Add", 2010, 20.5), launch(2040, 1)]
    write(logs / "train/plugins/profile/one", host(main=work), gpu([odd]), name="gke-a.1")
    for name, length in (("b", 30), ("a", 10)):
        steps = [step(number, 100 * number, length) for number in (7, 8)]
        write(logs / "train/plugins/profile/two", host(main=[steps[0], event("n:Add", 701, 2), steps[1]]), name=name)
    return logs


@pytest.fixture(scope="module")
def server(xplainer, logs):
    with xplainer.view(logs) as server:
        yield server


@pytest.fixture
def xprof(logs, golden):
    return oracle.Server(logs, golden)


def post(server, route, headers=None, **parameters):
    request = urllib.request.Request(f"{server.url}{route}?{urlencode(parameters)}", b"", headers or {})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def test_listings(server, xprof, logs):
    folder = logs / "train/plugins/profile"
    questions = [("config", {}), ("runs", {}), ("runs", {"run_path": folder}), ("runs", {"run_path": logs})]
    questions += [("runs", {"session_path": folder / "two"}), ("hosts", {"run": "one", "run_path": folder})]
    tags = ("overview_page", "pod_viewer", "megascale_stats", "kernel_stats", "op_profile", "smart_suggestion")
    questions += [("hosts", {"run": "two", "session_path": folder / "two", "tag": tag}) for tag in tags]
    for route, parameters in questions:
        assert server.json(route, **parameters) == xprof.json(route, **parameters), (route, parameters)
    theirs = [tool for tool in xprof.json("run_tools", run="train/one") if tool != "events_db"]
    assert server.json("run_tools", run="train/one") == theirs
    assert server.get("version").body.startswith(xprof.get("version").body + b"+xplainer.")
    assert server.get("local").body == server.get("").body


@pytest.mark.parametrize("route", ["data", "data_csv", "run_tools", "hosts", "module_list"])
def test_statuses(server, xprof, route):
    for parameters in (
        {"tag": "kernel_stats"},
        {"tag": "kernel_stats", "run": "nothing"},
        {"tag": "nothing", "run": "train/one"},
        {"tag": "kernel_stats", "run": "train/one", "host": "nobody"},
        {"tag": "memory_profile", "run": "train/two"},
        {"tag": "trace_viewer", "run": "train/one"},
        {"tag": "hlo_op_stats", "run": "train/one", "tqx": "out:csv", "use_saved_result": "false"},
    ):
        assert server.get(route, **parameters).status == xprof.get(route, **parameters).status, parameters


@pytest.mark.parametrize("tag", ["kernel_stats", "perf_counters"])
def test_csv(server, xprof, tag):
    ours, theirs = (each.get("data_csv", run="train/one", tag=tag, host="gke-a.1") for each in (server, xprof))
    assert ours.headers["Content-Disposition"] == theirs.headers["Content-Disposition"]
    assert ours.headers.get_content_type() == "text/csv"
    our_rows, their_rows = (list(csv.reader(io.StringIO(reply.body.decode()))) for reply in (ours, theirs))
    assert our_rows == their_rows
    assert tag != "kernel_stats" or our_rows[1][1] == ODD


def test_csv_keeps_a_formula_as_text(xplainer, tmp_path):
    write(tmp_path / "run", host(main=[launch(0, 1)]), gpu([kernel("=1+1", 5, 3, 1)]))
    with xplainer.view(tmp_path) as server:
        assert b'"\'=1+1"' in server.get("data_csv", run="run", tag="kernel_stats").body


def test_a_window_counts_from_the_profilers_start(server, xprof):
    def names(of):
        events = of.json("data", run="train/one", tag="trace_viewer@", start_time_ms=2.015, end_time_ms=2.02)
        return {(e["name"], e["ts"]) for e in events["traceEvents"] if e["ph"] == "X" and e["pid"] == 1701}

    assert names(server) == names(xprof) == {("train 0", 2000), ("n:Add", 2010)}


def test_a_pod_has_each_hosts_steps(server):
    steps = server.json("data", run="train/two", tag="pod_viewer")["podStatsSequence"]["podStatsMap"]
    cores = [
        {(core["hostName"], core["totalDurationUs"]) for core in each["podStatsPerCore"].values()} for each in steps
    ]
    assert cores == [{("a", 10), ("b", 30)}] * 2


def test_paths_reach_only_the_logdir(server, logs, tmp_path):
    outside = shutil.copytree(logs / "train/plugins/profile/one", tmp_path / "one")
    for where in (
        {"session_path": outside},
        {"run_path": tmp_path},
        {"session_path": f"{logs}/../{tmp_path.name}/one"},
    ):
        assert server.json("runs", **where) == []
        assert server.get("data", run="one", tag="kernel_stats", **where).status == 404
    assert post(server, "generate_cache", session_path=outside) == 404
    assert server.get("data", run="one", tag="kernel_stats", run_path=logs / "train/plugins/profile").status == 200


def test_generate_cache(server, xprof, logs):
    session = logs / "train/plugins/profile/one"
    for parameters in (
        {},
        {"session_path": logs},
        {"session_path": session, "tools": "nothing"},
        {"session_path": session},
    ):
        assert (
            post(server, "generate_cache", **parameters) == xprof.request("POST", "generate_cache", **parameters).status
        )
    assert server.get("generate_cache", session_path=session).status == 405
    assert post(server, "generate_cache", {"Sec-Fetch-Site": "cross-site"}, session_path=session) == 403


def test_a_program_that_is_put_beside_the_trace_later(xplainer, tmp_path):
    op = Event("%dot_fusion = ...", 0, 5, {}, "dot_fusion", {"program_id": 5})
    write(
        tmp_path / "run",
        Plane("/device:TPU:0", [Line("XLA Modules", [event("jit_f(5)", 0, 1)]), Line("XLA Ops", [op])]),
    )
    with xplainer.view(tmp_path) as server:
        assert server.get("module_list", run="run").body == b"NO_MODULE"
        (tmp_path / "run/jit_f(5).hlo_proto.pb").write_bytes(hlo.layer())
        assert server.get("data", run="run", tag="graph_viewer", type="pb", program_id=5).body == hlo.layer()


def test_the_table_of_transfers(xplainer, tmp_path):
    file = planted.transfers().write(tmp_path / "w.xplane.pb")
    rows = {row["type"]: row for row in xplainer.table(file, "slice_transfers")}
    shares = {"ALL_REDUCE": 1.5, "ALL_GATHER": 0.75, "ALL_TO_ALL": 0.5, "REDUCE_SCATTER": 2, "ONE_TO_ONE": 1}
    assert {kind: row["network_bytes"] / 2**21 for kind, row in rows.items()} == shares
    # The first waits from 1,030 and 2,030 us after its send. Before that come its send-done and ten starts.
    starts = sum(2 * (1 + channel) + 2 * (2 + channel) for channel in range(1, 6))
    first = rows["ALL_REDUCE"]
    assert (first["count"], first["stall_us"], first["slack_us"]) == pytest.approx((2, 28, 1530 - starts - 8))


def test_the_tables_of_counters(xplainer, tmp_path):
    prefix = "VF_CHIP_TC_TCS_TC_MISC_TCS_STATS_TCS_STATS_COUNTERS_UNPRIVILEGED_COUNT_"
    counts = {"CYCLES": 1000, "VLD_INSTRUCTION_0": 300, "VLD_INSTRUCTION_1": 200}
    line = Line("copy", [Event(prefix + name, stats={"counter_value": value}) for name, value in counts.items()])
    file = write(tmp_path, Plane("/device:TPU:0", [line], {"device_type_string": "TPU v6 Lite"}))
    assert xplainer.tuples(file, "select name, value from hardware_counters") == [
        ((prefix + name).lower(), value) for name, value in counts.items()
    ]
    # What was not measured has no row.
    assert xplainer.tuples(file, "select kernel, name, busy_percent from counter_utilization") == [
        ("copy", "Vmem Loads", 25)
    ]
