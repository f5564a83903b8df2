"""Large runs: long tracks, the memory budget, progress and cancelling, many clients, and replies kept on disk."""

import collections
import concurrent.futures
import json
import random
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request

import pytest

from bench.traces import repeated
from support.large import copies, endless_query, million_events
from support.planted import US, event, host, step, write
from support.servers import wait_for
from support.web_client import get

MB = 10**6


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/xplainer/answers"


@pytest.fixture(scope="module")
def million(tmp_path_factory):
    return million_events(tmp_path_factory.mktemp("million"))


def status_of(server, field: str) -> int:
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])


def impatiently(server, route: str, **parameters):
    return get(Request(f"{server.url}{route}?{urlencode(parameters)}", headers={"Prefer": "respond-async"}))


def test_one_long_track_nests_across_the_parts_that_cores_take(xplainer, tmp_path):
    dice, events, open_events, parents, now = random.Random(1), [], [], [], 0
    for index in range(200_000):
        while len(open_events) > 1 and dice.random() < (0.3 if index % 30_000 < 9_000 else 0.6):
            events[open_events.pop()][2] = now = now + 1
        parents.append(open_events[-1] if open_events else None)
        open_events.append(index)
        events.append([dice.choice("abc"), now := now + 1, None])
    while open_events:
        events[open_events.pop()][2] = now = now + 1
    self_ps = collections.Counter()
    for (name, start, end), parent in zip(events, parents, strict=True):
        self_ps[name] += (end - start) * US
        if parent is not None:
            self_ps[events[parent][0]] -= (end - start) * US
    trace = write(tmp_path, host(main=[event(name, start, end - start) for name, start, end in events]))
    assert [parent for (parent,) in xplainer.tuples(trace, "select parent_id from events")] == parents
    assert dict(xplainer.tuples(trace, "select name, sum(self_ps) from events group by 1")) == self_ps
    assert {row["name"]: row["self_us"] * US for row in xplainer.table(trace, "totals")} == self_ps


def test_a_run_that_cannot_fit_is_refused_with_its_size(xplainer, million, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "66")
    assert "needs about 48 MB of memory, and runs may take 44 MB" in xplainer.error("report", million)
    with xplainer.view(copies(million, tmp_path, "a")) as server:
        assert "needs about 48 MB" in server.get("api/run", run="a").json()["error"]
        assert status_of(server, "VmHWM") * 1024 < 20 * MB

    slices = ",".join(f'{{"ph":"X","name":"a","pid":1,"tid":1,"ts":{i},"dur":1}}' for i in range(700_000))
    (tmp_path / "a.trace.json").write_text(f"[{slices}]")
    assert re.search(r"a.trace.json: the run needs about 5\d MB", xplainer.error("report", tmp_path / "a.trace.json"))
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "lots")
    assert 'XPLAINER_MEMORY_MB should be a whole number from 64 up, not "lots"' in xplainer.error("report", million)


def test_an_answer_that_cannot_fit_fails_alone(xplainer, million, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "150")
    with xplainer.view(copies(million, tmp_path, "a")) as server:
        assert "needs more than the 150 MB" in server.get("api/table", run="a", name="critical_path").json()["error"]
        assert len(server.json("api/table", run="a", name="steps")["rows"]) == 1000
        assert status_of(server, "VmHWM") * 1024 < 150 * MB


def test_runs_share_one_budget_and_wait_their_turn_until_cancelled(xplainer, million, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "120")
    with xplainer.view(copies(million, tmp_path, "abcd")) as server:
        with endless_query(server, "a"):
            waiting = {"run": "b", "progress": "waiting for the memory of other runs"}
            wait_for(lambda: impatiently(server, "api/run", run="b").json() == waiting, "b to wait")
            assert impatiently(server, "api/run", run="b").status == 202
            assert server.get("api/tile", run="a", level=30, index=0, bands="0.0").status == 200
            assert server.post("api/cancel", run="b").status == 200
            assert impatiently(server, "api/run", run="b").status == 409
        wait_for(lambda: server.get("api/run", run="b").status == 200, "b to be read anew")
        assert [server.json("api/run", run=run)["event_count"] for run in "cd"] == [1_000_000] * 2
        assert status_of(server, "VmHWM") * 1024 < 80 * MB


