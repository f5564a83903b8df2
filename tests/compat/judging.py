"""Our replies about one trace against XProf's."""

import collections
import dataclasses
from collections.abc import Iterator
from typing import Any

from compat.allowed import number
from compat.bounds import Bounds, leaves
from compat.differences import Rule, rule_for
from compat.fields import ABSENT, Field, pair
from compat.recorded import Recorded


@dataclasses.dataclass
class Judgement:
    counts: collections.Counter[Rule | None] = dataclasses.field(default_factory=collections.Counter)  # None: agree
    faults: list[str] = dataclasses.field(default_factory=list)
    allowed: list[tuple[Rule, Field]] = dataclasses.field(default_factory=list)


def faults_of(field: Field, rule: Rule | None, bounds: Bounds) -> list[str]:
    if not rule:
        return [f"{'/'.join(field.path)}: ours {field.ours!r:.200}, XProf's {field.theirs!r:.200}"]
    if rule.is_bound or field.ours is ABSENT:
        return []
    return list(bounds.breaches(field.ours, field.path, field.our_parents))


def judge(ours: dict[str, Any], theirs: dict[str, Any], recorded: Recorded) -> Judgement:
    bounds, judgement = Bounds(ours, theirs, recorded), Judgement()
    for field in pair(ours, theirs):
        if field.agrees:
            judgement.counts[None] += field.size
            continue
        rule = rule_for(field)
        if faults := faults_of(field, rule, bounds):
            judgement.faults += faults
        else:
            judgement.counts[rule] += field.size
            judgement.allowed.append((rule, field))
    return judgement


def changed(value: Any, to: float) -> Any:
    """A number in the form of `value`, which may be text."""
    return f"{to}{'%' * value.endswith('%')}" if isinstance(value, str) else to


def wrong_values_that_pass(judgement: Judgement, recorded: Recorded, wrong: float) -> Iterator[str]:
    """Puts `wrong` in one number of each name that each rule allowed, and lists those that still pass."""
    tried = set()
    for rule, field in judgement.allowed:
        for path, value, parents in leaves(field.ours, field.path, field.our_parents):
            if (rule, path[0], path[-1]) in tried or number(value) is None:
                continue
            tried.add((rule, path[0], path[-1]))
            parents[-1][path[-1]] = changed(value, wrong)
            try:
                planted = dataclasses.replace(field, ours=field.our_row[field.path[-1]])
                bounds = Bounds(field.our_parents[0], field.their_parents[0], recorded)
                rule_now = rule_for(planted)
                if rule_now and (rule_now.is_bound or not any(bounds.breaches(parents[-1][path[-1]], path, parents))):
                    yield f"{rule.name}: {'/'.join(path)}"
            finally:
                parents[-1][path[-1]] = value
