"""Interrupts a user's env that hangs in this process."""

from __future__ import annotations

import contextlib
import ctypes
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import cache
from types import FrameType

import numpy as np

from envs.errors import SparringError

TIMEOUT_VARIABLE = "SPARRING_WORKER_TIMEOUT"
DEFAULT_TIMEOUT_SECONDS = 60
BUILD_TIMEOUT_FACTOR = 10
#: Time is counted in short waits. A laptop's sleep uses up one of them, and not the whole timeout.
WAIT_SECONDS = 0.25
#: The waits after an interruption that has not worked, before the env is named in the log instead.
GRACE_WAITS = 8
#: Unlike SIGALRM and SIGUSR1, it is not used by envs' own timeouts or by schedulers.
INTERRUPT = getattr(signal, "SIGVTALRM", None)
#: The modules whose frames are on a thread's stack while it is paused at a breakpoint.
DEBUGGERS = ("bdb", "pydevd", "_pydevd")


class Hung(BaseException):
    """Raised inside the env. It is no Exception, so that the env's own handlers let it pass."""


def timeout_seconds() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE, str(DEFAULT_TIMEOUT_SECONDS))
    with contextlib.suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise SparringError(f"{TIMEOUT_VARIABLE} is {text!r}. Set it to a number of seconds.")


def no_answer(who: str, seconds: float, where: str = "") -> str:
    return (
        f"{who} gave no answer for {seconds:g} s{where}. If the env is just slow, set "
        f"{TIMEOUT_VARIABLE} to more seconds."
    )


class Watch:
    """A `with` block that raises `fault(slot, cause)` once `busy[0]` is one slot for `seconds`."""

    def __init__(
        self, seconds: float, busy: np.ndarray, fault: Callable[[int, str], SparringError]
    ) -> None:
        self._seconds, self._busy, self._fault = seconds, busy, fault
        self.thread, self.is_overdue = threading.get_ident(), False
        self._waits, self._last_busy, self._cause = 0, -1, ""

    def __enter__(self) -> None:
        _start_watcher(os.getpid())
        if self.thread == threading.main_thread().ident:
            _handle_interrupts()
        _WATCHES.add(self)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _WATCHES.discard(self)
        if isinstance(error, Hung) and self.is_overdue:
            raise self._fault(int(self._busy[0]), self._cause) from error

    def tick(self) -> None:
        """Called by the watcher's thread after each wait."""
        busy = int(self._busy[0])
        self._waits, self._last_busy = (self._waits + 1) * (busy == self._last_busy), busy
        if self._waits * WAIT_SECONDS < self._seconds and not self.is_overdue:
            return
        frame = sys._current_frames().get(self.thread)
        if frame is None or _is_in_debugger(frame):
            self._waits = 0
        elif not self.is_overdue:
            where = f", at {frame.f_code.co_filename}, line {frame.f_lineno}"
            self._cause, self._waits = no_answer("The env", self._seconds, where), 0
            self.is_overdue = True
            self._interrupt()
        elif self._waits == GRACE_WAITS:
            logging.getLogger(__name__).error(
                self._fault(busy, f"{self._cause} It is still stuck.")
            )

    def _interrupt(self) -> None:
        is_main = self.thread == threading.main_thread().ident
        if is_main and INTERRUPT and signal.getsignal(INTERRUPT) is _raise_if_overdue:
            # A signal also ends a sleep or a blocked read, but only in the main thread.
            signal.pthread_kill(self.thread, INTERRUPT)
        elif self in _WATCHES:
            raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in_thread(ctypes.c_ulong(self.thread), ctypes.py_object(Hung))


_WATCHES: set[Watch] = set()


@cache
def _start_watcher(process_id: int) -> None:
    """Once a process: a forked child has no thread of its parent's."""
    threading.Thread(target=_watch_forever, name="env watchdog", daemon=True).start()


@cache
def _handle_interrupts() -> None:
    if INTERRUPT and signal.getsignal(INTERRUPT) == signal.SIG_DFL:
        signal.signal(INTERRUPT, _raise_if_overdue)


def _watch_forever() -> None:
    while True:
        time.sleep(WAIT_SECONDS)
        _tick_all()


def _tick_all() -> None:
    # In a function of its own, so that no variable keeps an env alive during the wait.
    for watch in list(_WATCHES):
        watch.tick()


def _raise_if_overdue(number: int, frame: FrameType | None) -> None:
    if any(watch.is_overdue and watch.thread == threading.get_ident() for watch in list(_WATCHES)):
        raise Hung


def _is_in_debugger(frame: FrameType) -> bool:
    modules = (each.f_globals.get("__name__") for each, _ in traceback.walk_stack(frame))
    return any(str(module).startswith(DEBUGGERS) for module in modules)
