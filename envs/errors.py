"""The error that bad input gets, from every package. This module runs on Python 3.7."""

from __future__ import annotations

import difflib
import textwrap
from collections.abc import Iterable
from numbers import Integral

MAX_NAMES_LISTED = 8
MAX_QUOTE_LENGTH = 300


class SparringError(ValueError):
    """Bad input. The message is one line that names the thing, the cause and the way out."""


def unknown(kind: str, name: object, known: Iterable[str]) -> SparringError:
    """The error for a name that is not among `known`, with the nearest match."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    message = f"Unknown {kind} {name!r}."
    typed = str(name).lower()
    # A game's name stands for its first id.
    ids = [candidate for candidate in by_lower if candidate.startswith(f"{typed}/")]
    for nearest in ids[:1] or difflib.get_close_matches(typed, by_lower, n=1, cutoff=0):
        message += f" Did you mean {by_lower[nearest]!r}?"
    if 1 < len(by_lower) <= MAX_NAMES_LISTED:
        message += f" The choices are {', '.join(by_lower.values())}."
    return SparringError(message)


def whole_number(name: str, value: object, lowest: int, highest: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if lowest <= number and (highest is None or number <= highest):
            return number
    allowed = f"of {lowest} or more" if highest is None else f"from {lowest} to {highest}"
    raise SparringError(f"{name} is {value!r}. Use a whole number {allowed}.")


def printable(text: str) -> str:
    """With its control codes spelt out, so that a stranger's text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def one_line(error: BaseException) -> str:
    """Another library's error, fit to quote in one of ours."""
    return textwrap.shorten(f"{type(error).__name__}: {error}", MAX_QUOTE_LENGTH).rstrip(".:")
