"""Checked values from a game's JSON. `place` names the value in an error."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from typing import Any

from harnesses.errors import Violation, quote

LARGEST_FLOAT32 = 3.4e38
#: Of an unknown key, for finding the nearest known one.
MAX_COMPARED_LENGTH = 100


def wrong(place: str, value: object, wanted: str) -> Violation:
    found = "missing" if value is None else quote(value)
    return Violation(f"sent a reply in which {place} is {found}. Make it {wanted}.")


def whole(value: Any, place: str, lowest: int, highest: int) -> int:
    """7.0 counts as 7, since some languages (GDScript, Lua) have only such numbers in JSON."""
    if type(value) in (int, float) and lowest <= value <= highest and value == int(value):
        return int(value)
    raise wrong(place, value, f"a whole number from {lowest} to {highest}")


def number(value: Any, place: str, largest: float = LARGEST_FLOAT32) -> float:
    if type(value) in (int, float) and abs(value) <= largest:
        return float(value)
    raise wrong(place, value, f"a finite number, within {largest:g} of zero")


def text(value: Any, place: str) -> str:
    """JSON can spell half a character, which nothing could print."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    raise wrong(place, value, "a string")


def listing(value: Any, place: str, length: int | None = None, each: str = "") -> list[Any]:
    if isinstance(value, list) and length in (None, len(value)):
        return value
    raise wrong(place, value, "an array" if length is None else f"an array of {length}, {each}")


def table(value: Any, place: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    """An object without its nulls, which stand for keys that are left out."""
    if not isinstance(value, dict):
        raise wrong(place, value, "an object")
    for key in value if keys is not None else ():
        if keys is not None and key not in keys:
            nearest = difflib.get_close_matches(
                key[:MAX_COMPARED_LENGTH], list(keys), n=1, cutoff=0
            )
            fix = f"Did you mean {quote(nearest[0])}?" if nearest else "Leave it out."
            raise Violation(
                f"sent a reply in which {place} has the unknown key {quote(key)}. {fix}"
            )
    return {key: each for key, each in value.items() if each is not None}
