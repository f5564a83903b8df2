"""The real XProf, asked as a server is."""

import base64
import contextlib
import dataclasses
import json
import subprocess
from collections.abc import Iterator
from email.message import Message
from pathlib import Path
from typing import Any

from support.checkout import env_python
from support.web_client import Reply


@dataclasses.dataclass(frozen=True)
class XProf:
    process: subprocess.Popen[str]

    def request(self, method: str, route: str, **parameters: object) -> Reply:
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps([method, route, parameters], default=str), file=self.process.stdin, flush=True)
        status, fields, body = json.loads(self.process.stdout.readline())
        headers = Message()
        for name in fields.keys() - {"Content-Encoding"}:
            headers[name] = fields[name]
        return Reply(status, headers, base64.b64decode(body))

    def get(self, route: str, **parameters: object) -> Reply:
        return self.request("GET", route, **parameters)

    def json(self, route: str, **parameters: object) -> Any:
        reply = self.get(route, **parameters)
        assert reply.status == 200, reply.body
        return reply.json()


@contextlib.contextmanager
def xprof(logdir: Path) -> Iterator[XProf]:
    """It writes its caches in the logdir."""
    command = [env_python("xprof"), Path(__file__).with_name("real_xprof.py"), logdir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield XProf(process)
