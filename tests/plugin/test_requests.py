"""Requests and batches: planted, served live, in TensorFlow's events and in msServiceProfiler's tables."""

import socket
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from compat.fields import records
from support.checkout import ROOT, env_python
from support.jobs import Jobs
from support.planted import event, gpu, host, kernel, launch, step, write

JOBS = ROOT / "tests/plugin/jobs"
SPLIT = "latency_us, queue_us, host_us, transfer_us, device_us"


def request(name, start, duration, **stats):
    return event("xplainer::request", start, duration, _a=1, request_id=name, **stats)


def mark(what, name, time):
    return event(f"xplainer::{what}", time, 0, request_id=name)


def copy(name, start, duration, correlation):
    return event(name, start, duration, correlation_id=correlation, memcpy_details="size:8")


@pytest.fixture
def on_a_gpu(tmp_path):
    front = [
        request("a", 0, 100),
        mark("queued", "a", 10),
        request("b", 20, 30, error="Timeout"),
        mark("queued", "b", 25),
    ]
    front += [request("cut", 90, 20, unfinished=1)]
    worker = [event("batch", 30, 60, request_id="a", padding=3), launch(31, 1), launch(33, 2), launch(35, 3)]
    worker += [mark("token", "a", time) for time in (70, 75, 90)] + [launch(95, 4)]
    device = gpu(
        [copy("MemcpyH2D", 32, 10, 1), copy("MemcpyD2H", 70, 5, 3)],
        [kernel("gemm", 40, 25, 2), kernel("else", 96, 2, 4)],
    )
    return write(tmp_path, host(front=front, worker=worker), device)


def test_a_requests_time_is_split_by_cause(xplainer, on_a_gpu):
    sql = f"SELECT request, {SPLIT}, first_token_us, between_tokens_us, tokens, batches, error FROM requests"
    assert xplainer.tuples(on_a_gpu, sql) == [
        ("a", 100, 20, 42, 13, 25, 70, 10, 3, 1, None),
        ("b", 30, 25, 5, 0, 0, None, None, None, 0, "Timeout"),
    ]
    sql = "SELECT name, duration_us, device_us, delay_us, requests, size, padding, efficiency_percent FROM batches"
    assert xplainer.tuples(on_a_gpu, sql) == [("batch", 60, 25, 30, 1, 1, 3, 25)]
    sql = "SELECT between_tokens_us FROM latency WHERE percentile IN ('mean', 'max')"
    assert xplainer.tuples(on_a_gpu, sql) == [(10,), (15,)]


def test_what_is_not_known_is_said(xplainer, on_a_gpu, tmp_path):
    assert xplainer.tuples(on_a_gpu, "SELECT count FROM problems WHERE message LIKE 'requests that%'") == [(1,)]
    threads = host(early=[request("a", 0, 10), launch(1, 1)], late=[request("b", 50, 10)])
    file = write(tmp_path, threads, gpu([kernel("gemm", 2, 6, 1)]), name="window")
    assert xplainer.tuples(file, "SELECT request, host_us, device_us FROM requests") == [("a", 4, 6), ("b", 10, None)]


def test_xprofs_routes_split_it_too(xplainer, on_a_gpu):
    with xplainer.view(on_a_gpu.parent) as server:
        run = server.json("runs")[0]
        row = records(server.json("data", run=run, tag="inference_profile")[1])[1]
        median = records(server.json("data", run=run, tag="overview_page")[4])[1]
    times = ["host_batch_formation", "host_preprocessing", "data_transfer_h2d", "device_compute", "host_runtime"]
    times += ["data_transfer_d2h", "host_postprocess"]
    assert [row[name] * 1000 for name in times] == pytest.approx([20, 12, 8, 25, 5, 5, 25])
    assert list(median.values()) == pytest.approx(["50.0%", 0.062, 0.025, 0.013, 0.1])


def test_a_request_is_linked_to_its_parts(xplainer, on_a_gpu):
    with xplainer.view(on_a_gpu.parent) as server:
        run, slowest = server.json("runs")[0], xplainer.table(on_a_gpu, "requests")[0]
        links = server.json("api/event", run=run, id=slowest["event_id"])["links"]
        assert [link["label"] for link in links] == ["xplainer::queued", "batch", "xplainer::token"]
        back = server.json("api/event", run=run, row=links[1]["row"], event=links[1]["event"])["links"]
        assert [(link["label"], link["direction"]) for link in back] == [("xplainer::request", "in")]
        assert server.get("api/event", run=run, id=10**6).status == 404


