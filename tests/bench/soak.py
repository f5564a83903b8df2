"""Mixed load on one server for a long time, with runs that change and do not all fit. Nothing may grow."""

import concurrent.futures
import itertools
import os
import random
import re
import shutil
import socket
import statistics
import time
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

from bench import traces
from bench.cold import OTHER_TOOLS
from bench.report import MB, show
from faults import recordings
from support.program import Server, Xplainer

CLIENTS, PAUSE_SECONDS = 4, 0.05


def _ask(server: Server, dice: random.Random, logs: Path, runs: list[str], tables: list[str]) -> bytes:
    """Returns any failure but the one that touching a file may rightly cause."""
    run = dice.choice(runs)
    requests = [
        ("api/table", {"name": dice.choice(tables)}),
        ("api/tile", {"level": dice.randrange(20, 34), "index": dice.randrange(4), "bands": "0.0,1.0"}),
        ("api/query", {"sql": dice.choice(["select name, count(*) from events group by 1", "select wrong"])}),
        ("api/search", {"text": dice.choice("aeiou")}),
        ("api/event", {"id": dice.randrange(10)}),
        ("api/compare", {"base": dice.choice(runs)}),
        ("api/facts", {}),
        ("api/runs", {}),
        ("data", {"tag": dice.choice([*OTHER_TOOLS.split(), "overview_page"])}),
    ]
    if dice.random() < 0.02:
        os.utime(next(file for file in (logs / run).iterdir() if file.is_file()))
        server.post("api/cancel", run=run)
    if dice.random() < 0.02:
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as client:
            client.sendall(f"GET /data?tag=trace_viewer&run={run} HTTP/1.0\r\n\r\n".encode())
    route, parameters = dice.choice(requests)
    reply = server.get(route, run=run, **parameters)
    return reply.body if reply.status >= 500 and b"changed while it was being read" not in reply.body else b""


def _held(server: Server) -> tuple[float, int]:
    process = Path(f"/proc/{server.process.pid}")
    kilobytes = re.findall(r"VmData:\s+(\d+)", (process / "status").read_text())[0]
    return int(kilobytes) * 1024 / MB, len(list((process / "fd").iterdir()))


def run(xplainer: Xplainer, scratch: Path, minutes: float) -> bool:
    logs = scratch / "soak"
    recordings.unpack(scratch / "suite")
    for number, file in enumerate(sorted((scratch / "suite").rglob("*.xplane.pb"))[::8]):
        (logs / f"small{number}").mkdir(parents=True)
        shutil.copy(file, logs / f"small{number}")
    for number in range(4):
        traces.repeated(traces.trace("jax-short"), 4 + number, logs / f"large{number}")
    variables = {"XPLAINER_MEMORY_MB": "400", "XDG_CACHE_HOME": str(scratch / "cache")}
    with mock.patch.dict(os.environ, variables), xplainer.view(logs) as server:
        runs, tables = server.json("runs"), [it["name"] for it in server.json("api/schema")][:-3]

        def keep_asking(seed: int) -> list[bytes]:
            dice, end, outcomes = random.Random(seed), time.monotonic() + 10, []
            while time.monotonic() < end:
                outcomes.append(_ask(server, dice, logs, runs, tables))
                time.sleep(PAUSE_SECONDS)
            return outcomes

        samples, outcomes = [], []
        with concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients:
            for turn in range(max(round(minutes * 6), 4)):
                outcomes += itertools.chain(*clients.map(keep_asking, range(turn * CLIENTS, (turn + 1) * CLIENTS)))
                samples.append(_held(server))
    quarters = [list(zip(*part, strict=True)) for part in itertools.batched(samples, len(samples) // 4)][:4]
    rows = [
        (i + 1, round(statistics.median(memory)), statistics.median(files))
        for i, (memory, files) in enumerate(quarters)
    ]
    failed = [failure for failure in outcomes if failure]
    targets = {
        "memory in the last quarter is within a tenth of the second's": rows[3][1] <= 1.1 * rows[1][1],
        "so are descriptors": rows[3][2] <= 1.1 * rows[1][2],
        f"{len(failed)} of {len(outcomes):,} requests failed in the server {set(failed) or ''}": not failed,
    }
    return show(f"{minutes:g} minutes of mixed load", ["Quarter", "Memory, MB", "Descriptors"], rows, targets)
