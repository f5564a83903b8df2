"""Times a cold start to the first screen, and what the collector costs a job. Exits with 1 if a target is missed."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import advice, cluster, collector, diff, network, traces
from bench.first_screen import xplainer_screen, xprof_screen
from bench.report import MB, report
from bench.trial import Loader, Tool, Trial, is_json, run_trial, warm_up
from support.checkout import ROOT, dev, env_prefix, env_python
from support.program import Xplainer

PEERS = {"xprof": ["server", "--logdir"], "xprof-rs": ["--logdir"]}
LOADERS = ["json.load", "hta"]  # the peers on JSON
SECTIONS = ["collector", "cold-start", "advice", "diff", "cluster"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, help="default: all, or with --traces cold-start")
    parser.add_argument("--small", action="store_true", help="run the collector's section at sizes too small to judge")
    parser.add_argument("--trials", type=int, default=3, help="cold starts of each tool on each trace (default 3)")
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, *LOADERS], default=[*PEERS, *LOADERS])
    parser.add_argument("--traces", nargs="+", help=f"{', '.join(traces.RECIPES)}, or a trace file")
    parser.add_argument("--program", type=Path, help="bin/xplainer in the build to time (default: the wheel's)")
    parser.add_argument("--faults", nargs="+", default=[], help="only these programs of the advice's suite")
    parser.add_argument("--keep", action="store_true", help="make the suite's captures the ones that the tests check")
    return parser.parse_args()


def pinned(env: str, package: str) -> str:
    return dict(line.split("==") for line in (ROOT / f"tools/envs/{env}.txt").read_text().split())[package]


def peer(name: str) -> Tool | Loader:
    if name in LOADERS:
        version = pinned("hta", "holistictraceanalysis") if name == "hta" else platform.python_version()
        return Loader(name, version, env_python("hta"))
    return Tool(name, pinned(name, name), [env_prefix(name) / "bin" / name, *PEERS[name]], xprof_screen)


def revision() -> str:
    return subprocess.run(["git", "describe", "--always", "--dirty"], capture_output=True, text=True).stdout.strip()


def event_count(program: Path, trace: Path) -> int:
    command = [program, "query", trace, "select count(*) as events from events", "--format", "json"]
    return int(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]["events"])


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else os.uname().machine}, load {os.getloadavg()[0]:.1f}"


def compare(tools: list[Tool | Loader], trace: Path, rounds: int) -> dict[str, list[Trial]]:
    """The tools take turns, so that a change in the machine's load falls on all of them."""
    trials: dict[str, list[Trial]] = {tool.name: [] for tool in tools}
    for _ in range(rounds):
        for tool in tools:
            trials[tool.name].append(run_trial(tool, trace))
            print(f"  {tool.name}: {trials[tool.name][-1].seconds:.2f} s", file=sys.stderr)
    return trials


def packages_of(program: Path) -> Path:
    return next(program.parents[1].glob("lib/python*/site-packages"), program.parents[1] / "python")


def time_collector(program: Path, scratch: Path, small: bool) -> bool:
    prefix, packages = program.parents[1], packages_of(program)
    print(f"## The collector\n\nxplainer {revision()}; {machine()}.\n", flush=True)
    met = collector.Section(packages, prefix / "lib", scratch, collector.SMALL if small else collector.Sizes()).run()
    print()
    return met


def time_cold_starts(program: Path, arguments: argparse.Namespace) -> bool:
    names = arguments.traces or traces.RECIPES
    files = {name: traces.trace(name) if name in traces.RECIPES else Path(name) for name in names}
    kinds = {is_json(file) for file in files.values()}
    ours = Tool("xplainer", revision(), [program, "view"], xplainer_screen)
    tools = [ours, *(peer(name) for name in arguments.peers if (name in LOADERS) in kinds)]

    network.isolate()
    for tool in tools:
        if isinstance(tool, Tool):
            warm_up(tool)
    print(f"{', '.join(f'{tool.name} {tool.version}' for tool in tools)}; {machine()}; trials: {arguments.trials}.")
    all_met = True
    for name, file in files.items():
        size, events = file.stat().st_size, event_count(program, file)
        rivals = [tool for tool in tools if tool is ours or isinstance(tool, Loader) == is_json(file)]
        text, met = report(compare(rivals, file, arguments.trials), size, events, is_json(file))
        print(f"\n## {name}: {size / MB:,.0f} MB, {events:,} events\n\n{text}", flush=True)
        all_met &= met
    return all_met


def main(scratch: Path) -> int:
    arguments = parse_arguments()
    if not arguments.program:
        dev("install", scratch / "env")
    program = (arguments.program or scratch / "env/bin/xplainer").resolve()
    sections = arguments.sections or (["cold-start"] if arguments.traces else SECTIONS)
    met = "collector" not in sections or time_collector(program, scratch, arguments.small)
    environment = os.environ | {"PYTHONPATH": str(packages_of(program))}
    met &= "advice" not in sections or advice.run(
        program, environment, scratch / "faults", arguments.faults, arguments.keep
    )
    met &= "diff" not in sections or diff.run(Xplainer(program), environment, scratch)
    met &= "cluster" not in sections or cluster.run(program, environment, scratch, arguments.trials)
    met &= "cold-start" not in sections or time_cold_starts(program, arguments)
    return 0 if met else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
