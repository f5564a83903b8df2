"""The suite's captures, as one archive, with the savings that were measured beside them."""

import io
import json
import re
import tarfile
from pathlib import Path

from support.checkout import ROOT

ARCHIVE = Path(__file__).with_name("recordings.tar.xz")


def without_paths(data: bytes, folder: Path) -> bytes:
    """Keeps each length, which the protobuf around it has stored."""
    places = "|".join(re.escape(str(place)) for place in (ROOT, Path.home(), folder))
    return re.sub(f"(?:{places})(?:/.cache/[\\w.-]+/[\\w.-]+)?".encode(), lambda path: b"_" * len(path[0]), data)


def save(folder: Path, savings: dict[str, float]) -> None:
    files = {"savings.json": json.dumps(savings, indent=1).encode()}
    for file in sorted(folder.glob("*/*/plugins/profile/*/*")):
        files[str(file.relative_to(folder))] = without_paths(file.read_bytes(), folder)
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def unpack(folder: Path) -> dict[str, float]:
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "savings.json").read_text())
