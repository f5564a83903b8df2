"""The `xplainer` program, as its users call it."""

import contextlib
import dataclasses
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.web_client import Reply, get, post

type Rows = list[dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class Server:
    url: str  # ends in a slash
    process: subprocess.Popen[str]

    def get(self, route: str, **parameters: object) -> Reply:
        return get(self.url + route, **parameters)

    def post(self, route: str, body: bytes = b"", **parameters: object) -> Reply:
        return post(self.url + route, body, None, **parameters)

    def json(self, route: str, **parameters: object) -> Any:
        reply = self.get(route, **parameters)
        assert reply.status == 200, reply.body
        return reply.json()


@dataclasses.dataclass(frozen=True)
class Xplainer:
    path: Path

    def run(self, *args: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.path, *map(str, args)], capture_output=True, text=True, check=False)

    def output(self, *args: object) -> str:
        result = self.run(*args)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def error(self, *args: object) -> str:
        """What a call that must fail prints on stderr."""
        result = self.run(*args)
        assert result.returncode == 2, result.stdout + result.stderr
        return result.stderr

    def table(self, path: Path, name: str, *flags: object) -> Rows:
        return json.loads(self.output("report", path, name, "--format", "json", *flags))

    def query(self, path: Path, sql: str, *flags: object) -> Rows:
        return json.loads(self.output("query", path, sql, "--format", "json", *flags))

    def tuples(self, path: Path, sql: str, *flags: object) -> list[tuple[Any, ...]]:
        return [tuple(row.values()) for row in self.query(path, sql, *flags)]

    @contextlib.contextmanager
    def view(self, path: Path, *flags: str) -> Iterator[Server]:
        command = [self.path, "view", path, "--port", "0", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                address = re.search(r"http\S+", process.stdout.readline())
                assert address
                yield Server(address[0], process)
            finally:
                process.terminate()
            assert process.wait() == 0  # a sanitizer's findings show here
