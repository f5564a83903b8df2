"""Comparing two replies field by field. Rows, nodes and events are paired by what they stand for, not by place."""

import collections
import dataclasses
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any


class _Absent:
    def __repr__(self) -> str:
        return "absent"

    def __bool__(self) -> bool:
        return False


ABSENT: Any = _Absent()

# The columns that tell a table's rows apart: the first set that it has.
ROW_KEYS = [
    ("host_or_device", "operation"),
    ("program_id", "hlo_op_name"),
    ("step", "hlo_module_id", "operation", "include_infeed_outfeed"),
    ("kernel_name", "op_name", "grid_dim", "block_dim"),
    ("rendezvous_name",),
    ("Chip", "Sample", "Counter"),
    ("device", "sample", "node", "name"),
    ("operation",),
    ("opName",),
    ("stepnum",),
]


def by_key(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    seen: collections.Counter[str] = collections.Counter()
    found = {}
    for key, value in pairs:
        found[f"{key}#{seen[key]}" if seen[key] else key] = value
        seen[key] += 1
    return found


def records(table: dict[str, Any]) -> list[dict[str, Any]]:
    ids = [column["id"] for column in table["cols"]]
    rows = [dict(zip(ids, row["c"], strict=False)) for row in table["rows"]]
    return [
        {name: cell.get("v") for name, cell in row.items()}
        | {f"{name}.f": cell["f"] for name, cell in row.items() if "f" in cell}
        for row in rows
    ]


def _table(table: dict[str, Any]) -> dict[str, Any]:
    columns = {column["id"]: column | {"place": i} for i, column in enumerate(table["cols"])}
    key = next((key for key in ROW_KEYS if columns.keys() >= set(key)), ())

    def name(row: dict[str, Any]) -> str:
        return "|".join(str(row[column]).removesuffix(".0") if column != "operation" else row[column] for column in key)

    return {"cols": columns, "rows": by_key((name(row), row) for row in records(table)), "p": table.get("p", {})}


def _trace(trace: dict[str, Any]) -> dict[str, Any]:
    events = [event for event in trace["traceEvents"] if event]
    names = {
        (e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["name"] in ("process_name", "thread_name")
    }
    rows = collections.defaultdict(list)
    for event in events:
        if event["ph"] != "M":
            rows[event["pid"], event.get("tid")].append(event)
    processes: dict[str, Any] = {names[pid, None]: {"pid": pid, "threads": []} for pid, _ in rows}
    for (pid, tid), row in sorted(rows.items(), key=lambda item: min(e.get("ts", 0) for e in item[1])):
        row.sort(key=lambda e: (e.get("ts", 0), -e.get("dur", 0)))
        found = by_key((e["name"], _event(e)) for e in row)
        processes[names[pid, None]]["threads"].append(
            (names.get((pid, tid), "counters"), {"tid": tid, "events": found})
        )
    for process in processes.values():
        process["threads"] = by_key(process["threads"])
    return {key: shaped(value) for key, value in trace.items() if key != "traceEvents"} | {"processes": processes}


def _event(event: dict[str, Any]) -> dict[str, Any]:
    return {"args": {}} | {key: value for key, value in event.items() if key not in ("name", "pid", "tid")}


def _allocator(allocator: dict[str, Any]) -> dict[str, Any]:
    """The lists of live blocks refer to each other by place, so they become one."""

    def block(active: dict[str, str]) -> tuple[str, dict[str, int]]:
        snapshot, special = int(active["snapshotIndex"]), int(active["specialIndex"])
        of = (
            allocator["specialAllocations"][special]
            if snapshot < 0
            else allocator["memoryProfileSnapshots"][snapshot]["activityMetadata"]
        )
        keys = ("tfOpName", "regionType", "dataType", "tensorShape", "allocationBytes", "requestedBytes")
        name = "|".join(of[key] for key in keys).replace("(null)", "")
        return name, {"bytes": int(of["allocationBytes"]) * int(active["numOccurrences"])}

    def moment(snapshot: dict[str, Any]) -> str:
        activity, stats = snapshot["activityMetadata"], snapshot["aggregationStats"]
        return " ".join([activity["memoryActivity"], activity["address"], stats["heapAllocatedBytes"]])

    return {
        "keys": " ".join(sorted(allocator)),
        "profileSummary": allocator["profileSummary"],
        "live": by_key(map(block, allocator["activeAllocations"])),
        "timeline": by_key((moment(each), each) for each in allocator["sampledTimelineSnapshots"]),
    }


def _node_name(node: dict[str, Any]) -> str:
    program = node.get("xla", {}).get("programId", "0")
    return node["name"] if program == "0" else f"{node['name']}@{program}"


def shaped(value: Any) -> Any:
    """Nested dictionaries, with scalars at the ends."""
    if isinstance(value, list):
        return {str(i): shaped(item) for i, item in enumerate(value)}
    if not isinstance(value, dict):
        return value
    if "cols" in value:
        return _table(value)
    if "traceEvents" in value:
        return _trace(value)
    if "activeAllocations" in value:
        return _allocator(value)
    if "hloModules" in value:
        value = value | {"hloModules": by_key((each["planeName"], each) for each in value["hloModules"])}
    if "children" in value:
        value = value | {"children": by_key((_node_name(child), child) for child in value["children"])}
    return {key: shaped(item) for key, item in value.items()}


def computations(text: str) -> dict[str, Any]:
    """HLO text, by computation and line."""
    blocks = [block.splitlines() for block in text.split("\n\n") if block.strip()]
    return by_key((re.split(r" [({]|,", block[0])[0], shaped(block)) for block in blocks)


def count(value: Any) -> int:
    return sum(map(count, value.values())) if isinstance(value, dict) else value is not ABSENT


def same(ours: Any, theirs: Any, tolerance: float = 1e-6) -> bool:
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in (ours, theirs)):
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=1e-9)
    return type(ours) is type(theirs) and ours == theirs


@dataclasses.dataclass(frozen=True)
class Field:
    """One that both have, or a part of a reply that only one has."""

    path: tuple[str, ...]
    ours: Any
    theirs: Any
    our_parents: tuple[dict[str, Any], ...] = dataclasses.field(repr=False)  # the outermost first
    their_parents: tuple[dict[str, Any], ...] = dataclasses.field(repr=False)

    @property
    def agrees(self) -> bool:
        return same(self.ours, self.theirs, 1e-12 if self.path[-1] == "ts" else 1e-6)

    @property
    def size(self) -> int:
        return max(count(self.ours), count(self.theirs))

    @property
    def our_row(self) -> dict[str, Any]:
        return self.our_parents[-1]

    @property
    def their_row(self) -> dict[str, Any]:
        return self.their_parents[-1]


def pair(ours: Any, theirs: Any, path: tuple[str, ...] = (), parents: Any = ((), ())) -> Iterator[Field]:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        yield Field(path, ours, theirs, *parents)
        return
    parents = (*parents[0], ours), (*parents[1], theirs)
    for key in theirs | ours:
        yield from pair(ours.get(key, ABSENT), theirs.get(key, ABSENT), (*path, key), parents)
