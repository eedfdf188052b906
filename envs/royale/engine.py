"""The royalesim package, which has every rule. Nothing else here imports it."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from _sparring_native import royale as native

from envs.errors import SparringError
from envs.extras import install_command, require_extra

PACKAGE, EXTRA = "royalesim", "royale"
#: The version that pyproject.toml pins.
PINNED = "0.1.42"
#: The engine's reasons that mean more than that a card cannot be played now.
VERDICTS = {
    "OK": native.Verdict.ACCEPTED,
    "OCCUPIED": native.Verdict.OCCUPIED,
    "GAME_OVER": native.Verdict.OVER,
    **dict.fromkeys(
        ("OUT_OF_ARENA", "WATER", "NO_DEPLOY", "OUT_OF_TERRITORY"), native.Verdict.OUT_OF_BOUNDS
    ),
}


@cache
def engine() -> Any:
    """The module, once it is seen to report battles in the form that the native code reads."""
    require_extra(PACKAGE, EXTRA, "Clash Royale")
    module = importlib.import_module(PACKAGE)
    expected = {
        "ENTITY_FIELDS": native.unit_columns,
        "SPELL_FIELDS": native.spell_columns,
        "STATUS_BITS": native.status_bits,
    }
    differ = [
        name
        for name, first in expected.items()
        if list(getattr(module, name, ()))[: len(first)] != list(first)
    ]
    sizes = {"SUBTILE": native.tile_side, "HAND_SIZE": native.hand_size}
    differ += [name for name, size in sizes.items() if getattr(module, name, None) != size]
    if differ:
        raise SparringError(
            f"{PACKAGE} {module.__version__} differs from {PINNED} in {', '.join(differ)}, so its "
            f"battles cannot be read. Run: {install_command(f'{PACKAGE}=={PINNED}')}"
        )
    return module


@cache
def battle_maker() -> Callable[[], Any]:
    """Makes a `royalesim.Battle` with every card, which lists a side's towers from its own left."""
    towers = engine().Battle.tower_positions()
    order = []
    for seat, (_, first, second) in enumerate(towers):
        first_is_left = (first[0] < second[0]) == (seat == 0)
        order.append([0, 1, 2] if first_is_left else [0, 2, 1])
    return partial(engine().Battle, None, order)


@cache
def reference() -> Any:
    """A battle that is never played, to ask about cards and the clock."""
    battle, deck = battle_maker()(), list(range(native.deck_size))
    battle.reset(0, [deck, deck], 0, 0, None, None, [])
    return battle


@cache
def tick_ms() -> int:
    return int(json.loads(reference().state_json())["tick_ms"])


@cache
def arena() -> dict[str, Any]:
    """The engine's map: its river, its bridges and more."""
    return dict(json.loads(engine().EMBEDDED_ARENA_JSON))


@cache
def water_tiles() -> list[list[bool]]:
    """By row and column: whether no part of the tile can be walked on."""
    halves = np.reshape(water_quarters(), (native.rows, 2, native.columns, 2))
    return np.asarray(halves.all(axis=(1, 3))).tolist()


def water_quarters() -> list[bool]:
    """By half row and half column, in one list: whether it cannot be walked on."""
    return np.logical_not(engine().Battle.passable_half_cells()).ravel().tolist()


def verdicts() -> list[native.Verdict]:
    """By the engine's reason code."""
    return [VERDICTS.get(reason, native.Verdict.NOT_NOW) for reason in engine().DEPLOY_REASONS]


def versions() -> dict[str, str]:
    """What decides the battle that a seed gives."""
    return {PACKAGE: engine().__version__, "card table": reference().card_table()}
