"""Cold starts beside the peers: to the first screens, and to each of XProf's other tools."""

import contextlib
import http.client
import socket
import statistics
import sys
import threading
from pathlib import Path

from bench.report import MB, RESTARTED, report, show
from bench.screens import XprofScreens
from bench.trial import Loader, Tool, Trial, is_json, new_home, run_trial, serving
from support.program import Xplainer

OTHER_TOOLS = (
    "framework_op_stats input_pipeline_analyzer op_profile hlo_stats kernel_stats memory_profile roofline_model"
)
PATIENCE = 3


def event_count(xplainer: Xplainer, trace: Path) -> int:
    return int(xplainer.tuples(trace, "select count(*) from events")[0][0])


def first_screens(xplainer: Xplainer, tools: list[Tool | Loader], name: str, trace: Path, rounds: int) -> bool:
    """The tools take turns, so that a change in the machine's load falls on all of them. Ours is the first."""
    trials: dict[str, list[Trial]] = {tools[0].name: [], RESTARTED: []}
    for turn in range(rounds):
        for tool in tools:
            if turn and tool.name in trials and trials[tool.name][0].seconds > 20:
                continue  # slow enough that its spread changes nothing
            with new_home(trace) as home:
                trials.setdefault(tool.name, []).append(run_trial(tool, home, zooms=True))
                if tool is tools[0]:
                    trials[RESTARTED].append(run_trial(tool, home))
            print(f"  {tool.name}: {trials[tool.name][-1].seconds:.2f} s", file=sys.stderr)
    size, events = trace.stat().st_size, event_count(xplainer, trace)
    text, met = report(trials, size, events, is_json(trace))
    print(f"## {name}: {size / MB:,.0f} MB, {events:,} events\n\n{text}", flush=True)
    return met


def _time_tool(tool: Tool, trace: Path, tag: str, patience: float) -> float | str:
    """Seconds, or why there are none."""
    with new_home(trace) as home, serving(tool, home) as server, contextlib.ExitStack() as stack:
        assert server.client.connection.sock
        alarm = threading.Timer(
            max(patience - server.age(), 0), server.client.connection.sock.shutdown, [socket.SHUT_RDWR]
        )
        alarm.start()
        stack.callback(alarm.cancel)
        try:
            XprofScreens(server.client).tool(tag)
        except RuntimeError:
            return "refused"
        except (OSError, http.client.HTTPException):
            return f"over {PATIENCE}x" if server.age() >= patience else "failed"
        return server.age()


def other_tools(ours: Tool, peers: list[Tool], name: str, trace: Path, rounds: int) -> bool:
    with new_home(trace) as home, serving(ours, home) as server:
        screens = XprofScreens(server.client)
        offered = screens.get("run_tools", run=screens.run).json()
    rows, targets = [], {}
    for tag in [tag for tag in OTHER_TOOLS.split() if tag in offered]:
        seconds = statistics.median(float(_time_tool(ours, trace, tag, 900)) for _ in range(rounds))
        theirs = [_time_tool(peer, trace, tag, PATIENCE * seconds) for peer in peers]
        rows.append([tag, f"{seconds:.2f}", *(it if isinstance(it, str) else f"{it / seconds:.1f}x" for it in theirs)])
        targets[tag] = all(isinstance(it, str) or it > seconds for it in theirs)
    behind = [tag for tag, met in targets.items() if not met]
    verdict = {f"behind in {', '.join(behind)}" if behind else "ahead in each": not behind}
    return show(f"Other tools, cold, on {name}", ["Tool", "xplainer, s", *(peer.name for peer in peers)], rows, verdict)
