"""What a run says to the person watching, on stderr or in a notebook."""

from __future__ import annotations

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TextIO

from rich.console import Console as RichConsole
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from envs.errors import printable
from evaluation.progress import NotebookBar, in_notebook
from training.settings.schedules import WHOLE_RUN

SECONDS_BETWEEN_LINES = 10
SECONDS_BEFORE_BUSY = 1
BAR_WIDTH = 20


class Console:
    """A progress bar on a terminal or in a notebook, and plain lines anywhere else."""

    def __init__(self, verbose: int = 1) -> None:
        self._verbose = verbose
        self._bar: Progress | None = None
        self._notebook_bar: NotebookBar | None = None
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

    def showing_progress(self, percent: float) -> contextlib.AbstractContextManager[None]:
        self._shown_at, self._percent = time.monotonic(), percent
        if self._verbose == 1 and in_notebook():
            return self._bar_in_a_notebook(percent)
        if self._verbose == 1 and sys.stderr.isatty():
            return self._bar_on_a_terminal(percent)
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def _bar_in_a_notebook(self, percent: float) -> Iterator[None]:
        bar = self._notebook_bar = NotebookBar()
        bar.show(percent, "starting")
        try:
            yield
        finally:
            self._notebook_bar = None
            bar.close(keep=True)

    @contextlib.contextmanager
    def _bar_on_a_terminal(self, percent: float) -> Iterator[None]:
        columns = (BarColumn(BAR_WIDTH), TaskProgressColumn(), TimeRemainingColumn())
        text = TextColumn("{task.description}", markup=False)
        self._bar = Progress(
            *columns, text, console=RichConsole(stderr=True), redirect_stdout=False
        )
        self._bar.add_task("starting", total=WHOLE_RUN, completed=int(percent))
        try:
            with self._bar:
                yield
        finally:
            self._bar = None

    def show(self, percent: float, seconds: float, text: str) -> None:
        self._shown_at, self._percent = time.monotonic(), percent
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=percent, description=text)
        elif self._notebook_bar:
            self._notebook_bar.show(percent, f"{show_time(seconds)}  {text}")
        elif self._verbose > 1 or time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.say(f"{percent:3.0f}%  {show_time(seconds)}  {text}")

    def show_busy(self, seconds: float, text: str) -> None:
        """Says what is taking long. Call it as often as you like."""
        has_bar = self._bar or self._notebook_bar
        patience = SECONDS_BEFORE_BUSY if has_bar else SECONDS_BETWEEN_LINES
        if time.monotonic() - self._shown_at >= patience:
            self.show(self._percent, seconds, text)

    def _print(self, text: str, stream: TextIO) -> None:
        text = printable(text)
        # A closed terminal or pipe is no reason to lose a run.
        with contextlib.suppress(OSError):
            if self._bar:
                self._bar.console.print(text, markup=False, highlight=False, soft_wrap=True)
            else:
                print(text, file=stream, flush=True)


def show_time(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
