"""Servers that need a token. The one beyond loopback runs in a network namespace, so nothing else can reach it."""

import http.client
import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from support.checkout import ROOT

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
        view.stdin.close()
        assert view.wait(60) == 0
