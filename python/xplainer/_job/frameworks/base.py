"""What the windows need of a framework's profiler."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

_DRAIN_SECONDS = 10

# Writes a stopped session's file, even after another has run. False if nothing was recorded.
Recording = Callable[[Path], bool]


def poll(conditions: Iterable[Callable[[], bool]]) -> None:
    """Waits until each is true, but not for ever: the job may be giving up on a hung device."""
    deadline = time.monotonic() + _DRAIN_SECONDS
    for is_done in conditions:
        with contextlib.suppress(RuntimeError):  # as for an array that was deleted, or an error that the job will meet
            while not is_done() and time.monotonic() < deadline:
                time.sleep(0.001)


class Framework:
    """A session's size is the memory that it will need at its peak, which comes while it is saved."""

    module: str
    title: str
    suffix: str
    is_thread_local = False  # whether it records only the thread that starts it, which must also stop it

    def __init__(self) -> None:
        self._session: Any = None
        self._cleanup = contextlib.ExitStack()

    def is_ready(self, recheck: Callable[[], None]) -> bool:
        """Whether it can start without setting up anything for the job. If not, may call `recheck` once it can."""
        return True

    def why_not_ready(self) -> str | None:
        """For a capture that ends first. None if the job cannot have run any op."""
        return None

    def may_use_device(self) -> bool:
        return True

    def is_safe_point(self) -> bool:
        """Whether the calling thread may start or stop it now."""
        return True

    def start(self, has_device: bool, max_size: int, give_way: Callable[[], None]) -> bool:
        """False if the program's own is running. Should that start before we stop, `give_way` is called first."""
        raise NotImplementedError

    def size(self) -> int:
        """An estimate, in bytes. Call it often, from any thread."""
        raise NotImplementedError

    def has_lost_ops(self) -> bool:
        """Whether it has stopped recording by itself, at its `max_size`."""
        return False

    def missed_op_count(self) -> int:
        """How many ran during the latest session, in threads that it does not record."""
        return 0

    def confirms_size(self, file_bytes: int, size: int) -> bool:
        """Whether a session that wrote this much can have been about that large."""
        return True

    def may_stop_from_outside(self) -> bool:
        """Whether a thread of ours may stop it, if none of the job's comes."""
        return False

    def take_over(self) -> bool:
        """Lets a thread of ours stop it, at any cost to a job that is about to die."""
        return True

    def identify_thread(self) -> None:
        """Records this thread's id, by which a reader finds the ops that our steps enclose."""

    def drain(self) -> None:
        """Waits for the work that the job has queued, which a device's tracer must not be stopped under."""

    def displace(self) -> None:
        """Gets out of the way of the program's own, from any thread. `abandon` follows."""
        self._cleanup.close()

    def abandon(self) -> bool:
        """For a session that cannot be saved: a forked child's, or a displaced one. True if another can follow."""
        raise NotImplementedError

    def stop(self) -> Recording:
        session, self._session = self._session, None
        self._cleanup.close()
        return self._stop(session)

    def record_sources(self) -> None:
        """Notes where in the user's code the ops of the latest session are from, if the file does not say."""

    def _stop(self, session: Any) -> Recording:
        raise NotImplementedError

    def _intercept(self, owner: object, name: str, before: Callable[..., object]) -> None:
        """Until the stop, has each call of the owner's function go to `before` first."""
        original = getattr(owner, name)

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            before(*args)
            return original(*args, **kwargs)

        setattr(owner, name, wrapper)
        self._cleanup.callback(setattr, owner, name, original)
