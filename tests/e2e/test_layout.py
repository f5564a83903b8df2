"""Nothing is cut or overlaps at the narrowest width that the page supports."""

from playwright.sync_api import expect

from e2e import gallery
from e2e.driver import App

CUT = "all => all.filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.textContent)"


def test_long_numbers_are_whole_and_every_choice_is_in_sight(page, serve, tmp_path):
    gallery.counters(tmp_path)
    page.set_viewport_size({"width": 1000, "height": 700})
    page.goto(serve(tmp_path))
    app = App(page)
    app.open("Ops")
    app.button("Counters").click()
    expect(app.button("Busy %")).to_be_in_viewport(ratio=1)
    expect(page.locator("td.number").filter(has_text="1,494,784,296").first).to_be_visible()
    assert page.locator("td.number").evaluate_all(CUT) == []
    app.button("Kernels").click()
    expect(app.button("Copies")).to_be_visible()
    assert page.locator(".choice, .card > header").evaluate_all(CUT) == []
