"""The timeline's interactions, on a planted trace of 100 ms."""

from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.driver import App, amount, fact
from support.servers import wait_for
from support.xspace import Event, Line, Plane, Space

MS = 10**9
LANE_PIXELS = 18
WHOLE_RUN = (-1.0, 101.0)


def span(name: str, start_ms: float, end_ms: float, **stats: int | str) -> Event:
    return Event(name, round(start_ms * MS), round((end_ms - start_ms) * MS), stats)


def plant(logdir: Path) -> None:
    main = [
        span("outer", 0, 100),
        span("load", 10, 30, rows=64),
        span("send", 40, 50, _pt=1, _p=7),
        span("load", 60, 90, rows=32),
    ]
    lines = [
        Line("main", main),
        Line("relay", [span("receive", 55, 70, _ct=1, _c=7), span("overlap", 65, 80), span("blip", 95, 95.00001)]),
        Line("deep", [span(f"frame {depth:03}", depth / 10, 100 - depth / 10) for depth in range(300)]),
        *(Line(f"thread {i}", [span(f"job {i:04}", 20, 80)]) for i in range(3000)),
    ]
    Space([Plane("/host:CPU", lines)]).write(logdir / "host.xplane.pb")


@pytest.fixture
def app(page: Page, serve, tmp_path: Path) -> App:
    plant(tmp_path)
    page.set_viewport_size({"width": 1280, "height": 1100})  # room for the rows below the deep one
    page.goto(f"{serve(tmp_path)}?view=timeline")
    app = App(page)
    app.wait_for_tiles()
    return app


def viewport(app: App) -> tuple[float, float]:
    state = app.state()
    return (int(state["from"]) / MS, int(state["to"]) / MS) if "from" in state else WHOLE_RUN


def moved(app: App, before: tuple[float, float]) -> tuple[float, float]:
    wait_for(lambda: viewport(app) != before, "the view to move", 30)
    return viewport(app)


def point(app: App, row: str, ms: float, lane: int = 0) -> tuple[float, float]:
    app.wait_for_tiles()
    canvas, label = app.region("Rows").locator("canvas").bounding_box(), app.label(row).bounding_box()
    assert canvas and label
    start, end = viewport(app)
    return canvas["x"] + canvas["width"] * (ms - start) / (end - start), label["y"] + (lane + 0.6) * LANE_PIXELS


def drag(app: App, start: tuple[float, float], end: tuple[float, float]) -> None:
    app.page.mouse.move(*start)
    app.page.mouse.down()
    app.page.mouse.move(*end, steps=3)
    app.page.mouse.up()


def hovered(app: App, row: str, ms: float, lane: int = 0) -> str:
    def titles() -> list[str]:
        app.page.mouse.move(*point(app, row, ms, lane))
        return app.root.get_by_role("tooltip").locator("strong").all_inner_texts()

    # A view that is still moving hides the tooltip until the mouse moves again.
    (title,) = wait_for(titles, "a tooltip", 30)
    return title


def test_hover_gives_name_start_end_and_duration(app: App):
    assert hovered(app, "main", 20, lane=1) == "load"
    tip = app.root.get_by_role("tooltip")
    assert [amount(fact(tip, name).inner_text()) / MS for name in ("Start", "End", "Duration")] == [10, 30, 20]


def test_overlapping_events_are_both_drawn(app: App):
    assert [hovered(app, "relay", 67, lane) for lane in (0, 1)] == ["receive", "overlap"]


def test_details_show_arguments_and_a_flow_can_be_followed(app: App):
    details = app.region("Selected event")
    app.page.mouse.click(*point(app, "main", 70, lane=1))
    expect(fact(details, "rows")).to_have_text("32")
    app.page.keyboard.press("ArrowLeft")
    expect(details.get_by_role("heading", level=2)).to_have_text("send")
    details.get_by_role("button", name="receive").click()
    expect(fact(details, "Row")).to_have_text("relay")
    app.page.keyboard.press("Escape")
    expect(details).to_be_hidden()


