"""How xplainer's time changes with cores and events, how far loading is from the machine's limit, and SQL."""

import dataclasses
import functools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bench import traces
from bench.report import show, spread
from bench.screens import XplainerScreens
from bench.trial import Tool, new_home, run_trial, serving
from support.checkout import ROOT, env_python
from support.program import Xplainer

JOBS = Path(__file__).with_name("jobs")
NO_CACHE = {"XPLAINER_CACHE_MB": "0"}
SHORTEST_JUDGED_SECONDS = 0.02


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def cores(ours: Tool, files: dict[str, Path], rounds: int) -> bool:
    first, second, *_ = sorted(os.sched_getaffinity(0))
    rows, targets = [], {}
    for name, trace in files.items():
        times: dict[str, list[float]] = {f"{first}": [], f"{first},{second}": []}
        for cpus in [*times] * rounds:
            with new_home(trace) as home:
                pinned = dataclasses.replace(ours, command=["taskset", "-c", cpus, *ours.command])
                times[cpus].append(run_trial(pinned, home).seconds)
        one, two = map(statistics.median, times.values())
        rows.append([name, *map(spread, times.values())])
        targets[f"{name} is {one / two:.2f} times as fast on two; the target is 1.7"] = one / two >= 1.7
    return show("Two cores against one, to the first screens", ["Trace", "One, s", "Two, s"], rows, targets)


def floor(ours: Tool, files: dict[str, Path], rounds: int, scratch: Path) -> bool:
    sources = [
        JOBS / "floor.c",
        *(ROOT / f"base/{name}.c" for name in ("arena", "parallel", "loading", "error", "buffer", "text", "vec")),
    ]
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, *sources, "-lm", "-o", scratch / "floor"], check=True)
    rows = []
    for name, trace in files.items():
        loads, floors = [], []
        for _ in range(rounds):
            with new_home(trace) as home, serving(ours, home) as server:
                XplainerScreens(server.client)
                loads.append(server.age())
                command = [scratch / "floor", trace, str(server.peak_bytes())]
            floors.append(seconds_of(functools.partial(subprocess.run, command, check=True)))
        rows.append(
            [name, spread(loads), spread(floors), f"{statistics.median(loads) / statistics.median(floors):.1f}x"]
        )
    return show(
        "Loading, against only reading and touching memory", ["Trace", "Load, s", "Floor, s", "Ratio"], rows, {}
    )


def _cost_of_each_table(ours: Tool, trace: Path, rounds: int) -> dict[str, tuple[float, int]]:
    """The least time, and the process's highest memory meanwhile."""
    with new_home(trace) as home, serving(ours, home, **NO_CACHE) as server:
        screens = XplainerScreens(server.client)
        get = screens.get
        costs = {"loading": (server.age(), server.peak_bytes())}
        get("api/timeline")
        for name in [
            table["name"] for table in get("api/schema").json() if table["name"] not in ("events", "args", "counters")
        ]:
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")
            window = {"end_ps": screens.duration_ps // 50} if name == "critical_path" else {}  # two rows an event
            times = [seconds_of(functools.partial(get, "api/table", name=name, **window)) for _ in range(rounds)]
            costs[name] = min(times), server.peak_bytes()
    return costs


def growth(ours: Tool, name: str, trace: Path) -> bool:
    small, large = _cost_of_each_table(ours, trace, 3), _cost_of_each_table(ours, traces.repeated(trace, 10), 2)
    ratios = {key: (large[key][0] / small[key][0], large[key][1] / small[key][1]) for key in small}
    judged = [key for key in small if large[key][0] >= SHORTEST_JUDGED_SECONDS]
    rows = [
        [key, f"{small[key][0]:.3f}", f"{large[key][0]:.3f}", *(f"{it:.1f}x" for it in ratios[key])] for key in judged
    ]
    over = [key for key in judged if max(ratios[key]) > 11]
    verdict = {f"over 11 times: {', '.join(over)}" if over else "none takes over 11 times as much": not over}
    title = f"Ten times the events of {name}; {len(small) - len(judged)} more tables take under 20 ms even then"
    return show(title, ["Table", "Once, s", "Ten times, s", "Time", "Memory"], rows, verdict)


def sql(ours: Tool, xplainer: Xplainer, name: str, trace: Path, scratch: Path) -> bool:
    xplainer.output("query", trace, "select name, duration_ps from events", "--format", "csv", "-o", scratch / "events")
    command = [env_python("notebook"), JOBS / "sum_in_pandas.py", scratch / "events"]
    plain, category, total = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    with new_home(trace) as home, serving(ours, home) as server:
        get = XplainerScreens(server.client).get
        get("api/timeline")
        query = functools.partial(get, "api/query", sql="select name, sum(duration_ps) from events group by name")
        if sum(int(row[1]) for row in query().json()["rows"]) != total:
            raise RuntimeError("the sums differ")
        own = [seconds_of(query) for _ in range(5)]
    rivals = {"pandas": plain, "pandas, with names as a category": category}
    ratios = {rival: statistics.median(times) / statistics.median(own) for rival, times in rivals.items()}
    rows = [[tool, spread(times, 1000)] for tool, times in ({"xplainer, over HTTP": own} | rivals).items()]
    targets = {f"{ratio:.1f} times as fast as {rival}": ratio > 1 for rival, ratio in ratios.items()}
    return show(f"Sum by name on {name}", ["Tool", "ms"], rows, targets)
