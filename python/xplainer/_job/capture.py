"""What Python knows of an open capture."""

from typing import NamedTuple


class Capture(NamedTuple):
    folder: str
    host: str
    sources: int  # a bit for each one that it hears
    options: dict[str, str]
    is_direct: bool  # asked of this very process

    def hears(self, source: int) -> bool:
        return bool(self.sources >> source & 1)

    def number(self, option: str) -> float:
        """0 if the option is not set."""
        return float(self.options[option] or 0)
