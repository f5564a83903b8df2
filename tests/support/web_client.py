"""Requests to a server on loopback."""

import dataclasses
import gzip
import json
import urllib.error
import urllib.request
from email.message import Message
from typing import Any
from urllib.parse import urlencode

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclasses.dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        # XProf compresses its replies unasked.
        return json.loads(gzip.decompress(self.body) if self.headers["Content-Encoding"] == "gzip" else self.body)


def get(url: str, **parameters: object) -> Reply:
    """Returns the reply whatever its status."""
    return _send(f"{url}?{urlencode(parameters)}" if parameters else url)


def post(url: str, body: bytes = b"", headers: dict[str, str] | None = None, **parameters: object) -> Reply:
    return _send(urllib.request.Request(f"{url}?{urlencode(parameters)}", body, headers or {}))


def _send(request: str | urllib.request.Request) -> Reply:
    try:
        response = _DIRECT.open(request, timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Reply(response.status, response.headers, response.read())
