"""Progress of long work: a bar in a terminal or a notebook, and lines in a log."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from evaluation.display import as_html

#: Work that is quicker than this shows nothing.
SECONDS_BEFORE_BAR, SECONDS_BEFORE_LINE = 1.0, 5.0
SECONDS_BETWEEN_REDRAWS = 0.5
#: The wait between a log's lines doubles up to this.
MAX_SECONDS_BETWEEN_LINES = 60.0


@dataclass
class _Work:
    label: str
    total: int | None
    unit: str
    done: int = 0

    def advance(self, count: int = 1) -> None:
        self.done += count

    def __str__(self) -> str:
        total = "" if self.total is None else f" of {self.total:,}"
        return f"{self.label}: {self.done:,}{total} {self.unit}"


@contextmanager
def progress_bar(
    total: int | None, wanted: bool = True, *, label: str = "Playing", unit: str = "games"
) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to the count. `total` is None if it is not known.

    A thread draws it, so that it also shows while one long game is being played.
    """
    work, finished = _Work(label, total, unit), threading.Event()
    if not wanted:
        yield work.advance
        return
    draw = _notebook_bar if in_notebook() else _terminal_bar if sys.stderr.isatty() else _log_lines
    drawing = threading.Thread(target=draw, args=(work, finished), daemon=True)
    drawing.start()
    try:
        yield work.advance
    finally:
        finished.set()
        drawing.join()


def _log_lines(work: _Work, finished: threading.Event) -> None:
    start, wait = time.monotonic(), SECONDS_BEFORE_LINE
    with suppress(OSError):  # A closed pipe or a full disk must not stop the work.
        while not finished.wait(wait):
            seconds = time.monotonic() - start
            print(f"{work} after {seconds:.0f}s", file=sys.stderr, flush=True)
            wait = min(2 * wait, MAX_SECONDS_BETWEEN_LINES)


def _terminal_bar(work: _Work, finished: threading.Event) -> None:
    if finished.wait(SECONDS_BEFORE_BAR):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(str(work), total=work.total, completed=work.done)
        while not finished.wait(SECONDS_BETWEEN_REDRAWS):
            bar.update(task, completed=work.done, description=str(work))


def _notebook_bar(work: _Work, finished: threading.Event) -> None:
    bar, wait = NotebookBar(), SECONDS_BEFORE_BAR
    while not finished.wait(wait):
        bar.show(100 * work.done / work.total if work.total else 0, str(work))
        wait = SECONDS_BETWEEN_REDRAWS
    bar.close(keep=False)


def in_notebook() -> bool:
    """It does not import IPython, since a notebook's kernel has already done so."""
    find_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return find_shell is not None and hasattr(find_shell(), "kernel")


class NotebookBar:
    """One output, redrawn in place. It needs no widgets, so it works in any front end."""

    def __init__(self) -> None:
        self._output: Any = None
        self._latest: dict[str, str] = {}
        self._drawn_at = -math.inf

    def show(self, percent: float, text: str) -> None:
        line = f"{percent:.0f}%  {text}"
        bar = f'<progress max="100" value="{percent:.0f}"></progress>'
        words = f'<span style="white-space:pre-wrap">{as_html(line)}</span>'
        self._latest = {"text/plain": line, "text/html": f"{bar} {words}"}
        if time.monotonic() - self._drawn_at >= SECONDS_BETWEEN_REDRAWS:
            self._draw()

    def close(self, keep: bool) -> None:
        if self._output is not None:
            self._latest = self._latest if keep else {"text/plain": ""}
            self._draw()

    def _draw(self) -> None:
        self._drawn_at = time.monotonic()
        if self._output is None:
            self._output = sys.modules["IPython.display"].DisplayHandle()
            self._output.display(self._latest, raw=True)
        else:
            self._output.update(self._latest, raw=True)
