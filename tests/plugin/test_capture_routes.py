"""The routes that have a running job write a run."""

import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from support.checkout import ROOT, env_python
from support.servers import free_port


@pytest.mark.long  # needs root or user namespaces
@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_a_real_profiler_server_is_captured(xplainer, tmp_path, framework):
    command = [
        sys.executable,
        "-m",
        "plugin.profiler_servers",
        xplainer.path,
        tmp_path,
        env_python(framework),
        framework,
    ]
    replies = json.loads(subprocess.run(command, cwd=ROOT / "tests", stdout=subprocess.PIPE, check=True).stdout)

    def query(case, sql):
        status, reply = replies[case]
        assert status == 200 and "result" in reply, reply
        return xplainer.tuples(tmp_path, sql, "--run", reply["run"])

    steps = query("both", "SELECT host, min(duration_us) >= 20000, min(inferred) FROM steps GROUP BY 1 ORDER BY 1")
    assert steps == [("127.0.0.1_9013", 1, 0), ("localhost_9012", 1, 0)]
    python_calls = "SELECT count(*) > 0 FROM events WHERE kind = 'python'"
    assert query("both", python_calls) == [(0,)]
    if framework == "jax":
        assert query("python", python_calls) == [(1,)]
    assert query("listed", "SELECT DISTINCT host FROM steps") == [("0.0.0.0_9013",)]
    assert replies["unlisted"][0] == 500 and "--capture-from 0.0.0.0" in replies["unlisted"][1]["error"]
    assert replies["half"] == [500, {"error": "localhost:9014: no profiler server answers: Connection refused"}]
    assert len(list(tmp_path.glob("plugins/profile/*/*.xplane.pb"))) == 5


def test_mistakes_are_explained_and_leave_no_run(xplainer, tmp_path):
    with xplainer.view(tmp_path) as server:
        own = urlsplit(server.url).netloc
        for parameters, message in [
            ({}, "service_addr"),
            ({"service_addr": "localhost"}, "is not an address such as"),
            ({"service_addr": "../x:1"}, "is not an address such as"),
            ({"service_addr": own, "duration": 0}, "duration should be from 1"),
            ({"service_addr": own, "is_tpu_name": "true"}, "list the workers"),
            ({"service_addr": own}, "is not a profiler's gRPC server"),
            ({"service_addr": f"127.0.0.1:{free_port()}"}, "Connection refused"),
        ]:
            reply = server.get("capture_profile", **parameters)
            assert reply.status == 500 and message in reply.json()["error"]
        assert "is not listening" in server.get("api/capture", pid=server.process.pid, seconds=1).json()["error"]
        assert server.get("api/capture", pid=server.process.pid, seconds="inf").status == 400
    assert list(tmp_path.glob("plugins/profile/*")) == []


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({}, True),
        ({"Sec-Fetch-Site": "same-origin", "User-Agent": "Mozilla/5.0"}, True),
        ({"Sec-Fetch-Site": "none"}, True),
        ({"Origin": "http://{own}"}, True),
        ({"Referer": "http://{own}/?view=ops", "User-Agent": "Mozilla/5.0"}, True),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "http://{own}.example"}, False),
        ({"Origin": "null"}, False),
        ({"Referer": "http://elsewhere.example/{own}"}, False),
        ({"User-Agent": "Mozilla/5.0"}, False),
    ],
)
def test_another_sites_page_cannot_act(xplainer, tmp_path, headers, allowed):
    with xplainer.view(tmp_path) as server:
        own = urlsplit(server.url).netloc
        statuses = []
        for method, route in (
            ("GET", "/capture_profile"),
            ("POST", "/data/plugin/profile/api/capture/"),
            ("GET", "/runs"),
        ):
            connection = http.client.HTTPConnection(own)
            connection.request(method, route, headers={name: text.format(own=own) for name, text in headers.items()})
            statuses.append(connection.getresponse().status)
            connection.close()
    assert statuses == ([500, 400, 200] if allowed else [403, 403, 200])
