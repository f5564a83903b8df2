"""XProf's own front end, from its installed package, on our server."""

from collections.abc import Iterator
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import Page, Route, expect

from support.checkout import env_prefix
from support.planted import event, host, step, write

pytestmark = pytest.mark.long
SECONDS = 60


@pytest.fixture(scope="module")
def server(xplainer, tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")

    def allocation(time, used):
        sizes = {"bytes_allocated": used, "bytes_available": 2**33 - used, "peak_bytes_in_use": used}
        block = {"requested_bytes": 2**30, "allocation_bytes": 2**30, "addr": used, "tf_op": f"layer_{time}/Fill"}
        return event("MemoryAllocation", time, 0, allocator_name="planted_bfc", bytes_reserved=0, **sizes, **block)

    ops = [step(0, 0, 1020), event("dense/product:MatMul", 10, 750), event("dense/sum:BiasAdd", 760, 250)]
    write(logs / "run", host(planted_thread=ops, allocator=[allocation(100 * i, i * 2**30) for i in (1, 2, 3)]))
    with xplainer.view(logs) as server:
        yield server


@pytest.fixture
def page(server, playwright, chromium) -> Iterator[Page]:
    """Its files come from the package and its data from us. It also asks for Google's fonts and charts, in vain."""
    (static,) = env_prefix("xprof").glob("lib/*/site-packages/xprof/static")
    failures = []

    def route(asked: Route) -> None:
        name = urlsplit(asked.request.url).path.rpartition("/")[2] or "index.html"
        if not asked.request.url.startswith(server.url):
            asked.abort()
        elif (static / name).is_file():
            asked.fulfill(path=static / name)
        else:
            asked.continue_()

    # No name resolves, in case a request gets past the routing.
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with playwright.chromium.launch(executable_path=chromium, args=flags) as browser:
        context = browser.new_context(viewport={"width": 1400, "height": 900})
        context.route("**/*", route)
        context.on("response", lambda reply: reply.ok or failures.append(reply.url))
        yield context.new_page()
    assert [url for url in failures if "favicon" not in url] == []


def show(page, server, tag):
    page.goto(f"{server.url}?{urlencode({'run': 'run', 'tag': tag, 'host': 'worker'})}")


def test_the_trace_viewer(page, server):
    show(page, server, "trace_viewer@")
    viewer = page.frame_locator("iframe").first
    expect(viewer.get_by_text("planted_thread").first).to_be_visible(timeout=SECONDS * 1000)
    # Slices are painted on a canvas, but a thread gets a row only if it has some.
    expect(viewer.get_by_text("worker /host:CPU (pid 1701)").filter(visible=True).first).to_be_visible()


def test_the_op_profile(page, server):
    show(page, server, "op_profile")
    page.locator("op-table-entry").get_by_text("main").first.click(timeout=SECONDS * 1000)
    expect(page.locator("op-table-entry", has_text="MatMul").last).to_contain_text("75.00%")


def test_the_memory_profile(page, server):
    show(page, server, "memory_profile")
    summary = page.locator("memory-profile-summary")
    expect(summary).to_contain_text("3.00 GiB", timeout=SECONDS * 1000)
    expect(summary).to_contain_text("8.00 GiB")
