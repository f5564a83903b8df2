"""`xplainer.open`. The native program holds the run, and plugin/server/rpc.h says how it is asked."""

from __future__ import annotations

import html
import json
import os
import subprocess
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xplainer import _notebook
from xplainer._program import find_program

if TYPE_CHECKING:
    from pandas import DataFrame

_ERRORS: dict[str, type[Exception]] = {"missing": FileNotFoundError, "io": OSError, "memory": MemoryError}
_TYPE_NAMES = {int: "integer", float: "real", bool: "boolean"}
# For a column without unknowns, and with them. A float would round a time in picoseconds.
_DTYPES = {"integer": ("int64", "Int64"), "real": ("float64", "float64"), "boolean": ("bool", "boolean")}

_Answer = list[dict[str, Any]]


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        with process:
            process.kill()


class _Conversation:
    """One life of the program."""

    def __init__(self, arguments: list[str], folder: Path) -> None:
        # In a session of its own, so that a Ctrl-C meant for other code does not unload the run.
        self._process = subprocess.Popen(
            [find_program(), "rpc", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            start_new_session=True,
        )
        self._owner = os.getpid()
        self._end = weakref.finalize(self, _stop, self._process, self._owner)
        try:
            self.run_name: str = self.ask("")[-1]["name"]
        except Exception:
            self._end()
            raise

    def is_usable(self) -> bool:
        return os.getpid() == self._owner and self._process.poll() is None

    def ask(self, question: str) -> _Answer:
        if "\0" in question:
            raise ValueError("a table's name or a query cannot hold a NUL")
        request = question.encode()
        try:
            answer = self._exchange(request)
        except BaseException:
            self._end()  # the rest of this answer would be taken for the next
            raise
        if "error" in answer[-1]:
            kind = _ERRORS.get(answer[-1]["cause"], ValueError)
            raise (ValueError if question and kind is FileNotFoundError else kind)(answer[-1]["error"])
        return answer

    def _exchange(self, request: bytes) -> _Answer:
        assert self._process.stdin and self._process.stdout
        if request:
            self._process.stdin.write(request + b"\0")
            self._process.stdin.flush()
        answer = []
        while (line := self._process.stdout.readline()).endswith(b"\n"):
            answer.append(json.loads(line))
            if "columns" not in answer[-1]:
                return answer
        raise OSError(f"the xplainer program ended with status {self._process.wait()}")


def _dtype(declared: str, cells: list[object]) -> str | type[object] | None:
    """A query's columns declare no type, and their cells may differ."""
    kinds = set(map(type, cells))
    has_unknowns = type(None) in kinds
    names = {_TYPE_NAMES.get(kind, "text") for kind in kinds - {type(None)}} or {declared}
    if names == {"integer", "real"}:
        return "float64"
    if len(names) > 1:
        return object
    dtypes = _DTYPES.get(names.pop())
    return dtypes[has_unknowns] if dtypes else None


class Run:
    """One run, which stays loaded for as long as this object lives. Any thread may use it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.path.expanduser(path)  # noqa: PTH111 (a Path would spoil a URL)
        self._folder = Path.cwd()
        self._lock = threading.Lock()
        self._conversation = _Conversation(["--", self._path], self._folder)

    def table(self, name: str) -> DataFrame:
        """One of the tables that `xplainer report --help` lists."""
        return self._frame(f"table {name}")

    def query(self, sql: str) -> DataFrame:
        """The result of one SELECT over those tables, in SQLite's dialect."""
        return self._frame(f"query {sql}")

    def show(self, *, height: int = 720, source_root: str | os.PathLike[str] | None = None) -> None:
        """Embeds the page in a notebook's cell, `height` pixels high. With `source_root` it shows the code there."""
        root = None if source_root is None else Path(source_root).expanduser().resolve()
        _notebook.show(_notebook.Site(self._folder, self._path, root), self._conversation.run_name, height)

    def __repr__(self) -> str:
        place = "a store" if "://" in self._path else repr(self._path)  # a URL may hold credentials
        return f"<xplainer run {self._conversation.run_name!r} in {place}>"

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(self._summary())}</pre>'

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self._summary())

    def _summary(self) -> str:
        return str(self._ask("summary")[-1]["text"]).rstrip()

    def _ask(self, question: str) -> _Answer:
        with self._lock:
            if not self._conversation.is_usable():
                arguments = [f"--run={self._conversation.run_name}", "--", self._path]
                self._conversation = _Conversation(arguments, self._folder)
            return self._conversation.ask(question)

    def _frame(self, question: str) -> DataFrame:
        try:
            import pandas
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("DataFrames need pandas; run `pip install 'xplainer[pandas]'`") from error
        parts = self._ask(question)[:-1]
        columns, series = parts[0]["columns"], {}
        for index, column in enumerate(columns):
            cells = [cell for part in parts for cell in part["columns"][index].pop("cells")]
            series[index] = pandas.Series(cells, dtype=_dtype(column["type"], cells))
        frame = pandas.DataFrame(series).set_axis([column["name"] for column in columns], axis="columns")
        if parts[-1]["note"]:
            frame.attrs["note"] = parts[-1]["note"]
        return frame


def open(path: str | os.PathLike[str]) -> Run:
    """Loads a trace file, a run's folder, or a logdir's newest run. The path may be a URL."""
    return Run(path)
