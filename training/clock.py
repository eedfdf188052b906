"""A clock that stands still while the process does: after Ctrl+Z, SIGSTOP or a laptop's sleep."""

from __future__ import annotations

import threading
import time
from typing import Self

TICK_SECONDS = 0.1
#: A longer wait for a tick means that the process was suspended, or that a call held the GIL.
MAX_GAP_SECONDS = 0.5


class Clock:
    """While it is entered, a thread reads it often, so a long gap between readings stands out."""

    def __init__(self) -> None:
        self._seconds, self._lock, self._closed = 0.0, threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._tick, name="clock", daemon=True)

    def __enter__(self) -> Self:
        self._wall, self._cpu = time.monotonic(), time.process_time()
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed.set()
        self._thread.join()

    def seconds(self) -> float:
        """Since it was entered, less the time suspended."""
        with self._lock:
            wall, cpu = time.monotonic(), time.process_time()
            gap = wall - self._wall
            # A call that holds the GIL uses the CPU, and a suspended process does not.
            busy = cpu - self._cpu + TICK_SECONDS
            self._seconds += gap if gap <= MAX_GAP_SECONDS else min(gap, busy)
            self._wall, self._cpu = wall, cpu
            return self._seconds

    def _tick(self) -> None:
        while not self._closed.wait(TICK_SECONDS):
            self.seconds()
