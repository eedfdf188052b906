"""The options that Slay's two envs share."""

from __future__ import annotations

from typing import Any

import numpy as np
from _sparring_native import slay

from envs.errors import SparringError, whole_number
from envs.names import NameIndex
from envs.slay.content import CHARACTERS, LAST_ACT, table

MAX_LISTED = 256
_CHARACTERS = NameIndex("character", ((each, f"the {each}", each) for each in CHARACTERS))


def read_character(name: object) -> str:
    """One of `CHARACTERS`. Case and "The" do not matter."""
    try:
        return _CHARACTERS.find(name)
    except SparringError:
        *others, last = CHARACTERS
        raise SparringError(
            f"There is no character {name!r:.100}. Use {', '.join(others)} or {last}."
        ) from None


def read_characters(names: object) -> list[str]:
    """One character, or a list that each run draws from."""
    names = names.split(",") if isinstance(names, str) else names  # As a flag gives a list.
    listed = names if isinstance(names, list | tuple) else [names]
    whole_number("The length of the list of characters", len(listed), 1, MAX_LISTED)
    return [read_character(name) for name in listed]


def read_profile(rng_fix: object, first_bosses: object) -> dict[str, Any]:
    """The options that describe a player's copy of the game, as the engine takes them."""
    if not isinstance(rng_fix, bool | np.bool_):
        raise SparringError(f"rng_fix is {rng_fix!r}. Use true or false.")
    names = [first_bosses] if isinstance(first_bosses, str) else first_bosses
    if not isinstance(names, list | tuple):
        raise SparringError(f"first_bosses is {first_bosses!r}. Make it a list of names.")
    rows = table("encounters").values()
    bosses = (row for row in rows if row["kind"] == "Boss" and row["act"] < LAST_ACT)
    index = NameIndex("boss", ((row["name"], row["id"], row["id"]) for row in bosses))
    return {"rng_fix": bool(rng_fix), "first_bosses": [index.find(name) for name in names]}


def read_draws(name: str, value: Any, low: int, high: int) -> list[int]:
    """One number, or a list that each run draws from."""
    several = isinstance(value, list | tuple | range) or np.ndim(value) == 1
    whole_number(f"The length of the list of {name}s", len(value) if several else 1, 1, MAX_LISTED)
    return [whole_number(name, each, low, high) for each in (value if several else [value])]


def read_game_seed(seed: object) -> int:
    # A seed of digits alone reaches us from a TOML file as a number.
    if isinstance(seed, bool) or not isinstance(seed, str | int):
        raise SparringError(f'game_seed is {seed!r}. Give it as text, in quotes: "1E5".')
    try:
        return slay.parse_seed(str(seed).strip())
    except (TypeError, SparringError) as error:
        raise SparringError(f"game_seed: {error}") from None