@pytest.mark.long
def test_comparing_runs_that_do_not_fit_together_ends_in_a_refusal(xplainer, million, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "120")
    with xplainer.view(copies(million, tmp_path, "ab")) as server:
        error = wait_for(lambda: impatiently(server, "api/compare", run="a", base="b").json().get("error"), "a refusal")
    assert "needs about 48 MB of memory, which other runs in use leave no room for" in error


@pytest.mark.long
def test_32_clients_on_runs_that_do_not_all_fit(xplainer, tmp_path, monkeypatch):
    for run in range(8):
        one_step = write(tmp_path, host(main=[step(0, 0, 999), *(event("op", i, 1) for i in range(run + 990))]))
        repeated(one_step, 1000, tmp_path / f"logs/{run}")
    monkeypatch.setenv("XPLAINER_MEMORY_MB", "400")

    def use(client: int):
        for run in (client % 8, (client + 3) % 8):
            sums = server.json("api/query", run=run, sql="select sum(duration_ps) from events where name = 'op'")
            assert sums["rows"] == [[(run + 990) * 1000 * US]]
            assert server.json("api/search", run=run, text="op")["total"] == (run + 990) * 1000
            assert server.get("api/tile", run=run, level=30, index=0, bands="1.0").status == 200

    with xplainer.view(tmp_path / "logs") as server, concurrent.futures.ThreadPoolExecutor(32) as clients:
        list(clients.map(use, range(32)))


FIRST_SCREEN = [
    ("api/run", {}),
    ("api/table", {"name": "steps"}),
    ("api/table", {"name": "steps", "steps": "0"}),
    ("api/tile", {"level": 30, "index": 0, "bands": "1.0"}),
    ("data", {"tag": "overview_page"}),
]


def first_screen(xplainer, logs):
    with xplainer.view(logs) as server:
        replies = [server.get(route, run="a", **parameters) for route, parameters in FIRST_SCREEN]
    return [(reply.status, reply.headers["Content-Type"], reply.body) for reply in replies]


def test_replies_come_from_the_disk_after_a_restart(xplainer, million, tmp_path, cache, monkeypatch):
    logs = copies(million, tmp_path, "a")
    cold = first_screen(xplainer, logs)
    assert [status for status, _, _ in cold] == [200] * 5 and len(set(cold)) == len(list(cache.iterdir())) == 5
    with monkeypatch.context() as patch:
        patch.setenv("XPLAINER_MEMORY_MB", "64")  # too little to read the run
        assert first_screen(xplainer, logs) == cold

    files = sorted(cache.iterdir())
    files[0].write_bytes(files[0].read_bytes()[:-9])
    files[1].write_bytes(b"X" + files[1].read_bytes()[1:])
    files[2].write_bytes(files[3].read_bytes())
    files[4].write_bytes(b"")
    assert first_screen(xplainer, logs) == cold

    with (logs / "a/worker.xplane.pb").open("r+b") as file:
        file.write(million.read_bytes().replace(b"train", b"learn"))
    assert json.loads(first_screen(xplainer, logs)[0][2])["steps"][0]["name"] == "learn 0"


def test_the_kept_replies_are_bounded_and_optional(xplainer, million, tmp_path, cache, monkeypatch):
    logs = copies(million, tmp_path, "a")
    monkeypatch.setenv("XPLAINER_CACHE_MB", "1")
    with xplainer.view(logs) as server:
        sizes = [len(server.get("api/table", run="a", name="steps", end_ps=2**50 + i).body) for i in range(30)]
    assert sum(sizes) > 2 * MB > 2**20 >= sum(file.stat().st_size for file in cache.iterdir()) > MB / 2

    shutil.rmtree(cache)
    cache.write_text("in the way")
    assert [status for status, _, _ in first_screen(xplainer, logs)] == [200] * 5
