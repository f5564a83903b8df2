"""As little of an object as tells whether it is a trace."""

import os
from collections.abc import Callable
from pathlib import Path

_HEAD_BYTES = 16 << 10
_SQLITE = b"SQLite format 3\0"
_INTERIOR_PAGE, _LEAF_PAGE = 5, 13


def save_head(read: Callable[[int, int], bytes], size: int, target: Path) -> None:
    """Saves the object's start. A database also gets the pages that list its tables, with holes for the others."""
    head = read(0, _HEAD_BYTES) if size else b""
    with target.open("wb") as file:
        file.write(head)
        if not head.startswith(_SQLITE) or len(head) < _HEAD_BYTES:
            return
        file.truncate(size)
        file.flush()
        page_size = _number(head, 16, 2) if _number(head, 16, 2) != 1 else 1 << 16
        pending, seen = [(1, False)], set()
        while pending and page_size >= 512:
            number, is_overflow = pending.pop()
            start = (number - 1) * page_size
            if number in seen or not 0 <= start < size:
                continue
            seen.add(number)
            page = head[start : start + page_size] if start + page_size <= len(head) else read(start, page_size)
            os.pwrite(file.fileno(), page, start)
            if is_overflow:
                pending.append((_number(page, 0, 4), True))
            else:
                pending += _pages_below(page, 100 if number == 1 else 0, page_size - head[20])


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "big")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The value, and where it ends."""
    value = 0
    for byte in data[at : at + 8]:
        value, at = value << 7 | byte & 0x7F, at + 1
        if byte < 0x80:
            break
    return value, at


def _pages_below(page: bytes, header: int, usable: int) -> list[tuple[int, bool]]:
    """A table page's children, or the first overflow pages of its rows, each with whether it is one of those."""
    kind = _number(page, header, 1)
    pointers = header + (12 if kind == _INTERIOR_PAGE else 8)
    cells = [_number(page, pointers + 2 * i, 2) for i in range(_number(page, header + 3, 2))]
    if kind == _INTERIOR_PAGE:
        return [(_number(page, at, 4), False) for at in (*cells, header + 8)]
    most, least = usable - 35, (usable - 12) * 32 // 255 - 23
    below = []
    for cell in cells if kind == _LEAF_PAGE else ():
        length, at = _varint(page, cell)
        if length > most:
            kept = least + (length - least) % (usable - 4)
            below.append((_number(page, _varint(page, at)[1] + (kept if kept <= most else least), 4), True))
    return below
