"""The plugin, installed from the wheel, in a real TensorBoard that has no TensorFlow."""

import os
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.checkout import dev
from support.other_user import as_other_user
from support.servers import TensorBoard, free_port, tensorboard, wait_for
from support.web_client import get, post
from support.xspace import Event, Line, Plane, Space

ODD_RUN = "a b+c&d=é%41#"


def plant(logdir: Path, run: str, events: int = 3) -> None:
    line = Line("main", [Event(f"work {i}", offset_ps=i * 10**7, duration_ps=10**6) for i in range(events)])
    Space([Plane("/host:CPU", [line])]).write(logdir / "plugins/profile" / run / "host.xplane.pb")


def route(board: TensorBoard, name: str, plugin: str = "profile") -> str:
    return f"{board.url}data/plugin/{plugin}/{name}"


def runs(board: TensorBoard, plugin: str = "profile") -> list[str]:
    return sorted(get(route(board, "runs", plugin)).json())


def profile_tabs(board: TensorBoard) -> dict[str, bool]:
    """Whether each plugin with a tab for profiles is active."""
    listing = get(f"{board.url}data/plugins_listing").json()
    return {name: tab["enabled"] for name, tab in listing.items() if tab["tab_name"].lower() in ("profile", "xplainer")}


def process_stat(pid: int) -> list[str]:
    """The process's state, its parent's id, and so on. One that is gone reads as dead."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return ["X", "0"]


def server_pid(board: TensorBoard) -> int:
    """TensorBoard's only child."""
    pids = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    (child,) = (pid for pid in pids if int(process_stat(pid)[1]) == board.process.pid)
    return child


def server_socket(board: TensorBoard) -> Path:
    command = Path(f"/proc/{server_pid(board)}/cmdline").read_text().split("\0")
    return Path(command[command.index("--socket") + 1])


@pytest.fixture(scope="module")
def python(installed) -> Path:
    return installed("tensorboard")


