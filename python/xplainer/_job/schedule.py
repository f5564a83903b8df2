"""When one capture wants the frameworks' profilers to run. They keep everything in memory, so every window ends."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from xplainer._job.capture import Capture


class _Length(NamedTuple):
    """Of a window, without the option `steps`. It has MIN_STEPS at least, unless fewer take that memory."""

    steps: int
    seconds: float  # after warm-up
    part_of_memory: float


MIN_STEPS, MAX_WARM_UP_STEPS = 3, 8
# Code that starts a capture or marks its steps has said what it cares about. Otherwise most steps should run unslowed.
_CHOSEN, _BRIEF = _Length(100, 1, float("inf")), _Length(5, 0.04, 0.2)
# Without the option `window`, it waits this long for the next step to begin.
SECONDS_TO_FIRST_STEP, SECONDS_TO_NEXT_STEP = 10, 60


class Turn(NamedTuple):
    loop: object  # None for the framework's steps, and the program's marked ones
    turns_before: int
    is_marked: bool


class StandIn(NamedTuple):
    """What is recorded before the loop is steady, in case it never is."""

    files: list[Path]
    warnings: list[str]


class Schedule:
    """Times are seconds on any one clock. A method that ends a window unasked returns the reason, for a warning."""

    def __init__(self, capture: Capture, waits_for_steps: bool) -> None:
        self.capture = capture
        self.skip, self._steps, self._every = (int(capture.number(name)) for name in ("skip", "steps", "every"))
        self.max_size = int(capture.number("window_mb")) << 20
        self.swing = 0  # how much of a profiler's estimated size has proved to be the job's own memory
        self.steps_seen = 0
        self.loop: object = None
        self.window: int | None = None if self.skip or waits_for_steps else 0  # the open one's number
        self.is_over = False  # for this loop
        self.is_open = True
        self.stand_in = StandIn([], [])
        self.is_brief = not (capture.is_direct or self.skip or self._steps or self._every)
        self._first_number = 0  # of this loop's windows
        self._stand_in_numbers = {0}  # of windows, if they are brief
        self._ended = -1  # the latest window to have had all its steps
        self._position = -1  # of the latest step, in its window
        self._began = self._last_length = 0.0
        self._steady: tuple[int, float] | None = None  # from which step, and when
        self._waiting_since: float | None = None

    def is_stand_in(self, window: int) -> bool:
        return self.is_brief and window in self._stand_in_numbers

    def has_replaced(self, window: int) -> bool:
        return self.is_stand_in(window) and window < self._first_number and self._steady is not None

    def is_new_loop(self, turn: Turn) -> bool:
        return self.is_open and (not self.steps_seen or turn.loop is not self.loop)

    def _follow(self, turn: Turn) -> None:
        if self.steps_seen and (self._steady or not self.is_brief):
            self._first_number = max(self._ended, self.window or 0) + 1
            self._stand_in_numbers.add(self._first_number)
        self.loop, self.steps_seen, self.is_over = turn.loop, turn.turns_before, False
        self.is_brief &= not turn.is_marked
        self._began, self._last_length, self._steady = 0, 0, None

    def _note_length(self, now: float) -> None:
        """Warm-up is over once a step has taken at least half as long as the one before."""
        length = now - self._began if self._began else 0
        is_steady = 0 < self._last_length <= 2 * length or (self.steps_seen > 2 and not self._began and self.loop)
        self._began, self._last_length = now, length
        if self._steady or not (is_steady or self.steps_seen > MAX_WARM_UP_STEPS):
            return
        self._steady = self.steps_seen, now
        if self.is_brief:
            self._first_number = max(self._ended, self._first_number) + 1

    def step_begins(self, now: float, turn: Turn, size: int) -> str | None:
        """`size` is that of the profilers that run."""
        if self.is_new_loop(turn):
            self._follow(turn)
        self.steps_seen += 1
        self._waiting_since = None
        self._note_length(now)
        position = self.steps_seen - (self._steady[0] if self.is_brief and self._steady else 1 + self.skip)
        window, position = divmod(position, self._every) if self._every else (0, position)
        window += self._first_number
        if self.is_over or self.steps_seen <= self.skip or window <= self._ended:
            self.window = None if self.steps_seen <= self.skip else self.window
            return None
        if self._steady and window != self.window and position <= 1:
            self._steady = self._steady[0], now
        self._position = position
        if position < self._steps or not (self._steps or self._is_long_enough(now, size)):
            self.window = window
            return None
        self._end(window)
        is_unasked = not self._steps and not self.is_brief
        return f"after {position} steps; the options skip, steps and every choose others" if is_unasked else None

    def _is_long_enough(self, now: float, size: int) -> bool:
        most = _BRIEF if self.is_brief else _CHOSEN
        if not self._steady or not self._position:
            return False
        is_long = self._position >= most.steps or now - self._steady[1] >= most.seconds
        return (is_long and self._position >= MIN_STEPS) or size > most.part_of_memory * self.max_size

    def time_passes(self, now: float) -> str | None:
        """Call while a profiler runs. The next step opens the window again."""
        if self._waiting_since is None:
            self._waiting_since = now
        limit = self.capture.number("window") or (SECONDS_TO_NEXT_STEP if self.steps_seen else SECONDS_TO_FIRST_STEP)
        if self.window is None or now - self._waiting_since < limit:
            return None
        self.window = None
        return f"when no step had begun for {limit:g} s; the option window sets that time"

    def fills_between_steps(self) -> str | None:
        """The step that begins would not fit. If it is still wanted, the window goes on in a further file."""
        if self.window is None or self._steps or self._position < (1 if self.is_brief else MIN_STEPS):
            return None
        self._end(self.window)
        return f"after {self._position} steps, {self._memory_limit()}"

    def overflows(self) -> str | None:
        """Before any step, or within one. The first few may be larger than the rest, so the next gets its try."""
        if self.window is None:
            return None
        if self._position + 1 >= MIN_STEPS or (self.is_brief and self._steady):
            self._end(self.window)
        self.window = None
        return f"{'within a step' if self.steps_seen else 'before any step had begun'}, {self._memory_limit()}"

    def end_for_good(self) -> None:
        self.window, self.loop, self.is_over, self.is_open = None, None, True, False

    def _end(self, window: int) -> None:
        self.window, self._ended = None, window
        self.is_over = not self._every and not (self.is_brief and not self._steady)

    def _memory_limit(self) -> str:
        return f"since more would take over {self.max_size >> 20} MiB of memory; the option window_mb sets that size"


class Order(NamedTuple):
    """What is wanted of a profiler. When that changes, it is started again."""

    windows: frozenset[tuple[Schedule, int]]
    has_device: bool
