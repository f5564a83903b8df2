"""What plugin/store/remote/object_store.c asks for."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from xplainer import _helper
from xplainer._remote.cache import Wanted, fill
from xplainer._remote.store import Store


def upload(url: str, outbox: Path, progress: _helper.Progress) -> None:
    files = [path for path in outbox.rglob("*") if path.is_file()]
    if files:
        store, total, done = Store(url), sum(path.stat().st_size for path in files), 0
        progress.describe = lambda: f"Uploading: {_helper.format_bytes(done)} of {_helper.format_bytes(total)}"
        for path in files:
            store.upload(path, str(path.relative_to(outbox)))
            done += path.stat().st_size
    shutil.rmtree(outbox, ignore_errors=True)


def work(fields: list[str], progress: _helper.Progress) -> Iterable[bytes]:
    action, url, *rest = fields
    if action == "list":
        progress.describe = lambda: "Listing the store's objects…"
        return map(_helper.join_fields, Store(url).objects())
    if action == "reach":
        Store(url).reach()
    elif action == "upload":
        upload(url, Path(rest[0]), progress)
    else:
        fill(url, Path(rest[0]), int(rest[1]), Wanted.parse(rest[2:]), progress, is_peek=action == "peek")
    return []


if __name__ == "__main__":
    _helper.run(work)
