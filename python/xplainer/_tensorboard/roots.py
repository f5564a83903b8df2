"""The folders that TensorBoard was told to show."""

import dataclasses
import os
import re
from pathlib import Path

_URL = re.compile(r"([a-zA-Z][\w+.-]*::)*[a-zA-Z][\w+.-]*://")


@dataclasses.dataclass(frozen=True)
class Root:
    location: str
    name: str = ""  # goes before the names of its runs

    @property
    def is_remote(self) -> bool:
        return bool(_URL.match(self.location)) and not self.location.startswith("file://")

    def server_arguments(self) -> list[str]:
        path = self.location
        if not self.is_remote:
            path = os.path.realpath(Path(path.removeprefix("file://")).expanduser())
        return [self.name, path]


def parse_roots(logdir: str, logdir_spec: str) -> list[Root]:
    """Reads the two flags as TensorBoard does: only the second has commas between folders, and `name:` before one."""
    if logdir:
        return [Root(logdir)]
    return [_parse_entry(entry) for entry in logdir_spec.split(",") if entry]


def _parse_entry(entry: str) -> Root:
    name, colon, location = entry.partition(":")
    if colon and not entry.startswith("/") and not _URL.match(entry):
        return Root(location, name)
    return Root(entry)
