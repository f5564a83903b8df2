"""Whether `diff --fail-over 5` passes two runs of one program, and fails a run with a planted slowdown."""

import json
import subprocess
from pathlib import Path

from support.checkout import env_python
from support.program import Xplainer

PAIRS, SLOWED_PAIRS = 20, 5


def run(xplainer: Xplainer, environment: dict[str, str], scratch: Path) -> bool:
    def record(name: str, *extra: float) -> Path:
        command = [env_python("pytorch"), Path(__file__).parent / "jobs/twice.py", scratch / name, *map(str, extra)]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return scratch / name

    def step_us(logdir: Path) -> float:
        return xplainer.table(logdir, "summary")[0]["step_median_us"]

    base, passed, changes, caught = record("base"), 0, [], 0
    for pair in range(PAIRS):
        new = record(f"same{pair}")
        passed += xplainer.run("diff", base, new, "--fail-over", 5).returncode == 0
        changes.append(100 * (step_us(new) / step_us(base) - 1))
        base = new
        if pair < SLOWED_PAIRS:
            slowed = record(f"slowed{pair}", 0.2 * step_us(base) / 1e6)
            result = xplainer.run("diff", base, slowed, "--fail-over", 5, "--format", "json")
            caught += result.returncode == 1 and json.loads(result.stdout)[0]["name"] == "augment"
    print(
        f"{passed} of {PAIRS} pairs of one program pass; their medians differ by {min(changes):+.0f}% to "
        f"{max(changes):+.0f}%. {caught} of {SLOWED_PAIRS} slowdowns of 20% fail, with the slowed op first."
    )
    return passed >= PAIRS - 1 and caught == SLOWED_PAIRS
