"""A batch of one seat, whose caller plays every seat of some games."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TypeGuard

import numpy as np
from _sparring_native import batches

from envs.agents.mix import Caller, Mix
from envs.agents.protocol import sees_forced_moves
from envs.batch import Batch, Seeds
from envs.wrappers import Opponents


def has_caller(opponent: object) -> TypeGuard[Mix]:
    return isinstance(opponent, Mix) and any(isinstance(m, Caller) for m in opponent.members)


class SelfPlay(Opponents):
    """`Opponents`, but a game that draws the mix's `Caller` shows each seat that has a choice.

    Seats that move at once are shown one after another, all in the same position, and the game
    moves when the last has chosen. So every step is one decision in every slot, whatever the game.
    Forced moves are shown only if the `Caller` `sees_forced_moves`.

    `seats` is the seat on show. The rewards and outcomes in `buffers` are those of the home seat,
    which rotates as the one seat of `Opponents` does. A player is a seat, counted on from that one.
    """

    _own_moves = batches.OwnMoves.SELF_PLAY
    opponent: Mix

    def __init__(self, inner: Batch, opponent: Mix) -> None:
        super().__init__(inner, opponent)
        callers = (member for member in opponent.members if isinstance(member, Caller))
        self.shows_forced = any(map(sees_forced_moves, callers))
        by_seat = self.slots, inner.spec.seats
        #: By slot: the home seat, and whether the caller plays the others too.
        self.homes, self.plays_all = self.seats[:, 0].copy(), np.zeros(self.slots, np.bool_)
        #: Of the last step: who decided, and [slot, player] what each was paid and its moves.
        self.player = np.zeros(self.slots, np.int64)
        self.player_rewards = np.zeros(by_seat, np.float32)
        self.player_moves = np.zeros(by_seat, np.int32)
        #: By inner seat: the actions that wait for the other seats'.
        self._has_chosen = np.zeros(by_seat, np.bool_)
        self._chosen = np.zeros((*by_seat, inner.spec.action_width), np.int64)

    @cached_property
    def _is_caller(self) -> np.ndarray:
        return np.array([isinstance(member, Caller) for member in self.opponent.members])

    def _begin(self, where: np.ndarray, seeds: Seeds) -> None:
        np.copyto(self.seats[:, 0], self.homes, where=where)
        super()._begin(where, seeds)
        np.copyto(self.homes, self.seats[:, 0], where=where)
        self._is_caller.take(self.opponent.drawn, out=self.plays_all)
        if self.inner.figure_seats is not None:
            self.inner.figure_seats[self.plays_all] = -1

    def _state_arrays(self) -> dict[str, np.ndarray]:
        own = ("homes", "plays_all", "_has_chosen", "_chosen")
        return super()._state_arrays() | {name.lstrip("_"): getattr(self, name) for name in own}

    def _is_possible(self, stored: Mapping[str, np.ndarray]) -> bool:
        if not super()._is_possible(stored):
            return False
        homes, chosen = stored["homes"], stored["chosen"]
        plays_all = self._is_caller[stored[f"drawn_of_{len(self._is_caller)}"]]
        return bool(
            np.isin(homes, range(self.inner.spec.seats)).all()
            and np.array_equal(plays_all, stored["plays_all"])
            and (plays_all | (homes == stored["seats"][:, 0])).all()
            and (chosen >= 0).all()
        )
