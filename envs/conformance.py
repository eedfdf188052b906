"""What replaying a reference record through an engine can find, for any game."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.errors import SparringError, one_line

MAX_CAUSE_LENGTH = 100


@dataclass(frozen=True)
class Difference:
    #: The index of the decision after which the states differ, or None for the start.
    decision: int | None
    field: str
    expected: Any
    found: Any


@dataclass(frozen=True)
class Verdict:
    """The result of one record: a fight, run, game or round."""

    record: str
    difference: Difference | None = None
    #: For a record that is checked piece by piece: each kind of check, and whether it agreed.
    checks: tuple[tuple[str, bool], ...] = ()
    #: If it was not judged, why: it is of a mode or a character that the engine does not have.
    skipped: str | None = None
    #: The engine's options, other than its defaults, that the record turned out to need.
    found_options: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        return self.difference is None and self.skipped is None


def first_difference(
    expected: Any,
    found: Any,
    decision: int | None = None,
    field: str = "",
    close: Callable[[Any, Any, str], bool] | None = None,
) -> Difference | None:
    """Compares two JSON values, and names the first field that differs, as `monsters[1].hp`.

    `close(expected, found, field)` says whether two unequal values are near enough.
    """
    if expected == found:
        return None
    if isinstance(expected, Mapping) and isinstance(found, Mapping):
        parts = [
            (expected.get(key), found.get(key), f"{field}.{key}" if field else str(key))
            for key in {**expected, **found}
        ]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        parts = [(a, found[index], f"{field}[{index}]") for index, a in enumerate(expected)]
    elif close and close(expected, found, field):
        return None
    else:
        return Difference(decision, field, expected, found)
    differences = (first_difference(a, b, decision, name, close) for a, b, name in parts)
    return next(filter(None, differences), None)


@contextmanager
def replaying(path: str | Path, number: int, manual: str) -> Iterator[None]:
    """Turns whatever a malformed record raises into an error that names the record."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = _cause(error)
        if cause.startswith(str(path)):
            raise
        raise SparringError(
            f"{path}, record {number}, cannot be replayed: {cause}. {manual} has the formats."
        ) from None


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing or unknown"
    if isinstance(error, ValueError):
        return str(error).rstrip(".")
    return f"a value has the wrong form ({one_line(error)[:MAX_CAUSE_LENGTH]})"
