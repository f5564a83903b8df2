"""Who may connect. The server beyond loopback runs in a network namespace, so nothing else can reach it."""

import http.client
import json
import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from support.checkout import ROOT
from support.other_user import as_other_user
from support.web_client import get, post

CLIENT = """
import http.client, json, subprocess, sys
from bench import network

network.isolate()
command = [sys.argv[1], "view", sys.argv[2], "--host", "0.0.0.0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view:
    token = view.stdout.readline().split("token=")[1].split()[0]

    def get(query="", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", 8791)
        connection.request("GET", "/runs" + query, headers=headers)
        response = connection.getresponse()
        return response.status, response.getheader("Set-Cookie")

    try:
        first = get("?token=" + token)
        print(json.dumps([get(), get("?token=" + "0" * len(token)), first[0], get(Cookie=first[1].split(";")[0])[0]]))
    finally:
        view.terminate()
"""


@pytest.mark.long  # needs root or user namespaces
def test_the_token_lets_a_browser_in_and_is_then_a_cookie(program, tmp_path):
    command = [sys.executable, "-c", CLIENT, program, tmp_path]
    output = subprocess.run(command, cwd=ROOT / "tests", stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(output) == [[403, None], [403, None], 200, 200]


def test_an_embedded_server_answers_under_its_secret_path_and_ends_with_its_stdin(program, tmp_path):
    command, env = [program, "view", tmp_path, "--port=0"], os.environ | {"XPLAINER_EMBEDDED": "1"}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as view:
        url = urlsplit(view.stdout.readline().split()[3])
        token = url.path.strip("/")

        def status(path, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

        assert (url.hostname, len(token)) == ("127.0.0.1", 32)
        assert status(f"/{token}/api/runs", Host="hub.test") == status(f"/{token}/api/jobs") == 200
        assert status(f"/{token}/api/jobs", **{"Sec-Fetch-Site": "cross-site"}) == 403
        for prefix in ("", "/" + token[:-1], f"/{token}0", f"/{token[:-1]}x", f"/x/{token}"):
            assert status(f"{prefix}/api/runs") == status(prefix or "/") == 403
        assert status(f"/api/runs?token={token}") == status(f"/{token}") == 403
        with as_other_user(f"http://{url.netloc}/") as other:
            assert get(f"{other}api/runs").status == 403
        view.stdin.close()
        assert view.wait(60) == 0


@pytest.mark.parametrize(
    ("host", "dialled"), [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
)
def test_on_loopback_the_owner_needs_no_token_and_another_user_does(xplainer, tmp_path, host, dialled):
    with xplainer.view(tmp_path, "--host", host) as server, as_other_user(server.url, dialled) as other:
        address, token = server.process.stdout.readline().split()[-1].split("?token=")
        assert (address, len(token)) == (server.url, 32)

        def ask(host, url, query="", **headers):
            connection = http.client.HTTPConnection(host, urlsplit(url).port)
            connection.request("GET", f"/api/runs{query}", headers={"Host": "localhost"} | headers)
            reply = connection.getresponse()
            return reply.status, reply.getheader("Set-Cookie")

        # A cookie would also go to other users' servers on this machine.
        assert ask(dialled, server.url) == ask(dialled, server.url, f"?token={token}") == (200, None)
        for header in ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP"):
            assert ask(dialled, server.url, **{header: "someone"}) == (403, None)

        for route in ("", "runs", "api/runs", "api/download", "api/jobs", "api/capture", "capture_profile", "api/ask"):
            reply = get(other + route)
            assert (reply.status, b"with its token" in reply.body, token.encode() in reply.body) == (403, True, False)
        assert post(f"{other}api/drop/begin").status == 403
        assert ask("127.0.0.1", other, "?token=" + "0" * 32) == (403, None)
        status, cookie = ask("127.0.0.1", other, f"?token={token}")
        assert status == ask("127.0.0.1", other, Cookie=cookie.split(";")[0])[0] == 200

        with socket.create_connection((host, urlsplit(server.url).port)) as own:
            assert ask("127.0.0.1", other, **{"Xplainer-Endpoints": endpoints(own)}) == (403, None)


def endpoints(client: socket.socket) -> str:
    return " ".join(map(str, client.getpeername()[:2] + client.getsockname()[:2]))


def test_only_an_open_connection_proves_who_is_behind_tensorboard(program, tmp_path):
    """The kernel reports a closed socket as root's, so this bites hardest when the tests run as root."""
    command = [program, "serve", "--socket", "socket", "--", "", tmp_path]
    with (
        subprocess.Popen(command, cwd=tmp_path, umask=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as serve,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        assert serve.stdout.readline() == b"ready\n"
        assert (tmp_path / "socket").stat().st_mode & 0o077 == 0

        def is_guest(claim: str | None) -> bool:
            connection = http.client.HTTPConnection("localhost")
            with socket.socket(socket.AF_UNIX) as connection.sock:
                connection.sock.connect(f"/proc/{serve.pid}/cwd/socket")  # the whole path may be too long
                connection.request("GET", "/api/runs", headers={"Xplainer-Endpoints": claim} if claim else {})
                return json.load(connection.getresponse())["is_guest"]

        with socket.create_connection(listener.getsockname()) as client, listener.accept()[0]:
            claim = endpoints(client)
            assert not is_guest(claim)
            assert not is_guest(claim.replace("127.", "::ffff:127."))  # as a listener for both families sees it
            client.close()
            assert is_guest(claim)
        assert is_guest(claim)  # now in TIME_WAIT
        for claim in (None, "nonsense", "a b c d", f"127.0.0.1 1 127.0.0.1 {listener.getsockname()[1]}"):
            assert is_guest(claim)