def test_all_flows_draws_an_arrow(app: App):
    canvas = app.region("Rows").locator("canvas")
    before = canvas.evaluate("canvas => canvas.toDataURL()")
    app.button("All flows").click()
    expect(app.root.locator(".toolbar")).to_contain_text("1 flow")
    wait_for(lambda: canvas.evaluate("canvas => canvas.toDataURL()") != before, "the arrow", 30)


def test_keys_zoom_at_the_pointer_and_pan(app: App):
    at = point(app, "main", 20, lane=1)
    app.page.mouse.move(*at)
    app.page.keyboard.press("w")
    start, end = moved(app, WHOLE_RUN)
    assert end - start < 90
    assert point(app, "main", 20, lane=1) == pytest.approx(at, abs=1)
    app.page.keyboard.press("d")
    later = moved(app, (start, end))
    assert later[0] - start == pytest.approx(later[1] - end) and later[0] > start
    app.page.keyboard.press("0")
    assert moved(app, later) == WHOLE_RUN


def test_mouse_zooms_and_pans(app: App):
    app.page.mouse.dblclick(*point(app, "main", 20, lane=1))
    assert moved(app, WHOLE_RUN) == (8, 32)
    drag(app, point(app, "main", 25), point(app, "main", 15))
    panned = moved(app, (8, 32))
    assert panned == pytest.approx((18, 42), abs=0.1)
    app.page.keyboard.down("Control")
    app.page.mouse.wheel(0, -200)
    start, end = moved(app, panned)
    assert panned[0] < start < end < panned[1]


def test_the_minimap_picks_a_window(app: App):
    box = app.root.locator(".minimap").bounding_box()
    assert box
    drag(app, *((box["x"] + box["width"] * share, box["y"] + 10) for share in (0.5, 0.75)))
    # On a loaded machine the address may hear of the drag before its end.
    wait_for(lambda: viewport(app) == pytest.approx((50, 75.5), abs=0.1), "the window that was dragged over", 30)


def test_search_dims_the_rest_and_wraps_round(app: App):
    before = app.painted_pixels()
    details = app.find("LOAD")
    expect(fact(details, "rows")).to_have_text("64")
    assert 5000 < app.painted_pixels() < before / 10  # the two matches cover half a lane
    for key, rows in (("n", "32"), ("n", "64"), ("N", "32")):
        app.page.keyboard.press(key)
        expect(fact(details, "rows")).to_have_text(rows)


def test_search_zooms_to_a_tiny_event(app: App):
    app.find("blip")
    start, end = moved(app, WHOLE_RUN)
    assert start < 95 < end < 95.001
    assert hovered(app, "relay", 95.000005) == "blip"


def test_a_range_totals_its_rows_clipped_to_it(app: App):
    app.page.keyboard.down("Shift")
    drag(app, point(app, "main", 20), point(app, "main", 70, lane=1))
    app.page.keyboard.up("Shift")
    totals = {
        row["name"]: (int(row["count"]), round(float(row["total_us"]) / 1000)) for row in app.export("Selected range")
    }
    assert totals == {"outer": (1, 50), "load": (2, 20), "send": (1, 10)}


def test_rows_fold_and_pin_across_a_reload(app: App):
    app.label("main").get_by_role("button", name="main", exact=True).click()
    app.button("Pin relay").click()
    app.page.reload()
    expect(app.button("main")).to_have_attribute("aria-expanded", "false")
    app.find("job 2999")
    expect(app.label("thread 2999")).to_be_in_viewport()
    expect(app.label("main")).to_have_count(0)
    assert hovered(app, "relay", 60) == "receive"
    assert hovered(app, "thread 2999", 50) == "job 2999"


def test_only_what_is_in_sight_is_fetched(app: App):
    bands: set[str] = set()
    app.page.on("request", lambda request: bands.update(request.url.partition("bands=")[2].split("%2C")))
    app.find("frame 290")
    assert hovered(app, "deep", 50, lane=290) == "frame 290"
    assert 0 < len(bands) < 20
    assert app.root.locator(".label").count() < 60


def test_help_opens_by_key(app: App):
    app.page.keyboard.press("?")
    expect(app.root.get_by_role("dialog")).to_contain_text("Zoom in and out")
