"""What the bytes of an observation and the number of an action mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from _sparring_native import royale as native

from envs.errors import SparringError, whole_number
from envs.royale.cards import cards
from envs.royale.records import TABLES
from envs.spec import OBSERVATION

ROWS, COLUMNS, HAND_SIZE = native.rows, native.columns, native.hand_size
TILES = ROWS * COLUMNS
WAIT = 0
#: In royale/Battle-v1, the action of the first button.
FIRST_ABILITY = native.actions
FULL_BYTE = 255
SIDES = ("own", "enemy")

#: The planes that hold amounts, then those that hold cards, then where each card may be played.
AMOUNT_PLANES = tuple(f"{side}_{name}" for side in SIDES for name in native.side_planes)
CARD_PLANES = tuple(f"{side}_card" for side in SIDES)
LEGAL_PLANES = tuple(f"legal_{hand_slot}" for hand_slot in range(HAND_SIZE))
PLANES = AMOUNT_PLANES + CARD_PLANES + LEGAL_PLANES
GRID_SHAPE = (len(PLANES), ROWS, COLUMNS)
GRID_SIZE = len(PLANES) * TILES


def _fields(start: int) -> dict[str, slice]:
    ends = list(accumulate((size for _, size in native.fields), initial=start))
    return {name: slice(ends[at], ends[at + 1]) for at, (name, _) in enumerate(native.fields)}


#: Where each of the numbers lies: after the planes in royale/Battle-v0, and first in -v1.
FIELDS, RECORD_FIELDS = _fields(GRID_SIZE), _fields(0)


@dataclass(frozen=True)
class Sighting:
    """A unit. In royale/Battle-v0, all those on one tile, under the card of the sturdiest."""

    card: str | None
    row: int
    column: int
    count: int
    #: Together, rounded up to a multiple of 32.
    hitpoints: int


@dataclass(frozen=True)
class View:
    """An observation, by name. A pair is the seat's own, then the enemy's."""

    #: By `PLANES`: uint8 [row, column], with the seat's king near row 0. Only in royale/Battle-v0.
    planes: dict[str, np.ndarray]
    #: By table and then by column: each record's value. Only in royale/Battle-v1.
    tables: dict[str, dict[str, np.ndarray]]
    #: By button: the card whose ability is ready, but for its cost. Only in royale/Battle-v1.
    abilities: list[str | None]
    own: list[Sighting]
    enemies: list[Sighting]
    elixir: float
    #: By hand slot. None while a slot waits for its next card.
    hand: list[str | None]
    costs: list[int]
    next_card: str | None
    deck: list[str]
    #: The different cards that the enemy has played, the latest first.
    enemy_plays: list[str]
    #: Of regular time, or of overtime once that has begun.
    seconds_left: int
    overtime: bool
    elixir_rate: int
    crowns: list[int]
    #: The share of their hitpoints that the king's, the left and the right tower still have. Left
    #: is as their owner sees it.
    towers: list[list[float]]
    kings_awake: list[bool]


def encode_action(hand_slot: int, row: int, column: int) -> int:
    """The action that plays a card of the hand on a tile."""
    tile = whole_number("row", row, 0, ROWS - 1) * COLUMNS
    tile += whole_number("column", column, 0, COLUMNS - 1)
    return 1 + whole_number("hand_slot", hand_slot, 0, HAND_SIZE - 1) * TILES + tile


def decode_action(action: int) -> tuple[int, int, int] | None:
    """The hand slot, the row and the column, or None for waiting."""
    if isinstance(action, int | np.integer) and 0 <= int(action) - FIRST_ABILITY < native.buttons:
        raise SparringError(
            f"The action {action} is an ability, and has no tile. Pass one from 0 to "
            f"{FIRST_ABILITY - 1}, and compare with FIRST_ABILITY first."
        )
    if (number := whole_number("The action", action, 0, native.actions - 1)) == WAIT:
        return None
    hand_slot, tile = divmod(number - 1, TILES)
    return hand_slot, *divmod(tile, COLUMNS)


def decode_observation(observation: Any) -> View:
    """One seat's observation, from a Gymnasium or a PettingZoo env."""
    if isinstance(observation, Mapping) and OBSERVATION in observation:
        observation = observation[OBSERVATION]
    array = np.asarray(observation)
    if array.shape not in ((native.features,), (native.record_bytes,)) or array.dtype != np.uint8:
        raise SparringError(
            f"The observation is {array.dtype} of shape {array.shape}. Pass one seat's, as the env "
            f"gave it: uint8 of shape ({native.record_bytes},) or ({native.features},)."
        )
    planes, tables, abilities = {}, {}, []
    if len(array) == native.features:
        fields = FIELDS
        planes = dict(zip(PLANES, array[:GRID_SIZE].reshape(GRID_SHAPE), strict=True))
        own, enemies = (_sightings(planes, side) for side in SIDES)
    else:
        fields = RECORD_FIELDS
        tables = {name: table.read(array) for name, table in TABLES.items()}
        own, enemies = (_listed_sightings(tables["units"], enemy) for enemy in (False, True))
        abilities = [_name(code) for code in tables["cards"]["card"][HAND_SIZE:][: native.buttons]]
    numbers = {name: array[where].tolist() for name, where in fields.items()}
    return View(
        planes=planes,
        tables=tables,
        abilities=abilities,
        own=own,
        enemies=enemies,
        elixir=numbers["elixir"][0] / native.steps_per_elixir,
        hand=[_name(code) for code in numbers["hand"]],
        costs=numbers["costs"],
        next_card=_name(numbers["next_card"][0]),
        deck=[name for code in numbers["deck"] if (name := _name(code))],
        enemy_plays=[name for code in numbers["enemy_plays"] if (name := _name(code))],
        seconds_left=numbers["seconds_left"][0],
        overtime=bool(numbers["overtime"][0]),
        elixir_rate=numbers["elixir_rate"][0],
        crowns=numbers["crowns"],
        towers=(array[fields["towers"]].reshape(len(SIDES), -1) / FULL_BYTE).tolist(),
        kings_awake=[bool(awake) for awake in numbers["kings_awake"]],
    )


