"""What a device waited for, its utilisation and its kernels, on the page."""

from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from e2e.driver import App, fact
from support.planted import US, event, gpu, host, kernel, launch, step, write


@pytest.fixture
def app(page: Page, serve, tmp_path: Path) -> App:
    main, stream = [], []
    for i in range(3):
        at = 1000 * i
        main += [
            step(i, at, 1000),
            event("IteratorGetNext", at, 600 + i),
            launch(at + 700, 2 * i + 1),
            launch(at + 702, 2 * i + 2),
        ]
        stream.append(
            kernel("nvjet_tst_128x256", at + 710, 200, 2 * i + 1, tf_op="dense/MatMul:MatMul", flops=31_200_000_000)
        )
        stream.append(kernel("stray", at + 912, 50 - 10 * i, 2 * i + 2))
    device = gpu(stream)
    device.stats["gpu_device_name"] = "NVIDIA A100-SXM4-80GB"
    write(tmp_path, host(main=main), device)
    page.goto(serve(tmp_path))
    return App(page)


def test_the_overview_names_the_wait_and_the_peak(app: App):
    expect(fact(app.region("Utilisation"), "Model FLOPs (MFU)")).to_contain_text("10.0%")
    expect(fact(app.region("Utilisation"), "Peak")).to_contain_text("312 TFLOP/s in bf16, from NVIDIA's data sheet")
    causes = app.region("What the device waited for").get_by_role("listitem")
    expect(causes).to_contain_text(["Input", "Turnaround"])
    expect(causes.first).to_contain_text("1.51 ms")
    causes.first.get_by_role("link", name="758 µs").click()
    state = app.state()
    assert state["view"] == "timeline"
    assert 1900 * US < int(state["from"]) < 1952 * US and 2710 * US < int(state["to"]) < 2760 * US


def test_the_kernels_tab(app: App):
    app.root.get_by_role("link", name="All gaps").click()
    rows = app.region("Ops").locator("tbody tr")
    expect(rows).to_contain_text(["Input", "Input", "Turnaround", "Turnaround", "Turnaround"])
    app.button("By op").click()
    expect(rows).to_contain_text(["dense/MatMul", "No op"])
    assert [row["flops_percent"] for row in app.export("Ops")] == ["50", ""]
    app.button("Copies").click()
    expect(app.region("Ops")).to_contain_text("has no copies")
    app.button("Launches").click()
    rows.get_by_role("link", name="stray").click()
    assert (app.state()["view"], app.state()["find"]) == ("timeline", "stray")
