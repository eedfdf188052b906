"""What replaying a reference record through an engine can find, for any game."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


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
    #: The listed rules that fired at or before the difference.
    excuses: tuple[str, ...] = ()
    #: For a record that is checked piece by piece: each kind of check, and whether it agreed.
    checks: tuple[tuple[str, bool], ...] = ()
    #: It is excused, and exact from end to end once the engine undoes the rules that excuse it.
    holds_as_traced: bool = False

    @property
    def exact(self) -> bool:
        return self.difference is None

    @property
    def excused(self) -> bool:
        return not self.exact and bool(self.excuses)


def first_difference(
    expected: Any, found: Any, decision: int | None = None, field: str = ""
) -> Difference | None:
    """Compares two JSON values, and names the first field that differs, as `monsters[1].hp`."""
    if expected == found:
        return None
    if isinstance(expected, Mapping) and isinstance(found, Mapping):
        parts = [
            (expected.get(key), found.get(key), f"{field}.{key}" if field else str(key))
            for key in {**expected, **found}
        ]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        parts = [(a, found[index], f"{field}[{index}]") for index, a in enumerate(expected)]
    else:
        return Difference(decision, field, expected, found)
    differences = (first_difference(a, b, decision, name) for a, b, name in parts)
    return next(filter(None, differences), None)
