"""What the tests of editors and notebooks share: a server that the browser takes for another machine, and a run."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from support.servers import wait_for
from support.trace_events import slice_event, write_trace
from support.web_client import get

NET = """\
class Net:
    def forward(self, x):
        return self.head(x @ self.weights)

    def head(self, x):
        return x.relu()
"""


def write_run(folder: Path, mm_us: int) -> Path:
    """Four steps, in each of which NET's `forward` spends `mm_us` in one op, and `head` 5 µs in another."""
    events = []
    for number, ts in enumerate(range(0, 800, 200)):
        events += [
            slice_event(f"ProfilerStep#{number}", ts, 200, cat="user_annotation"),
            slice_event("/far/away/net.py(2): forward", ts + 1, mm_us + 5, cat="python_function"),
            slice_event("aten::mm", ts + 1, mm_us, cat="cpu_op"),
            slice_event("/far/away/net.py(5): head", ts + 1 + mm_us, 5, cat="python_function"),
            slice_event("aten::relu", ts + 1 + mm_us, 5, cat="cpu_op"),
        ]
    folder.mkdir(parents=True, exist_ok=True)
    write_trace(path := folder / f"{folder.name}.pt.trace.json", events, schemaVersion=1)
    return path


def servers_of(path: Path) -> list[int]:
    """The living `xplainer view` processes that show it, or anything in it."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            words = file.read_text(errors="replace").split("\0")
            if words[1:2] == ["view"] and Path(words[-2]).is_relative_to(path):
                found.append(int(file.parent.name))
    return found


@contextlib.contextmanager
def remote_page(command: Sequence[object], port: int, env: Mapping[str, str]) -> Iterator[Page]:
    """Runs a server on loopback, and gives a page whose relative addresses reach it under another machine's name."""

    def answers() -> bool:
        assert server.poll() is None, "the server has ended"
        with contextlib.suppress(OSError):
            return bool(get(f"http://127.0.0.1:{port}/"))
        return False

    origin = f"http://remote.test:{port}"
    flags = ["--host-resolver-rules=MAP remote.test 127.0.0.1", f"--unsafely-treat-insecure-origin-as-secure={origin}"]
    server = subprocess.Popen(list(map(str, command)), env=env, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        wait_for(answers, "the server to listen", 180)
        with sync_playwright() as playwright:
            # The whole browser, since the headless shell ignores the flag that makes the origin secure.
            browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", args=flags)
            # An emulated colour scheme would hide the one that a frame gets from its parent.
            page = browser.new_page(base_url=origin, viewport={"width": 1700, "height": 950}, color_scheme="null")
            page.set_default_timeout(90_000)
            yield page
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()
