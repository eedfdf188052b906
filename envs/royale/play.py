"""A battle for a person to play, as `evaluation.play` presents it. The clock waits for you."""

from __future__ import annotations

import secrets
from typing import Any, cast

import numpy as np

from envs.errors import SparringError
from envs.play import Menu
from envs.royale import ENV_ID
from envs.royale.batch import BattleBatch
from envs.royale.battle import SEAT_NAMES
from envs.royale.schema import COLUMNS, HAND_SIZE, ROWS, WAIT, decode_observation, encode_action
from envs.royale.text import describe
from envs.views.single import SingleEnv
from envs.wrappers import Opponents

RANDOM_SEEDS = 10**6
#: In the decisions that they pass.
WAITS = {"Wait a moment": 1, "Wait for longer": 6}
CARD, ROW, COLUMN = range(3)


class TextGame:
    """Asks for a card, a row and a column, which are counted from 1 as the choices are."""

    def __init__(self, seed: str | None = None, /, **options: Any) -> None:
        if seed is not None and not (seed.isascii() and seed.isdecimal()):
            raise SparringError(f"The seed is {seed!r}. Use a whole number.")
        number = secrets.randbelow(RANDOM_SEEDS) if seed is None else int(seed)
        self._env = SingleEnv(ENV_ID, **{"opponent": "heuristic", "skip_forced": True, **options})
        self._observation = self._env.reset(seed=number)[0]
        table = cast(Opponents, self._env.batch)
        self._batch, self._seat = cast(BattleBatch, table.inner), int(table.seats[0, 0])
        self._chosen: list[int] = []
        self.title = f"Seed {number}, as {SEAT_NAMES[self._seat].lower()}"
        self.pages = {"arena": self.overview}

    def overview(self) -> str:
        return describe(self._batch.battle_in(0, self._seat), self._seat, first_number=1)

    def menu(self) -> Menu | None:
        if self._is_over():
            return None
        legal = self._env.action_masks()[1:].reshape(HAND_SIZE, ROWS, COLUMNS)[tuple(self._chosen)]
        barred = frozenset(np.flatnonzero(~legal.reshape(len(legal), -1).any(axis=1)).tolist())
        hand = [name or "" for name in decode_observation(self._observation).hand]
        if len(self._chosen) == CARD:
            return Menu(self.overview(), [*hand, *WAITS], barred=barred)
        axis = "Row" if len(self._chosen) == ROW else "Column"
        labels = [f"{axis} {at + 1}" for at in range(len(legal))]
        return Menu(f"Where to play {hand[self._chosen[CARD]]}:", labels, barred=barred)

    def choose(self, picks: list[int]) -> None:
        if not self._chosen and picks[0] >= HAND_SIZE:
            for _ in range(list(WAITS.values())[picks[0] - HAND_SIZE]):
                self._step(WAIT)
            return
        self._chosen.append(picks[0])
        if len(self._chosen) > COLUMN:
            self._step(encode_action(*self._chosen))
            self._chosen = []

    def ending(self) -> str:
        words = {1: "You won.", -1: "You lost.", 0: "Nobody won."}
        return f"{self.overview()}\n{words[int(self._env.batch.buffers.outcomes[0, 0])]}"

    def _is_over(self) -> bool:
        return bool(self._env.batch.buffers.ended[0])

    def _step(self, action: int) -> None:
        if not self._is_over():
            self._observation = self._env.step(action)[0]
