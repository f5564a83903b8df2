"""Slow work that the native program asks for. plugin/bridge/python_helper.h is the other side."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable

_TICK_SECONDS = 0.2


class Refusal(Exception):
    """Its message is for people, as it stands."""


class Progress:
    """The work sets `describe`, which another thread calls for a line to show."""

    def __init__(self) -> None:
        self.describe: Callable[[], str] = str


def split_fields(data: bytes) -> list[str]:
    return [os.fsdecode(field) for field in data.split(b"\0")[:-1]]


def join_fields(fields: Iterable[object]) -> bytes:
    return b"".join(os.fsencode(str(field)) + b"\0" for field in fields)


def format_bytes(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.{1 if power else 0}f} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _show(line: str, displays: list[int]) -> None:
    """The displays are a file that the page's server reads, and perhaps a terminal."""
    with contextlib.suppress(OSError):
        for board in displays[:1]:
            os.pwrite(board, line.encode() + b"\0", 0)
        for terminal in displays[1:]:
            width = os.get_terminal_size(terminal).columns or 80
            os.write(terminal, f"\r{line[: width - 1]}\x1b[K".encode())


def _watch(progress: Progress, displays: list[int], done: threading.Event) -> None:
    parent, has_shown = os.getppid(), False
    while not done.wait(_TICK_SECONDS):
        if os.getppid() != parent:
            os._exit(1)  # nobody is left to want the result
        if line := progress.describe():
            _show(line, displays)
            has_shown = True
    if has_shown:
        _show("", displays)


def run(work: Callable[[list[str], Progress], Iterable[bytes]]) -> None:
    """Answers the request that this process was started with, and ends it."""
    request, reply, *displays = map(int, sys.argv[1:])
    with os.fdopen(request, "rb") as file:
        file.seek(0)
        fields = split_fields(file.read())
    progress, done = Progress(), threading.Event()
    watcher = threading.Thread(target=_watch, args=(progress, displays, done), daemon=True)
    watcher.start()
    with os.fdopen(reply, "wb") as output:
        try:
            output.write(b"=")
            output.writelines(work(fields, progress))
        except Refusal as refusal:
            output.seek(0)
            output.truncate()
            output.write(b"!" + " ".join(str(refusal).split()).encode(errors="replace"))
        finally:
            done.set()
            watcher.join()
    os._exit(0)  # after a failure, other transfers may still be waiting for their own
