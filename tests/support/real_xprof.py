"""Run by XProf's Python. Each line in names a function below and its arguments; each line out is a result."""

import functools
import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from werkzeug.test import Client
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
from xprof.profile_plugin import ProfilePlugin
from xprof.standalone.base_plugin import TBContext
from xprof.standalone.plugin_event_multiplexer import DataProvider


@functools.cache
def routes(logdir: str) -> dict[str, object]:
    return ProfilePlugin(TBContext(logdir, DataProvider(logdir), TBContext.Flags(False))).get_plugin_apps()


def request(logdir: str, method: str, route: str, parameters: dict[str, object]) -> object:
    """Asks the web application, with no socket. It writes its caches in the logdir."""
    reply = Client(routes(logdir)[f"/{route}"]).open(f"/{route}", method=method, query_string=parameters)
    headers = {name: value for name, value in reply.headers if name not in ("Content-Encoding", "Content-Length")}
    return reply.status_code, headers, gzip.decompress(reply.data).decode(errors="surrogateescape")


def convert(file: str, tools: list[str]) -> object:
    results = {}
    with tempfile.TemporaryDirectory() as folder:  # XProf leaves its caches beside the file
        copy = Path(shutil.copy(file, folder))
        for tool in tools:
            options = {"trace_viewer_options": {"resolution": 0}, "hosts": [copy.name.removesuffix(".xplane.pb")]}
            data, _ = xspace_to_tool_data([str(copy)], tool, options if tool == "trace_viewer@" else {})
            results[tool] = json.loads(data if isinstance(data, str | bytes) else "".join(data))
    return results


replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # XProf prints too
for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps({"request": request, "convert": convert}[name](*arguments)), file=replies, flush=True)
