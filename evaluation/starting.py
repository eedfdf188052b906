"""Ctrl+C while a command is still importing. This module needs the standard library alone."""

import signal


def begin_imports() -> None:
    """Until `end_imports`, Ctrl+C ends the process with no traceback: there is nothing to save."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_imports() -> None:
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
