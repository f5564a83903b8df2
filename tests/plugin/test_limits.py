"""Traces with very much of one thing open, or are refused, under a cap on memory and on processor time."""

import gzip
import resource
import subprocess
import time

import pytest

from support import extremes
from support.planted import US, event, gpu, host, kernel, launch, step, write
from support.xspace import Event, Line, Plane


@pytest.fixture(autouse=True)
def _cap_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "1500")
    monkeypatch.setenv("XPLAINER_CACHE_MB", "0")


def refusal(xplainer, path) -> str:
    result = subprocess.run(["prlimit", "--cpu=20", xplainer.path, "report", path], capture_output=True, text=True)
    assert result.returncode == 2, result.stderr
    return result.stderr


@pytest.mark.parametrize(
    ("shape", "count", "events"),
    [
        ("nested", 100_000, 100_000),
        pytest.param("nested", 1_000_000, 1_000_000, marks=pytest.mark.long),
        ("overlapping", 100_000, 100_000),
        ("overlapping_kernels", 100_000, 100_000),
        ("linked_in_a_ring", 50_000, 50_000),
        ("steps", 50_000, 50_000),
        ("names", 50_000, 50_000),
        ("threads", 50_000, 50_000),
        ("processes", 50_000, 50_000),
        ("counters", 50_000, 0),
        ("slices_that_never_end", 100_000, 50_000),
        ("devices", 4096, 4096),
        ("allocators", 4096, 4096),
        ("facts", 4096, 1),
        ("letters_in_a_name", 16 << 20, 3),
        ("scopes_in_a_name", 100_000, 1),
        ("brackets", 1_000_000, 1),
    ],
)
def test_it_opens_with_every_table(xplainer, tmp_path, shape, count, events):
    with xplainer.view(getattr(extremes, shape)(tmp_path, count)) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (60, 60))
        (run,) = server.json("runs")
        assert server.json("api/run", run=run)["event_count"] == events
        assert server.json("api/timeline", run=run)["rows"]
        assert server.get("api/event", run=run, id=0).status == (200 if events else 404)
        for name in {table["name"] for table in server.json("api/schema")} - {"events", "args", "counters"}:
            assert server.get("api/table", run=run, name=name).status == 200, name


@pytest.mark.parametrize(
    ("shape", "count", "excess"),
    [
        ("devices", 4097, "over 4,096 devices"),
        ("allocators", 4097, "over 4,096 allocators"),
        ("facts", 4097, "over 4,096 facts about its host"),
        ("letters_in_a_name", (16 << 20) + 1, "a name of over 16 MiB"),
        pytest.param("threads", 1_000_001, "over a million tracks", marks=pytest.mark.long),
    ],
)
def test_one_more_is_refused_and_the_other_files_open(xplainer, tmp_path, shape, count, excess):
    path = getattr(extremes, shape)(tmp_path, count)
    assert f"{path.name}: is past a limit: it has {excess}" in refusal(xplainer, path)
    write(tmp_path, host(main=[event("sound", 0, 1)]), name="other")
    assert xplainer.tuples(tmp_path, "select name from events") == [("sound",)]


def test_a_file_that_packs_too_well(xplainer, tmp_path):
    (tmp_path / "a.trace.json.gz").write_bytes(gzip.compress(b"[") + gzip.compress(b" " * 10**7) * 1000)
    assert "a.trace.json.gz: is past a limit: it unpacks to over 300 times its size" in refusal(xplainer, tmp_path)


def test_a_file_over_a_tebibyte(xplainer, tmp_path):
    with (tmp_path / "a.xplane.pb").open("wb") as file:
        file.truncate(1 << 40)
    assert "larger than the limit of 1 TiB" in refusal(xplainer, tmp_path)


