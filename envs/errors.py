"""The error that bad input gets, from every package."""

import difflib
import numbers
from collections.abc import Iterable

MOST_NAMES_LISTED = 8


class SparringError(ValueError):
    """Bad input. The message is one line that names the thing, the cause and the way out."""


def unknown(kind: str, name: object, known: Iterable[str]) -> SparringError:
    """The error for a name that is not among `known`, with the nearest match."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    message = f"Unknown {kind} {name!r}."
    for nearest in difflib.get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0):
        message += f" Did you mean {by_lower[nearest]!r}?"
    if 1 < len(by_lower) <= MOST_NAMES_LISTED:
        message += f" The choices are {', '.join(by_lower.values())}."
    return SparringError(message)


def whole_number(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise SparringError(f"{name} is {value!r}. Use a whole number of {least} or more.")
    return int(value)


def one_line(error: BaseException) -> str:
    """Another library's error, fit to quote in one of ours."""
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:")
