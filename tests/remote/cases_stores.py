"""Logdirs in a real S3 server. What a local copy of the same files gives is the expected value."""

import contextlib
import functools
import http.server
import json
import os
import pty
import shutil
import sqlite3
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import ascend, leaky, s3
from support.checkout import env_prefix
from support.isolated import require_isolation
from support.planted import event, host, step, write
from support.program import Xplainer
from support.servers import tensorboard, wait_for
from support.web_client import get

URL = "s3://bucket/logs"
ODD_RUN = "a b+c&d=é%41#[1]"
MIB = 1 << 20
long = pytest.mark.long


def plant(folder: Path, name: str = "worker", us: int = 10, padding: int = 0) -> None:
    write(folder, host(main=[step(0, 0, 100), event("work", 1, us, padding="x" * padding)]), name=name)


def plant_database(path: Path, *tables: str) -> None:
    """Its list of tables spans many pages, far from the start, and the telling ones come last."""
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("create table filler as select zeroblob(?)", [4 * MIB])
        for i in range(40):
            database.execute(f"create table t{i}({', '.join(f'column_{c}' for c in range(20 * i + 1))})")
        for table in tables:
            database.execute(f"create table {table}")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The folder that was copied to URL. It has more objects than one page of a listing holds."""
    folder = tmp_path_factory.mktemp("local") / "logs"
    runs = folder / "plugins/profile"
    for number in range(1000):  # empty, since those are quick to store
        (runs / f"many/{number // 10}").mkdir(parents=True, exist_ok=True)
        (runs / f"many/{number // 10}/host{number}.xplane.pb").touch()
    for number in range(10):
        plant(runs / "many/100", f"host{number}", us=number + 1)
    plant(runs / ODD_RUN, us=7)
    plant(runs / "zz", "a"), plant(runs / "zz", "b", us=20)
    plant(runs / ".hidden")
    for name in ("large1", "large2", "large3"):
        plant(runs / name, name, padding=3 * MIB)
    (folder / "checkpoint.bin").write_bytes(bytes(MIB))
    (folder / "config").mkdir()
    (folder / "config/settings.json").write_text(json.dumps({"learning_rate": 1, "notes": "x" * MIB}))
    (folder / "chrome").mkdir()
    events = [{"ph": "X", "name": "a", "pid": 1, "tid": 1, "ts": 0, "dur": 5, "args": {"padding": "x" * MIB}}]
    (folder / "chrome/any.json").write_text(json.dumps({"traceEvents": events}))
    plant_database(folder / "studies/optuna.db")
    plant_database(folder / "nsight/report.sqlite", "StringIds(id, value)", "NVTX_EVENTS(start, end, text)")
    ascend.write_tasks(folder / "npu/worker_ascend_pt" / ascend.OUTPUT)
    (folder / "npu/worker_ascend_pt/FRAMEWORK").mkdir()
    (folder / "npu/worker_ascend_pt/FRAMEWORK/raw").write_bytes(bytes(100))
    with s3.seaweedfs(tmp_path_factory.mktemp("seaweedfs")):
        s3.upload(folder, URL)
        yield folder


@pytest.fixture(autouse=True)
def relay(local, tmp_path, monkeypatch):
    require_isolation()
    relay = s3.Relay()
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    # ./dev has its environments under the same variable.
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/xplainer-dev").symlink_to(env_prefix("s3").parent)
    for name, value in (s3.client_variables(relay.port) | {"XDG_CACHE_HOME": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    yield relay
    relay.cut()


@pytest.fixture(scope="module")
def beside(installed, program):
    """The program under test, in an environment that has the wheel and the named packages."""
    return functools.cache(lambda *names: Xplainer(shutil.copy(program, installed(*names).with_name("under-test"))))


@pytest.fixture(scope="module")
def remote(beside):
    return beside("s3")


def cached(tmp_path: Path) -> list[str]:
    return sorted(path.name for path in (tmp_path / "cache/xplainer/remote/files").rglob("*") if path.is_file())


def listing(server) -> dict[str, tuple[list[str], int]]:
    return {run["name"]: (run["hosts"], run["size_bytes"]) for run in server.json("api/runs")["runs"]}


def test_a_listing_fetches_no_trace_and_a_run_only_its_own_files(remote, local, relay, tmp_path):
    with remote.view(local) as expected, remote.view(URL) as server:
        assert listing(server) == listing(expected)
        assert len(listing(server)) == 109 and {"nsight", "chrome", "npu", ODD_RUN} < listing(server).keys()
        assert sum("list-type" in request for request in relay.requests) >= 2
        # Only where a name does not tell is the start of a file read.
        assert relay.objects_read() == {"settings.json", "any.json", "optuna.db", "report.sqlite"}
        assert relay.received < 1.5 * MIB and cached(tmp_path) == []

        for run, table in (("npu", "kernels"), (ODD_RUN, "totals")):
            rows = server.json("api/table", run=run, name=table)["rows"]
            assert rows and rows == expected.json("api/table", run=run, name=table)["rows"]
        assert cached(tmp_path) == ["kernel_details.csv", "worker.xplane.pb"]


@long
def test_a_command_reads_a_run_once_and_again_when_it_changes(remote, relay, tmp_path):
    def durations():
        return remote.tuples("s3://bucket/changing/", "select duration_ps / 1000000 from events where name = 'work'")

    plant(tmp_path / "run", us=10), s3.upload(tmp_path / "run", "s3://bucket/changing")
    assert durations() == [(10,)] and relay.objects_read() == {"worker.xplane.pb"}
    relay.requests.clear()
    assert durations() == [(10,)] and relay.objects_read() == set()
    plant(tmp_path / "run", us=11), s3.upload(tmp_path / "run", "s3://bucket/changing")  # of the same size
    assert durations() == [(11,)]


def test_bad_credentials_give_the_store_s_message(remote, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert remote.error("report", URL).startswith(
        f"xplainer: {URL}: The request signature we calculated does not match"
    )


def test_errors_name_the_extra(beside):
    for url, extra in ((URL, "s3"), ("gs://bucket/logs", "gs"), ("http://127.0.0.1:1/logs", "remote")):
        assert f"pip install 'xplainer[{extra}]'" in beside().error("report", url)
    assert "pip install 'xplainer[gs]'" in beside("s3").error("report", "gs://bucket/logs")
    assert "adlfs" in beside("s3").error("report", "abfs://container/logs")


@long
def test_every_command(remote, local, tmp_path):
    run, here = f"{URL}/plugins/profile/zz", local / "plugins/profile/zz"
    assert remote.output("report", run) == remote.output("report", here)
    assert remote.table(URL, "steps", "--run", "many/100") == remote.table(local, "steps", "--run", "many/100")
    assert remote.table(f"{run}/b.xplane.pb", "totals") == remote.table(here / "b.xplane.pb", "totals")
    assert remote.table(f"{URL}/chrome/any.json", "totals") == remote.table(local / "chrome", "totals")
    assert remote.output("diff", run, f"{run}/b.xplane.pb") == remote.output("diff", here, here / "b.xplane.pb")
    for name, path in (("remote", run), ("local", here)):
        remote.output("export", path, "--to", "chrome", "-o", tmp_path / name)
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()
    assert "1 run. The newest, zz, has 4 events." in remote.output("doctor", run)


@long
def test_capture_uploads_its_run_or_says_where_it_is(installed, monkeypatch, tmp_path):
    python = installed("s3")
    remote, url, outbox = (
        Xplainer(python.with_name("xplainer")),
        "s3://bucket/captured",
        tmp_path / "cache/xplainer/remote/outbox",
    )
    monkeypatch.chdir(tmp_path)
    job = ("--", python, "-c", "import xplainer\nwith xplainer.span('sent'): print('ran')")
    result = remote.run("capture", "--logdir", url, "--run", "first", *job)
    assert (result.returncode, result.stdout) == (0, "ran\n") and f"saved to {url};" in result.stderr
    assert remote.tuples(url, "select count(*) from events where name = 'sent'", "--run", "first") == [(1,)]
    assert list(outbox.iterdir()) == []

    message = remote.error("capture", "--logdir", url, "--run", "first", *job)
    (kept,) = outbox.iterdir()
    assert "is there already" in message and f"is in {kept}" in message
    assert remote.tuples(kept, "select count(*) from events where name = 'sent'") == [(1,)]

    direct = subprocess.run([python, "-c", f"import xplainer; xplainer.Profiler('{url}').start()"], capture_output=True)
    assert b"a job writes to a local folder" in direct.stderr and not Path("s3:").exists()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    result = remote.run("capture", "--logdir", url, *job)
    assert (result.returncode, result.stdout) == (2, "") and "signature" in result.stderr


@long
def test_python_opens_a_url(installed):
    program = f"import xplainer; print(xplainer.open('{URL}/plugins/profile/zz').table('steps').host.tolist())"
    assert subprocess.check_output([installed("s3", "notebook"), "-c", program], text=True) == "['a', 'b']\n"


@long
def test_other_failures(remote, relay, monkeypatch, tmp_path):
    assert "The specified bucket does not exist" in remote.error("report", "s3://no-such-bucket/logs")
    assert "no trace was found in s3://bucket/log." in remote.error("report", "s3://bucket/log")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", os.devnull)
        assert "cannot write in /dev/null/xplainer/remote" in remote.error("report", URL)
    with monkeypatch.context() as patch:
        patch.delenv("AWS_ACCESS_KEY_ID"), patch.delenv("AWS_SECRET_ACCESS_KEY")
        assert "Unable to locate credentials" in remote.error("report", URL)
    relay.cut()
    assert "Could not connect to the endpoint URL" in remote.error("report", URL)


@long
def test_a_connection_lost_midway_leaves_nothing_half_fetched(remote, relay, tmp_path, monkeypatch):
    run, relay.allowance = f"{URL}/plugins/profile/large1", MIB
    with ThreadPoolExecutor() as pool:
        message = pool.submit(remote.error, "report", run)
        wait_for(lambda: relay.received > MIB, "the transfer to start")
        relay.cut()
        assert "large1.xplane.pb: Could not connect to the endpoint URL" in message.result()
    assert cached(tmp_path) == []
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3.PORT}")
    assert remote.tuples(run, "select length(value) from args where key = 'padding'") == [(3 * MIB,)]


@long
def test_the_cache_is_bounded_and_spares_what_is_in_use(remote, tmp_path, monkeypatch):
    def read(number):
        remote.output("report", f"{URL}/plugins/profile/large{number}")
        return [int(name[5]) for name in cached(tmp_path)]

    monkeypatch.setenv("XPLAINER_CACHE_MB", "7")
    assert [read(1), read(2), read(1), read(3)] == [[1], [1, 2], [1, 2], [1, 3]]
    with remote.view(f"{URL}/plugins/profile/large1") as server:
        server.json("api/run", run="large1")
        assert [read(3), read(2)] == [[1, 3], [1, 2]]
    monkeypatch.setenv("XPLAINER_CACHE_MB", "2")
    assert "set XPLAINER_CACHE_MB to 4 or more" in remote.error("report", f"{URL}/plugins/profile/large3")
    monkeypatch.setenv("XPLAINER_CACHE_MB", "lots")
    assert "whole number" in remote.error("report", f"{URL}/plugins/profile/large3")


@long
def test_commands_share_a_cache_at_once(remote, local, monkeypatch):
    monkeypatch.setenv("XPLAINER_CACHE_MB", "4")
    runs = [f"plugins/profile/large{number}" for number in (1, 2, 3, 1, 2, 3)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda run: remote.table(f"{URL}/{run}", "tracks"), runs))
    assert found == [remote.table(local / run, "tracks") for run in runs]


@long
def test_progress_shows_on_a_terminal_only(remote, relay):
    assert remote.run("report", f"{URL}/plugins/profile/large2").stderr == ""
    relay.allowance, shown = relay.received + 2 * MIB, b""
    screen, terminal = pty.openpty()
    command = [remote.path, "report", f"{URL}/plugins/profile/large1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        while b"MiB of 3.0 MiB" not in shown:
            shown += os.read(screen, 4096)
        relay.allowance = float("inf")
        with contextlib.suppress(OSError):
            while True:
                shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0 and b"\rFetching 1 file: " in shown and shown.endswith(b"\r\x1b[K")


@long
def test_tensorboard_shows_progress_new_runs_and_a_lost_store(installed, relay, browser, tmp_path):
    plant(tmp_path / "first/plugins/profile/one", padding=3 * MIB), s3.upload(tmp_path / "first", "s3://bucket/board")
    relay.allowance = 2 * MIB
    with (
        tensorboard(installed("tensorboard", "s3"), "--logdir", "s3://bucket/board") as board,
        browser.new_page() as page,
    ):
        page.goto(f"{board.url}#profile")
        tab, routes = page.frame_locator("iframe").locator("body"), f"{board.url}data/plugin/profile/"
        expect(tab).to_contain_text("MiB of 3.0 MiB", timeout=120_000)
        relay.allowance = float("inf")
        expect(tab.locator("main")).to_contain_text("100 µs", timeout=120_000)

        plant(tmp_path / "next/plugins/profile/two"), s3.upload(tmp_path / "next", "s3://bucket/board")
        wait_for(lambda: get(routes + "runs").json() == ["two", "one"], "the new run", 300)
        relay.cut()
        expect(tab).to_contain_text("Could not connect to the endpoint URL", timeout=300_000)
        assert get(routes + "api/table", run="one", name="steps").status == 200
        assert "Could not connect" in get(routes + "api/run", run="two").json()["error"]


def test_a_url_s_credentials_are_neither_shown_nor_stored(remote, local, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    settings = tmp_path / "data/xplainer/settings.json"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=local / "plugins/profile/zz")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        site, query = f"http://me:{leaky.MARK}@127.0.0.1:{web.server_port}", f"?a=1&X-Amz-Signature={leaky.MARK * 200}"
        for url in (f"{site}/gone.xplane.pb{query}", f"s3://me:{leaky.MARK}@bucket/logs"):
            for command in ("report", "doctor"):
                result = remote.run(command, url)
                assert "://***@" in result.stdout + result.stderr and not leaky.leaks(result.stdout + result.stderr)
        settings.parent.mkdir(parents=True)
        url = f"{site}/a.xplane.pb{query}"
        settings.write_text(json.dumps({"version": 1, "labels": {url: "saved with its credentials"}}))
        with remote.view(url) as server:
            (run,) = server.json("api/runs")["runs"]
            assert run["label"] == "saved with its credentials"
            assert server.json("api/table", run=run["name"], name="steps")["rows"]
            assert server.post("api/save", b"new", section="notes", key=run["name"]).status == 200
            assert server.json("api/runs")["runs"][0]["note"] == "new"
            for route in ("api/runs", "api/download", "api/run", "runs"):
                assert not leaky.leaks(server.get(route, run=run["name"]).body), route
        web.shutdown()
    for path in (settings, *(tmp_path / "cache/xplainer").rglob("*")):
        assert not leaky.leaks(str(path)) and not (path.is_file() and leaky.leaks(path.read_bytes())), path


@long
def test_other_kinds_of_url(remote, local, tmp_path):
    here = local / "plugins/profile/zz"
    with tarfile.open(tmp_path / "logs.tar", "w") as archive:
        archive.add(here, "logs/zz")
        archive.add(here / "a.xplane.pb", "logs/../../../../../escaped.xplane.pb")
    s3.upload(Path(shutil.make_archive(tmp_path / "zip/logs", "zip", here.parent, "zz")).parent, "s3://bucket/zip")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=here.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{web.server_port}"
        archives = (f"tar://logs::file://{tmp_path}/logs.tar", "zip://zz::s3://bucket/zip/logs.zip")
        for url in (f"file://{here}", *archives, f"{site}/zz/"):
            assert remote.table(url, "steps") == remote.table(here, "steps"), url
        assert remote.table(f"{site}/zz/a.xplane.pb?token=1", "steps") == remote.table(here / "a.xplane.pb", "steps")
        assert f"{site}/gone.xplane.pb: " in remote.error("report", f"{site}/gone.xplane.pb")
        web.shutdown()
    assert not list(tmp_path.parent.rglob("escaped*"))


@long
def test_other_people_s_traces(beside, shared):
    remote, traces = beside("s3", "pyarrow"), shared / "traces"
    for kind in ("vendor", "recorded"):
        s3.upload(traces / kind, f"s3://bucket/{kind}")
        with remote.view(traces / kind) as expected, remote.view(f"s3://bucket/{kind}") as server:
            assert listing(server) == listing(expected)
            for run in listing(server):
                for table in ("summary", "programs"):
                    ours, theirs = (end.get("api/table", run=run, name=table) for end in (server, expected))
                    assert ours.status == theirs.status and (ours.status != 200 or ours.body == theirs.body), run


@pytest.mark.long
def test_a_stores_runs_take_labels_but_are_not_read_unasked_downloaded_or_deleted(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    with remote.view(URL, "--allow-delete") as server:
        assert server.json("api/facts", run="zz") == {"unread": "remote"}
        for reply in (server.get("api/download", run="zz"), server.post("api/delete", run="zz")):
            assert f"use the store's own tools on {URL}/plugins/profile/zz" in reply.json()["error"]
        assert server.json("api/trash") == [] and cached(tmp_path) == []
        assert server.json("api/facts", run="zz", insist=1)["hosts"] == ["a", "b"]
        assert server.post("api/save", b"mine", section="labels", key="zz").status == 200
        labelled = [(run["name"], run["origin"]) for run in server.json("api/runs")["runs"] if run["label"]]
        assert labelled == [("zz", "remote")]


@long
def test_a_stores_new_run_does_not_inherit_a_label(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    def label_after_upload(folder: str, name: str, us: int) -> str | None:
        plant(tmp_path / folder / "run", name, us), s3.upload(tmp_path / folder, "s3://bucket/labelled")
        with remote.view("s3://bucket/labelled") as server:
            (run,) = server.json("api/runs")["runs"]
            assert server.post("api/save", b"mine", section="labels", key="run").status == 200
        return run["label"]

    assert label_after_upload("first", "a", 10) is None
    assert label_after_upload("joined", "b", 10) == "mine"
    assert label_after_upload("replaced", "a", 11) is None
