"""Starts a tool cold on a trace, and measures it."""

import contextlib
import dataclasses
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.screens import Client, Screens
from bench.traces import CACHE
from support.servers import free_port


@dataclasses.dataclass(frozen=True)
class Tool:
    name: str
    version: str
    command: Sequence[str | Path]  # the logdir and `--port N` follow it
    screens: Callable[[Client], Screens]


@dataclasses.dataclass(frozen=True)
class Loader:
    """A Python library that only loads a trace. Starting Python and importing it are not timed."""

    name: str
    version: str
    python: Path


@dataclasses.dataclass(frozen=True)
class Trial:
    """The first two times count from before the process exists."""

    seconds: float  # to the overview and then the first timeline picture
    peak_bytes: int
    overview_seconds: float | None = None
    zoom_seconds: float | None = None  # the mean for a new window


@dataclasses.dataclass(frozen=True)
class Server:
    pid: int
    client: Client
    started: float

    def age(self) -> float:
        return time.perf_counter() - self.started

    def peak_bytes(self) -> int:
        return _peak_bytes(self.pid)


def is_json(trace: Path) -> bool:
    return trace.suffix == ".json"


def warm_up(tool: Tool) -> None:
    """Starts it on an empty logdir, so that no trial pays for reading its code from disk or compiling its Python."""
    with tempfile.TemporaryDirectory() as folder, serving(tool, Path(folder)):
        pass


@contextlib.contextmanager
def new_home(trace: Path) -> Iterator[Path]:
    """A folder for a tool's home, cache and temporary files. The trace is in its new logdir, and in the page cache."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        copy = Path(name, "logs/plugins/profile/run", "host.pt.trace.json" if is_json(trace) else "host.xplane.pb")
        copy.parent.mkdir(parents=True)
        try:
            copy.hardlink_to(trace)
        except OSError:
            shutil.copy2(trace, copy)  # with its age, since a tool may decline to keep a file that is still changing
        with copy.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass
        yield Path(name)


def run_trial(tool: Tool | Loader, home: Path, zooms: bool = False) -> Trial:
    if isinstance(tool, Loader):
        return _load(tool, next(home.rglob("*.json")))
    with serving(tool, home) as server:
        screens = tool.screens(server.client)
        checks = [screens.overview()]
        overview_seconds = server.age()
        checks.append(screens.timeline(0, 1))
        seconds, peak_bytes = server.age(), server.peak_bytes()
        if not all(check() for check in checks):
            raise RuntimeError(f"{tool.name} showed nothing in {home}")
        zoom_seconds = _zoom(screens) if zooms else None
    return Trial(seconds, peak_bytes, overview_seconds, zoom_seconds)


def _zoom(screens: Screens) -> float:
    screens.find_work()
    start = time.perf_counter()
    checks = [screens.timeline(at, at + width) for width in (1e-1, 1e-2, 1e-4) for at in (0.41, 0.73)]
    seconds = (time.perf_counter() - start) / len(checks)
    if not any(check() for check in checks):
        raise RuntimeError("no window showed anything")
    return seconds


def _load(loader: Loader, trace: Path) -> Trial:
    command: list[str | Path] = [loader.python, Path(__file__).with_name("load_json.py"), loader.name, trace]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{loader.name} failed:\n{result.stderr}")
    seconds, peak_bytes = result.stdout.split()[-2:]
    return Trial(float(seconds), int(peak_bytes))


@contextlib.contextmanager
def serving(tool: Tool, home: Path, **variables: str) -> Iterator[Server]:
    (home / "logs").mkdir(exist_ok=True)
    port, log = free_port(), home / "log"
    env = {**os.environ, "HOME": str(home), "TMPDIR": str(home), "XDG_CACHE_HOME": str(home / "cache"), **variables}
    command = [*tool.command, home / "logs", "--port", str(port)]
    client, started = Client(port), time.perf_counter()
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=env, start_new_session=True) as process,
        contextlib.closing(client.connection),
    ):
        try:
            while not _connect(client):
                if process.poll() is not None:
                    raise RuntimeError(f"{tool.name} ended:\n{log.read_text()}")
                time.sleep(0.001)
            yield Server(process.pid, client, started)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _connect(client: Client) -> bool:
    try:
        client.connection.connect()
    except ConnectionRefusedError:
        return False
    return True


def _peak_bytes(pid: int) -> int:
    """The most that the process, and each of its descendants, has had resident."""
    proc = Path(f"/proc/{pid}")
    match = re.search(r"VmHWM:\s+(\d+) kB", (proc / "status").read_text())
    children = [int(child) for file in proc.glob("task/*/children") for child in file.read_text().split()]
    return (int(match[1]) * 1024 if match else 0) + sum(map(_peak_bytes, children))
