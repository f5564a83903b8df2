"""Traces with very much of one thing. Each function writes one with `count` of it, and returns its path."""

import json
from pathlib import Path

from support.xspace import encode_field


def _json(folder: Path, events, name: str = "a.trace.json") -> Path:
    (folder / name).write_text(json.dumps({"traceEvents": list(events)}))
    return folder / name


def _slice(name: str, ts: int, dur: int = 1, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts + 1, "dur": dur} | more


def _xspace(folder: Path, *planes: bytes) -> Path:
    (folder / "a.xplane.pb").write_bytes(b"".join(encode_field(1, plane) for plane in planes))
    return folder / "a.xplane.pb"


def _named(field: int, id: int, name: str) -> bytes:
    return encode_field(field, encode_field(1, id) + encode_field(2, encode_field(1, id) + encode_field(2, name)))


def _event(start: int, duration: int, *stats: bytes) -> bytes:
    return encode_field(4, encode_field(1, 1) + encode_field(2, start) + encode_field(3, duration) + b"".join(stats))


def _stat(field: int, id: int, value: int) -> bytes:
    return encode_field(field, encode_field(1, id) + encode_field(4, value))


def _plane(name: str, events: list[bytes], event_name: str = "a:MatMul", stats: tuple[str, ...] = ()) -> bytes:
    names = _named(4, 1, event_name) + b"".join(_named(5, id, stat) for id, stat in enumerate(stats, 1))
    return encode_field(2, name) + encode_field(3, b"".join(events)) + names


def nested(folder, count):
    return _xspace(folder, _plane("/host:CPU", [_event(i * 1000, 2000 * (count - i)) for i in range(count)]))


def overlapping(folder, count):
    return _xspace(folder, _plane("/host:CPU", [_event(i * 1000, 1000 * count) for i in range(count)]))


def overlapping_kernels(folder, count):
    return _xspace(folder, _plane("/device:GPU:0", [_event(i * 1000, 1000 * count) for i in range(count)]))


def linked_in_a_ring(folder, count):
    ends = [[_stat(4, 1, i), _stat(4, 2, (i + 1) % count), _stat(4, 3, 1), _stat(4, 4, 1)] for i in range(count)]
    events = [_event(i * 1000, 500, *ends[i]) for i in range(count)]
    return _xspace(folder, _plane("/host:CPU", events, stats=("_p", "_c", "_pt", "_ct")))


def steps(folder, count):
    events = [_event(i * 1000, 500, _stat(4, 1, i)) for i in range(count)]
    return _xspace(folder, _plane("/host:CPU", events, "train", ("step_num",)))


def devices(folder, count):
    return _xspace(folder, *(_plane(f"/device:GPU:{i}", [_event(i, 1000)]) for i in range(count)))


def allocators(folder, count):
    events = [_event(i, 0, _stat(4, 1, i), _stat(4, 2, 8)) for i in range(count)]
    return _xspace(folder, _plane("/host:CPU", events, "MemoryAllocation", ("index_on_host", "bytes_allocated")))


def facts(folder, count):
    plane = _plane("/host:CPU", [_event(0, 1)], stats=tuple(f"fact{i}" for i in range(count)))
    return _xspace(folder, plane + b"".join(_stat(6, i + 1, i) for i in range(count)))


def names(folder, count):
    return _json(folder, (_slice(f"scope{i}/op", 2 * i) for i in range(count)))


def threads(folder, count):
    return _json(folder, (_slice("a", i, tid=i) for i in range(count)))


def processes(folder, count):
    return _json(folder, (_slice("a", i, pid=i) for i in range(count)))


def counters(folder, count):
    return _json(folder, ({"ph": "C", "name": f"c{i}", "pid": 1, "ts": 1, "args": {"value": i}} for i in range(count)))


def slices_that_never_end(folder, count):
    begun = [{"ph": "b", "name": f"a{i % 9}", "pid": 1, "tid": 1, "id": 1, "ts": i + 1} for i in range(count // 2)]
    return _json(folder, begun + [it | {"ph": "e", "name": "other", "ts": count} for it in begun])


def letters_in_a_name(folder, count):
    return _json(folder, (_slice("a" * count, 2 * i) for i in range(3)))


def scopes_in_a_name(folder, count):
    return _xspace(folder, _plane("/host:CPU", [_event(0, 1000)], "a/" * count + "op:MatMul"))


def brackets(folder, count):
    path = _json(folder, [_slice("a", 0, args={"deep": "HERE"})])
    path.write_text(path.read_text().replace('"HERE"', "[" * count + "]" * count))
    return path
