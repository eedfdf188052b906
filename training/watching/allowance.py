"""How much CPU time the live page may use: a small share of what the training does."""

from __future__ import annotations

import contextlib
import time

import psutil

SHARE = 0.025
#: The most CPU seconds that can be saved up.
MAX_SAVED = 0.05


class Allowance:
    """Earns `SHARE` of the trainer's CPU time, or of one core's if that is less."""

    def __init__(self, trainer: int) -> None:
        self._trainer = psutil.Process(trainer)
        self.start()

    def start(self) -> None:
        """Once an env has made its first move. What loading it cost is not owed."""
        # A harness plays in a process of its own.
        self._children = psutil.Process().children(recursive=True)
        self._saved, self._read = MAX_SAVED, self._clocks()

    def delay(self) -> float:
        """The least seconds that it will take to earn what has been overspent."""
        before, self._read = self._read, self._clocks()
        wall, trained, spent = (max(a - b, 0) for a, b in zip(self._read, before, strict=True))
        self._saved = min(self._saved + SHARE * min(wall, trained) - spent, MAX_SAVED)
        return max(-self._saved, 0) / SHARE

    def _clocks(self) -> tuple[float, float, float]:
        own = time.process_time() + sum(map(cpu_seconds, self._children))
        return time.monotonic(), cpu_seconds(self._trainer), own


def cpu_seconds(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        return sum(process.cpu_times()[:2])
    return 0.0
