"""The figures as Markdown, and whether they meet the targets."""

import statistics
from collections.abc import Iterable, Mapping, Sequence

from bench.trial import Trial

MB = 1_000_000
RESTARTED = "xplainer, restarted"
LEAST_SPEEDUP = {"xprof": 20, "xprof-rs": 2, "json.load": 10, "hta": 20, RESTARTED: 10}
LEAST_ZOOM_SPEEDUP = {"xprof": 10, "xprof-rs": 1}


def memory_budget(file_bytes: int, event_count: int, is_json: bool) -> float:
    return (file_bytes / 2 if is_json else max(1.5 * file_bytes, 40 * event_count)) + 50 * MB


def spread(values: Sequence[float | None], scale: float = 1) -> str:
    """The median, and the range if there is one."""
    known = [value * scale for value in values if value is not None]
    middle = f"{statistics.median(known):.3g}" if known else ""
    return f"{middle} ({min(known):.3g} to {max(known):.3g})" if len(known) > 1 else middle


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def verdicts(targets: Mapping[str, bool]) -> str:
    return "".join(f"- {'Met' if met else 'MISSED'}: {target}.\n" for target, met in targets.items())


def show(title: str, heads: Sequence[str], rows: Iterable[Sequence[object]], targets: Mapping[str, bool]) -> bool:
    print(f"## {title}\n\n{table(heads, rows)}\n{verdicts(targets)}", flush=True)
    return all(targets.values())


def _speedups(
    trials: Mapping[str, Sequence[Trial]], field: str, what: str, least: Mapping[str, int]
) -> dict[str, bool]:
    times = {name: [getattr(trial, field) for trial in runs] for name, runs in trials.items()}
    targets = {}
    for name in [name for name in least if name in times and None not in times[name]]:
        slow, quick = (times["xplainer"], times[name]) if name == RESTARTED else (times[name], times["xplainer"])
        ratio = statistics.median(slow) / statistics.median(quick)
        extremes = f"{min(slow) / max(quick):.1f} to {max(slow) / min(quick):.1f}"
        rival = "cold, after a restart" if name == RESTARTED else name
        targets[f"{what} {ratio:.1f} ({extremes}) times as fast as {rival}; the target is {least[name]}"] = (
            ratio >= least[name]
        )
    return targets


def report(
    trials: Mapping[str, Sequence[Trial]], file_bytes: int, event_count: int, is_json: bool = False
) -> tuple[str, bool]:
    """Returns the text and whether every target is met. Memory is the highest of any trial."""
    peak = {name: max(trial.peak_bytes for trial in runs) for name, runs in trials.items()}
    rows = [
        [
            name,
            spread([trial.overview_seconds for trial in runs]),
            spread([trial.seconds for trial in runs]),
            spread([trial.zoom_seconds for trial in runs], 1000),
            "" if name == RESTARTED else f"{peak[name] / MB:,.0f}",
        ]
        for name, runs in trials.items()
    ]
    budget = memory_budget(file_bytes, event_count, is_json)
    targets = _speedups(trials, "overview_seconds", "the overview", LEAST_SPEEDUP)
    targets |= _speedups(trials, "seconds", "with the timeline", LEAST_SPEEDUP)
    targets |= _speedups(trials, "zoom_seconds", "a zoom", LEAST_ZOOM_SPEEDUP)
    targets[f"{peak['xplainer'] / MB:,.0f} MB; the budget is {budget / MB:,.0f}"] = peak["xplainer"] <= budget
    heads = ["Tool", "Overview, s", "With the timeline, s", "A zoom, ms", "Peak memory, MB"]
    return f"{table(heads, rows)}\n{verdicts(targets)}", all(targets.values())
