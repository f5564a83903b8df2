"""The recordings as one archive, without the machine's name and folders.

usage: archive.py FOLDER HOST PREFIX...
"""

import io
import sys
import tarfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("recordings.tar.xz")


def pack(folder: Path, host: str, prefixes: list[str]) -> None:
    """Each replacement keeps the length, which the protobuf around it has stored."""
    blank_host, host_field = "x" * len(host), '"' + chr(len(host))
    blanks = {prefix: "_" * len(prefix) for prefix in prefixes}
    blanks |= {host_field + host: host_field + blank_host, f".{host}_p": f".{blank_host}_p"}
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            data = file.read_bytes()
            for text, blank in blanks.items():
                data = data.replace(text.encode(), blank.encode())
            name = file.with_name(file.name.replace(host, blank_host, 1))
            entry = tarfile.TarInfo(str(name.relative_to(folder)))
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def unpack(folder: Path) -> None:
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
