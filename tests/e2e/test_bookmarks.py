"""XProf's addresses, and the views of what only newer TPUs record."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import Page, expect

from compat import planted
from e2e.driver import App
from support import hlo
from support.planted import host, step, write
from support.servers import tensorboard


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for name in ("a", "b"):
        events = host(main=[step(0, 2000, 1000), hlo.ran("dot_fusion", 2100, 800)])
        write(logs / "train/plugins/profile/cpu", hlo.metadata(hlo.layer()), events, name=name)
    planted.counters("v6e").write(logs / "counters/w.xplane.pb")
    planted.transfers().write(logs / "slices/w.xplane.pb")
    return logs


def visit(page, url, app, **query):
    page.goto(url.format(urlencode(query)))
    expect(page).to_have_url(re.compile("view="))
    expect(app.root.locator("main > :not(.waiting)")).to_be_visible()
    return app.state()


def test_xprofs_addresses(page: Page, serve, logs):
    url, app = serve(logs) + "?{}", App(page)
    folder = logs / "train/plugins/profile"

    state = visit(page, url, app, run="train/cpu", tag="op_profile", host="b", group_by="provenance")
    assert state == {"run": "train/cpu", "hosts": "b", "view": "ops", "ops.as": "op_profile", "group": "scope"}

    state = visit(page, url, app, session_path=folder / "cpu", tag="trace_viewer@", view_start=2.1, view_end=2.5)
    assert (state["run"], state["view"], state["from"], state["to"]) == (
        "train/cpu",
        "timeline",
        "100000000",
        "500000000",
    )

    state = visit(page, url, app, run_path=folder, run="cpu", tool="graph_viewer", program_id=5, opName="dot_fusion")
    assert (state["run"], state["program"], state["node"]) == ("train/cpu", "jit_f(5)", "dot_fusion")
    expect(app.root.locator("main")).to_contain_text("tanh_fusion")

    visit(page, url, app, run="counters", tag="utilization_viewer")
    expect(app.region("Ops")).to_contain_text("Vmem Loads")
    visit(page, url, app, run="counters", tag="perf_counters")
    expect(app.region("Ops")).to_contain_text("vf_chip_tc")
    visit(page, url, app, run="slices", tag="megascale_stats", host="ALL_HOSTS")
    expect(app.region("Transfers between slices")).to_contain_text("reduce_scatter")


@pytest.mark.long
def test_under_tensorboard(page: Page, installed, logs):
    with tensorboard(installed("tensorboard"), "--logdir", logs) as board:
        app = App(page, page.frame_locator("iframe"))
        state = visit(page, board.url + "?{}#profile", app, run="train/cpu", tag="memory_viewer", host="a")
        assert (state["view"], state["memory.as"], state["hosts"]) == ("memory", "planned", "a")
        expect(app.root.locator("main")).to_contain_text("jit_f")
        page.goto(f"{board.url}data/plugin/profile/version")  # so that the page stops polling
