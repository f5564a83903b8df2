"""libxplainer as its users meet it: a shared library, a header, and files that XProf opens."""

import ctypes
import mmap
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import xspace
from support.checkout import ROOT

INCLUDE = ROOT / "collectors/include"
MIB = 2**20
GLIBC = re.compile(r"libc\.so|libpthread\.so|librt\.so|ld-linux")


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def exports(library: Path, version: str = "") -> set[str]:
    symbols = [line.split() for line in output("nm", "--dynamic", "--defined-only", library).splitlines()]
    return {
        name.split("@")[0] for _, kind, name in symbols if kind != "A" and version in name
    }  # "A" is a version's name


def test_exports_are_the_headers_functions(library: Path) -> None:
    declared = set(re.findall(r"\b(xp_\w+)\(", (INCLUDE / "xplainer.h").read_text()))
    assert exports(library, "@XPLAINER_0") == declared
    assert all(name.startswith(("xp_", "InitializeInjection")) for name in exports(library))
    assert "Library soname: [libxplainer.so.0]" in output("readelf", "--dynamic", library)


def test_the_hook_exports_one_function(hook: Path) -> None:
    assert exports(hook) == {"TF_InitProfiler"}


def test_both_need_only_glibc_and_stay_loaded(library: Path, hook: Path) -> None:
    for file in library, hook:
        dynamic = output("readelf", "--dynamic", file)
        assert [name for name in re.findall(r"Shared library: \[(.*)]", dynamic) if not GLIBC.match(name)] == []
        assert "NODELETE" in dynamic
        assert [line for line in output("nm", "--dynamic", file).splitlines() if re.search(" U [^@]*$", line)] == []


