"""What plugin/store/remote/object_store.c asks for."""

import shutil
from pathlib import Path

from xplainer import _helper
from xplainer._remote.cache import Wanted, fill
from xplainer._remote.store import Store


def upload(url: str, folder: Path, progress: _helper.Progress) -> None:
    files = [path for path in folder.rglob("*") if path.is_file()]
    if files:
        store, total, done = Store(url), sum(path.stat().st_size for path in files), 0
        progress.describe = lambda: f"Uploading: {_helper.format_bytes(done)} of {_helper.format_bytes(total)}"
        for path in files:
            store.upload(path, str(path.relative_to(folder)))
            done += path.stat().st_size
    shutil.rmtree(folder, ignore_errors=True)


def work(request: _helper.Request, progress: _helper.Progress) -> object:
    action, url = request["action"], request["url"]
    if action == "list":
        progress.describe = lambda: "Listing the store's objects…"
        return [found._asdict() for found in Store(url).objects()]
    if action == "reach":
        Store(url).reach()
    elif action == "upload":
        upload(url, Path(request["folder"]), progress)
    else:
        wanted = Wanted.parse(request["objects"])
        fill(url, Path(request["cache"]), int(request["limit"]), wanted, progress, is_peek=action == "peek")
    return None


if __name__ == "__main__":
    _helper.run(work)
