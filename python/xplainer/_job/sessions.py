"""One run of a framework's profiler, from its start to its file."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from xplainer import _native
from xplainer._job import notes
from xplainer._job.capture import Capture
from xplainer._job.failures import warn, warning
from xplainer._job.frameworks import files
from xplainer._job.frameworks.base import Framework, Recording
from xplainer._job.schedule import MIN_STEPS, Order, Schedule, StandIn

_SMALL_BYTES, _MAX_PLAIN_BYTES = 32 << 20, 8 << 20

# A stand-in that has made way for a steady window. It is written only if the loop proves to end too soon for that.
_reserves: WeakKeyDictionary[Schedule, dict[Framework, Recording]] = WeakKeyDictionary()


class Session:
    """It stays even if the profiler could not start, so that the same order is not tried again."""

    def __init__(self, framework: Framework, order: Order) -> None:
        self.framework = framework
        self.order = order
        self.schedules = [schedule for schedule, _ in order.windows]
        self.thread = threading.get_ident()
        self.is_running = False
        self.has_stepped = False
        self.reason: str | None = None  # why its window ended, if the user did not ask for that
        self.is_full = False
        self.is_cut = False  # whether it ends within a step
        self.max_size = max(schedule.max_size for schedule in self.schedules)
        self.size = 0
        self.unanswered_count = 0  # how often a thread has been summoned to stop it
        self.grew_at = time.monotonic()
        self._swing = max(schedule.swing for schedule in self.schedules)
        # The steps after a release take their memory from the system again, which slows them more than the window does.
        self._is_brief = all(schedule.is_brief for schedule in self.schedules)
        self._size_before_step = self._whole_steps = 0
        self._is_displaced = False

    def start(self, give_way: Callable[[], None]) -> None:
        title = self.framework.title
        if not self._is_brief:
            _native.release_free_memory()  # or the profiler would fill that unseen
        with warning(f"start {title}'s profiler"):
            self.is_running = self.framework.start(self.order.has_device, self.max_size, give_way)
            if not self.is_running:
                warn(f"{title}'s profiler is already running, so its ops are left to it")

    def measure(self) -> int:
        size = max(self.framework.size() - self._swing, 0)
        if size > self.size:
            self.grew_at = time.monotonic()
        self.size = size
        self.is_full |= size >= self.max_size
        return size

    def step_begins(self) -> None:
        """It is full already if a step like the last would not fit."""
        self.measure()
        self._whole_steps += 1
        step_size, self._size_before_step = self.size - self._size_before_step, self.size
        self.is_full |= self.size + step_size > self.max_size

    def displace(self) -> None:
        """The program's own profiler has started over this one, and stopping this would stop that."""
        self._is_displaced = self.is_full = True
        self.framework.displace()

    def stop(self, is_between_steps: bool, drains: bool = True) -> None:
        if not self.is_running:
            return
        self.is_running = False
        if self._is_displaced:
            self.framework.abandon()
            return
        if self.framework.has_lost_ops():
            self.is_full, is_between_steps = True, False
        title = self.framework.title
        is_replaced = all(schedule.has_replaced(window) for schedule, window in self.order.windows)
        try:
            with warning(f"wait for {title}'s queued work"):
                if drains:
                    self.framework.drain()
        finally:  # even Ctrl-C must not leave the profiler running
            with warning(f"save {title}'s ops"), files.spare_descriptors():
                if is_replaced:
                    self._keep_in_reserve()
                else:
                    self._save(is_between_steps)
            if not self._is_brief or self.size > _SMALL_BYTES:
                _native.release_free_memory()

    def _keep_in_reserve(self) -> None:
        recording = self.framework.stop()
        for schedule in self.schedules:
            _reserves.setdefault(schedule, {}).setdefault(self.framework, recording)

    def _save(self, is_between_steps: bool) -> None:
        """A window that ends too soon, as with its loop, replaces no stand-in."""
        reserves = {schedule: _reserves.get(schedule, {}).pop(self.framework, None) for schedule in self.schedules}
        is_enough = is_between_steps or self.is_full or self._whole_steps >= MIN_STEPS
        if is_enough:
            reserves.clear()
        published = self._save_own(is_between_steps)
        if published:
            self._replace_stand_ins(published, is_enough)
            if self.reason:
                self._warn(f"{self.framework.title}'s ops stopped being recorded {self.reason}")
        for schedule, recording in reserves.items():
            with files.draft([schedule.capture], self.framework) as draft:
                if recording and recording(draft):
                    published = self._publish(draft, [schedule.capture], is_cut=False)
                    schedule.stand_in.files.extend(published)
        if published:
            self.framework.record_sources()
            notes.record()

    def _save_own(self, is_between_steps: bool) -> list[Path]:
        missed = self.framework.missed_op_count()
        if missed and not any(schedule.steps_seen for schedule in self.schedules):
            self._warn(f"{missed} of {self.framework.title}'s ops ran in other threads than the one that was recorded")
        captures = [schedule.capture for schedule in self.schedules]
        with files.draft(captures, self.framework) as draft:
            if not self.framework.stop()(draft):
                return []
            if self.is_full and self.framework.confirms_size(draft.stat().st_size, self.max_size):
                self._tell_schedules(is_between_steps)
            elif self.is_full and self.has_stepped:
                self._allow_for_swing()
            return self._publish(draft, captures, self.is_cut and not is_between_steps)

    def _publish(self, draft: Path, captures: list[Capture], is_cut: bool) -> list[Path]:
        ending = "_cut" * is_cut + self.framework.suffix
        if self._is_brief and ending.endswith(".json") and draft.stat().st_size > _MAX_PLAIN_BYTES:
            files.compress(draft)
            ending += ".gz"
        return files.publish(draft, captures, self.framework, ending)

    def _stand_ins(self) -> list[StandIn]:
        """Empty unless that is all that it is."""
        windows = self.order.windows
        is_stand_in = all(schedule.is_stand_in(window) for schedule, window in windows)
        return [schedule.stand_in for schedule, _ in windows if is_stand_in]

    def _warn(self, message: str) -> None:
        waiting = [stand_in for stand_in in self._stand_ins() if all(s.is_open for s in self.schedules)]
        for stand_in in waiting:
            stand_in.warnings.append(message)
        if not waiting:
            warn(message)

    def _replace_stand_ins(self, published: list[Path], is_enough: bool) -> None:
        for stand_in in self._stand_ins()[:1] if len(self.schedules) == 1 else ():
            stand_in.files.extend(published)
        for schedule, window in self.order.windows:
            if is_enough and not schedule.is_stand_in(window):
                for file in schedule.stand_in.files:
                    file.unlink(missing_ok=True)
                schedule.stand_in = StandIn([], [])

    def _allow_for_swing(self) -> None:
        """A job that takes and frees much memory would end a file at each step, and lose the calls under way."""
        for schedule in self.schedules:
            schedule.swing = min(self._swing + max(self.size, self.max_size), 2 * self.max_size)

    def _tell_schedules(self, is_between_steps: bool) -> None:
        self.is_cut |= self.has_stepped and not is_between_steps
        for schedule in self.schedules:
            schedule.swing = 0
            reason = schedule.fills_between_steps() if is_between_steps else schedule.overflows()
            self.reason = self.reason or reason
