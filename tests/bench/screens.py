"""What each tool's own page asks its server for, to show the overview and then the whole run on the timeline.

Requests go one after another, for every tool. A function returns a check of the replies, to run once the clock has
stopped, so that a fast empty answer cannot win and a large one is not charged for our parsing of it.
"""

import dataclasses
import gzip
import http.client
import json
import math
import struct
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

SCREEN_PIXELS = 1920
SCREEN_LANES = 64
TILE_BUCKETS = 512
BAND_LANES = 16


@dataclasses.dataclass(frozen=True)
class Reply:
    sent: bytes
    encoding: str | None

    def body(self) -> bytes:
        return gzip.decompress(self.sent) if self.encoding == "gzip" else self.sent

    def json(self) -> Any:
        return json.loads(self.body())


class Client:
    """Keeps its connection and accepts gzip, as a browser does."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=900)

    def get(self, route: str, **parameters: object) -> Reply:
        self.connection.request("GET", f"/{route}?{urlencode(parameters)}", headers={"Accept-Encoding": "gzip"})
        response = self.connection.getresponse()
        reply = Reply(response.read(), response.getheader("Content-Encoding"))
        if response.status != http.HTTPStatus.OK:
            raise RuntimeError(f"{route} {parameters}: {response.status} {reply.body()[:300]!r}")
        return reply


type Check = Callable[[], bool]


def xplainer_screen(client: Client) -> Check:
    run = client.get("api/runs").json()["runs"][0]["name"]
    duration_ps = int(client.get("api/run", run=run).json()["duration_ps"])
    names = ("summary", "steps", "ops", "devices", "environment", "problems")
    tables = {name: client.get("api/table", run=run, name=name) for name in names}

    rows = _rows_on_screen(client.get("api/timeline", run=run).json()["rows"])
    bands = [f"{id}.{band}" for id, lanes in rows for band in range(math.ceil(lanes / BAND_LANES))]
    level = max(math.ceil(math.log2(duration_ps / SCREEN_PIXELS)), 0)
    tiles = [
        client.get("api/tile", run=run, level=level, index=index, bands=",".join(bands))
        for index in range(duration_ps // (TILE_BUCKETS << level) + 1)
    ]

    def check() -> bool:
        marks = sum(struct.unpack_from("<I", tile.body())[0] for tile in tiles)
        return marks > 0 and all(tables[name].json()["rows"] for name in ("summary", "steps", "ops"))

    return check


def _rows_on_screen(rows: list[dict[str, Any]]) -> list[tuple[int, int]]:
    """The id of each row of events on the first screen, and how many of its lanes fit."""
    shown, room = [], SCREEN_LANES
    for row in rows:
        if row["type"] != "counter" and room > 0:
            shown.append((row["id"], min(row["lanes"], room)))
            room -= row["lanes"]
    return shown


def xprof_screen(client: Client) -> Check:
    def get(route: str, **parameters: object) -> Reply:
        return client.get(f"data/plugin/profile/{route}", **parameters)

    def tool(tag: str, **parameters: object) -> Reply:
        host = get("hosts", run=run, tag=tag).json()[0]["hostname"]
        return get("data", run=run, tag=tag, host=host, **parameters)

    run = get("runs").json()[0]
    get("run_tools", run=run)
    overview = tool("overview_page")
    timeline = tool("trace_viewer@", resolution=SCREEN_PIXELS)  # fewer events than its default of 8,000 would give
    return lambda: bool(overview.json()) and any(event.get("ph") == "X" for event in timeline.json()["traceEvents"])
