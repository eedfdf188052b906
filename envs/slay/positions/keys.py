"""A table of a position file's keys, and what is assumed or left out while it is read."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from envs.errors import SparringError, printable, unknown, whole_number
from envs.slay.lookup import Unknown

T = TypeVar("T")

LEAVE_OUT = "leave out"
MAX_ID_LENGTH = 80
#: As a mod's ids are written: `hermit:Snapshot`.
MODS_ID = re.compile(r"\w+:\w")


@dataclass
class Notes:
    """What is to be told with the advice."""

    #: Whether a name that the game lacks is taken for a mod's, in place of being refused.
    modded: bool = False
    defaults: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def assume(self, key: str, value: object) -> None:
        self.defaults.append(f"{key}: {value}")

    def leave_out(self, kind: str, name: object) -> None:
        shown = printable(str(name)[:MAX_ID_LENGTH])
        self.left_out.append(f"The {kind} '{shown}' is not in the base game, and is left out.")

    def known(self, kind: str, name: object, read: Callable[[Any], T]) -> T | None:
        """What `read` makes of a name, or None if that is a mod's."""
        try:
            return read(name)
        except Unknown as error:
            if not (isinstance(name, str) and (self.modded or MODS_ID.match(name))):
                fix = f'If it is from a mod, add modded = "{LEAVE_OUT}".'
                raise SparringError(f"{error} {fix}") from None
        self.leave_out(kind, name)
        return None


def tidy_key(key: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(key).strip().casefold())


def checked_keys(
    what: str, given: Iterable[tuple[Any, Any]], known: Collection[str], aliases: Mapping[str, str]
) -> dict[str, Any]:
    """The keys by their own names, whatever their case. None is a key that is left out."""
    keys = {}
    for typed, value in given:
        key = aliases.get(tidy_key(typed), tidy_key(typed))
        if key not in known:
            raise unknown(what, str(typed)[:MAX_ID_LENGTH], known)
        if key in keys:
            raise SparringError(f"{key} is given twice, once as {typed!r:.100}. Keep one.")
        if value is not None:
            keys[key] = value
    return keys


def number(name: str, value: object, lowest: int, highest: int) -> int:
    """A whole number, in quotes or not."""
    if isinstance(value, str) or (isinstance(value, float) and value.is_integer()):
        with suppress(ValueError):
            value = int(value)
    return whole_number(name, value, lowest, highest)


def with_max_hp(keys: Mapping[str, Any]) -> dict[str, Any]:
    """With `hp = "40/80"` as its two keys."""
    hp, slash, most = keys["hp"].partition("/") if isinstance(keys.get("hp"), str) else ("",) * 3
    if slash and str(keys.get("max_hp", most)).strip() != most.strip():
        raise SparringError(f"hp is {keys['hp']!r:.100}, but max_hp is another number. Keep one.")
    return {**keys, "hp": hp, "max_hp": most} if slash else dict(keys)
