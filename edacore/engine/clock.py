"""A run's time, by phase, without compilation."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from edacore.kernels.compiler import compile_timer


class Clock:
    """A stopwatch that shares its time out among named phases."""

    def __init__(self) -> None:
        self.phase = "other"
        self._totals: dict[str, float] = {}
        self._last = self._origin = _now()

    @property
    def seconds(self) -> float:
        return _now() - self._origin

    def switch(self, phase: str) -> str:
        """Count time towards `phase` from now on, and return the phase that ends."""
        now, ended = perf_counter() - compile_timer.seconds, self.phase
        self._totals[ended] = self._totals.get(ended, 0.0) + now - self._last
        self._last, self.phase = now, phase
        return ended

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = _now()
        try:
            yield
        finally:
            pause = _now() - since
            self._origin, self._last = self._origin + pause, self._last + pause

    def timings(self) -> dict[str, float]:
        self.switch(self.phase)
        return dict(self._totals)

    def add(self, timings: dict[str, float]) -> None:
        """Take over time that was spent before a resume."""
        for phase, seconds in timings.items():
            self._totals[phase] = self._totals.get(phase, 0.0) + seconds
            self._origin -= seconds

    def instant(self, seconds: float) -> float:
        """The `perf_counter` reading at which the run will be this old."""
        return self._origin + compile_timer.seconds + seconds


def _now() -> float:
    return perf_counter() - compile_timer.seconds
