"""A progress bar for games, on stderr or in a notebook."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from evaluation.notebook import NotebookBar, in_notebook


@contextmanager
def progress_bar(games: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    if wanted and in_notebook():
        yield from _in_a_notebook(games)
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (wanted and console.is_terminal)
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as bar:
        yield partial(bar.advance, bar.add_task("Playing", total=games))


def _in_a_notebook(games: int) -> Iterator[Callable[[int], None]]:
    bar, played = NotebookBar(), 0

    def advance(ended: int) -> None:
        nonlocal played
        played += ended
        bar.show(100 * played / max(games, 1), f"{played:,} of {games:,} games")

    try:
        advance(0)
        yield advance
    finally:
        bar.close(keep=False)
