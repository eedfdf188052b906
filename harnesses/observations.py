"""A view's observation, checked against the fields that the game declared."""

from __future__ import annotations

import binascii
import itertools
import math
import sys
from array import array
from collections.abc import Mapping
from typing import Any

from harnesses.declaration import DTYPES, Declaration, Field
from harnesses.errors import Violation
from harnesses.reading import table, whole, wrong
from harnesses.view import View


def observation_of(view: View, game: Declaration) -> dict[str, array]:
    """Empty if the game declares no fields, or has ended and sent none."""
    sent = view.raw.get("observation")
    if not game.observation or (view.over and sent is None):
        return {}
    return read_observation(sent, game.observation)


def read_observation(observation: Any, fields: Mapping[str, Field]) -> dict[str, array]:
    """Each field's numbers in row-major order. `check_bounds` has yet to see them."""
    sent = table(observation, "view.observation", fields)
    return {name: _read_numbers(sent.get(name), name, fields[name]) for name in fields}


def check_bounds(numbers: array, name: str, field: Field) -> None:
    lows, highs = (
        bound if isinstance(bound, tuple) else itertools.repeat(bound)
        for bound in (field.low, field.high)
    )
    for index, (value, low, high) in enumerate(zip(numbers, lows, highs, strict=False)):
        if numbers.typecode == "f":
            low, high = array("f", (low, high))
        if not (low <= value <= high and math.isfinite(value)):
            place = f"number {index} of view.observation.{name}"
            raise wrong(place, value, f"finite, and from {low:g} to {high:g} as it is declared")


def _read_numbers(sent: Any, name: str, field: Field) -> array:
    place, (code, lowest, highest) = f"view.observation.{name}", DTYPES[field.dtype]
    if isinstance(sent, str):
        numbers = _unpack(sent, place, code)
    elif isinstance(sent, list):
        flat = _flatten(sent, place, field.shape)
        try:
            numbers = array(code, flat)
        except (TypeError, OverflowError):
            if code == "f":
                odd = next(each for each in flat if not _is_float(each))
                raise wrong(f"one of {place}", odd, "a number") from None
            place = f"one of {place}"
            numbers = array(code, (whole(n, place, int(lowest), int(highest)) for n in flat))
    else:
        raise wrong(place, sent, "an array of numbers, or base64")
    if len(numbers) != field.size:
        raise Violation(
            f"sent {len(numbers)} numbers in {place}, whose shape {list(field.shape)} holds "
            f"{field.size}. Correct one of the two."
        )
    return numbers


def _is_float(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= sys.float_info.max


def _flatten(sent: list[Any], place: str, shape: tuple[int, ...]) -> list[Any]:
    for size in shape[1:]:
        if not sent or not isinstance(sent[0], list):
            break
        if set(map(type, sent)) != {list} or set(map(len, sent)) != {size}:
            raise wrong(place, sent, f"flat, or nested in the shape {list(shape)}")
        sent = list(itertools.chain.from_iterable(sent))
    return sent


def _unpack(sent: str, place: str, code: str) -> array:
    try:
        numbers = array(code, binascii.a2b_base64(sent, strict_mode=True))
    except ValueError:
        raise wrong(place, sent, "base64 of whole little-endian numbers") from None
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
