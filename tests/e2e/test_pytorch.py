"""From torch.profiler, through a real TensorBoard with the installed wheel, to the views."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.driver import App, amount, as_shown
from support.servers import tensorboard


@pytest.mark.long
def test_a_live_run_is_in_the_profile_tab(installed, recording, page: Page, tmp_path: Path) -> None:
    logdir, printed = recording("pytorch", "support/torch_job.py", "stack")
    averages = json.loads(printed)
    shutil.copytree(logdir, tmp_path / "torch")
    with tensorboard(installed("tensorboard"), "--logdir", tmp_path) as server:
        page.goto(f"{server.url}#profile")
        app = App(page, page.frame_locator("iframe"))
        expect(app.root.locator(".verdict")).to_contain_text("Input-bound")
        assert app.figure("Steps") == "6"

        app.open("Ops")
        expect(app.region("Ops").locator(".flame button").nth(2)).to_be_visible()
        self_us = sum(float(row["self_us"]) for row in app.export("Ops") if row["name"] == "aten::addmm")
        assert self_us == pytest.approx(averages["aten::addmm"]["self_us"], abs=0.01)

        app.open("Timeline")
        assert app.painted_pixels() > 1000
        expect(app.find("aten::addmm")).to_contain_text("Input Dims")

        app.open("Memory")
        events = [event for path in tmp_path.rglob("*.json") for event in json.loads(path.read_text())["traceEvents"]]
        peak = max(event["args"]["Total Allocated"] for event in events if event["name"] == "[memory]")
        assert amount(app.figure("Peak")) == as_shown(peak)
        page.close()  # before TensorBoard stops, since the page keeps polling it
