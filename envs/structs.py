"""Stored records as msgspec types. A record that does not fit its type is `Damaged`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from envs.stored import MAX_NUMBER, Damaged, Format

T = TypeVar("T")

Count = Annotated[int, Meta(ge=0, lt=MAX_NUMBER)]
Number = Annotated[float, Meta(gt=-MAX_NUMBER, lt=MAX_NUMBER)]
Amount = Annotated[float, Meta(ge=0, lt=MAX_NUMBER)]


def convert(record: Any, kind: type[T], source: object) -> T:
    try:
        return msgspec.convert(record, kind)
    except msgspec.ValidationError as error:
        raise Damaged(f"{source} is not valid: {error}") from None


def read(path: Path, stored: Format, kind: type[T]) -> T:
    """The version is checked first, since a newer file need not fit `kind`."""
    return convert(stored.read(path), kind, path)
