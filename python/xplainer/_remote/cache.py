"""The cache of objects, which any number of processes share.

A file's modification time is its object's version, and its access time is its last use. A lease is a list of objects
that its maker still has locked: their files are in use, or on their way.
"""

import contextlib
import dataclasses
import fcntl
import functools
import os
import time
from collections.abc import Iterator, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any

from xplainer._helper import Progress, Refusal, format_bytes, parse
from xplainer._remote.head import save_head
from xplainer._remote.store import Store

_TRANSFERS = 8


@dataclasses.dataclass(frozen=True)
class Wanted:
    name: str
    path: Path
    size: int
    version: int
    is_whole: bool

    @staticmethod
    def parse(objects: Sequence[dict[str, Any]]) -> list["Wanted"]:
        return [
            Wanted(one["name"], Path(one["path"]), int(one["size"]), int(one["version"]), one["is_whole"])
            for one in objects
        ]

    @property
    def room(self) -> int:
        return self.size if self.is_whole else 0

    def claim(self) -> bool:
        """Whether the cache has it, in which case this counts as a use."""
        try:
            status = self.path.stat()
            if status.st_mtime != self.version or status.st_size < self.room:
                return False
            os.utime(self.path, (time.time(), self.version))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{abs(hash(path.name)):x}.{os.getpid()}")


def _leased(cache: Path) -> dict[Path, int]:
    """The room that each leased file needs. Leases that have ended are deleted."""
    leased: dict[Path, int] = {}
    for lease in (cache / "leases").iterdir():
        with contextlib.suppress(FileNotFoundError), lease.open("r+b") as file:
            if not (text := file.read()):
                continue  # its maker may be about to lock it
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                with contextlib.suppress(ValueError):  # it is still being written, so nothing of it is in use yet
                    leased |= {wanted.path: wanted.room for wanted in Wanted.parse(parse(text))}
            else:
                lease.unlink()
    return leased


def _files(cache: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for kind in ("files", "heads"):
        for folder, _, names in os.walk(cache / kind):
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    yield Path(folder, name), Path(folder, name).stat()


def _make_room(cache: Path, limit: int, leased: dict[Path, int]) -> None:
    """Deletes the least recently used files until the rest fit beside the leased ones."""
    busy_folders = {path.parent for path in leased}
    idle = [
        (status.st_atime, path, min(status.st_size, status.st_blocks * 512 or status.st_size))
        for path, status in _files(cache)
        if path not in leased and not (path.name.startswith(".") and path.parent in busy_folders)
    ]
    excess = sum(leased.values()) + sum(size for _, _, size in idle) - limit
    for _, path, size in sorted(idle):
        is_abandoned_draft = path.name.startswith(".")
        if excess <= 0 and not is_abandoned_draft:
            continue
        path.unlink(missing_ok=True)
        excess -= size
        with contextlib.suppress(OSError):
            os.removedirs(path.parent)


@contextlib.contextmanager
def _alone_in(cache: Path) -> Iterator[None]:
    with (cache / "lock").open("w") as lock:
        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _fetch(store: Store, wanted: Wanted, counts: dict[str, int], is_peek: bool) -> None:
    draft = _draft_of(wanted.path)
    try:
        if wanted.is_whole:
            store.download(wanted.name, draft, counts)
        else:
            save_head(functools.partial(store.read, wanted.name), wanted.size, draft)
        os.utime(draft, (time.time(), wanted.version))
        draft.replace(wanted.path)
    except Refusal as refusal:
        # One object that is forbidden or gone must not hide every run.
        if not (is_peek and isinstance(refusal.__cause__, PermissionError | FileNotFoundError)):
            raise
    finally:
        draft.unlink(missing_ok=True)
    counts[wanted.name] = wanted.room


def _describe(missing: list[Wanted], counts: dict[str, int], is_peek: bool) -> str:
    if is_peek:
        return f"Checking which files are traces: {len(counts):,} of {len(missing):,}"
    done, total = sum(counts.copy().values()), sum(wanted.room for wanted in missing)
    files = f"{len(missing):,} file{'s' * (len(missing) > 1)}"
    return f"Fetching {files}: {format_bytes(done)}" + (f" of {format_bytes(total)}" if total >= done else "")


def fill(url: str, cache: Path, limit: int, files: list[Wanted], progress: Progress, *, is_peek: bool = False) -> None:
    """Brings the files up to date. The caller holds a lease on them."""
    if (needed := sum(wanted.room for wanted in files)) > limit:
        raise Refusal(
            f"the run takes {format_bytes(needed)}, and the cache may hold {format_bytes(limit)}; "
            f"set XPLAINER_CACHE_MB to {(needed >> 20) + 1} or more"
        )
    try:
        with _alone_in(cache):
            leased = _leased(cache)
            if not (missing := [wanted for wanted in files if not wanted.claim()]):
                return
            _make_room(cache, limit, leased | {wanted.path: wanted.room for wanted in files})
            for folder in {wanted.path.parent for wanted in missing}:
                folder.mkdir(parents=True, exist_ok=True)
        counts: dict[str, int] = {}
        progress.describe = functools.partial(_describe, missing, counts, is_peek)
        store = Store(url)
        pool = futures.ThreadPoolExecutor(_TRANSFERS if store.is_thread_safe else 1)
        try:
            for transfer in futures.as_completed(pool.submit(_fetch, store, one, counts, is_peek) for one in missing):
                transfer.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    except OSError as error:
        raise Refusal(f"cannot write in {cache} (set $XDG_CACHE_HOME): {error.strerror}") from error
