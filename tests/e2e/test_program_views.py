"""Compiled programs on the page: the roofline, the graph and planned memory."""

import math
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.driver import App, fact
from support import hlo
from support.hlo import Instruction, metadata, ran
from support.planted import event, host, write
from support.xspace import Event, Line, Plane

RAN = [ran("dot_fusion", 0, 8), ran("tanh_fusion", 10, 2)]


def open_form(page: Page, address: str, view: str, form: str) -> App:
    page.goto(address)
    app = App(page)
    app.open(view)
    app.button(form).click()
    return app


@pytest.fixture
def layer(serve, tmp_path: Path) -> str:
    write(tmp_path, metadata(hlo.layer()), host(main=RAN))
    return str(serve(tmp_path))


def test_the_graph_is_coloured_by_time_and_its_fusions_open(page: Page, layer: str):
    app = open_form(page, layer, "Ops", "Graph")
    names, details = page.locator(".instruction strong"), page.get_by_role("complementary", name="Instruction")
    expect(names).to_have_text(["dot_fusion", "x", "w", "tanh_fusion"])
    expect(fact(details, "Estimated FLOPs")).to_have_text("65.5 k")
    tints = page.locator(".instruction").evaluate_all("all => all.map(box => +box.style.getPropertyValue('--share'))")
    assert tints[0] > tints[3] > tints[1] == tints[2] == 0

    app.button("Open tanh_fusion").click()
    expect(page.locator(".instruction.part strong")).to_have_text(["r", "s", "tanh", "times"])
    expect(fact(details, "Framework op")).to_have_text("jit(f)/<b>tanh</b>")
    page.reload()
    page.locator('[data-name="times"] .face').click()
    app.button("Text").click()
    expect(page.locator("mark")).to_have_text("ROOT %times = f32[32,32] multiply(%tanh, %s)")

    app.button("Drawing").click()
    page.get_by_role("combobox", name="Go to an instruction").fill("product")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["dot", "p", "q"])
    fact(details, "Called by").get_by_role("link").click()
    expect(details.get_by_role("heading")).to_have_text("dot_fusion")


def test_a_graph_too_large_to_draw_says_what_is_left_out(page: Page, serve, tmp_path: Path):
    body = [Instruction("x", "parameter", hlo.array(4))]
    body += [Instruction(f"n{i}", "negate", hlo.array(4), ["x"]) for i in range(249)]
    write(tmp_path, metadata(hlo.program(main=body)), host(main=[ran("n0", 0, 1)]))
    app = open_form(page, serve(tmp_path), "Ops", "Graph")
    app.button("248 more").click()
    expect(page.locator(".instruction")).to_have_count(200)
    expect(app.region("Ops")).to_contain_text("50 more are in the text")


def test_planned_memory_leads_to_the_graph(page: Page, layer: str):
    app = open_form(page, layer, "Memory", "Planned")
    assert [app.figure(title) for title in ("Planned peak", "Padding")] == ["20.0 KiB", "4.00 KiB"]
    expect(app.region("Over the schedule").locator("canvas")).to_be_visible()
    buffers = app.region("Buffers at the peak")
    expect(buffers.locator("tbody tr").first).to_contain_text("dot_fusiontemporaryf32[32,32]8.00 KiB4.00 KiB40.0%")
    buffers.get_by_role("link", name="w", exact=True).click()
    expect(page.get_by_role("complementary", name="Instruction").get_by_role("heading")).to_have_text("w")


@pytest.mark.long
def test_a_cpus_roofline_gets_its_ceilings_when_asked(page: Page, layer: str):
    app = open_form(page, layer, "Ops", "Roofline")
    expect(page.locator(".roofline-chart circle")).to_have_count(2)
    expect(page.locator(".roof")).to_have_count(0)
    app.button("Measure this machine").click()
    expect(page.locator(".roof")).to_have_count(4, timeout=60_000)
    expect(app.region("Ops")).to_contain_text("measured on the machine that runs xplainer")
    assert all(row["bound_by"] for row in app.export("Ops"))


def test_an_op_at_the_memorys_peak_lies_on_its_slope(page: Page, serve, tmp_path: Path):
    costs = {"hlo_category": "fusion", "program_id": 1, "flops": 30_000, "bytes_accessed": 1000}
    peaks = {"peak_teraflops_per_second": 1.0, "peak_hbm_bw_gigabytes_per_second": 1.0}
    write(tmp_path, Plane("/device:TPU:0", [Line("XLA Ops", [Event("a", 0, 10**6, {}, "a", costs)])], stats=peaks))
    open_form(page, serve(tmp_path), "Ops", "Roofline")
    x, y = (float(page.locator(".roofline-chart circle").get_attribute(name) or "") for name in ("cx", "cy"))
    x1, y1, x2, y2 = (float(page.locator(".roof line").get_attribute(name) or "") for name in ("x1", "y1", "x2", "y2"))
    assert math.isclose((y - y1) / (x - x1), (y2 - y1) / (x2 - x1), rel_tol=1e-3)
    page.locator(".roofline-chart circle").hover()
    expect(fact(page.get_by_role("tooltip"), "Bound by")).to_have_text("main memory, 100.0% of its peak")


def test_without_programs_each_view_says_how_to_get_them(page: Page, serve, tmp_path: Path):
    write(tmp_path, host(main=[event("a/b:MatMul", 0, 1)]))
    address = serve(tmp_path)
    for view, form in (("Ops", "Graph"), ("Ops", "Roofline"), ("Memory", "Planned")):
        open_form(page, address, view, form)
        expect(page.locator(".note")).to_contain_text("jax.profiler.trace(logdir)")
