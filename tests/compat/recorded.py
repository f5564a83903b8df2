"""What a trace's file holds, by the tests' own reader. Times are in picoseconds from the timeline's origin."""

import collections
import functools
from pathlib import Path

from support import xspace

WALL_CLOCK_NS = 10**17
ALLOCATIONS = {"MemoryAllocation": "ALLOCATION", "MemoryDeallocation": "DEALLOCATION"}


class Recorded:
    def __init__(self, file: Path) -> None:
        self.planes = xspace.read(file).planes
        self.lines = [line for plane in self.planes for line in plane.lines if line.events]
        self.events = [event for line in self.lines for event in line.events]
        origin_ns = min((line.timestamp_ns for line in self.lines if line.timestamp_ns > WALL_CLOCK_NS), default=0)
        for event in self.events:
            event.start_ps -= 1000 * origin_ns
        self.start_ps = min(event.start_ps for event in self.events)
        self.end_ps = max(event.end_ps for event in self.events)
        self.span_us = (self.end_ps - self.start_ps) / 1e6
        self.allocations = [event for event in self.events if event.name in ALLOCATIONS]
        self.last_step_number = max((event.stats.get("step_num", 0) for event in self.events), default=0)
        self.gpus = [plane for plane in self.planes if plane.name.startswith("/device:GPU")]
        self.streams = [line for plane in self.gpus for line in plane.lines if line.name.startswith("Stream")]
        self.gpu_work = [event for line in self.streams for event in line.events]

    @functools.cached_property
    def edges(self) -> frozenset[int]:
        """Each time at which an event starts or ends."""
        return frozenset(time for event in self.events for time in (event.start_ps, event.end_ps))

    @functools.cached_property
    def by_start(self) -> dict[int, list[xspace.Event]]:
        return grouped(self.events, lambda event: event.start_ps)

    @functools.cached_property
    def by_lower_name(self) -> dict[str, list[xspace.Event]]:
        return grouped(self.events, lambda event: event.name.lower())

    @functools.cached_property
    def bytes_in_use(self) -> frozenset[tuple[int, int]]:
        """After each allocation or free, with its time."""
        return frozenset((event.start_ps, in_use(event)) for event in self.allocations)

    @functools.cached_property
    def allocations_by_op(self) -> dict[str, list[xspace.Event]]:
        return grouped(self.allocations, lambda event: event.stats.get("tf_op"))

    @functools.cached_property
    def by_instruction(self) -> dict[tuple[str, str], list[xspace.Event]]:
        """A GPU's kernels, or a CPU's ops, by their program's id and their instruction's name."""
        events = (event for event in self.gpu_work or self.events if "hlo_op" in event.stats)
        return grouped(events, lambda event: (str(event.stats.get("program_id")), event.stats["hlo_op"]))

    @functools.cached_property
    def program_ids(self) -> set[str]:
        every = (event.metadata_stats | event.stats for event in self.events)
        return {str(stats["program_id"] % 2**64) for stats in every if "program_id" in stats}

    @functools.cached_property
    def by_kernel(self) -> dict[str, list[xspace.Event]]:
        return grouped(self.gpu_work, lambda event: event.name)

    @functools.cached_property
    def marked_steps(self) -> dict[str, xspace.Event]:
        return {f"{event.name} {event.stats['step_num']}": event for event in self.events if "step_num" in event.stats}

    def host_idle_us(self, ops: set[str]) -> float:
        """The gaps between each thread's ops: those that are named here, and compiled ones."""
        idle_ps = 0
        for line in (line for plane in self.planes if plane.name.startswith("/host:") for line in plane.lines):
            events = (e for e in line.events if "hlo_op" in e.stats or {e.name, e.name.rpartition(":")[0]} & ops)
            spans = sorted((event.start_ps, event.end_ps) for event in events)
            busy_until = spans[0][0] if spans else 0
            for start, end in spans:
                idle_ps += max(start - busy_until, 0)
                busy_until = max(busy_until, end)
        return idle_ps / 1e6


def in_use(allocation: xspace.Event) -> int:
    return int(allocation.stats["bytes_allocated"] + allocation.stats["bytes_reserved"])


def grouped(items, key):
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
