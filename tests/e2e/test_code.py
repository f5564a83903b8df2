"""From a layer to its line and back, tensors and leaks, and two runs' timelines."""

import os

import pytest
from playwright.sync_api import expect

from e2e.driver import App, fact
from support import planted
from support.planted import event, host, step
from support.trace_events import slice_event, write_trace


@pytest.fixture
def app(page, serve, tmp_path):
    """Four steps. The layer's op takes 40 µs, or 60 in step 2, and leaks 4 KiB; its backward op takes 20."""
    events = []
    for number in range(4):
        ts, sequence = 200 * number, {"Sequence number": number}
        memory = {"Device Type": 0, "Bytes": 4096, "Addr": number + 1, "Total Allocated": 4096 * (number + 1)}
        events += [
            slice_event(f"ProfilerStep#{number}", ts, 200, cat="user_annotation"),
            slice_event("nn.Module: Net_0", ts + 1, 90, cat="python_function"),
            slice_event("/far/away/net.py(302): forward", ts + 2, 80, cat="python_function"),
            slice_event("aten::mm", ts + 5, 60 if number == 2 else 40, cat="cpu_op", args=sequence),
            {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": ts + 6, "args": memory},
            slice_event("MmBackward0", ts + 100, 20, cat="cpu_op", args={**sequence, "Fwd thread id": 1}),
        ]
    write_trace(tmp_path / "a.pt.trace.json", events, schemaVersion=1)
    (tmp_path / "net.py").write_text("\n" * 300 + "class Net:\n    def forward(self):  # <b>plain</b>\n")
    page.goto(serve(tmp_path, "--source-root", tmp_path))
    return App(page)


def test_from_a_layer_to_its_line_to_its_event_and_back(app):
    app.open("Ops")
    app.button("Layers").click()
    layer = app.region("Ops").get_by_role("row").filter(has_text="Net_0")
    expect(layer.get_by_role("cell")).to_contain_text(["Net_0", "100.0%", "260 µs", "180 µs", "80.0 µs"])
    layer.get_by_role("link", name="net.py(302): forward").click()

    line = app.region("Code").locator('li[aria-current="true"]')
    expect(line).to_be_in_viewport()
    expect(line).to_have_text("320 µs16.0 KiB302    def forward(self):  # <b>plain</b>")
    app.region("Code").get_by_role("link", name="aten::mm").first.click()

    details = app.region("Selected event")
    expect(fact(details, "Step")).to_have_text("2")
    expect(fact(details, "Layer")).to_have_text("Net_0")
    expect(fact(details, "Pass")).to_have_text("forward")
    fact(details, "Source").get_by_role("link").click()
    expect(line).to_contain_text("def forward")


def test_a_leak_leads_to_its_line(app):
    app.open("Memory")
    expect(app.root.locator(".leak")).to_contain_text("grows by 4.00 KiB a step")
    app.button("Never freed").click()
    expect(app.region("Tensors").get_by_role("cell")).to_contain_text(
        ["Net_0/aten::mm", "4.00 KiB", "4", "4", "net.py"]
    )
    app.root.locator(".leak").get_by_role("link").click()
    expect(app.region("Code").locator('li[aria-current="true"]')).to_contain_text("def forward")


def test_two_timelines_start_at_a_step_and_move_together(page, serve, tmp_path):
    for age, (name, first, length) in enumerate([("before", 9000, 500), ("after", 2000, 1000)]):
        events = [step(0, 0, first)]
        for number in (1, 2, 3):
            now = first + (number - 1) * length
            events += [step(number, now, length), event(f"{name}{number}:MatMul", now, length)]
        (tmp_path / name).mkdir()
        os.utime(planted.write(tmp_path / name, host(main=events)), (1000 + age, 1000 + age))
    page.goto(serve(tmp_path))
    app = App(page)
    app.open("Compare")
    app.button("Timelines").click()
    base, new = app.region("Baseline"), app.region("This run")

    def click(pane, fraction):
        rows = pane.get_by_role("region", name="Rows")
        expect(rows).to_have_attribute("aria-busy", "false")
        canvas, label = rows.locator("canvas").bounding_box(), rows.locator(".label", has_text="main").bounding_box()
        page.mouse.click(canvas["x"] + fraction * canvas["width"], label["y"] + label["height"] - 8)

    # Step 2 is the median of each, and the baseline's is half as long.
    click(new, 0.75)
    click(base, 0.75)
    expect(new.locator("header")).to_contain_text("1.00 ms: after2")
    expect(base.locator("header")).to_contain_text("500 µs: before3")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -231)
    for pane in (base, new):
        expect(pane.locator(".ruler")).to_have_text("520 µs in view")
    page.keyboard.up("Control")
    base.get_by_role("link", name="Open on the timeline").click()
    expect(app.region("Selected event")).to_contain_text("before3")
    assert app.state()["run"].startswith("before")
