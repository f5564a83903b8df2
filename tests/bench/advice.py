"""Whether the advice finds planted faults, and predicts what fixing them saves."""

from pathlib import Path

from faults import recordings
from faults.record import record
from faults.suite import FAULTS, judge
from support.program import Xplainer


def run(program: Path, environment: dict[str, str], scratch: Path, names: list[str], keep: bool) -> bool:
    faults = [fault for fault in FAULTS if not names or str(fault) in names]
    print("| Program | Planted | First advice | Estimated | Measured | Twin gets it |\n|---|---|---|---|---|---|")
    verdicts, savings = [], {}
    for fault in faults:
        savings[str(fault)] = measured = record(fault, scratch / str(fault), environment)
        verdict = judge(Xplainer(program), fault, scratch / str(fault), measured)
        estimate = "" if verdict.estimate is None else f"{verdict.estimate:.0f}%"
        twin = "yes" if verdict.twin_gets_it else "no"
        print(f"| {fault} | {fault.cause} | {verdict.first} | {estimate} | {measured:.0f}% | {twin} |", flush=True)
        verdicts.append(verdict)
    named, close, twins = (sum(getattr(v, key) for v in verdicts) for key in ("is_named", "is_close", "twin_gets_it"))
    print(
        f"\nOf {len(faults)}: {named} named first, {close} estimated within a quarter, {twins} twins given that advice."
    )
    if keep:
        recordings.save(scratch, savings)
    return 16 * named >= 15 * len(faults) and 16 * close >= 12 * len(faults) and not twins