@pytest.fixture(scope="module")
def logdir(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("logs")
    plant(folder, "large", events=20_000)
    plant(folder, ODD_RUN)
    return folder


@pytest.fixture(scope="module")
def board(python, logdir):
    with tensorboard(python, "--logdir", logdir) as running:
        yield running


@pytest.fixture(scope="module")
def view(python, logdir):
    """The address of the same server with no proxy before it."""
    port = free_port()
    command = [python.with_name("xplainer"), "view", logdir, "--port", str(port)]
    with subprocess.Popen(command) as process:
        url = f"http://127.0.0.1:{port}/"

        def answers() -> bool:
            try:
                return bool(get(url))
            except OSError:
                return False

        try:
            wait_for(answers, "xplainer view")
            yield url
        finally:
            process.terminate()


def test_one_profile_tab_without_tensorflow(python, board):
    assert subprocess.run([python, "-c", "import tensorflow"], capture_output=True).returncode == 1
    assert profile_tabs(board) == {"profile": True}
    assert runs(board) == [ODD_RUN, "large"]


@pytest.mark.parametrize(
    ("name", "parameters", "status"),
    [
        ("index.js", {}, 200),
        ("index.html", {}, 200),
        ("run_tools", {"run": ODD_RUN}, 200),
        ("api/table", {"run": "large", "name": "totals", "format": "csv"}, 200),
        ("api/tile", {"run": "large", "level": 30, "index": 0, "bands": "0.0"}, 200),
        ("data", {"run": "large", "tag": "trace_viewer", "host": "host"}, 200),
        ("api/run", {"run": "absent"}, 404),
        ("no/such%20route", {}, 404),
    ],
)
def test_replies_pass_through_unchanged(board, view, name, parameters, status):
    direct, proxied = get(view + name, **parameters), get(route(board, name), **parameters)
    assert proxied.status == direct.status == status
    assert proxied.body == direct.body
    for header in set(direct.headers) - {"Date", "Connection", "Transfer-Encoding"}:
        assert proxied.headers.get_all(header) == direct.headers.get_all(header)
    assert "will become an error" not in board.log.read_text()  # TensorBoard's check of security headers


def test_many_requests_at_once_share_one_server_and_leak_nothing(python, logdir):
    with tensorboard(python, "--logdir", logdir) as board, ThreadPoolExecutor(16) as pool:
        assert list(pool.map(lambda _: runs(board), range(200))) == [[ODD_RUN, "large"]] * 200
        assert server_pid(board)
        descriptors = Path(f"/proc/{board.process.pid}/fd")
        wait_for(lambda: len(list(descriptors.iterdir())) < 16, "TensorBoard to close its sockets", 10)


def test_the_tab_is_there_before_the_logdir_and_finds_the_first_run(python, tmp_path):
    with tensorboard(python, "--logdir", tmp_path / "later") as board:
        assert profile_tabs(board) == {"profile": True}
        assert runs(board) == []
        plant(tmp_path / "later/train", "first")
        assert wait_for(lambda: runs(board), "the run", 20) == ["train/first"]


def test_path_prefix(python, logdir):
    with tensorboard(python, "--logdir", logdir, "--path_prefix", "/team/board") as board:
        assert board.url.endswith("/team/board/")
        assert runs(board) == [ODD_RUN, "large"]


def test_logdir_spec(python, tmp_path):
    for folder in ("one", "two:2", "un:named", "home/three"):
        plant(tmp_path / folder, "run")
    spec = f"a:{tmp_path}/one,b:{tmp_path}/two:2,{tmp_path}/un:named,c:~/three,d:remote://bucket/logs"
    with tensorboard(python, "--logdir_spec", spec, env={**os.environ, "HOME": str(tmp_path / "home")}) as board:
        assert runs(board) == ["a/run", "b/run", "c/run", "run"]
        assert "remote://bucket/logs: needs a Python package" in get(route(board, "api/runs")).json()["unreachable"]


def test_logdir_may_hold_commas_and_colons(python, tmp_path):
    plant(tmp_path / "lr:0.1,batch:8", "run")
    with tensorboard(python, "--logdir", tmp_path / "lr:0.1,batch:8") as board:
        assert runs(board) == ["run"]


def test_read_only_logdir(python, tmp_path):
    plant(tmp_path, "run")
    subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
    # Root writes anywhere, until it gives up the capability.
    launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    assert subprocess.run([*launcher, "touch", tmp_path / "probe"], capture_output=True).returncode == 1
    with tensorboard(python, "--logdir", tmp_path, launcher=launcher) as board:
        assert get(route(board, "api/run"), run="run").json()["event_count"] == 3
        assert get(route(board, "api/table"), run="run", name="problems").json()["rows"] == []


def test_a_dead_server_is_restarted(board):
    expected = runs(board)
    for _ in range(3):
        dead, path = server_pid(board), server_socket(board)
        os.kill(dead, signal.SIGKILL)
        assert runs(board) == expected
        assert server_pid(board) != dead
        assert not path.parent.exists()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_server_ends_with_tensorboard(python, logdir, ending):
    with tensorboard(python, "--logdir", logdir) as board:
        runs(board)
        pid, path = server_pid(board), server_socket(board)
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
        board.process.send_signal(ending)
        board.process.wait(60)  # or a second signal could end it while it tidies up
        wait_for(lambda: process_stat(pid)[0] in "XZ", "the server to end", 10)
    if ending == signal.SIGKILL:  # which leaves nobody to tidy up
        path.unlink(missing_ok=True)
        path.parent.rmdir()
    assert not path.parent.exists()


def test_a_temporary_folder_too_long_for_a_socket(python, logdir, tmp_path):
    long = tmp_path / ("x" * 120)
    long.mkdir()
    with tensorboard(python, "--logdir", logdir, env={**os.environ, "TMPDIR": str(long)}) as board:
        assert runs(board) == [ODD_RUN, "large"]


def test_a_second_tab_beside_xprof(installed, tmp_path):
    plant(tmp_path, "run")
    with tensorboard(installed("tensorboard", "xprof"), "--logdir", tmp_path) as board:
        assert profile_tabs(board).keys() == {"profile", "xplainer"}
        assert get(route(board, "api/runs", "xplainer")).json()["runs"][0]["name"] == "run"
        assert get(route(board, "api/runs", "profile")).status == 404
        assert runs(board, "profile") == runs(board, "xplainer") == ["run"]


def test_the_tab_says_what_a_remote_logdir_needs(python, browser):
    with tensorboard(python, "--logdir", "remote://bucket/logs") as board, browser.new_page() as page:
        assert get(route(board, "runs")).status == 500
        page.goto(f"{board.url}#profile")
        tab = page.frame_locator("iframe").locator("body")
        expect(tab).to_contain_text("pip install 'xplainer[remote]'", timeout=60_000)


def test_a_broken_installation_is_explained_and_recovers(wheel, logdir, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_WHEEL", str(wheel))
    dev("install", tmp_path, "tensorboard")
    program = tmp_path / "bin/xplainer"
    intact = program.rename(tmp_path / "bin/intact")
    with tensorboard(tmp_path / "bin/python", "--logdir", logdir) as board:
        reply = get(route(board, "runs"))
        assert (reply.status, "program is missing" in reply.json()["error"]) == (502, True)

        program.write_text("#!/bin/sh\nexit 3\n")
        program.chmod(0o755)
        assert "ended with status 3" in get(route(board, "runs")).json()["error"]

        intact.replace(program)
        assert runs(board) == [ODD_RUN, "large"]


def test_code_is_read_only_with_a_source_root(python, logdir, board, tmp_path):
    (tmp_path / "net.py").write_text("pass")
    assert get(route(board, "api/source"), at=tmp_path / "net.py").json()["path"] is None
    with tensorboard(python, "--logdir", logdir, "--xplainer_source_root", tmp_path) as rooted:
        assert get(route(rooted, "api/source"), at="/elsewhere/net.py:1").json()["text"] == "pass"


def test_others_see_the_logdir_and_nothing_else_of_the_owners(python, logdir, tmp_path, browser):
    (tmp_path / "net.py").write_text("pass")
    env = os.environ | {"XDG_DATA_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    flags = ("--logdir", logdir, "--xplainer_source_root", tmp_path, "--xplainer_allow_delete")
    with tensorboard(python, *flags, env=env) as board, as_other_user(route(board, "")) as other:
        own = route(board, "")
        drop = post(f"{own}api/drop/begin").json()
        trace = (logdir / "plugins/profile" / ODD_RUN / "host.xplane.pb").read_bytes()
        post(f"{own}api/drop/piece", trace, id=drop, file="mine")
        assert post(f"{own}api/drop/finish", id=drop, title="mine").json() == "dropped/mine"
        assert post(f"{own}api/save", b"select 'mine'", section="queries", key="mine").status == 200
        assert get(f"{own}api/jobs").status == get(f"{own}api/download", run="dropped/mine").status == 200

        assert get(f"{other}api/run", run="large").json()["event_count"] == 20_000
        assert b"mine" not in get(f"{other}api/runs").body + get(f"{other}runs").body
        for name in ("api/run", "api/download"):
            assert get(other + name, run="dropped/mine").status == 404
        assert get(f"{other}api/source", at="net.py").json()["path"] is None
        trash = get(f"{other}api/trash")
        assert trash.status == 403 and "only the user who started" in trash.json()["error"]
        acting = ("jobs", "capture", "ask", "save", "revert", "delete", "restore", "drop/begin", "cancel")
        for name in ("capture_profile", *(f"api/{name}" for name in acting)):
            reply = post(other + name, run="large")
            assert (reply.status, "--xplainer_allow_anyone" in reply.json()["error"]) == (403, True)

        # The owner's own proxy speaks for anyone, and so does a page that has pointed its domain here.
        proxied = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Host")
        for header in proxied:
            assert post(f"{own}api/jobs", headers={header: "elsewhere.test"}).status == 403
        with socket.create_connection(("127.0.0.1", urlsplit(own).port)) as open_one:
            claim = " ".join(map(str, open_one.getpeername() + open_one.getsockname()))
            assert post(f"{other}api/jobs", headers={"Xplainer-Endpoints": claim}).status == 403

        with browser.new_page() as page:
            page.goto(f"{other}index.html?list=1")
            expect(page.get_by_role("region", name="Runs")).to_contain_text("You can only look", timeout=60_000)
            page.get_by_role("button", name="Capture").click()
            expect(page.get_by_role("alert")).to_contain_text("--xplainer_allow_anyone", timeout=60_000)


def test_a_flag_lets_anyone_capture(python, logdir):
    with (
        tensorboard(python, "--logdir", logdir, "--xplainer_allow_anyone") as board,
        as_other_user(route(board, "api/jobs")) as jobs,
    ):
        assert get(jobs).status == 200


def test_a_flag_lets_in_the_owners_proxy_and_no_other_user(python, logdir):
    proxied = {"Host": "hub.test", "X-Forwarded-For": "192.0.2.1"}
    with (
        tensorboard(python, "--logdir", logdir, "--xplainer_allow_proxy") as board,
        as_other_user(route(board, "api/jobs")) as jobs,
    ):
        assert post(route(board, "api/jobs"), headers=proxied).status == 200
        assert post(jobs, headers=proxied).status == post(jobs).status == 403
