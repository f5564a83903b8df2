"""What plugin/logdir/remote.c asks for."""

from collections.abc import Iterable
from pathlib import Path

from xplainer import _errand
from xplainer._remote.cache import Wanted, fill
from xplainer._remote.store import Store


def work(fields: list[str], progress: _errand.Progress) -> Iterable[object]:
    action, url, *rest = fields
    if action == "list":
        progress.describe = lambda: "Listing the store's objects…"
        return [field for found in Store(url).objects() for field in found]
    fill(url, Path(rest[0]), Wanted.parse(rest[1:]), progress, is_peek=action == "peek")
    return []


if __name__ == "__main__":
    _errand.run(work)
