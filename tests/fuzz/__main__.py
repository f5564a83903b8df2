"""Fuzzes each parser under ASan and UBSan, and fails allocations, reads and writes in turn. Exits with 1 on a fault."""

import argparse
import concurrent.futures
import os
import re
import subprocess
import sys
from pathlib import Path

from fuzz import mutants, seeds
from support.checkout import ROOT, dev

FOLDER = ROOT / "build/fuzz"
BIN = ROOT / "build/sanitize/bin"
PROGRAMS = dict.fromkeys(seeds.SIGNS, "fuzz_traces") | {
    name: f"fuzz_{name}" for name in ("cache", "config", "requests")
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", choices=[*PROGRAMS, "faults", []], help="default: all")
    parser.add_argument(
        "--seconds", type=int, help="for each, adding to a corpus that is kept (default: a short, seeded run)"
    )
    parser.add_argument("--mutants", type=int, default=100, help="at least, for each, in the short run (default 100)")
    parser.add_argument("--faults", type=int, default=1, help="seeds of each format to fail calls on (default 1)")
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), help="programs to run at once (default: one a core)"
    )
    return parser.parse_args()


def run(name: str, *command: object) -> bool:
    environment = os.environ | {"XPLAINER_FUZZ_LOGDIR": str(seeds.FOLDER / "logdir"), "TMPDIR": "/dev/shm"}
    environment |= {"ASAN_OPTIONS": "allocator_may_return_null=1", "UBSAN_OPTIONS": "print_stacktrace=1"}
    environment |= {f"XDG_{what}_HOME": str(FOLDER / "home") for what in ("CACHE", "CONFIG", "DATA")}
    result = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, errors="replace")
    ends = re.findall(r"^Done .*|\d+ faults$", result.stderr + result.stdout, re.MULTILINE)
    print(
        f"{name}: {', '.join(ends)}" if result.returncode == 0 else f"{name} FAILED\n{result.stderr[-9000:]}",
        flush=True,
    )
    return result.returncode == 0


def fuzz(name: str, seconds: int | None, mutant_count: int) -> bool:
    corpus = FOLDER / ("corpus" if seconds else "short") / name
    if seconds:
        corpus.mkdir(parents=True, exist_ok=True)
    else:
        mutants.write(seeds.FOLDER / name, corpus, mutant_count)
    # The short run chooses no inputs, so it need not spend a third of its time on weighing them.
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=0", "-entropic=0"]
    flags = ["-timeout=60", "-rss_limit_mb=3000", f"-artifact_prefix={FOLDER}/{name}-", *length]
    return run(name, BIN / PROGRAMS[name], *flags, corpus, seeds.FOLDER / name)


def middling(folder: Path, count: int) -> list[Path]:
    """Evenly spaced by size."""
    files = sorted(folder.iterdir(), key=lambda file: (file.stat().st_size, file.name))
    return sorted({files[(2 * i + 1) * len(files) // (2 * count)] for i in range(count)})


def main() -> int:
    arguments = parse_arguments()
    dev("build", "sanitize")
    seeds.complete()
    names = arguments.names or [*PROGRAMS, "faults"]
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        results = [pool.submit(fuzz, name, arguments.seconds, arguments.mutants) for name in names if name in PROGRAMS]
        for name in seeds.SIGNS if "faults" in names and arguments.faults else []:
            files = middling(seeds.FOLDER / name, arguments.faults)
            results.append(pool.submit(run, f"faults in {name}", BIN / "faults", *files))
    return not all(result.result() for result in results)


sys.exit(main())