@pytest.fixture(scope="module")
def example(library: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The file that the manual's example writes."""
    folder = tmp_path_factory.mktemp("example")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    linking = [f"-I{INCLUDE}", f"-L{library.parent}", f"-Wl,-rpath,{library.parent}", "-lxplainer"]
    output("cc", *strict, ROOT / "docs/examples/capture.c", *linking, "-o", folder / "capture")
    subprocess.run([folder / "capture", folder / "logs"], env={"API_KEY": "hunter2"}, check=True)
    (file,) = folder.glob("logs/plugins/profile/*/*")
    return file


def test_the_file_describes_the_machine_and_not_the_environment(example: Path) -> None:
    facts = xspace.read(example).plane("/host:CPU counters").stats
    assert facts["cpu_count"] == os.cpu_count()
    assert re.search(rf"MemTotal: +{facts['memory_bytes'] // 1024} kB", Path("/proc/meminfo").read_text())
    assert f'"{facts["xplainer_version"]}"' in (ROOT / "python/xplainer/__init__.py").read_text()
    assert not re.search(b"API_KEY|hunter2", example.read_bytes())


def test_xprof_opens_the_example(example: Path, xprof: Callable[..., dict[str, Any]]) -> None:
    space = xspace.read(example)
    tools = xprof(example, "trace_viewer@", "overview_page", "memory_profile")

    drawn = tools["trace_viewer@"]["traceEvents"]
    fits_us = [event["dur"] for event in drawn if event["name"] == "fit"]
    assert fits_us == pytest.approx([event.duration_ps / 1e6 for event in space.events("fit")])
    counters = {event["name"]: len(event["entries"]) for event in drawn if event["ph"] == "C"}
    assert counters == {name: len(samples) for name, samples in space.counters().items()}
    assert counters["Mean"] == len(fits_us) == 5

    steps_ms = {row["c"][0]["v"]: row["c"][-1]["v"] for row in tools["overview_page"][1]["rows"]}
    trains = space.events("train")
    assert steps_ms == pytest.approx({f"train {i}": trains[i].duration_ps / 1e9 for i in range(5)})

    memory = tools["memory_profile"]["memoryProfilePerAllocator"]["batches"]
    assert int(memory["profileSummary"]["peakStats"]["heapAllocatedBytes"]) == 4 * MIB
    (at_peak,) = (snapshot["activityMetadata"] for snapshot in memory["memoryProfileSnapshots"])
    assert (at_peak["tfOpName"], at_peak["tensorShape"]) == ("load", "[1048576]")


@contextmanager
def capturing(library: Path, logdir: Path) -> Iterator[ctypes.CDLL]:
    collector = ctypes.CDLL(str(library))
    collector.xp_capture_start.restype = ctypes.c_void_p
    collector.xp_capture_stop.restype = ctypes.c_bool
    capture = collector.xp_capture_start((ctypes.c_char_p * 3)(b"logdir", bytes(logdir), None))
    assert capture
    try:
        yield collector
    finally:
        assert collector.xp_capture_stop(ctypes.c_void_p(capture))


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
NAME = TEXT.map(lambda text: "x" + text)
ARGUMENTS = st.dictionaries(NAME, st.integers(-(2**63) + 1, 2**63 - 1) | st.floats(-1e300, 1e300) | TEXT, max_size=3)
SPANS = st.recursive(st.just([]), lambda inner: st.lists(st.tuples(NAME, ARGUMENTS, inner), min_size=1, max_size=4))


def record(collector: ctypes.CDLL, spans: list, depth: int = 0) -> Iterator[tuple[str, int, dict]]:
    collector.xp_span_begin.restype = ctypes.c_uint64
    for name, arguments, children in spans:
        span = ctypes.c_uint64(collector.xp_span_begin(name.encode()))
        for key, value in arguments.items():
            if isinstance(value, str):
                collector.xp_arg_string(span, key.encode(), value.encode())
            elif isinstance(value, int):
                collector.xp_arg_int(span, key.encode(), ctypes.c_int64(value))
            else:
                collector.xp_arg_double(span, key.encode(), ctypes.c_double(value))
        yield name, depth, arguments
        yield from record(collector, children, depth + 1)
        collector.xp_span_end(span)


@given(spans=SPANS.filter(bool))
def test_any_spans_and_arguments_read_back_equal(library, xplainer, tmp_path_factory, spans) -> None:
    logs = tmp_path_factory.mktemp("logs")
    with capturing(library, logs) as collector:
        written = list(record(collector, spans))
    arguments = [  # JSON has the largest integers as strings
        (event, key, int(value) if kind == "integer" else value)
        for event, key, value, kind in xplainer.tuples(logs, "select event_id, key, value, typeof(value) from args")
    ]
    assert written == [
        (name, depth, {key: value for owner, key, value in arguments if owner == event})
        for event, name, depth in xplainer.tuples(logs, "select id, name, depth from events order by start_ps")
    ]


def counter(logdir: Path, name: str) -> list[xspace.Event]:
    (file,) = logdir.rglob("*.xplane.pb")
    return xspace.read(file).counters()[name]


def integral(samples: list[xspace.Event], unit: str) -> float:
    """A rate summed over time in seconds."""
    return float(sum(a.stats[unit] * (b.start_ps - a.start_ps) / 1e12 for a, b in pairwise(samples)))


def test_process_cpu_adds_up_to_a_planted_burn(library: Path, tmp_path: Path) -> None:
    with capturing(library, tmp_path):
        time.sleep(0.1)
        until = time.thread_time() + 0.2
        while time.thread_time() < until:
            pass
        time.sleep(0.1)
    samples = counter(tmp_path, "Process CPU")
    assert integral(samples, "percent") / 100 == pytest.approx(0.2, rel=0.05)
    assert samples[-1].stats["percent"] < 50
    assert all(0 <= sample.stats["percent"] <= 100 for sample in counter(tmp_path, "Machine CPU"))


def test_memory_and_disk_show_a_planted_write(library: Path, tmp_path: Path) -> None:
    def written() -> int:
        return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["write_bytes"])

    with mmap.mmap(-1, 32 * MIB, mmap.MAP_PRIVATE) as block, capturing(library, tmp_path):
        before = written()
        for _ in range(32):
            block.write(b"x" * MIB)
        (tmp_path / "data").write_bytes(block)
        expected = written() - before  # 32 MiB on a disk, and nothing on a file system in memory
    memory = counter(tmp_path, "Process memory")
    assert memory[-1].stats["bytes"] - memory[0].stats["bytes"] == pytest.approx(32 * MIB, abs=4 * MIB)
    assert integral(counter(tmp_path, "Process disk write"), "bytes_per_second") == pytest.approx(expected)
