"""What each tool's own page asks its server for, to show the overview and a window of the timeline.

Requests go one after another, for every tool. A method returns a check of the replies, to run once the clock has
stopped, so that a fast empty answer cannot win and a large one is not charged for our parsing of it.
"""

import dataclasses
import functools
import gzip
import http.client
import json
import math
import struct
from collections.abc import Callable
from typing import Any, Protocol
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


class Screens(Protocol):
    def overview(self) -> Check: ...

    def timeline(self, start: float, end: float) -> Check:
        """The ends are fractions of the run, or after `find_work` of the time up to the end of its last slice."""

    def find_work(self) -> None:
        """PyTorch ends a trace with an instant after its own processing, which can take longer than the job did."""


class XplainerScreens:
    TABLES = (
        "summary steps problems advice critical_ops what_if idle slice_transfers ops efficiency devices environment"
    )

    def __init__(self, client: Client) -> None:
        self.get = functools.partial(client.get, run=client.get("api/runs").json()["runs"][0]["name"])
        self.duration_ps = int(self.get("api/run").json()["duration_ps"])

    def overview(self) -> Check:
        tables = {name: self.get("api/table", name=name) for name in self.TABLES.split()}
        return lambda: all(tables[name].json()["rows"] for name in ("summary", "steps", "ops"))

    @functools.cached_property
    def bands(self) -> str:
        rows = _rows_on_screen(self.get("api/timeline").json()["rows"])
        return ",".join(f"{id}.{band}" for id, lanes in rows for band in range(math.ceil(lanes / BAND_LANES)))

    def find_work(self) -> None:
        sql = "select max(start_ps + duration_ps) from events where duration_ps > 0"
        ((end_ps,),) = self.get("api/query", sql=sql).json()["rows"]
        self.duration_ps = int(end_ps)

    def timeline(self, start: float, end: float) -> Check:
        level = max(math.ceil(math.log2((end - start) * self.duration_ps / SCREEN_PIXELS)), 0)
        first, last = (int(at * self.duration_ps) // (TILE_BUCKETS << level) for at in (start, end))
        tiles = [self.get("api/tile", level=level, index=index, bands=self.bands) for index in range(first, last + 1)]
        return lambda: any(struct.unpack_from("<I", tile.body())[0] for tile in tiles)


def _rows_on_screen(rows: list[dict[str, Any]]) -> list[tuple[int, int]]:
    """The id of each row of events on the first screen, and how many of its lanes fit."""
    shown, room = [], SCREEN_LANES
    for row in rows:
        if row["type"] != "counter" and room > 0:
            shown.append((row["id"], min(row["lanes"], room)))
            room -= row["lanes"]
    return shown


class XprofScreens:
    """xplainer serves these routes too."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.run = self.get("runs").json()[0]
        self.get("run_tools", run=self.run)
        self.hosts: dict[str, str] = {}
        self.span_ms: tuple[float, float] | None = None
        self.picture: Reply | None = None

    def get(self, route: str, **parameters: object) -> Reply:
        return self.client.get(f"data/plugin/profile/{route}", **parameters)

    def tool(self, tag: str, **parameters: object) -> Reply:
        if tag not in self.hosts:
            self.hosts[tag] = self.get("hosts", run=self.run, tag=tag).json()[0]["hostname"]
        return self.get("data", run=self.run, tag=tag, host=self.hosts[tag], **parameters)

    def overview(self) -> Check:
        reply = self.tool("overview_page")
        return lambda: bool(reply.json())

    def timeline(self, start: float, end: float) -> Check:
        window = {}
        if self.span_ms:
            first, length = self.span_ms
            window = {"start_time_ms": first + start * length, "end_time_ms": first + end * length}
        reply = self.tool("trace_viewer@", resolution=SCREEN_PIXELS, **window)  # its default of 8,000 gives more events
        self.picture = reply
        return lambda: bool(_slices(reply))

    def find_work(self) -> None:
        """From the picture of the whole run, which must be the last that was asked for."""
        assert self.picture
        slices = _slices(self.picture)
        first_us = min(event["ts"] for event in slices)
        self.span_ms = first_us / 1e3, (max(event["ts"] + event["dur"] for event in slices) - first_us) / 1e3


def _slices(reply: Reply) -> list[dict[str, Any]]:
    return [event for event in reply.json()["traceEvents"] if event.get("ph") == "X"]
