"""Ctrl+C and SIGTERM: the first asks the run to save and return, and a second ends it at once."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any, Self

#: How long work in progress may go on after a signal. The rest of five seconds is for saving.
GRACE_SECONDS = 1.0
#: A wrapper such as `timeout` passes on a signal that the terminal has delivered already.
DUPLICATE_SECONDS = 0.02


class Abandoned(BaseException):
    """Raised inside `Stop.abandonable` once the grace is over. `except Exception` lets it by."""


class Stop:
    """While entered on the main thread, it takes the signals. Anywhere, `request` works."""

    def __init__(self) -> None:
        self.requested = False
        self._handlers: dict[int, Any] = {}
        self._timer: threading.Timer | None = None
        self._deadline = math.inf
        self._signalled_at: float | None = None
        self._interrupting = self._abandonable = False
        self._process = os.getpid()

    def request(self) -> None:
        """Any thread may call it."""
        self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)
        self.requested = True

    def is_overdue(self) -> bool:
        """Whether work in progress should be dropped."""
        return time.monotonic() >= self._deadline

    def abandon_if_overdue(self) -> None:
        if self.is_overdue():
            raise Abandoned

    @contextlib.contextmanager
    def abandonable(self) -> Iterator[None]:
        """Marks work to break out of when the grace is over, even from inside a slow env step."""
        try:
            self._abandonable = True
            self.abandon_if_overdue()
            yield
        finally:
            self._abandonable = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            # A closed terminal saves too, unless nohup has asked the run to outlive it.
            if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
                numbers.append(signal.SIGHUP)
            if hasattr(signal, "SIGBREAK"):  # What Windows sends to end a process group.
                numbers.append(signal.SIGBREAK)
            self._handlers = {each: signal.signal(each, self._on_signal) for each in numbers}
        return self

    def __exit__(self, *error: object) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        for number, handler in self._handlers.items():
            # None is a handler that C code set, which Python cannot put back.
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _on_signal(self, number: int, frame: object) -> None:
        if os.getpid() != self._process:
            # A process that the env has forked inherits this. The run needs it until it has saved.
            if number != signal.SIGINT:
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)
        elif self._interrupting:
            self._interrupting = False
            if self._abandonable:
                raise Abandoned
        elif self._signalled_at is None:
            self._signalled_at = time.monotonic()
            self.request()
            self._timer = threading.Timer(GRACE_SECONDS, self._interrupt)
            self._timer.daemon = True
            self._timer.start()
        elif time.monotonic() - self._signalled_at < DUPLICATE_SECONDS:
            pass
        elif number == signal.SIGINT:
            raise KeyboardInterrupt
        else:
            raise SystemExit(128 + number)

    def _interrupt(self) -> None:
        """Only a signal handler can raise in the main thread, and only a signal wakes a sleep."""
        self._interrupting = True
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        else:
            signal.raise_signal(signal.SIGINT)
