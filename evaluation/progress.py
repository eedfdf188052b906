"""Progress of long work: a bar in a terminal or a notebook, and lines in a log."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from evaluation.display import as_html

#: Work that is quicker than this shows nothing.
SECONDS_BEFORE_BAR, SECONDS_BEFORE_LINE = 1.0, 5.0
SECONDS_BETWEEN_REDRAWS = 0.5
#: The wait between a log's lines doubles up to this.
MAX_SECONDS_BETWEEN_LINES = 60.0
BAR_WIDTH = 20


@contextmanager
def progress_bar(
    total: int | None, wanted: bool = True, *, label: str = "Playing", unit: str = "games"
) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to the count. `total` is None if it is not known.

    A thread draws it, so that it also shows while one long game is being played.
    """
    done, finished = 0, threading.Event()

    def advance(count: int = 1) -> None:
        nonlocal done
        done += count

    def text() -> str:
        return f"{label}: {done:,}{'' if total is None else f' of {total:,}'} {unit}"

    def draw() -> None:
        if not (bar := new_bar()):
            return _log_lines(text, finished)
        wait = SECONDS_BEFORE_BAR
        while not finished.wait(wait):
            bar.show(100 * done / total if total else None, text())
            wait = SECONDS_BETWEEN_REDRAWS
        bar.close(keep=False)

    drawing = threading.Thread(target=draw if wanted else None, daemon=True)
    drawing.start()
    try:
        yield advance
    finally:
        finished.set()
        drawing.join()


def _log_lines(text: Callable[[], str], finished: threading.Event) -> None:
    start, wait = time.monotonic(), SECONDS_BEFORE_LINE
    with suppress(OSError):  # A closed pipe or a full disk must not stop the work.
        while not finished.wait(wait):
            print(f"{text()} after {time.monotonic() - start:.0f}s", file=sys.stderr, flush=True)
            wait = min(2 * wait, MAX_SECONDS_BETWEEN_LINES)


def new_bar() -> TerminalBar | NotebookBar | None:
    """None if stderr is a log. A bar appears at its first `show`."""
    return NotebookBar() if in_notebook() else TerminalBar() if sys.stderr.isatty() else None


def in_notebook() -> bool:
    """It does not import IPython, since a notebook's kernel has already done so."""
    find_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return find_shell is not None and hasattr(find_shell(), "kernel")


class TerminalBar:
    def __init__(self) -> None:
        self._progress: Any = None

    def show(self, percent: float | None, text: str) -> None:
        """`percent` is None if the total is not known."""
        if self._progress is None:
            from rich import progress as rich
            from rich.console import Console

            self._progress = rich.Progress(
                rich.BarColumn(BAR_WIDTH),
                rich.TaskProgressColumn(),
                rich.TimeRemainingColumn(),
                rich.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                redirect_stdout=False,
            )
            total = None if percent is None else 100
            self._progress.add_task(text, total=total, completed=percent or 0)
        self._progress.update(self._progress.task_ids[0], completed=percent, description=text)
        self._progress.start()

    def print(self, text: str) -> None:
        """A line above the bar, once that is shown."""
        self._progress.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def close(self, keep: bool) -> None:
        if self._progress is not None:
            self._progress.live.transient = not keep
            self._progress.stop()


class NotebookBar:
    """One output, redrawn in place. It needs no widgets, so it works in any front end."""

    def __init__(self) -> None:
        self._output: Any = None
        self._latest: dict[str, str] = {}
        self._drawn_at = -math.inf

    def show(self, percent: float | None, text: str) -> None:
        percent = percent or 0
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
