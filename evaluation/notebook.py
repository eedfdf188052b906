"""Whether this is a notebook, and a progress bar for one."""

from __future__ import annotations

import math
import sys
import time
from typing import Any

from evaluation.display import as_html

SECONDS_BETWEEN_REDRAWS = 0.5


def in_notebook() -> bool:
    """IPython is never imported for this: a kernel has it already."""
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