def test_percentiles_by_model_with_ids_used_again(xplainer, tmp_path):
    front = []
    for i in range(200):
        front += [
            request("same", 1000 * i, i + 1, model="even" if i % 2 else "odd"),
            mark("dequeued", "same", 1000 * i + i),
        ]
    file = write(tmp_path, host(front=front))
    rows = xplainer.tuples(
        file, f"SELECT model, percentile, {SPLIT}, count FROM latency WHERE percentile IN ('p50', 'p99')"
    )
    assert rows == [
        (None, "p50", 101, 100, 1, None, None, 200),
        (None, "p99", 199, 198, 1, None, None, 200),
        ("odd", "p50", 101, 100, 1, None, None, 100),
        ("odd", "p99", 199, 198, 1, None, None, 100),
        ("even", "p50", 102, 101, 1, None, None, 100),
        ("even", "p99", 200, 199, 1, None, None, 100),
    ]
    summary = xplainer.output("report", file)
    assert "Queue-bound: 99% of the average 100 µs request" in summary
    assert "Request latency" in summary
    assert "Mean step" not in summary


def test_a_job_with_steps_keeps_their_verdict(xplainer, tmp_path):
    file = write(tmp_path, host(main=[step(0, 0, 10), event("mul:Mul", 0, 10)], front=[request("a", 0, 5)]))
    (summary,) = xplainer.table(file, "summary")
    assert (summary["bottleneck"], summary["request_count"]) == ("compute", None)


def test_a_training_session_has_no_requests(xplainer, tmp_path):
    file = write(tmp_path, host(main=[event("SessionRun", 0, 10, _r=1), event("gradients/mul:Mul", 0, 10)]))
    assert xplainer.table(file, "requests") == []


def test_a_batching_session(xplainer, tmp_path):
    def client(start):
        return [
            event("BatchingSessionRun", start, 100 - start),
            event("ScheduleWithoutSplit", start + 1, 1, batching_input_task_size=3, _pt=4, _p=7),
        ]

    batch = [
        event("ProcessBatch", 40, 50, _ct=4, _c=7),
        event("MergeInputTensors", 41, 2, batch_size_after_padding=8, padding_amount=2),
    ]
    batch += [event("SessionRun", 45, 40, _r=1, model_id="ranker")]
    file = write(tmp_path, host(first=client(0), second=client(10), batcher=batch))
    assert xplainer.tuples(file, "SELECT model, latency_us, queue_us, size FROM requests") == [
        ("ranker", 100, 39, 3),
        ("ranker", 90, 29, 3),
    ]
    assert xplainer.tuples(file, "SELECT requests, size, padding, delay_us FROM batches") == [(2, 6, 2, 40)]


@pytest.mark.parametrize(("unit", "scale"), [("ms", 1), ("microsecond", 1000)])
def test_ms_service_profilers_tables(xplainer, tmp_path, unit, scale):
    def at(milliseconds):
        return (1749451414000 + milliseconds) * scale + 1

    (tmp_path / "request.csv").write_text(
        f"http_rid,start_time({unit}),recv_token_size,reply_token_size,execution_time({unit}),queue_wait_time({unit}),"
        f"first_token_latency({unit})\n"
        f"7,{at(0)},12,5,{100 * scale},{10 * scale},{20 * scale}\n"
        f"cmpl-a:1,{at(5)},3,1,{50 * scale},{5 * scale},\n"
        f"unfinished,{at(90)},3,,,,\n"
    )
    both = "\"[{'rid': 7, 'iter': 0}, {'rid': 'cmpl-a:1', 'iter': 7}]\""
    (tmp_path / "batch.csv").write_text(
        f"name,res_list,start_time({unit}),end_time({unit}),batch_size,batch_type\n"
        f"batchFrameworkProcessing,{both},{at(9)},{at(10)},2,Prefill\n"
        f"modelExec,{both},{at(10)},{at(20)},2,Prefill\n"
        f"modelExec,\"['7']\",{at(60)},{at(65)},1,Decode\n"
    )
    sql = f"SELECT request, {SPLIT}, first_token_us, between_tokens_us, input_tokens, batches FROM requests"
    assert xplainer.tuples(tmp_path, sql) == [
        ("7", 100_000, 10_000, 90_000, None, None, 20_000, 20_000, 12, 2),
        ("cmpl-a:1", 50_000, 5_000, 45_000, None, None, None, None, 3, 1),
    ]
    sql = "SELECT phase, duration_us, requests, delay_us FROM batches"
    assert xplainer.tuples(tmp_path, sql) == [("Prefill", 10_000, 2, 10_000), ("Decode", 5_000, 1, None)]
    assert xplainer.tuples(tmp_path, "SELECT file LIKE '%request.csv', count FROM problems") == [(1, 1)]


