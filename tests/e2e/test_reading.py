"""While a run is read, the page says how far that is, can cancel it, and shows other runs."""

import pytest
from playwright.sync_api import expect

from e2e.driver import App
from support.large import copies, endless_query, million_events
from support.planted import host, step, write


@pytest.fixture
def server(xplainer, tmp_path, home, monkeypatch):
    """The runs a and b do not fit together, so b waits for as long as a is in use."""
    logs = copies(million_events(tmp_path), tmp_path, "ab")
    write(logs / "small", host(main=[step(i, 100 * i, 70) for i in range(3)]))
    for name, value in (home | {"XPLAINER_MEMORY_MB": "120"}).items():
        monkeypatch.setenv(name, value)
    with xplainer.view(logs) as started:
        yield started


def test_progress_and_cancel(server, page, console_errors):
    app, strip = App(page), page.locator(".strip.reading")
    with endless_query(server, "a"):
        page.goto(f"{server.url}?run=b")
        expect(strip).to_contain_text("Reading b: waiting for the memory of other runs")
        app.pick_run("small")
        expect(page.locator(".figures")).to_contain_text("70")
        expect(strip).to_have_count(0)
        app.open("Timeline")
        app.pick_run("b")
        app.button("Cancel").click()
        expect(page.get_by_role("alert")).to_contain_text("Reading it was cancelled.")
        expect(strip).to_have_count(0)
    page.wait_for_timeout(1100)  # requests that follow a cancel closely are refused too
    app.button("Try again").click()
    app.wait_for_tiles()
    assert app.painted_pixels()
    console_errors[:] = [error for error in console_errors if "409" not in error]
