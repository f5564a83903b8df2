"""What the collector costs the job that it watches."""

import dataclasses
import json
import math
import mmap
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.report import MB
from support import xspace
from support.checkout import ROOT, env_python

JOBS = Path(__file__).with_name("jobs")
SPANS_A_SECOND = 2_500_000  # a pace that the writer can keep to for ever


@dataclasses.dataclass(frozen=True)
class Sizes:
    spans: int = 10_000_000  # and ten times as many
    python_rounds: int = 25
    steps_a_block: int = 40
    pairs_at_l0: int = 80
    other_pairs: int = 8
    events_at_stop: int = 200_000


SMALL = Sizes(spans=200_000, python_rounds=3, steps_a_block=3, pairs_at_l0=2, other_pairs=2, events_at_stop=5_000)


@dataclasses.dataclass(frozen=True)
class Writer:
    """What the writer says of itself, summed over the captures in a logdir."""

    dropped: int
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.dropped:,} dropped, writer's CPU {self.cpu_seconds:.2f} s"


def small_planes(file: Path) -> Iterator[xspace.Plane]:
    """Steps over the others, which may be gigabytes."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as data:
        at = 0
        while at < len(data):
            start, size, shift = at, 0, 0
            while True:  # each field of an XSpace has a tag of one byte, and then a length
                at += 1
                size, shift = size | (data[at] & 0x7F) << shift, shift + 7
                if data[at] < 0x80:
                    break
            at += 1 + size
            if size < 4096:
                yield from xspace.decode(data[start:at]).planes


def writer_of(logdir: Path) -> Writer:
    files = logdir.rglob("*.xplane.pb")
    stats = [plane.stats for file in files for plane in small_planes(file) if "writer_cpu_ns" in plane.stats]
    assert stats, f"no file in {logdir} states the writer's cost"
    return Writer(sum(s["dropped_records"] for s in stats), sum(s["writer_cpu_ns"] for s in stats) / 1e9)


def slowdown(pairs: Sequence[Sequence[float]]) -> tuple[float, float, float]:
    """From pairs of plain and profiled times: the percent slower, and its 95% confidence interval."""
    logs = [math.log(profiled / plain) for plain, profiled in pairs]
    margin = student_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    middle, low, high = (100 * math.expm1(statistics.fmean(logs) + shift) for shift in (0, -margin, margin))
    return middle, low, high


def student_t(freedom: int) -> float:
    """The 97.5th percentile: exact for one or two degrees of freedom, and then by Fisher's expansion."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 * math.sqrt(2 / (1 - 0.95**2))
    z = statistics.NormalDist().inv_cdf(0.975)
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


class Section:
    """Each measure prints its figures, and whether they meet their target with no event dropped."""

    def __init__(self, packages: Path, libraries: Path, scratch: Path, sizes: Sizes) -> None:
        self.packages, self.libraries, self.scratch, self.sizes = packages, libraries, scratch, sizes
        self.all_met = True

    def run(self) -> bool:
        for measure in self.c_spans, self.python_spans, self.stopping, self.keras_steps:
            measure()
        return self.all_met

    def judge(self, met: bool, figures: str, *writers: Writer) -> None:
        met = met and not any(writer.dropped for writer in writers)
        self.all_met &= met
        print(f"- {'Met' if met else 'MISSED'}: {figures} ({'; '.join(map(str, writers))}).", flush=True)

    def python_job(self, env: str, name: str, *arguments: int) -> tuple[Any, Path]:
        logdir = self.scratch / name
        variables = os.environ | {"PYTHONPATH": str(self.packages), "TF_CPP_MIN_LOG_LEVEL": "2"}
        command = [env_python(env), JOBS / f"{name}.py", logdir, *map(str, arguments)]
        result = subprocess.run(command, env=variables, capture_output=True, text=True)
        if result.returncode:
            raise SystemExit(result.stderr)
        return json.loads(result.stdout), logdir

    def c_job(self, count: int) -> tuple[list[list[float]], int, Writer]:
        logdir = self.scratch / "spans_logs"
        command = [self.scratch / "spans", logdir, str(count), str(SPANS_A_SECOND)]
        *bursts, peak = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
        writer = writer_of(logdir)
        shutil.rmtree(logdir)
        return [[float(time) for time in burst.split()] for burst in bursts], int(peak), writer

    def c_spans(self) -> None:
        flags = [f"-I{ROOT}/collectors/include", f"-L{self.libraries}", f"-Wl,-rpath,{self.libraries}", "-lxplainer"]
        subprocess.run(["cc", "-O2", JOBS / "spans.c", "-o", self.scratch / "spans", *flags], check=True)
        count = self.sizes.spans
        (bursts, peak, writer), (_, long_peak, long_writer) = self.c_job(count), self.c_job(10 * count)
        reads, span = map(statistics.median, zip(*bursts, strict=True))
        figures = f"a C span costs {span:.1f} ns, {span / reads:.2f} times two reads of the cycle counter"
        self.judge(span <= 2 * reads, f"{figures}; the target is 2", writer)
        # How far the writer falls behind at its worst differs from run to run.
        figures = f"{10 * count:,} spans take {long_peak / MB:.1f} MB, and {count:,} take {peak / MB:.1f}"
        self.judge(long_peak <= peak + MB, f"{figures}; the target is no more, to within 1 MB", long_writer, writer)

    def python_spans(self) -> None:
        rounds, logdir = self.python_job("jax", "python_spans", self.sizes.python_rounds)
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        figures = f"a Python span costs {ours:.0f} ns, {ours / theirs:.2f} of TraceAnnotation's {theirs:.0f}"
        self.judge(ours <= theirs / 2, f"{figures}; the target is 0.5", writer_of(logdir))

    def stopping(self) -> None:
        rounds, logdir = self.python_job("pytorch", "stopping", self.sizes.events_at_stop)
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        figures = f"stopping after {self.sizes.events_at_stop:,} events takes {ours * 1000:.0f} ms"
        share = f"{ours / theirs:.3f} of torch.profiler's {theirs * 1000:,.0f} before it exports"
        self.judge(ours < theirs / 10, f"{figures}, {share}; the target is under 0.1", writer_of(logdir))

    def keras_steps(self) -> None:
        sizes = self.sizes
        pairs, logdir = self.python_job(
            "tensorflow", "keras_steps", sizes.steps_a_block, sizes.pairs_at_l0, sizes.other_pairs
        )
        writers = {name: writer_of(logdir / name) for name in pairs if (logdir / name).exists()}
        middle, low, high = slowdown(pairs["L0"])
        figures = f"at L0 a Keras step is {middle:+.2f}% slower, with 95% confidence {low:+.2f} to {high:+.2f}"
        doubt = ", which that does not settle" if low < 1 <= high else ""
        self.judge(middle < 1, f"{figures}; the target is under 1{doubt}", writers["L0"])
        self.all_met &= not any(writer.dropped for writer in writers.values())
        print("\n| Profiler | Pairs of blocks | Plain step, ms | Slower, % | 95% confidence | Collector |")
        print("|---|--:|--:|--:|--:|---|")
        for name, times in pairs.items():
            middle, low, high = slowdown(times)
            plain = statistics.median(plain for plain, _ in times) * 1000
            cells = (
                name,
                len(times),
                f"{plain:.2f}",
                f"{middle:+.2f}",
                f"{low:+.2f} to {high:+.2f}",
                writers.get(name, ""),
            )
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
