"""What plugin/store/remote/dask.c asks for."""

import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

import distributed
from dask import config, utils

from xplainer import _helper

# Bounds what the scheduler has to track, and what workers hold for us.
_MAX_PENDING = 2048
# Long enough for a cluster that grows on demand, in units of Dask's own timeout for connecting.
_PATIENCE = 10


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


def _outcomes(done: list[Any], client: Any) -> list[tuple[bool, bytes]]:
    try:
        return list(client.gather(done))
    except distributed.KilledWorker:
        if len(done) == 1:
            return [(False, b"was not read: every Dask worker that tried it has died")]
        return [outcome for future in done for outcome in _outcomes([future], client)]


def _map(client: Any, request: _helper.Request, progress: _helper.Progress) -> Iterator[tuple[int, bool, bytes]]:
    """Each shard's index and outcome, as they come."""
    shards, common = request["shards"], (request["url"], request["root"], request["steps"])
    patience = _PATIENCE * utils.parse_timedelta(config.get("distributed.comm.timeouts.connect"))
    waiting, count, has_workers, last_worker_seen = iter(shards), 0, True, time.monotonic()
    pending: dict[Any, int] = {}
    progress.describe = lambda: (
        f"Summarising on Dask: {count:,} of {len(shards):,}" + ("" if has_workers else ", waiting for a worker")
    )
    while count < len(shards):
        for shard in itertools.islice(waiting, _MAX_PENDING - len(pending)):
            objects = shard["objects"] + request["programs"]
            pending[client.submit(summarise, *common, shard["names"], objects, pure=False)] = shard["index"]
        try:
            done = list(distributed.wait(list(pending), timeout=1, return_when="FIRST_COMPLETED").done)
        except distributed.TimeoutError:
            done = []
        if has_workers := bool(done or client.nthreads()):
            last_worker_seen = time.monotonic()
        elif time.monotonic() - last_worker_seen > patience:
            raise TimeoutError(f"it has had no worker for {patience:g} s")
        for future, (is_summary, data) in zip(done, _outcomes(done, client), strict=True):
            yield pending.pop(future), is_summary, data
            count += 1


def work(request: _helper.Request, progress: _helper.Progress) -> list[dict[str, object]]:
    """Writes the summaries to the request's file, and says where each is."""
    progress.describe = lambda: "Connecting to Dask…"
    outcomes: list[dict[str, object]] = []
    try:
        with (
            distributed.Client(request["address"], name="xplainer") as client,
            os.fdopen(request["files"][0], "wb") as file,
        ):
            for index, is_summary, data in _map(client, request, progress):
                if is_summary:
                    outcomes.append({"index": index, "offset": file.tell(), "size": file.write(data)})
                else:
                    outcomes.append({"index": index, "failure": data.decode()})
    except Exception as error:  # Dask has many kinds
        raise _helper.Refusal(str(error) or type(error).__name__) from error
    return outcomes


if __name__ == "__main__":
    _helper.run(work)
