"""The world around a sound trace goes wrong. tests/fuzz/faults.c fails each allocation, read and write in turn."""

import gzip
import operator
import socket
import struct
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.planted import event, host, step, write
from support.servers import wait_for


@pytest.fixture
def trace(tmp_path):
    events = [event("op", i, 1, note=f"old {i}") for i in range(20_000)]
    return write(tmp_path / "logs/run", host(main=[step(0, 0, 20_000), *events]))


def on_a_small_disk(folder: Path, script: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    """Runs the script with 64 KiB mounted on `folder`, which is its $0."""
    folder.mkdir()
    command = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=64k none "$0" && {script}', folder, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


@pytest.mark.parametrize(
    "words", ["export --to xplane", "export --to chrome", "export --to sqlite", "report critical_path --format csv"]
)
def test_a_full_disk_leaves_the_old_output_alone(program, trace, tmp_path, words):
    command, flags = words.split(maxsplit=1)
    script = f'echo old >"$0/out"; "$1" {command} "$2" {flags} -o "$0/out"; echo $?; ls -A "$0"; cat "$0/out"'
    result = on_a_small_disk(tmp_path / "disk", script, program, trace)
    assert result.stdout.split() == ["2", "out", "old"]
    assert "disk/out" in result.stderr and ("No space left" in result.stderr or "disk is full" in result.stderr)


def test_a_full_temporary_folder(program, trace, tmp_path):
    packed = tmp_path / "a.xplane.pb.gz"
    packed.write_bytes(gzip.compress(trace.read_bytes()))
    result = on_a_small_disk(tmp_path / "disk", 'TMPDIR="$0" "$1" report "$2"', program, packed)
    assert "a.xplane.pb.gz: cannot be unpacked into the temporary folder ($TMPDIR): No space left" in result.stderr


def test_a_full_disk_does_not_stop_a_captured_job(program, tmp_path):
    job = 'sleep 0.3; cat /dev/zero >"$0/filler" 2>&-; for i in $(seq 30); do sleep 0.05; done; echo done; exit 7'
    result = on_a_small_disk(tmp_path / "disk", '"$1" capture --logdir "$0" -- sh -c "$2" "$0"', program, job)
    assert (result.returncode, result.stdout.split()[0]) == (7, "done") and "No space left" in result.stderr


@pytest.mark.parametrize("change", ["cut", "overwrite", "replace", "remove"])
def test_a_file_changes_under_a_query(xplainer, program, trace, change):
    """The query waits for its reader, with the file open and most of the arguments unread."""
    sql = "select value from args, (select 1 union select 2 union select 3) where key = 'note'"
    command = [program, "query", trace, sql.replace("args,", "args cross join"), "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as query:
        query.stdout.readline()
        changed = trace.read_bytes().replace(b"old", b"new")
        if change in ("replace", "remove"):
            trace.unlink()
        if change != "remove":
            trace.write_bytes(changed[:1000] if change == "cut" else changed)
        rest, error = query.stdout.read(), query.stderr.read()
    assert "new" not in rest
    if change in ("replace", "remove"):
        assert query.returncode == 0 and rest.count("old") == 60_000
    else:
        assert query.returncode == 2 and "worker.xplane.pb: changed while it was being read" in error


def test_links_that_go_round(xplainer, trace):
    logs = trace.parents[1]
    for link, target in {
        "run/up": "..",
        "a": "b",
        "b": "a",
        "run/self.xplane.pb": "self.xplane.pb",
        "here": ".",
    }.items():
        (logs / link).symlink_to(target)
    with xplainer.view(logs) as server:
        assert server.json("runs") == ["run"]
        assert server.json("api/run", run="run")["event_count"] == 20_001
    assert "Too many levels of symbolic links" in xplainer.error("report", logs / "a")


def test_a_home_that_cannot_be_written(xplainer, trace, tmp_path, monkeypatch):
    (tmp_path / "home").write_text("not even a folder, since root may write in any")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    with xplainer.view(trace.parents[1]) as server:
        assert [run["name"] for run in server.json("api/runs")["runs"]] == ["run"]
        assert server.json("api/facts", run="run")["step_us"] == 20_000
        assert (
            "home/.local/share/xplainer" in server.post("api/save", b"a", section="labels", key="run").json()["error"]
        )


def test_clients_that_hang_up_leave_nothing_behind(xplainer, trace):
    endless = "with+recursive+n(i)+as+(select+1+union+all+select+i+from+n)+select+count(*)+from+n"
    targets = ["api/download?", "data?tag=trace_viewer&", "api/table?name=critical_path&", f"api/query?sql={endless}&"]
    requests = [f"GET /{target}run=run HTTP/1.1\r\nHost: localhost\r\n\r\n" for target in targets]
    requests += ["GET /api/ru", "POST /api/save HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nhalf"]
    with xplainer.view(trace.parents[1]) as server:

        def held():
            return [len(list(Path(f"/proc/{server.process.pid}/{what}").iterdir())) for what in ("fd", "task")]

        server.json("api/timeline", run="run")
        before = held()
        for request in requests * 4:
            with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.sendall(request.encode())
                server.json("runs")
        wait_for(lambda: all(map(operator.le, held(), before)), "descriptors and threads to be let go", 20)
        assert server.json("api/run", run="run")["event_count"] == 20_001
