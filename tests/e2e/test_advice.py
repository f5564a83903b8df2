"""The advice, the critical path and what-if, on the page."""

import time
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.driver import App, amount
from support.planted import US, event, gpu, host, kernel, launch, step, write
from support.scripts import capture


@pytest.fixture
def app(page: Page, serve, tmp_path: Path) -> App:
    main, wide, beside = [], [], []
    for i in range(3):
        at = 1000 * i
        main += [step(i, at, 1000), event("IteratorGetNext", at, 600), launch(at + 600, 2 * i + 1, 5)]
        main += [launch(at + 605, 2 * i + 2, 5), event("cuStreamSynchronize", at + 610, 390, correlation_id=99)]
        wide.append(kernel("<b>wide</b>", at + 605, 395, 2 * i + 1, tf_op="wide:Op"))
        beside.append(kernel("beside", at + 610, 300, 2 * i + 2, tf_op="beside:Op"))
    write(tmp_path, host(main=main), gpu(wide, beside))
    page.goto(serve(tmp_path))
    return App(page)


def test_the_first_advice_links_to_its_longest_instance(app: App):
    first = app.region("What to change").get_by_role("listitem").first
    expect(first).to_contain_text("up to 60%The steps wait for data")
    first.get_by_role("link", name="600 µs").click()
    state = app.state()
    assert state["view"] == "timeline" and int(state["to"]) - int(state["from"]) == pytest.approx(1.06 * 600 * US)


def test_an_op_is_tried_faster(app: App):
    card = app.region("What if")
    expect(card.get_by_role("listitem").first).to_contain_text("No waiting for data400 µsup to 60.0%")
    card.get_by_role("searchbox", name="Op").fill("<b>wide</b>")
    card.get_by_role("spinbutton").fill("0.5")
    card.get_by_role("button", name="Try").click()
    expect(card.get_by_role("listitem")).to_have_text(["0.5× as fast: <b>wide</b>1.40 ms+39.5%"])  # noqa: RUF001


def test_what_if_names_the_hosts_work_as_the_verdict_counts_it(app: App):
    expect(app.region("What if")).to_contain_text("No host work or launching")


def test_the_timeline_fades_what_is_off_the_path(app: App):
    card = app.region("Critical path")
    expect(card.get_by_role("listitem")).to_contain_text(["IteratorGetNext", "wide", "cuLaunchKernel"])
    card.get_by_role("link", name="Show it").click()
    expect(app.button("Critical path")).to_have_attribute("aria-pressed", "true")
    run = app.page.request.get(app.page.url.split("?")[0] + "api/runs").json()["runs"][0]["name"]
    strokes = app.page.request.get(app.page.url.split("?")[0] + "api/path", params={"run": run}).json()
    assert [(start / US, end / US) for _, _, start, end in strokes[:2]] == [(0, 605), (605, 1000)]
    assert strokes[0][0] != strokes[1][0]

    app.page.goto(app.page.url.replace("path=1", ""))
    whole, deadline = app.painted_pixels(), time.monotonic() + 30
    app.button("Critical path").click()
    while (faded := app.painted_pixels()) == whole and time.monotonic() < deadline:
        app.page.wait_for_timeout(50)
    assert 0 < faded < whole


STALLS = """
import time
def upload():
    time.sleep(0.4)  # WAIT
for step in range(60):
    time.sleep(0.004)
    if step % 20 == 10:
        upload()  # CALL
"""


def test_slow_steps_lead_to_their_line_and_to_normal_steps(page: Page, serve, xplainer, tmp_path: Path):
    run = capture(xplainer, tmp_path, STALLS)
    wait, call = (Path(run.marked(mark)[0]).name for mark in ("# WAIT", "# CALL"))
    page.goto(serve(run.logs))
    app = App(page)

    advice = app.region("What to change").get_by_role("listitem").first
    expect(advice.locator(".line-of-code")).to_have_text("time.sleep(0.4)")
    expect(advice.get_by_role("link", name=wait)).to_be_visible()

    card = app.region("Slow steps")
    expect(card.get_by_role("listitem").first).to_contain_text(f"{call} sleeps every 20 steps. Steps 10, 30 and 50:")
    card.get_by_role("link", name="Compare with normal steps").click()
    expect(app.region("Lines").get_by_role("row").nth(1)).to_contain_text(wait)
    assert (app.state()["view"], app.state()["compare.slow"]) == ("compare", "1")
    assert amount(app.figure("A slow step, without any pause after it")) > 10 * amount(app.figure("A normal step"))
