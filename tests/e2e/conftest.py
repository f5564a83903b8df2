"""A browser whose every test fails on a console error or a request that leaves the server."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, expect

from support.servers import free_port, wait_for

expect.set_options(timeout=30_000)


@pytest.fixture
def console_errors() -> list[str]:
    """A test that provokes an error takes it out of this list."""
    return []


@pytest.fixture
def page(browser: Browser, console_errors: list[str], serve: object) -> Iterator[Page]:
    """Asks for `serve` so as to close before its servers stop, since the page keeps polling them."""
    requested: set[str] = set()

    def record(message: ConsoleMessage) -> None:
        # Under a path prefix TensorBoard fails to find its own fonts, and it has no icon. The page has neither.
        if message.type == "error" and not message.location["url"].endswith((".woff2", "/favicon.ico")):
            console_errors.append(f"{message.text} at {message.location['url']}")

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.on("console", record)
        context.on("weberror", lambda error: console_errors.append(str(error.error)))
        context.on("request", lambda request: requested.add(request.url))
        page = context.new_page()
        yield page
        server = urlsplit(page.url).netloc
    assert [url for url in requested if urlsplit(url).netloc not in ("", server)] == []
    assert console_errors == []


@pytest.fixture
def home(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """Variables that give a server settings and a cache of the test's own."""
    return {name: str(tmp_path_factory.mktemp("home")) for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME")}


@pytest.fixture
def serve(
    program: Path, home: dict[str, str], tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., str]]:
    """`serve(logdir, *flags)` starts `xplainer view` and gives its address."""
    servers = []

    def start(logdir: Path, *flags: object) -> str:
        log = tmp_path_factory.mktemp("view") / "log"
        with log.open("w") as output:
            command = [program, "view", logdir, "--port", str(free_port()), *map(str, flags)]
            servers.append(subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | home))
        return wait_for(lambda: re.search(r"http://\S+", log.read_text()), "xplainer view to listen")[0]

    yield start
    for server in servers:
        server.terminate()
        server.wait()
