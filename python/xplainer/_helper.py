"""Work that the native program asks for. plugin/bridge/python_helper.h is the other side."""

import contextlib
import json
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

_TICK_SECONDS = 0.2

# A JSON object. Its "files" are the descriptors that came with it.
Request = dict[str, Any]


class Refusal(Exception):
    """Its message is for people, as it stands."""


class Progress:
    """The work sets `describe`, which another thread calls for a line to show."""

    def __init__(self) -> None:
        self.describe: Callable[[], str] = str


def one_line(error: Exception) -> str:
    return " ".join(str(error).split()).encode(errors="replace").decode()


def format_bytes(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.{1 if power else 0}f} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _show(line: str, displays: list[int]) -> None:
    """The displays are a file that the page's server reads, and perhaps a terminal."""
    with contextlib.suppress(OSError):
        for file in displays[:1]:
            os.pwrite(file, line.encode() + b"\0", 0)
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


def parse(text: bytes) -> Any:
    """The texts are paths and names, which need not be UTF-8."""
    return json.loads(os.fsdecode(text))


def run(work: Callable[[Request, Progress], object]) -> None:
    """Answers the request that this process was started with, and ends it."""
    request_fd, reply_fd, *others = map(int, sys.argv[1:])
    with os.fdopen(request_fd, "rb") as file:
        file.seek(0)
        request = parse(file.read())
    request["files"], displays = others[: request["file_count"]], others[request["file_count"] :]
    progress, done = Progress(), threading.Event()
    watcher = threading.Thread(target=_watch, args=(progress, displays, done), daemon=True)
    watcher.start()
    try:
        reply = {"result": work(request, progress)}
    except Refusal as refusal:
        reply = {"error": one_line(refusal)}
    finally:
        done.set()
        watcher.join()
    with os.fdopen(reply_fd, "wb") as output:
        output.write(os.fsencode(json.dumps(reply, ensure_ascii=False)))
    os._exit(0)  # after a failure, other transfers may still be waiting for their own
