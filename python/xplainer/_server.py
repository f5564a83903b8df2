"""Keeps the native server running for as long as this process does."""

import atexit
import http.client
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from xplainer._program import find_program

# A socket's whole path must fit in 108 bytes, and batch schedulers set long TMPDIRs.
_LONGEST_TMPDIR = 70


class Server:
    """Starts at the first request, and again after any death. Any thread may use it."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._lock = threading.Lock()
        self._child: _Child | None = None
        atexit.register(self._stop)

    def request(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> http.client.HTTPResponse:
        """Returns the reply with its body unread, for the caller to close. An OSError has a message for people."""
        for _ in range(2):  # no request does harm twice, so one that met its death can be sent again
            child = self._living_child()
            try:
                return child.request(method, target, headers, body)
            except (OSError, http.client.HTTPException) as error:
                cause = child.cause_of_death() or f"did not answer ({error})"
        raise OSError(f"the xplainer server {cause}")

    def _living_child(self) -> "_Child":
        with self._lock:
            if self._child is None or not self._child.is_alive():
                self._stop()
                self._child = _Child(self._arguments)
            return self._child

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.stop()


class _Child:
    """One life of the server, on a socket in a folder that only this user can enter."""

    def __init__(self, arguments: Sequence[str]) -> None:
        program = find_program()
        fits = len(tempfile.gettempdirb()) <= _LONGEST_TMPDIR
        self._socket = Path(tempfile.mkdtemp(prefix="xplainer-", dir=None if fits else "/tmp")) / "socket"
        try:
            # The server ends when its stdin does, which the kernel sees to even if we are killed.
            self._process = subprocess.Popen(
                [program, "serve", "--socket", self._socket, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        except OSError:
            self._socket.parent.rmdir()
            raise
        assert self._process.stdout
        if self._process.stdout.readline() != b"ready\n":
            cause = self.cause_of_death() or "did not say that it was ready"
            self.stop()
            raise OSError(f"the xplainer server {cause} as it started; the log may say why")

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def cause_of_death(self) -> str | None:
        """Waits a little, since a dying process closes its sockets before it can be reaped."""
        try:
            status = self._process.wait(timeout=2)
        except subprocess.TimeoutExpired:
            return None
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

    def request(self, method: str, target: str, headers: Mapping[str, str], body: bytes) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("localhost")
        # The reply holds the socket open until it is closed itself.
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self._socket))
            connection.request(method, target, body or None, {**headers, "Connection": "close"})
            return connection.getresponse()

    def stop(self) -> None:
        with self._process:  # closes the pipes and waits
            self._process.kill()
        shutil.rmtree(self._socket.parent, ignore_errors=True)
