"""Runs that take time and memory to read."""

import contextlib
import http.client
import shutil
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from bench.traces import repeated
from support.planted import event, host, step, write
from support.servers import wait_for

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"


def million_events(folder: Path) -> Path:
    """In 1,000 steps."""
    one_step = write(folder, host(main=[step(0, 0, 2000), *(event(f"op{i % 7}", 2 * i, 1) for i in range(999))]))
    return repeated(one_step, 1000, folder)


def copies(trace: Path, folder: Path, names: str) -> Path:
    for name in names:
        (folder / "logs" / name).mkdir(parents=True)
        shutil.copy(trace, folder / "logs" / name / "worker.xplane.pb")
    return folder / "logs"


@contextlib.contextmanager
def endless_query(server, run: str):
    """It holds the run until the client hangs up."""
    with contextlib.closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as connection:
        server.json("api/query", run=run, sql="select 1")
        stat = Path(f"/proc/{server.process.pid}/stat")
        before = int(stat.read_text().split()[13])
        connection.request("GET", f"/api/query?{urlencode({'run': run, 'sql': ENDLESS})}")
        wait_for(lambda: int(stat.read_text().split()[13]) > before + 20, "the query to start")
        yield
