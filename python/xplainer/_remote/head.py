"""As little of an object as tells whether it is a trace."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from xplainer._helper import Refusal
from xplainer._program import find_program

_HEAD_BYTES = 16 << 10
_SQLITE = b"SQLite format 3\0"


def save_head(read: Callable[[int, int], bytes], size: int, target: Path) -> None:
    """Saves the object's start. A database also gets the pages that list its tables, with holes for the others."""
    head = read(0, _HEAD_BYTES) if size else b""
    with target.open("wb") as file:
        file.write(head)
        if not head.startswith(_SQLITE) or len(head) < _HEAD_BYTES:
            return
        file.truncate(size)
        file.flush()
        # SQLite says which pages those are: see plugin/cli/schema_pages.c.
        command = [str(find_program()), "schema-pages", "--", str(target)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sqlite:
            assert sqlite.stdin and sqlite.stdout
            for line in sqlite.stdout:
                start, count = map(int, line.split())
                if count and start + count > len(head):
                    os.pwrite(file.fileno(), read(start, count), start)
                os.write(sqlite.stdin.fileno(), b"\n")
        if sqlite.returncode:
            raise Refusal(f"cannot list the tables of a database: {command[0]} ended with {sqlite.returncode}")
