"""How summarising grows with the number of ranks: copies of one real trace, of which one rank is made slow."""

import dataclasses
import json
import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from bench.report import MB
from support.checkout import env_python
from support.cluster import read_trace

SIZES = (10, 100, 1000)
SLOW_RANK, LATE_US, NOISE_US = 7, 30_000, 500
COMMANDS = {"report": [], "report ranks": ["ranks"], "report ops": ["ops"]}


def record(environment: dict[str, str], folder: Path) -> dict[str, Any]:
    """Returns the trace of a rank that waited, in a real job of four."""
    job = Path(__file__).parents[1] / "cluster/torch_job.py"
    folder.mkdir()
    ranks = [
        subprocess.Popen(
            [env_python("pytorch"), job, folder, str(rank)],
            env=environment | {"RANK": str(rank), "WORLD_SIZE": "4", "XPLAINER_RUN": "job"},
        )
        for rank in range(4)
    ]
    if any([rank.wait() for rank in ranks]):  # noqa: C419 - all must be waited for
        raise SystemExit("the job failed")
    return read_trace(next((folder / "slowed").rglob("*_r0_*.pt.trace.json")))


def plant(trace: dict[str, Any], folder: Path, count: int) -> None:
    """Every rank comes to each collective a little earlier or later, and the slow one much later."""
    calls = [event for event in trace["traceEvents"] if event.get("name") == "gloo:all_reduce"]
    rest = [event for event in trace["traceEvents"] if event.get("name") != "gloo:all_reduce"]
    unchanged = json.dumps(rest)[1:-1]
    noise = random.Random(0)
    folder.mkdir()
    for rank in range(count):
        delays = [min(noise.uniform(0, NOISE_US) + LATE_US * (rank == SLOW_RANK), call["dur"] / 2) for call in calls]
        own = [
            call | {"ts": call["ts"] + delay, "dur": call["dur"] - delay}
            for call, delay in zip(calls, delays, strict=True)
        ]
        header = {key: value for key, value in trace.items() if key != "traceEvents"}
        header |= {"distributedInfo": {"backend": "gloo", "rank": rank, "world_size": count}}
        text = f'{json.dumps(header)[:-1]}, "traceEvents": [{unchanged}, {json.dumps(own)[1:-1]}]}}'
        (folder / f"rank{rank}.pt.trace.json").write_text(text)


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def measure(command: list[str | Path], output: Path) -> Cost:
    """GNU time reports the program's own peak; a child of this process would start from ours."""
    began = time.perf_counter()
    timed = ["/usr/bin/time", "-f", "%M", "-o", output, *command]
    subprocess.run(timed, env=os.environ | {"XPLAINER_WHOLE_HOSTS": "0"}, stdout=subprocess.DEVNULL, check=True)
    return Cost(time.perf_counter() - began, 1024 * int(output.read_text()))


def run(program: Path, environment: dict[str, str], scratch: Path, trials: int) -> bool:
    trace = record(environment, scratch / "job")
    for count in SIZES:
        plant(trace, scratch / f"ranks{count}", count)
    size = (scratch / f"ranks{SIZES[0]}/rank0.pt.trace.json").stat().st_size
    print(f"## Clusters\n\nEach rank: {size / MB:.1f} MB, {len(trace['traceEvents']):,} events.\n")
    print(f"| Command | {' | '.join(f'{count:,} ranks' for count in SIZES)} | Time, at most 12 | Memory, at most 2 |")
    print("|---" * (len(SIZES) + 3) + "|")
    met = True
    for title, words in COMMANDS.items():
        rounds = [
            [measure([program, "report", scratch / f"ranks{count}", *words], scratch / "peak") for count in SIZES]
            for _ in range(trials)
        ]
        costs = [
            Cost(statistics.median(cost.seconds for cost in of_size), max(cost.peak_bytes for cost in of_size))
            for of_size in zip(*rounds, strict=True)
        ]
        slower, larger = costs[2].seconds / costs[1].seconds, costs[2].peak_bytes / costs[0].peak_bytes
        cells = " | ".join(f"{cost.seconds:.2f} s, {cost.peak_bytes / MB:.0f} MB" for cost in costs)
        print(f"| `{title}` | {cells} | {slower:.1f} times | {larger:.2f} times |", flush=True)
        met &= slower <= 12 and larger <= 2
    query = [
        program,
        "query",
        scratch / f"ranks{SIZES[-1]}",
        "select rank from ranks where straggler",
        "--format",
        "json",
    ]
    named = [row["rank"] for row in json.loads(subprocess.run(query, capture_output=True, check=True).stdout)]
    print(f"\nThe slow rank is {SLOW_RANK}; named: {named}.\n")
    return met and named == [SLOW_RANK]
