"""What a game declares in its reply to `hello`, and the checks on values in its JSON.

The checks are by hand because the client runs on the standard library alone, so that a game's
author can try a server without building Sparring. `place` names a value in an error.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from harnesses.errors import Violation, nearest, quote

PROTOCOL = 1
MAX_SEATS = 64
#: Of an observation's numbers, and of a mask's bits.
MAX_VALUES = 1 << 22
#: Of those two together, over all the seats.
MAX_VALUES_A_GAME = 1 << 25
#: Of agents, of stats, and of an observation's fields.
MAX_NAMES = 1024
MAX_DECISIONS = 10**9
#: Of a field. NumPy has a limit, and a batch adds axes of its own.
MAX_AXES = 16
LARGEST_FLOAT32 = 3.4e38
#: Of a continuous action's bounds. A larger one stands for none.
MAX_BOUND = 1e29
#: For each type of observation: its `struct` code, and its range.
DTYPES: dict[str, tuple[str, float, float]] = {
    "float32": ("f", -math.inf, math.inf),
    "uint8": ("B", 0, 255),
    "int8": ("b", -128, 127),
    "int16": ("h", -(2**15), 2**15 - 1),
    "int32": ("i", -(2**31), 2**31 - 1),
}
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
INDEX = re.compile(r"[1-9][0-9]{0,8}")
GRID_KEYS = ("field", "tiles", "hexagonal", "pieces", "shape", "start")
PIECES_KEYS = ("field", "component", "features", "start")


@dataclass(frozen=True)
class Field:
    """One array of an observation."""

    shape: tuple[int, ...]
    dtype: str
    #: One bound for all its numbers, or a bound for each.
    low: float | tuple[float, ...]
    high: float | tuple[float, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Declaration:
    protocol: int = PROTOCOL
    name: str = "The game"
    seats: int = 1
    #: None if the game sends views of its own design.
    observation: Mapping[str, Field] | None = None
    #: How many actions there are, or how many values each component of one has. None if an action
    #: is any JSON value, and () if it is wholly continuous.
    actions: int | tuple[int, ...] | None = None
    #: The low and the high of each continuous number, which follow the components in an action.
    continuous: tuple[tuple[float, float], ...] = ()
    #: For a component whose legal values depend on an earlier one: that earlier component.
    depends_on: Mapping[int, int] = field(default_factory=dict)
    grid: Mapping[str, Any] | None = None
    #: The game's own players, which answer `suggest`.
    agents: tuple[str, ...] = ()
    stats: tuple[str, ...] = ()
    #: The action that ends a turn, if the game has one.
    end_turn: Any = None
    max_decisions: int | None = None

    @property
    def components(self) -> tuple[int, ...]:
        return (self.actions,) if isinstance(self.actions, int) else self.actions or ()

    @property
    def mask_bits(self) -> int:
        return _mask_bits(self.actions, self.depends_on)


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


def of_dtype(value: Any, place: str, dtype: str) -> float:
    _, lowest, highest = DTYPES[dtype]
    if dtype == "float32":
        return number(value, place)
    return whole(value, place, int(lowest), int(highest))


def text(value: Any, place: str) -> str:
    """Replaces any lone surrogate, which JSON allows but Python cannot print."""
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
    for key in value:
        if keys is not None and key not in keys:
            match = nearest(key, keys)
            fix = "Leave it out." if match is None else f"Did you mean {quote(match)}?"
            raise Violation(
                f"sent a reply in which {place} has the unknown key {quote(key)}. {fix}"
            )
    return {key: each for key, each in value.items() if each is not None}


def read_declaration(game: Any) -> Declaration:
    if (version := table(game, "game").get("protocol")) != PROTOCOL or version is True:
        if type(version) is int and version > PROTOCOL:
            raise Violation(f"speaks protocol {version}, not {PROTOCOL}. Upgrade sparring-rl.")
        raise wrong("game.protocol", version, str(PROTOCOL))
    game = table(game, "game", [each.name for each in fields(Declaration)])
    continuous = _read_continuous(game["continuous"]) if "continuous" in game else ()
    actions = _read_actions(game["actions"]) if "actions" in game else () if continuous else None
    cap = game.get("max_decisions")
    declared = Declaration(
        name=text(game.get("name", Declaration.name), "game.name"),
        seats=whole(game.get("seats", 1), "game.seats", 1, MAX_SEATS),
        observation=_read_observation(game["observation"]) if "observation" in game else None,
        actions=actions,
        continuous=continuous,
        depends_on=_read_dependencies(game.get("depends_on", {}), actions),
        grid=_read_grid(game["grid"]) if "grid" in game else None,
        agents=_read_names(game.get("agents", []), "game.agents"),
        stats=_read_names(game.get("stats", []), "game.stats"),
        end_turn=game.get("end_turn"),
        max_decisions=None if cap is None else whole(cap, "game.max_decisions", 1, MAX_DECISIONS),
    )
    seen = sum(each.size for each in (declared.observation or {}).values())
    fitting = MAX_VALUES_A_GAME // max(seen + declared.mask_bits, 1)
    whole(declared.seats, "game.seats, for spaces of this size,", 1, fitting)
    return declared


def _mask_bits(actions: int | tuple[int, ...] | None, depends_on: Mapping[int, int]) -> int:
    if not isinstance(actions, tuple):
        return actions or 0
    return sum(actions) + sum(actions[a] * actions[b] for a, b in depends_on.items())


def _read_names(names: Any, place: str) -> tuple[str, ...]:
    if len(listing(names, place)) > MAX_NAMES:
        raise wrong(place, names, f"hold {MAX_NAMES:,} names at most")
    for name in names:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise wrong(f"a name in {place}", name, "a word of ASCII letters, digits, - and _")
    return tuple(dict.fromkeys(names))


def _read_sizes(sizes: Any, place: str) -> tuple[int, ...]:
    if not listing(sizes, place):
        raise wrong(place, sizes, "an array of one size or more")
    return tuple(whole(size, f"a size in {place}", 1, MAX_VALUES) for size in sizes)


def _read_actions(actions: Any) -> int | tuple[int, ...]:
    if isinstance(actions, list):
        return _read_sizes(actions, "game.actions")
    return whole(actions, "game.actions", 1, MAX_VALUES)


def _read_continuous(declared: Any) -> tuple[tuple[float, float], ...]:
    place = "game.continuous"
    declared = table(declared, place, ("low", "high"))
    lows = listing(declared.get("low"), f"{place}.low")
    whole(len(lows), f"the length of {place}.low", 1, MAX_NAMES)
    highs = listing(declared.get("high"), f"{place}.high", len(lows), "as low is")
    bounds = tuple(
        (
            number(low, f"one of {place}.low", MAX_BOUND),
            number(high, f"one of {place}.high", MAX_BOUND),
        )
        for low, high in zip(lows, highs, strict=True)
    )
    if any(low > high for low, high in bounds):
        raise wrong(f"{place}.high", highs, "no lower than low")
    return bounds


def _read_dependencies(pairs: Any, actions: int | tuple[int, ...] | None) -> dict[int, int]:
    sizes = actions if isinstance(actions, tuple) else ()
    found = {}
    for key, earlier in table(pairs, "game.depends_on").items():
        if not (INDEX.fullmatch(key) and int(key) < len(sizes)):
            raise wrong("a key of game.depends_on", key, "the index of a component after the first")
        found[int(key)] = whole(earlier, f"game.depends_on[{quote(key)}]", 0, int(key) - 1)
    if _mask_bits(sizes, found) > MAX_VALUES:
        raise wrong("game.actions", actions, f"small enough for a mask of {MAX_VALUES:,} bits")
    return found


def _read_observation(declared: Any) -> dict[str, Field]:
    named = table(declared, "game.observation")
    if not _read_names(list(named), "game.observation"):
        raise wrong("game.observation", declared, "an object with a field or more")
    found = {name: _read_field(named[name], f"game.observation.{name}") for name in named}
    if sum(each.size for each in found.values()) > MAX_VALUES:
        raise wrong("game.observation", declared, f"hold {MAX_VALUES:,} numbers at most")
    return found


def _read_field(declared: Any, place: str) -> Field:
    declared = table(declared, place, [each.name for each in fields(Field)])
    shape = _read_sizes(declared.get("shape"), f"{place}.shape")
    if len(shape) > MAX_AXES:
        raise wrong(f"{place}.shape", shape, f"an array of {MAX_AXES} sizes at most")
    if (dtype := text(declared.get("dtype", "float32"), f"{place}.dtype")) not in DTYPES:
        raise wrong(f"{place}.dtype", dtype, f"one of {', '.join(DTYPES)}")
    _, lowest, highest = DTYPES[dtype]

    def read_bound(name: str, default: float) -> float | tuple[float, ...]:
        if not isinstance(bound := declared.get(name), list):
            return default if bound is None else of_dtype(bound, f"{place}.{name}", dtype)
        listing(bound, f"{place}.{name}", math.prod(shape), "one for each number")
        return tuple(of_dtype(each, f"{place}.{name}", dtype) for each in bound)

    return Field(shape, dtype, read_bound("low", lowest), read_bound("high", highest))


def _read_grid(declared: Any) -> dict[str, Any]:
    """Only the types are checked here. Whether it fits the spaces is for `envs.grid` to say."""
    grid = _read_place(declared, "game.grid", GRID_KEYS)
    tiles = listing(grid.get("tiles", []), "game.grid.tiles")
    grid["tiles"] = tuple(whole(each, "one of game.grid.tiles", 0, MAX_VALUES) for each in tiles)
    if not isinstance(grid.get("hexagonal", False), bool):
        raise wrong("game.grid.hexagonal", grid["hexagonal"], "true or false")
    if "shape" in grid:
        grid["shape"] = _read_sizes(grid["shape"], "game.grid.shape")
    if "pieces" in grid:
        grid["pieces"] = _read_place(grid["pieces"], "game.grid.pieces", PIECES_KEYS)
    return grid


def _read_place(declared: Any, place: str, keys: tuple[str, ...]) -> dict[str, Any]:
    found = table(declared, place, keys)
    text(found.get("field"), f"{place}.field")
    for key in ("start", "features", "component"):
        if key in found or (key == "component" and key in keys):
            found[key] = whole(found.get(key), f"{place}.{key}", 0, MAX_VALUES)
    return found
