"""One URL's objects, through fsspec. A failure is a Refusal in the store's own words."""

import contextlib
import datetime
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from xplainer._helper import Refusal

# The drivers that an extra of ours installs. For any other, fsspec names the package.
_OUR_DRIVERS = {"s3fs", "gcsfs"}
# Each driver has its own words for these.
_TIME_KEYS = ("LastModified", "mtime", "updated", "last_modified", "modify", "created")
_TAG_KEYS = ("ETag", "etag", "generation", "md5Hash", "blob_id")
# What a folder can hold, with room for the cache's own path.
_LONGEST_NAME, _LONGEST_PATH = 255, 3000


class Object(NamedTuple):
    name: str  # below the URL; empty if the URL is this object's
    size: int
    modified: int
    version: int


def _seconds(time: object) -> int:
    """0 if the store does not say."""
    if isinstance(time, str):
        with contextlib.suppress(ValueError):
            time = datetime.datetime.fromisoformat(time.replace("Z", "+00:00"))
    if isinstance(time, datetime.datetime):
        time = time.timestamp()
    return int(time) if isinstance(time, int | float) else 0


def _describe(name: str, info: Mapping[str, Any]) -> Object:
    time = next((info[key] for key in _TIME_KEYS if info.get(key)), None)
    facts = repr([info.get("size"), str(time), *(info.get(key) for key in _TAG_KEYS)])
    return Object(name, int(info.get("size") or 0), _seconds(time), zlib.crc32(facts.encode()) >> 2)


def _fits_a_folder(name: str) -> bool:
    """A key may hold anything, such as "..". Hidden names are passed over, as they are in a local logdir."""
    encoded = name.encode(errors="replace")
    parts = encoded.split(b"/")
    return (
        len(encoded) <= _LONGEST_PATH
        and b"\0" not in encoded
        and all(0 < len(part) <= _LONGEST_NAME and not part.startswith(b".") for part in parts)
    )


@contextlib.contextmanager
def _own_words(name: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each driver has its own kinds
        cause = error.__cause__
        if isinstance(cause, ModuleNotFoundError) and cause.name in _OUR_DRIVERS:
            raise cause from None  # the program says which extra has it
        words = str(error) or type(error).__name__
        if isinstance(error, FileNotFoundError) and " " not in words:
            words = "there is no such object"  # it gave only the path
        raise Refusal(f"{name}: {words}" if name else words) from error


class Store:
    def __init__(self, url: str) -> None:
        import fsspec  # slow, and a full cache needs none of it

        with _own_words():
            self._system, root = fsspec.core.url_to_fs(url)
        self._root: str = root.rstrip("/")
        self.is_thread_safe: bool = self._system.async_impl

    def objects(self) -> list[Object]:
        prefix = self._root + "/" if self._root else ""
        with _own_words():
            found = self._find()
        names = {path.lstrip("/").removeprefix(prefix.lstrip("/")): info for path, info in found.items()}
        if found.keys() == {self._root}:
            return [_describe("", found[self._root])]
        return [_describe(name, info) for name, info in names.items() if _fits_a_folder(name)]

    def _find(self) -> dict[str, dict[str, Any]]:
        system = self._system
        # Object stores list a whole prefix at once. The others walk folders, and would pass over any that fails.
        walks = not system.async_impl or "http" in system.protocol
        if walks and system.info(self._root)["type"] != "directory" and not self._is_web_page():
            return {self._root: system.info(self._root)}
        found = system.find(self._root, detail=True, **({"on_error": "raise"} if walks else {}))
        return {path: info or system.info(path) for path, info in found.items() if info.get("type") != "directory"}

    def _is_web_page(self) -> bool:
        """A web server's folder is a page of links."""
        return bool(self._system.info(self._root).get("mimetype") == "text/html")

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}" if name else self._root

    def read(self, name: str, start: int, size: int) -> bytes:
        with _own_words(name):
            return bytes(self._system.cat_file(self._path(name), start=start, end=start + size))[:size]

    def download(self, name: str, target: Path, counts: dict[str, int]) -> None:
        """Keeps `counts[name]` at the number of bytes so far."""
        from fsspec.callbacks import Callback

        def count(_size: int | None, value: int, **_: object) -> None:
            counts[name] = value

        with _own_words(name):
            self._system.get_file(self._path(name), str(target), callback=Callback(hooks={"count": count}))

    def reach(self) -> None:
        """Tries the driver and the credentials, by listing a folder that need not exist."""
        with _own_words(), contextlib.suppress(FileNotFoundError):
            self._system.ls(self._path("plugins"))

    def upload(self, source: Path, name: str) -> None:
        """Like the collector, it never overwrites another's file."""
        with _own_words(name):
            if self._system.exists(self._path(name)):
                raise FileExistsError("is there already; name another run with --run")
            if not self._system.async_impl:  # an object store has no folders to make
                self._system.makedirs(self._path(name).rpartition("/")[0], exist_ok=True)
            self._system.put_file(str(source), self._path(name))