def test_a_table_of_another_kind_is_refused(xplainer, tmp_path):
    (tmp_path / "request.csv").write_text("url,status\n/,200\n")
    assert "request.csv" in xplainer.error("report", tmp_path)


@pytest.mark.long
def test_tensorflows_batches_equal_xprofs(xplainer, xprof, build_dir, tmp_path):
    Jobs(build_dir, tmp_path).run(JOBS / "tf_batching.py", tmp_path / "logs", envs=("tensorflow",))
    (file,) = tmp_path.rglob("*.xplane.pb")
    theirs = xprof(file, "inference_profile", "overview_page")
    with xplainer.view(file.parent) as server:
        ours = {tag: server.json("data", run=server.json("runs")[0], tag=tag) for tag in theirs}
    assert [row["percentile"] for row in records(ours["overview_page"][4])] == [
        row["percentile"] for row in records(theirs["overview_page"][4])
    ]
    ours, theirs = ours["inference_profile"], theirs["inference_profile"]
    assert ours[0] == theirs[0]
    assert [(t["cols"], t["p"].keys()) for t in ours] == [(t["cols"], t["p"].keys()) for t in theirs]
    assert records(ours[2]) == [pytest.approx(row) for row in records(theirs[2])]
    assert ours[2]["p"] == theirs[2]["p"]
    for got, want in zip(records(ours[1]), records(theirs[1]), strict=True):
        assert (got["percentile"], got["batching_request_size"]) == (want["percentile"], want["batching_request_size"])
        # XProf ends a request no sooner than its batch, though the client may have its reply by then.
        assert got["latency_ms"] <= want["latency_ms"] + 1e-9
    calls = xplainer.tuples(file, "SELECT duration_ps / 1e9 FROM events WHERE name = 'SessionRun' ORDER BY 1")
    assert [row["latency_ms"] for row in records(ours[1])[:12]] == pytest.approx([time for (time,) in calls])


def ask(port, client):
    """For each of a few requests, the microseconds until each of its four tokens."""
    times = []
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection, connection.makefile() as replies:
        for turn in range(4):
            start = time.perf_counter()
            connection.sendall(f"{client}.{turn}\n".encode())
            times.append([replies.readline() and (time.perf_counter() - start) * 1e6 for _ in range(4)])
    return times


def test_a_served_model_gives_its_clients_percentiles(xplainer, build_dir, tmp_path):
    """Ten clients keep a server of four-row batches busy, so that latencies dwarf a loaded machine's delays."""
    command = [env_python("pytorch"), JOBS / "batching_server.py", tmp_path / "logs"]
    env = Jobs(build_dir, tmp_path).environment(("pytorch",))
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        port = int(server.stdout.readline())
        with ThreadPoolExecutor(10) as clients:
            measured = [times for client in clients.map(ask, [port] * 10, range(10)) for times in client]
    assert server.returncode == 0
    rows = {row["percentile"]: row for row in xplainer.table(tmp_path / "logs", "latency")}
    assert rows["mean"]["count"] == len(measured) == 40
    for column, token in ("latency_us", -1), ("first_token_us", 0):
        seen = sorted(times[token] for times in measured)
        for percent in 50, 75, 90, 99:
            print(column, percent, rows[f"p{percent}"][column] / seen[percent * 40 // 100])
            assert rows[f"p{percent}"][column] == pytest.approx(seen[percent * 40 // 100], rel=0.05)
    gaps = [later - earlier for times in measured for earlier, later in pairwise(times)]
    assert rows["mean"]["between_tokens_us"] == pytest.approx(statistics.mean(gaps), rel=0.05)
    sql = "SELECT sum(requests), min(size + padding), max(size + padding) FROM batches"
    assert xplainer.tuples(tmp_path / "logs", sql) == [(40, 4, 4)]
    assert xplainer.table(tmp_path / "logs", "summary")[0]["bottleneck"] == "queue"
