"""Ctrl+C while a command is still importing. This module needs the standard library alone."""

from __future__ import annotations

import sys
from types import TracebackType


def hide_early_interrupt() -> None:
    """Python holds `-m` as the program's name while it imports the packages of a command."""
    words = getattr(sys, "orig_argv", ())
    module = words[len(words) - len(sys.argv)] if sys.argv[:1] == ["-m"] and words else ""
    if module.startswith(("evaluation.", "training.")):
        sys.excepthook = _quiet_if_interrupted


def _quiet_if_interrupted(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    if not issubclass(kind, KeyboardInterrupt):
        sys.__excepthook__(kind, error, trace)
