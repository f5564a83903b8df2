"""What plugin/store/remote/dask.c asks for."""

import itertools
import struct
import time
from collections.abc import Iterator
from typing import Any

import distributed
from dask import config, utils

from xplainer import _helper

# Bounds what the scheduler has to track, and what workers hold for us.
_MOST_PENDING = 2048
# Long enough for a cluster that grows on demand, in units of Dask's own timeout for connecting.
_PATIENCE = 10

_Shard = tuple[int, list[str], list[str]]  # its number, its traces' names, and the objects to fetch


def summarise(*arguments: Any) -> tuple[bool, bytes]:
    """As a function of __main__ this travels as code, so the scheduler needs no xplainer."""
    import socket

    try:
        from xplainer._dask import shard

        return shard.summarise(*arguments)
    except ModuleNotFoundError as error:
        extra = {"s3fs": "[s3]", "gcsfs": "[gs]", "fsspec": "[remote]"}.get(error.name or "", "")
        cause = f"{error}; run `pip install 'xplainer{extra}'` where the workers run"
    except Exception as error:
        cause = str(error)
    raise RuntimeError(f"the worker on {socket.gethostname()}: {cause}")


def _take_list(fields: Iterator[str]) -> list[str]:
    """A list ends with a field that no name can be."""
    return list(itertools.takewhile("//".__ne__, fields))


def _outcomes(done: list[Any], client: Any) -> list[tuple[bool, bytes]]:
    try:
        return list(client.gather(done))
    except distributed.KilledWorker:
        if len(done) == 1:
            return [(False, b"was not read: every Dask worker that tried it has died")]
        return [outcome for future in done for outcome in _outcomes([future], client)]


def _map(client: Any, common: list[str], shards: list[_Shard], progress: _helper.Progress) -> Iterator[bytes]:
    patience = _PATIENCE * utils.parse_timedelta(config.get("distributed.comm.timeouts.connect"))
    waiting, count, has_workers, last_worker_seen = iter(shards), 0, True, time.monotonic()
    pending: dict[Any, int] = {}
    progress.describe = lambda: (
        f"Summarising on Dask: {count:,} of {len(shards):,}" + ("" if has_workers else ", waiting for a worker")
    )
    while count < len(shards):
        for index, *shard in itertools.islice(waiting, _MOST_PENDING - len(pending)):
            pending[client.submit(summarise, *common, *shard, pure=False)] = index
        try:
            done = list(distributed.wait(list(pending), timeout=1, return_when="FIRST_COMPLETED").done)
        except distributed.TimeoutError:
            done = []
        if has_workers := bool(done or client.nthreads()):
            last_worker_seen = time.monotonic()
        elif time.monotonic() - last_worker_seen > patience:
            raise TimeoutError(f"it has had no worker for {patience:g} s")
        for future, (is_summary, data) in zip(done, _outcomes(done, client), strict=True):
            yield struct.pack("=QQQ", pending.pop(future), is_summary, len(data)) + data
            count += 1


def work(request: list[str], progress: _helper.Progress) -> Iterator[bytes]:
    fields = iter(request)
    address, *common = itertools.islice(fields, 4)
    programs, shards = _take_list(fields), []
    while names := _take_list(fields):
        shards.append((int(names[0]), names[1:], _take_list(fields) + programs))
    progress.describe = lambda: "Connecting to Dask…"
    try:
        with distributed.Client(address, name="xplainer") as client:
            yield from _map(client, common, shards, progress)
    except Exception as error:  # Dask has many kinds
        raise _helper.Refusal(str(error) or type(error).__name__) from error


if __name__ == "__main__":
    _helper.run(work)
