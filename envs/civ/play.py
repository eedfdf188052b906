"""A game for a person to play, as `evaluation.play` presents it."""

from __future__ import annotations

import secrets
from functools import partial
from typing import Any, cast

import numpy as np

from envs.civ import IDS
from envs.civ.batch import CivBatch
from envs.civ.decode import ORDERS, place
from envs.errors import SparringError
from envs.play import Menu
from envs.views.single import SingleEnv
from envs.wrappers import Opponents

RANDOM_SEEDS = 10**6
PIECE, ORDER, TILE = range(3)
LEGEND = """A tile is its terrain, the unit on it, and the seat that owns the unit or city.
~ water  ^ mountain  . grass  , plains  & forest  n hills  " wheat  % ore  * crystal  ? fog
@ capital  # city  p settler  w warrior  s swordsman  r rider  k knight
a archer  c catapult  d druid  m mage"""


class CivTextGame:
    """Asks for an action's components in turn, but for those that have one legal value."""

    def __init__(self, env_id: str, seed: str | None = None, /, **options: Any) -> None:
        if seed is not None and not (seed.isascii() and seed.isdecimal()):
            raise SparringError(f"The seed is {seed!r}. Use a whole number.")
        number = secrets.randbelow(RANDOM_SEEDS) if seed is None else int(seed)
        options.setdefault("opponent", "heuristic")
        self._env = SingleEnv(env_id, **options)
        self._env.reset(seed=number)
        self._table = cast(Opponents, self._env.batch)
        self._seat = int(self._table.seats[0, 0])
        self._chosen: list[int] = []
        self.title = f"Seed {number}, seat {self._seat}"
        self.pages = {"map": self.overview, "legend": lambda: LEGEND}

    def overview(self) -> str:
        return self._game().text(self._seat)

    def menu(self) -> Menu | None:
        while not self._env.batch.buffers.ended[0]:
            game, component = self._game(), len(self._chosen)
            values = game.legal()[component]
            if len(values) == 1:
                self.choose([0])
            elif component == PIECE:
                return Menu(self.overview(), game.pieces())
            elif component == ORDER:
                text = f"{self.overview()}\nThe order for {game.pieces()[self._chosen[PIECE]]}:"
                return Menu(text, [ORDERS[order] for order in values])
            else:
                text = f"{self.overview()}\nWhere to {ORDERS[self._chosen[ORDER]]}:"
                return Menu(text, [place(game, tile) for tile in values])
        return None

    def choose(self, picks: list[int]) -> None:
        self._chosen.append(self._game().legal()[len(self._chosen)][picks[0]])
        if len(self._chosen) > TILE:
            self._env.step(np.array(self._chosen))
            self._chosen = []

    def ending(self) -> str:
        words = {1: "You won.", -1: "You lost.", 0: "The game was cut short."}
        return f"{self.overview()}\n{words[self._game().outcome(self._seat)]}"

    def _game(self) -> Any:
        return cast(CivBatch, self._table.inner).game_in(0)


TEXT_GAMES = {env_id: partial(CivTextGame, env_id) for env_id in IDS.values()}