def test_times_at_the_edge_of_64_bits_overflow_no_table(xplainer, tmp_path):
    edges = [0, 1, 2**61 - 1, 2**61, 2**63 - 1, -(2**61), -(2**63)]
    lines = {f"thread{i}": [Event("a:MatMul", start, length) for start in edges for length in edges] for i in range(9)}
    with xplainer.view(write(tmp_path, host(**lines))) as server:
        (run,) = server.json("runs")
        for name in ("steps", "ops", "totals", "critical_ops"):
            table = server.json("api/table", run=run, name=name)
            times = [
                row[i] for row in table["rows"] for i, it in enumerate(table["columns"]) if it["name"].endswith("_us")
            ]
            assert times and all(it is None or it >= 0 for it in times), name


@pytest.mark.parametrize("timestamp_ns", [1_800_000_000 * 10**9, 2**63 - 2, 2**63 - 1])
def test_a_line_may_start_at_any_date(xplainer, tmp_path, timestamp_ns):
    lines = [Line("main", [event("a", 0, 5), event("b", 7, 2)], timestamp_ns=timestamp_ns)]
    write(tmp_path / "dated", Plane("/host:CPU", lines))
    lines[0].timestamp_ns = 0
    write(tmp_path / "idle", Plane("/host:CPU", [*lines, Line("idle", timestamp_ns=timestamp_ns)]))
    with xplainer.view(tmp_path) as server:
        for run in ("dated", "idle"):
            found = server.json("api/query", run=run, sql="select name, start_ps, duration_ps from events order by 1")
            assert found["rows"] == [["a", 0, 5 * US], ["b", 7 * US, 2 * US]], run
        date = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(timestamp_ns // 10**9))
        assert date in [row[-1] for row in server.json("api/table", run="dated", name="environment")["rows"]]


def chain(length: int, column: str) -> str:
    links = ", ".join(f"t{i + 1} as (select {column} as a from t{i})" for i in range(length))
    return f"with t0 as (select 0 as a), {links} select a from t{length}"


def test_deep_statements_fit_the_servers_stack(xplainer, tmp_path):
    with xplainer.view(write(tmp_path, host(main=[event("a", 0, 1)]))) as server:
        (run,) = server.json("runs")
        for sql, value in {chain(3000, "a"): 0, chain(15, "a" + "+1" * 900): 15 * 900}.items():
            reply = server.get("api/query", run=run, sql=sql).json()
            assert reply.get("rows") == [[value]] or "too large" in reply["error"] or "too many" in reply["error"]
        pattern = "select printf('%.*c', 20000, 'a') like replace(printf('%.*c', 20000, 'a'), 'a', '%a')"
        assert "pattern too complex" in server.get("api/query", run=run, sql=pattern).json()["error"]


def test_sums_of_weeks_on_many_tracks_stay_positive(xplainer, tmp_path):
    weeks = 2**60 / US
    names = ["a:MatMul", "Iterator::Map", "IteratorGetNext:IteratorGetNext", "$a.py:1 f", "nccl:all_reduce"]
    threads = {f"{name} {i}": [event(name, i, weeks)] for name in names for i in range(10)}
    main = [step(i, i, weeks + i) for i in range(10)] + [launch(i + 0.5, i, weeks / 2) for i in range(30)]
    kernels = [[kernel(("gemm", "ncclKernel_AllReduce")[i % 2], weeks / 2 + i, weeks, i)] for i in range(20)]
    copies = [[event("MemcpyH2D", weeks / 2, weeks, correlation_id=20 + i, memcpy_details="size:8")] for i in range(10)]
    for name in "ab":
        write(tmp_path, host(main=main, **threads), gpu(*kernels, *copies), gpu(*kernels, number=1), name=name)
    with xplainer.view(tmp_path) as server:
        (run,) = server.json("runs")
        for name in {table["name"] for table in server.json("api/schema")} - {"events", "args", "counters"}:
            table = server.json("api/table", run=run, name=name)
            for i, column in enumerate(table["columns"]):
                if column["name"].endswith("_us") and "offset" not in column["name"]:
                    assert all((row[i] or 0) >= 0 for row in table["rows"]), (name, column["name"])
