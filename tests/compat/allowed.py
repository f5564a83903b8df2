"""Sets of the values that a field may have, for `in`."""

import dataclasses
import re
from typing import Any

NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?%?")


def number(value: Any) -> float | None:
    """XProf's shapes hold many numbers as text."""
    if isinstance(value, str) and NUMBER.fullmatch(value):
        return int(value) if value.lstrip("-").isdigit() else float(value.removesuffix("%"))
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


@dataclasses.dataclass(frozen=True)
class Between:
    low: float
    high: float

    def __contains__(self, value: Any) -> bool:
        found = number(value)
        return found is not None and self.low - abs(self.low) * 1e-5 - 1e-9 <= found <= self.high * (1 + 1e-5) + 1e-9


def about(value: float, margin: float = 0) -> Between:
    return Between(value - margin, value + margin)


def rounded(value: float) -> Between:
    """As text with one decimal."""
    return about(value, 0.05)


@dataclasses.dataclass(frozen=True)
class Matching:
    pattern: str

    def __contains__(self, value: Any) -> bool:
        return bool(re.fullmatch(self.pattern, value))


@dataclasses.dataclass(frozen=True)
class Times:
    """In microseconds after `origin_ps`. The viewer gives an instant a picosecond."""

    times_ps: frozenset[int] = dataclasses.field(repr=False)
    origin_ps: int

    def __contains__(self, value: float) -> bool:
        time = self.origin_ps + round(value * 1e6)
        return value >= 0 and not self.times_ps.isdisjoint((time, time - 1))


@dataclasses.dataclass(frozen=True)
class Stats:
    """Stats of the file, which a reply shows as text."""

    values: list[Any]

    def __contains__(self, value: Any) -> bool:
        found = number(value)
        if any(found in about(each) for each in self.values if isinstance(each, float)):
            return True
        # An id may be shown with or without its sign.
        return value in self.values or found % 2**64 in [each % 2**64 for each in self.values if isinstance(each, int)]


@dataclasses.dataclass(frozen=True)
class Subset:
    """Of pairs of a time and a value. A reply gives the times in microseconds."""

    known: frozenset[tuple[int, int]] = dataclasses.field(repr=False)

    def __contains__(self, pairs: Any) -> bool:
        return all((round(time * 1e6), value) in self.known for time, value in pairs)
