"""Files of 5 GB, and the timeline's frames at 100 million events."""

import itertools
import math
import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from bench import traces
from bench.cold import event_count
from bench.report import MB, memory_budget, show
from bench.screens import XplainerScreens
from bench.trial import Tool, is_json, new_home, serving
from support.checkout import CHROMIUM
from support.program import Xplainer

HUGE_BYTES = 5000 * MB
LAST_EVENT = "select name, start_ps from events order by start_ps desc, id desc limit 1"
RECORD_FRAMES = """() => {
    const times = (window.frameTimes = []);
    const note = (now) => (times.push(now), requestAnimationFrame(note));
    requestAnimationFrame(note);
}"""


def _finds_last(screens: XplainerScreens, name: str, times: int, matches: int) -> bool:
    """Going back from the start wraps round to the last match, which must lie in the last repetition."""
    found = screens.get("api/search", text=name, exact=1, back=1, from_ps=0).json()
    is_late = int(found["match"]["start_ps"]) > screens.duration_ps * (1 - 0.5 / times)
    return bool(is_late and found["total"] == found["position"] == times * matches)


def five_gigabytes(ours: Tool, xplainer: Xplainer, files: dict[str, Path]) -> bool:
    rows, targets = [], {}
    for name, trace in files.items():
        ((last, _),) = xplainer.tuples(trace, LAST_EVENT)
        with new_home(trace) as home, serving(ours, home) as server:
            matches = XplainerScreens(server.client).get("api/search", text=last, exact=1).json()["total"]
        times = math.ceil(HUGE_BYTES / trace.stat().st_size)
        with tempfile.TemporaryDirectory(dir=traces.CACHE) as scratch:
            huge = traces.repeated(trace, times, Path(scratch))
            with new_home(huge) as home, serving(ours, home) as server:
                screens = XplainerScreens(server.client)
                shows = screens.overview()() and screens.timeline(0, 1)()
                seconds, peak, size = server.age(), server.peak_bytes(), huge.stat().st_size
                events = screens.get("api/query", sql="select count(*) from events").json()["rows"][0][0]
                targets[f"{name}: a search finds the last event"] = _finds_last(screens, last, times, matches)
        budget = memory_budget(size, events, is_json(trace))
        targets[f"{name}: it shows, with every event"] = shows and events == times * event_count(xplainer, trace)
        targets[f"{name}: {peak / MB:,.0f} MB; the budget is {budget / MB:,.0f}"] = peak <= budget
        rows.append([name, f"{size / MB:,.0f}", f"{events:,}", f"{seconds:.1f}", f"{peak / MB:,.0f}"])
    return show("5 GB", ["Trace", "MB", "Events", "To the first screens, s", "Peak memory, MB"], rows, targets)


def _frame_times(page: Page, port: int) -> list[float]:
    page.goto(f"http://127.0.0.1:{port}/?view=timeline")
    rows = page.get_by_role("region", name="Rows", exact=True)
    expect(rows).to_have_attribute("aria-busy", "false", timeout=600_000)
    rows.locator("canvas").hover(force=True)
    page.evaluate(RECORD_FRAMES)
    for key in "wdwasdsa":
        page.keyboard.down(key)
        page.wait_for_timeout(1000)
        page.keyboard.up(key)
    return [later - earlier for earlier, later in itertools.pairwise(page.evaluate("frameTimes"))]


def frames(ours: Tool, xplainer: Xplainer, few: Path, many: Path) -> bool:
    sizes = {100_000: few, 100_000_000: many}
    rows, means = [], []
    with sync_playwright() as playwright, tempfile.TemporaryDirectory(dir=traces.CACHE) as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which(CHROMIUM))
        for wanted, base in sizes.items():
            events = event_count(xplainer, base)
            trace = traces.repeated(base, math.ceil(wanted / events), Path(scratch))
            with new_home(trace) as home, serving(ours, home) as server:
                page = browser.new_page(viewport={"width": 1920, "height": 1080})
                times = _frame_times(page, server.client.connection.port)
                page.close()
            means.append(statistics.mean(times))
            slow = statistics.quantiles(times, n=20)[-1]
            rows.append([f"{events * math.ceil(wanted / events):,}", f"{means[-1]:.1f}", f"{slow:.1f}"])
    targets = {f"{means[1] / means[0]:.2f} times as long; the most is 1.5": means[1] <= 1.5 * means[0]}
    return show("Frames while panning and zooming", ["Events", "Mean, ms", "95th percentile, ms"], rows, targets)