def named(observations: np.ndarray) -> dict[str, Any]:
    """For observations [row, byte] of either id: views of their bytes by name, each [row, ...]."""
    rows, has_planes = len(observations), observations.shape[1] == native.features
    fields = FIELDS if has_planes else RECORD_FIELDS
    parts: dict[str, Any] = {
        name: observations[:, where.start if where.stop - where.start == 1 else where]
        for name, where in fields.items()
    }
    if has_planes:
        planes = observations[:, :GRID_SIZE].reshape(rows, *GRID_SHAPE).swapaxes(0, 1)
        return parts | {"planes": dict(zip(PLANES, planes, strict=True))}
    return parts | {name: table.columns(observations) for name, table in TABLES.items()}


def _listed_sightings(units: Mapping[str, np.ndarray], is_enemy: bool) -> list[Sighting]:
    shown = (units["hitpoint_steps"] > 0) & ((units["enemy"] > 0) == is_enemy)
    columns = (units[name][shown].tolist() for name in ("row", "column", "card", "hitpoint_steps"))
    return [
        Sighting(_name(card), row, column, 1, steps * native.hitpoint_step)
        for row, column, card, steps in sorted(zip(*columns, strict=True))
    ]


def _name(code: int) -> str | None:
    return cards()[code - 1].name if 0 < code <= len(cards()) else None


def _sightings(planes: Mapping[str, np.ndarray], side: str) -> list[Sighting]:
    counts, codes = planes[f"{side}_count"], planes[f"{side}_card"]
    layers = [planes[f"{side}_{layer}_hp"] for layer in ("ground", "air", "building")]
    hitpoints = np.sum(layers, axis=0, dtype=int) * native.hitpoint_step
    return [
        Sighting(_name(codes.item(tile)), *tile, counts.item(tile), hitpoints.item(tile))
        for tile in ((row, column) for row, column in np.argwhere(counts).tolist())
    ]
