"""A real S3 server, SeaweedFS, behind a relay that notes each request and can slow or cut the connection."""

import contextlib
import functools
import json
import os
import re
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, unquote

from support.checkout import env_prefix
from support.isolated import require_isolation
from support.servers import wait_for

KEY, SECRET, PORT = "test-key", "test-secret", 8333
_FILER_PORT = 8888


def client_variables(port: int, address: str = "127.0.0.1") -> dict[str, str]:
    """All that the SDK may use: it is to look for nothing elsewhere, and not to retry for long."""
    return {
        "AWS_ENDPOINT_URL": f"http://{address}:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
    }


def upload(folder: Path, url: str) -> None:
    """Through the server's plain HTTP door, which is several times quicker than an SDK."""

    def store(path: Path) -> bool:
        target = quote(f"/buckets/{url.removeprefix('s3://')}/{path.relative_to(folder)}")
        filer.request("PUT", target, path.read_bytes())
        reply = filer.getresponse()
        reply.read()
        return reply.status == HTTPStatus.CREATED

    with contextlib.closing(HTTPConnection("127.0.0.1", _FILER_PORT)) as filer:
        for path in filter(Path.is_file, folder.rglob("*")):
            wait_for(functools.partial(store, path), f"SeaweedFS to take {path}")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def seaweedfs(folder: Path) -> Iterator[None]:
    require_isolation()
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    # It puts Unix sockets of fixed names in /tmp, which a network does not keep apart, so it gets its own /tmp.
    command = [
        *("unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /tmp && exec "$@"', "sh"),
        *(env_prefix("seaweedfs") / "bin/weed", "server", "-dir=/tmp", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64"),
        *("-volume.minFreeSpace=0", "-s3", f"-s3.port={PORT}"),
        *("-s3.config=users.json", "-s3.port.iceberg=0"),
    ]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env={"PATH": os.environ["PATH"]}, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(lambda: _listens(PORT) or server.poll() is not None, "SeaweedFS to listen", 180)
            assert server.poll() is None, (folder / "log").read_text()
            yield
        finally:
            server.kill()


class Relay:
    """Passes connections on to the server."""

    def __init__(self, address: str = "127.0.0.1") -> None:
        self.requests: list[str] = []  # as "GET /bucket/key"
        self.received = 0  # bytes from the server
        self.allowance: float = float("inf")  # replies wait while more than this has been received
        self._sockets = [socket.create_server((address, 0))]
        self.port: int = self._sockets[0].getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def objects_read(self) -> set[str]:
        return {line.rpartition("/")[2] for line in self.requests if line.startswith("GET") and "?" not in line}

    def cut(self) -> None:
        for end in self._sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
        self.allowance = float("inf")

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, server = self._sockets[0].accept()[0], socket.create_connection(("127.0.0.1", PORT))
                self._sockets += [client, server]
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, sink: socket.socket, is_reply: bool) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_reply:
                    while self.received > self.allowance:
                        time.sleep(0.01)
                    self.received += len(data)
                elif request := re.match(rb"(\w+ \S+) HTTP/", data):
                    self.requests.append(unquote(request[1].decode()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
