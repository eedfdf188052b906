"""What a run says to the person watching, on stderr or in a notebook."""

from __future__ import annotations

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TextIO

from envs.errors import printable
from evaluation.progress import NotebookBar, TerminalBar, in_notebook, new_bar

SECONDS_BETWEEN_LINES = 10
SECONDS_BEFORE_BUSY = 1


class Console:
    """A progress bar on a terminal or in a notebook, and plain lines anywhere else."""

    def __init__(self, verbose: int = 1) -> None:
        self._verbose = verbose
        self._bar: TerminalBar | NotebookBar | None = None
        self._last_line = -math.inf
        self._shown_at, self._percent = time.monotonic(), 0.0
        self._warned: set[str] = set()

    def say(self, text: str) -> None:
        if self._verbose:
            # A notebook shows stderr as it does an error.
            self._print(text, sys.stdout if in_notebook() else sys.stderr)

    def warn(self, text: str) -> None:
        """Printed at any verbosity, and once."""
        if text not in self._warned:
            self._warned.add(text)
            self._print(f"warning: {text}", sys.stderr)

    @contextlib.contextmanager
    def showing_progress(self, percent: float) -> Iterator[None]:
        self._shown_at, self._percent = time.monotonic(), percent
        bar = self._bar = new_bar() if self._verbose == 1 else None
        if bar:
            bar.show(percent, "starting")
        try:
            yield
        finally:
            self._bar = None
            if bar:
                bar.close(keep=True)

    def show(self, percent: float, seconds: float, text: str) -> None:
        self._shown_at, self._percent = time.monotonic(), percent
        if self._bar:
            self._bar.show(percent, f"{show_time(seconds)}  {text}" if in_notebook() else text)
        elif self._verbose > 1 or time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.say(f"{percent:3.0f}%  {show_time(seconds)}  {text}")

    def show_busy(self, seconds: float, text: str) -> None:
        """Says what is taking long. Call it as often as you like."""
        patience = SECONDS_BEFORE_BUSY if self._bar else SECONDS_BETWEEN_LINES
        if time.monotonic() - self._shown_at >= patience:
            self.show(self._percent, seconds, text)

    def _print(self, text: str, stream: TextIO) -> None:
        text = printable(text)
        # A closed terminal or pipe is no reason to lose a run.
        with contextlib.suppress(OSError):
            if isinstance(self._bar, TerminalBar):
                self._bar.print(text)
            else:
                print(text, file=stream, flush=True)


def show_time(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
