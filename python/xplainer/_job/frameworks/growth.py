"""Estimates how much of the process's growth is a profiler's, where nothing tells its size."""

import time

from xplainer import _native

# A recorder fills 50 to 500 MB in a second of CPU time. On the CPU where it filled 500, an array filled 2,700.
_MAX_RECORDED_BYTES_A_SECOND = 700_000_000
# Our own sampler takes memory while it reads libraries, at about half this rate.
_MAX_SYMBOL_BYTES_A_SECOND = 2_000_000_000


class Growth:
    def __init__(self) -> None:
        self._resident = _native.resident_bytes()
        self._cpu_seconds = time.process_time()
        self._symbolizing = _native.symbolizing_seconds()
        self._profilers = 0
        self._jobs = 0

    def measure(self, max_bytes: float) -> int:
        """Growth since the last call is the job's past `max_bytes`, or if too quick. Shrinking is the job's first."""
        resident, cpu_seconds = _native.resident_bytes(), time.process_time()
        change = resident - self._resident if resident and self._resident else 0
        symbolizing = _native.symbolizing_seconds()
        samplers = max(symbolizing - self._symbolizing, 0) * _MAX_SYMBOL_BYTES_A_SECOND
        self._symbolizing = symbolizing
        if change >= 0:
            plausible = (cpu_seconds - self._cpu_seconds) * _MAX_RECORDED_BYTES_A_SECOND
            profilers_change = int(min(max(change - samplers, 0), plausible, max_bytes))
        else:
            profilers_change = min(change + self._jobs, 0)
        self._jobs += change - profilers_change
        self._profilers = max(self._profilers + profilers_change, 0)
        # Memory is taken in bursts, so CPU time in which none was taken carries over for a while.
        self._cpu_seconds = cpu_seconds if change else max(self._cpu_seconds, cpu_seconds - 0.01)
        self._resident = resident or self._resident
        return self._profilers
