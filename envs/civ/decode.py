"""Observations and actions by name."""

from __future__ import annotations

from typing import Any

import numpy as np
from _sparring_native import civ as native

from envs.errors import SparringError, whole_number

#: By the value of an action's second component.
ORDERS = tuple(native.order_names())
#: The orders that take a tile.
TARGETED = ("move", "attack", "fortify", "settle")
#: By the number of players: the native class of one game.
GAMES: dict[int, Any] = {game.seats: game for game in (native.Duel, native.FivePlayer)}
FEATURES = native.features()


def decode_observation(observation: Any) -> dict[str, dict[str, np.ndarray]]:
    """The parts `planes`, `pieces`, `realm` and `rivals`, each with its arrays by name.

    A plane is [row, column]. `pieces` has a row for each value of an action's first component, and
    `rivals` one for each other seat, in turn order. A feature of several values has one more axis:
    the first in a plane, and the last elsewhere.
    """
    return named_parts(_game_of(observation), np.asarray(observation))


def named_parts(game: Any, values: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """`decode_observation` of the last axis. Any others stay in front."""
    front = values.shape[:-1]
    pieces, shape = game.grid["pieces"], game.grid["shape"]
    realm_start = pieces["start"] + game.components[0] * pieces["features"]
    rivals_start = realm_start + _size("realm")
    planes, rows, realm, rivals = np.split(values, [pieces["start"], realm_start, rivals_start], -1)
    return {
        "planes": _named("planes", planes.reshape(*front, *shape), -3),
        "pieces": _named(
            "pieces", rows.reshape(*front, game.components[0], pieces["features"]), -1
        ),
        "realm": _named("realm", realm, -1),
        "rivals": _named("rivals", rivals.reshape(*front, game.seats - 1, _size("rivals")), -1),
    }


def decode_action(action: Any, observation: Any) -> str:
    """An action in words, such as "2,3: attack 4,4". A piece is named by its row and column."""
    game = _game_of(observation)
    if np.shape(action) != (len(game.components),):
        raise SparringError(f"The action is {action!r}. Pass a piece, an order and a tile.")
    named = zip(("piece", "order", "tile"), action, game.components, strict=True)
    piece, order, tile = (whole_number(f"The {name}", n, 0, size - 1) for name, n, size in named)
    pieces = decode_observation(observation)["pieces"]
    return f"{pieces['row'][piece]},{pieces['column'][piece]}: {order_words(game, order, tile)}"


def order_words(game: Any, order: int, tile: int) -> str:
    return f"{ORDERS[order]} {place(game, tile)}" if ORDERS[order] in TARGETED else ORDERS[order]


def place(game: Any, tile: int) -> str:
    return "{},{}".format(*divmod(tile, game.grid["shape"][-1]))


def _game_of(observation: Any) -> Any:
    shapes = {(len(game.bounds),): game for game in GAMES.values()}
    if (shape := np.shape(observation)) not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise SparringError(f"The observation has shape {shape}. Pass one of Civ's: {wanted}.")
    return shapes[shape]


def _size(part: str) -> int:
    return sum(count for _, count, _ in FEATURES[part])


def _named(part: str, array: np.ndarray, axis: int) -> dict[str, np.ndarray]:
    names, counts, _ = zip(*FEATURES[part], strict=True)
    runs = np.split(array, np.cumsum(counts)[:-1], axis)
    return {
        name: run if count > 1 else run.squeeze(axis)
        for name, count, run in zip(names, counts, runs, strict=True)
    }
