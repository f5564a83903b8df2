"""Notebooks in JupyterLab under a base URL, as on a hub, with jupyter-server-proxy and without."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.driver import App, fact
from e2e.remote_host import NET, remote_page, servers_of, write_run
from support.checkout import env_prefix
from support.isolated import require_isolation
from support.servers import free_port, wait_for

pytestmark = pytest.mark.long
require_isolation()
expect.set_options(timeout=90_000)

BASE = "/user/ada/"
CONFIG = {
    "ServerApp": {"ip": "127.0.0.1", "base_url": BASE, "allow_root": True, "local_hostnames": ["remote.test"]},
    "IdentityProvider": {"token": "secret"},
    "LabApp": {"open_browser": False, "expose_app_in_browser": True, "news_url": None, "extension_manager": "readonly"},
}


@contextlib.contextmanager
def notebook(python: Path, home: Path, cells: list[str], *options: str) -> Iterator[Page]:
    """Opens a notebook whose kernel is `python`, and runs its cells."""
    (kernel := home / ".local/share/jupyter/kernels/ours").mkdir(parents=True)
    spec = {"argv": [str(python), "-m", "ipykernel", "-f", "{connection_file}"], "display_name": "ours"}
    (kernel / "kernel.json").write_text(json.dumps(spec))
    code = [{"cell_type": "code", "source": it, "metadata": {}, "outputs": [], "execution_count": None} for it in cells]
    metadata = {"kernelspec": {"name": "ours", "display_name": "ours"}}
    (home / "a.ipynb").write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": code}))
    (home / "config.json").write_text(json.dumps(CONFIG))
    # The environment only borrows TensorBoard's packages, so it lacks the script.
    (script := home / "tensorboard").write_text(f'#!/bin/sh\nexec {python} -m tensorboard.main "$@"\n')
    script.chmod(0o755)
    env = {"HOME": str(home), "TMPDIR": str(home), "PATH": f"{home}:/usr/bin:/bin"}
    port = free_port()
    command = [env_prefix("jupyter") / "bin/jupyter-lab", home, f"--config={home}/config.json", f"--port={port}"]
    with remote_page([*command, *options], port, env) as page:
        page.goto(f"{BASE}lab/tree/a.ipynb?token=secret")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("ours | Idle")
        execute(page, "notebook:run-all-cells")
        yield page


def execute(page: Page, command: str, **arguments: str) -> None:
    page.evaluate("([name, values]) => jupyterapp.commands.execute(name, values).then(() => {})", [command, arguments])


@pytest.fixture
def logs(tmp_path) -> Path:
    write_run(tmp_path / "logs/fast", 20)
    write_run(tmp_path / "logs/slow", 60)
    (tmp_path / "net.py").write_text(NET)
    return tmp_path / "logs"


def expect_line_time(app: App, time: str) -> None:
    app.open("Timeline")
    fact(app.find("aten::mm"), "Source").get_by_role("link").click()
    expect(app.region("Code").locator('li[aria-current="true"]')).to_have_text(f"{time}2    def forward(self, x):")


def test_two_pages_behind_the_proxy_keep_their_own_state(installed, logs):
    cells = [f"import xplainer\nxplainer.open('{logs / it}').show(source_root='.')" for it in ("fast", "slow")]
    with notebook(installed("notebook", "tensorboard"), logs.parent, cells) as page:
        frames = page.locator(".xplainer-page iframe")
        expect(frames).to_have_count(2)
        assert frames.first.get_attribute("src").startswith(f"{BASE}proxy/")
        fast, slow = (App(page, frame.content_frame) for frame in frames.all())
        expect_line_time(fast, "80.0 µs")
        expect(slow.root.locator(".verdict")).to_be_visible()
        expect_line_time(slow, "240 µs")
        assert "run" not in slow.state()

        html = slow.root.locator("xpath=..")
        expect(html).to_have_attribute("data-theme", "light")
        execute(page, "apputils:change-theme", theme="JupyterLab Dark")
        expect(html).to_have_attribute("data-theme", "dark")

        assert len(servers_of(logs)) == 2
        execute(page, "docmanager:save")
        execute(page, "kernelmenu:shutdown")
        wait_for(lambda: not servers_of(logs), "the servers to end")
        page.reload()
        expect(page.locator(".xplainer-page").first).to_contain_text("Run this cell again")


def test_without_the_proxy_the_page_comes_from_this_machine(installed, logs):
    cells = ["import xplainer\nxplainer.open('logs/slow').show(height=600, source_root='.')"]
    without = "--ServerApp.jpserver_extensions=jupyter_server_proxy=False"
    with notebook(installed("notebook", "tensorboard"), logs.parent, cells, without) as page:
        frame = page.locator(".xplainer-page iframe")
        assert frame.get_attribute("src").startswith("http://127.0.0.1:") and frame.bounding_box()["height"] == 600
        expect_line_time(App(page, frame.content_frame), "240 µs")


def test_the_tensorboard_magic_shows_our_tab_behind_the_proxy(installed, logs):
    flags = "--xplainer_source_root . --xplainer_allow_proxy"
    cell = f"""
        %env TENSORBOARD_PROXY_URL={BASE}proxy/%PORT%/
        %load_ext tensorboard
        %tensorboard --logdir logs/slow {flags} --host 127.0.0.1 --load_fast false
    """
    with notebook(installed("notebook", "tensorboard"), logs.parent, [cell]) as page:
        board = page.locator('iframe[id^="tensorboard-frame"]')
        assert board.get_attribute("src").startswith(page.evaluate("location.origin") + f"{BASE}proxy/")
        app = App(page, board.content_frame.frame_locator("iframe"))
        expect_line_time(app, "240 µs")
        assert "run" not in app.state()
        # Capture's routes refuse other sites, and must not take the proxy for one.
        assert app.root.evaluate("async () => (await fetch('api/jobs')).status") == 200
