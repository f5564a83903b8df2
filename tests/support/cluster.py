"""Jobs of many ranks, as PyTorch's traces: simulated ones whose truth is known, and copies of a real one."""

import dataclasses
import gzip
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support.trace_events import Event, slice_event, write_trace

EPOCH_NS = 1_700_000_000_500_000_000
WORK_US, TRANSFER_US, ELEMENTS = 20_000, 2_000, 1_000_000


@dataclasses.dataclass
class Job:
    """Each step, every rank works and then joins one all-reduce on its GPU for each entry of `groups`."""

    ranks: int
    steps: int = 6
    extra_us: Callable[[int, int], float] = lambda rank, step: 0
    extra_name: str | None = "augment"  # None leaves that time unrecorded
    groups: tuple[Callable[[int], int], ...] = (lambda rank: 0,)  # each maps a rank to its group
    clock_us: Callable[[int], float] = lambda rank: 0

    def events(self) -> list[list[Event]]:
        traces: list[list[Event]] = [[] for _ in range(self.ranks)]
        now = [1000.0] * self.ranks
        for step in range(self.steps):
            starts = list(now)
            for rank, trace in enumerate(traces):
                extra = self.extra_us(rank, step)
                if extra and self.extra_name:
                    trace.append(slice_event(self.extra_name, now[rank], extra, cat="user_annotation"))
                now[rank] += extra
                trace.append(slice_event("aten::mm", now[rank], 10, cat="cpu_op"))
                trace.append(kernel("gemm", now[rank], WORK_US))
                now[rank] += WORK_US
            for level, group_of in enumerate(self.groups):
                members: dict[int, list[int]] = {}
                for rank in range(self.ranks):
                    members.setdefault(group_of(rank), []).append(rank)
                for group, ranks in members.items():
                    end = max(now[rank] for rank in ranks) + TRANSFER_US
                    for rank in ranks:
                        traces[rank].append(all_reduce(now[rank], end, f"{level}.{group}", len(ranks)))
                        now[rank] = end
            for trace, start, end in zip(traces, starts, now, strict=True):
                trace.append(slice_event(f"ProfilerStep#{step}", start, end - start, cat="user_annotation"))
        return traces

    def write(self, folder: Path, edit: Callable[[int, list[Event]], object] = lambda rank, events: None) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        for rank, events in enumerate(self.events()):
            edit(rank, events)
            write_trace(
                folder / f"rank{rank}.pt.trace.json",
                [event | {"ts": event["ts"] + self.clock_us(rank)} for event in events],
                schemaVersion=1,
                baseTimeNanoseconds=EPOCH_NS,
                host_name=f"node{rank // 2}",
                distributedInfo={"backend": "nccl", "rank": rank, "world_size": self.ranks},
            )
        return folder


def kernel(name: str, start: float, duration: float, **args: object) -> Event:
    return slice_event(name, start, duration, cat="kernel", pid=0, tid=7, args={"device": 0, "stream": 7, **args})


def all_reduce(start: float, end: float, group: str, size: int) -> Event:
    args = {"Collective name": "allreduce", "In msg nelems": ELEMENTS, "Out msg nelems": ELEMENTS, "dtype": "BFloat16"}
    args |= {"Process Group Name": group, "Group size": size}
    return kernel("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", start, end - start, **args)


def read_trace(path: Path) -> dict[str, Any]:
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def copy_with_clock(source: Path, target: Path, rank: int, ahead_us: int) -> Path:
    """Copies a run's PyTorch traces, with one rank's clock ahead."""
    target.mkdir()
    for path in source.rglob("*.pt.trace.json*"):
        trace = read_trace(path)
        for event in trace["traceEvents"] if trace["distributedInfo"]["rank"] == rank else []:
            if "ts" in event:
                event["ts"] += ahead_us
        (target / path.name.removesuffix(".gz")).write_text(json.dumps(trace))
    return target
