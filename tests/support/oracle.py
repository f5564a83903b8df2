"""The real XProf, and the replies that are kept so that it need not be asked again.

A `Source` gives the reply to a question. `live` asks XProf. `cached` asks once for each machine, and is for traces
whose replies may not go in the repository. A `Golden` file is in the repository, and is for planted traces.
"""

import contextlib
import dataclasses
import functools
import hashlib
import json
import lzma
import os
import subprocess
from collections.abc import Callable
from email.message import Message
from pathlib import Path
from typing import Any

from support.checkout import env_python, remembered
from support.web_client import Reply

SCRIPT = Path(__file__).with_name("real_xprof.py")
VARIABLES = dict(os.environ)  # before the test that first asks has changed them

# It gets a question that holds all that decides the reply, and a function that asks XProf.
type Source = Callable[[str, Callable[[], Any]], Any]


@functools.cache
def _process() -> subprocess.Popen[str]:
    """It ends when we do, with its input."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([env_python("xprof"), SCRIPT], cwd=SCRIPT.anchor, env=VARIABLES, text=True, **pipes)


def _ask(*call: object) -> Any:
    process = _process()
    try:
        print(json.dumps(call, default=str), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())
    except BaseException:
        _process.cache_clear()  # so that no other test fails for this one
        process.kill()
        raise


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def live(question: str, ask: Callable[[], Any]) -> Any:
    return ask()


def cached(question: str, ask: Callable[[], Any]) -> Any:
    return remembered(f"{env_python('xprof')} {SCRIPT.read_text()} {question}", ask)


def _comparable(value: Any) -> Any:
    """Without what changes from one process of XProf's to the next: the order of some lists, and the ids of flows."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        return {key: _comparable(value[key]) for key in sorted(value.keys() - {"flow", "bind_id"})}
    return sorted(map(_comparable, value), key=repr) if isinstance(value, list) else value


class Golden:
    """One test's replies. `action` is "read", "check" against XProf, or "write" from it."""

    def __init__(self, file: Path, action: str) -> None:
        self.file, self.action = file, action
        self.replies = {} if action == "write" else json.loads(lzma.decompress(file.read_bytes()))

    def __call__(self, question: str, ask: Callable[[], Any]) -> Any:
        if self.action == "write":
            self.replies[question] = ask()
        assert question in self.replies, "XProf's reply is not kept; run this test with --write-golden"
        if self.action == "check":
            assert _comparable(ask()) == _comparable(self.replies[question]), f"XProf's reply to {question} has changed"
        return self.replies[question]

    def save(self) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(lzma.compress(json.dumps(self.replies, indent=1, sort_keys=True).encode()))


def convert(file: Path, *tools: str, source: Source = live) -> dict[str, Any]:
    """What each of XProf's tools makes of one file."""
    question = json.dumps([file.name, _hash(file.read_bytes()), tools])
    return dict(source(question, lambda: _ask("convert", file.absolute(), tools)))


@dataclasses.dataclass(frozen=True)
class Server:
    """XProf's web application, which writes its caches in the logdir."""

    logdir: Path
    source: Source = live
    _unsent: list[tuple[object, ...]] = dataclasses.field(default_factory=list)

    def _catch_up(self) -> Any:
        """Some replies depend on earlier requests, so XProf first gets those that were answered without it."""
        replies = [_ask("request", self.logdir, *request) for request in self._unsent]
        self._unsent.clear()
        return replies[-1]

    @functools.cached_property
    def _traces_hash(self) -> str:
        files = sorted(self.logdir.rglob("*.xplane.*"))
        return _hash(b"".join(bytes(file.relative_to(self.logdir)) + file.read_bytes() for file in files))

    def request(self, method: str, route: str, **parameters: object) -> Reply:
        question = json.dumps([self._traces_hash, method, route, parameters], default=str)
        self._unsent.append((method, route, parameters))
        status, fields, body = self.source(question.replace(str(self.logdir), "LOGDIR"), self._catch_up)
        headers = Message()
        for name, value in fields.items():
            headers[name] = value
        return Reply(status, headers, body.encode(errors="surrogateescape"))

    def get(self, route: str, **parameters: object) -> Reply:
        return self.request("GET", route, **parameters)

    def json(self, route: str, **parameters: object) -> Any:
        reply = self.get(route, **parameters)
        assert reply.status == 200, reply.body
        return reply.json()
