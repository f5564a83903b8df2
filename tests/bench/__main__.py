"""Measures xplainer beside its peers, and what the collector costs a job. Exits with 1 if a target is missed."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import advice, cluster, cold, collector, diff, huge, network, scaling, soak, traces, whole_job
from bench.screens import XplainerScreens, XprofScreens
from bench.trial import Loader, Tool, is_json, warm_up
from support.checkout import ROOT, dev, env_prefix, env_python
from support.program import Xplainer

PEERS = {"xprof": ["server", "--logdir"], "xprof-rs": ["--logdir"]}
LOADERS = ["json.load", "hta"]  # the peers on JSON
READING = ["cold-start", "tools", "cores", "floor", "growth", "sql", "frames", "huge"]
SECTIONS = ["collector", "whole-job", "advice", "diff", "cluster", *READING]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--sections", nargs="+", choices=[*SECTIONS, "soak"], help="default: all but soak, or with --traces cold-start"
    )
    parser.add_argument("--small", action="store_true", help="run the collector's section at sizes too small to judge")
    parser.add_argument("--trials", type=int, default=3, help="cold starts of each tool on each trace (default 3)")
    parser.add_argument("--pairs", type=int, default=6, help="of whole jobs, plain and captured (default 6)")
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, *LOADERS], default=[*PEERS, *LOADERS])
    parser.add_argument("--traces", nargs="+", help=f"{', '.join(traces.NAMES)}, or a trace file")
    parser.add_argument("--program", type=Path, help="bin/xplainer in the build to time (default: the wheel's)")
    parser.add_argument("--faults", nargs="+", default=[], help="only these programs of the advice's suite")
    parser.add_argument("--minutes", type=float, default=60, help="of the soak (default 60)")
    parser.add_argument("--keep", action="store_true", help="make the suite's captures the ones that the tests check")
    return parser.parse_args()


def pinned(env: str, package: str) -> str:
    return dict(line.split("==") for line in (ROOT / f"tools/envs/{env}.txt").read_text().split())[package]


def peer(name: str) -> Tool | Loader:
    if name in LOADERS:
        version = pinned("hta", "holistictraceanalysis") if name == "hta" else platform.python_version()
        return Loader(name, version, env_python("hta"))
    return Tool(name, pinned(name, name), [env_prefix(name) / "bin" / name, *PEERS[name]], XprofScreens)


def revision() -> str:
    return subprocess.run(["git", "describe", "--always", "--dirty"], capture_output=True, text=True).stdout.strip()


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else os.uname().machine}, load {os.getloadavg()[0]:.1f}"


def packages_of(program: Path) -> Path:
    return next(program.parents[1].glob("lib/python*/site-packages"), program.parents[1] / "python")


def time_collector(program: Path, scratch: Path, small: bool) -> bool:
    prefix, packages = program.parents[1], packages_of(program)
    print(f"## The collector\n\nxplainer {revision()}; {machine()}.\n", flush=True)
    met = collector.Section(packages, prefix / "lib", scratch, collector.SMALL if small else collector.Sizes()).run()
    print()
    return met


def time_reading(program: Path, sections: list[str], arguments: argparse.Namespace, scratch: Path) -> bool:
    files = {
        name: traces.trace(name) if name in traces.NAMES else Path(name) for name in arguments.traces or traces.NAMES
    }
    xplainer, rounds = Xplainer(program), arguments.trials
    ours = Tool("xplainer", revision(), [program, "view"], XplainerScreens)
    peers = [peer(name) for name in arguments.peers]
    servers, loaders = [it for it in peers if isinstance(it, Tool)], [it for it in peers if isinstance(it, Loader)]
    env_python("notebook")  # what the sections need is installed while there is a network

    network.isolate()
    for tool in [ours, *servers]:
        warm_up(tool)
    print(f"{', '.join(f'{tool.name} {tool.version}' for tool in [ours, *peers])}; {machine()}; trials: {rounds}.\n")
    met = []
    for name, file in files.items():
        if "cold-start" in sections:
            met.append(
                cold.first_screens(xplainer, [ours, *(loaders if is_json(file) else servers)], name, file, rounds)
            )
        if "tools" in sections and not is_json(file):
            met.append(cold.other_tools(ours, servers, name, file, rounds))
        if "growth" in sections:
            met.append(scaling.growth(ours, name, file))
    met.append("cores" not in sections or scaling.cores(ours, files, rounds))
    met.append("floor" not in sections or scaling.floor(ours, files, rounds, scratch))
    met.append("sql" not in sections or scaling.sql(ours, xplainer, "jax", traces.trace("jax"), scratch))
    met.append("frames" not in sections or huge.frames(ours, xplainer, *map(traces.trace, ("jax-short", "jax"))))
    met.append(
        "huge" not in sections
        or huge.five_gigabytes(ours, xplainer, {it: traces.trace(it) for it in ("keras", "pytorch")})
    )
    return all(met)


def main(scratch: Path) -> int:
    arguments = parse_arguments()
    if not arguments.program:
        dev("install", scratch / "env")
    program = (arguments.program or scratch / "env/bin/xplainer").resolve()
    sections = arguments.sections or (["cold-start"] if arguments.traces else SECTIONS)
    met = "collector" not in sections or time_collector(program, scratch, arguments.small)
    met &= "whole-job" not in sections or whole_job.run(program, scratch, arguments.pairs, seconds=60)
    environment = os.environ | {"PYTHONPATH": str(packages_of(program))}
    met &= "advice" not in sections or advice.run(
        program, environment, scratch / "faults", arguments.faults, arguments.keep
    )
    met &= "diff" not in sections or diff.run(Xplainer(program), environment, scratch)
    met &= "cluster" not in sections or cluster.run(program, environment, scratch, arguments.trials)
    met &= "soak" not in sections or soak.run(Xplainer(program), scratch, arguments.minutes)
    met &= not set(READING) & set(sections) or time_reading(program, sections, arguments, scratch)
    return 0 if met else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
