"""WSGI applications: one that passes requests on to the server, and one that says why there is no server."""

from __future__ import annotations

import json
import string
from collections.abc import Iterable
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote
from wsgiref.util import FileWrapper, is_hop_by_hop

from xplainer._server import Server

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIApplication, WSGIEnvironment

ENTRY_MODULE = "/index.js"

# Cookies and credentials are between the browser and TensorBoard.
_FORWARDED = {
    "Accept-Encoding": "HTTP_ACCEPT_ENCODING",
    "Content-Type": "CONTENT_TYPE",
    "If-None-Match": "HTTP_IF_NONE_MATCH",
    "Prefer": "HTTP_PREFER",
    # By these the server tells whether another site's page is asking.
    "Host": "HTTP_HOST",
    "Origin": "HTTP_ORIGIN",
    "Referer": "HTTP_REFERER",
    "Sec-Fetch-Site": "HTTP_SEC_FETCH_SITE",
    "User-Agent": "HTTP_USER_AGENT",
    # By these it tells that a proxy is asking for somebody else.
    "Forwarded": "HTTP_FORWARDED",
    "Via": "HTTP_VIA",
    "X-Forwarded-For": "HTTP_X_FORWARDED_FOR",
    "X-Forwarded-Host": "HTTP_X_FORWARDED_HOST",
    "X-Real-IP": "HTTP_X_REAL_IP",
}
_SET_BY_TENSORBOARD = {"date", "server"}
_CHUNK_BYTES = 1 << 16
_MAX_BODY_BYTES = 1 << 20  # as in the server


def _read_body(environ: WSGIEnvironment) -> bytes | None:
    """None if it is too large. One that comes in chunks has no length, and ends by itself."""
    length = environ.get("CONTENT_LENGTH", "")
    if length.isdecimal():
        return environ["wsgi.input"].read(int(length)) if int(length) <= _MAX_BODY_BYTES else None
    body = environ["wsgi.input"].read(_MAX_BODY_BYTES + 1) if environ.get("wsgi.input_terminated") else b""
    return body if len(body) <= _MAX_BODY_BYTES else None


def _endpoints(environ: WSGIEnvironment) -> str:
    """The two ends of the client's connection, by which the server asks the kernel who the client is."""
    try:
        connection = environ["werkzeug.socket"]
        ends = connection.getsockname()[:2] + connection.getpeername()[:2]
    except (KeyError, OSError):  # the client is unknown, and so a guest
        return ""
    return " ".join(map(str, ends))


def proxy(server: Server, mount: str) -> WSGIApplication:
    """Answers `<mount>/route` with the server's `/route`, streaming the body."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # WSGI gives bytes as Latin-1, with the path's escapes undone and the query's kept.
        target = quote(environ["PATH_INFO"].removeprefix(mount), encoding="latin-1")
        if query := environ.get("QUERY_STRING"):
            target += "?" + quote(query, safe=string.punctuation, encoding="latin-1")
        headers = {name: environ[key] for name, key in _FORWARDED.items() if environ.get(key)}
        headers["Xplainer-Endpoints"] = _endpoints(environ)
        if (body := _read_body(environ)) is None:
            refusal = _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "a request may hold at most 1 MiB")
            return refusal(environ, start_response)
        try:
            reply = server.request(environ["REQUEST_METHOD"], target, headers, body)
        except OSError as error:
            return _refusal(HTTPStatus.BAD_GATEWAY, str(error))(environ, start_response)
        start_response(
            f"{reply.status} {reply.reason}",
            [(k, v) for k, v in reply.getheaders() if not is_hop_by_hop(k) and k.lower() not in _SET_BY_TENSORBOARD],
        )
        return FileWrapper(reply, _CHUNK_BYTES)

    return application


def _refusal(status: HTTPStatus, message: str) -> WSGIApplication:
    """Answers every route with `message`, in the shape of the server's own errors."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"].endswith(ENTRY_MODULE):
            # An error here would leave the tab blank, so give it a page that shows the message.
            code, kind = HTTPStatus.OK, "text/javascript"
            body = (
                "export function render() {"
                "document.body.style = 'font: 16px sans-serif; padding: 2em; color: #222; background: #fff';"
                f"document.body.textContent = {json.dumps(message)}; }}"
            )
        else:
            code, kind, body = status, "application/json", json.dumps({"error": message})
        headers = [("Content-Type", kind), ("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")]
        start_response(f"{code.value} {code.phrase}", headers)
        return [body.encode()]

    return application
