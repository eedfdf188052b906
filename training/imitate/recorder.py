"""Turns an arena's games into demonstrations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from envs.agents.protocol import Agent, choose_actions, sees_forced_moves
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import OBSERVATIONS
from envs.episodes import Fit
from envs.errors import SparringError
from envs.masks import is_hand_over
from envs.registry import game_of
from evaluation.arena import Arena, Observer
from evaluation.results import WINS_SUFFIX
from training.imitate import shards
from training.imitate.shards import ACTIONS, MASKS, Ending, Game

#: The limits of a piece of a game. A longer one compresses better, a shorter one shuffles better.
MAX_PIECE_ROWS, MAX_PIECE_BYTES = 64, 1 << 20


class Recorder(Observer):
    """Records one seat of a batch that never waits. `teacher` plays all the seats that it has."""

    def __init__(
        self,
        env: object,
        batch: Batch,
        teacher: Agent,
        explorer: Agent | None = None,
        explore: float = 0.0,
        seat: int = 0,
    ) -> None:
        spec = batch.spec
        self.arena = Arena(batch, [teacher] * spec.seats, [self])
        #: Games that have ended, for the caller to take.
        self.ended: list[Game] = []
        self._explorer, self._explore, self._seat = explorer, explore, seat
        self._explorer_streams = Streams(batch.slots, 1, Purpose.EXPLORER)
        self._wins = {name: at for at, name in enumerate(spec.stats) if name.endswith(WINS_SUFFIX)}
        game = game_of(env)
        self._nearest = game.programs().nearest_actions if game and game.programs else None
        #: For hand-overs whose nearest actions are not all known yet: their slots, their decisions'
        #: numbers in their games, which of them still wait, and what gives the actions.
        self._handed: list[tuple[np.ndarray, np.ndarray, np.ndarray, Callable[[], Any]]] = []
        row = shards.row_type(spec)
        length = int(np.clip(MAX_PIECE_BYTES // row.itemsize, 1, MAX_PIECE_ROWS))
        #: [slot, row]: each slot's decisions that are not yet compressed into a piece.
        self._rows = np.zeros((batch.slots, length), row)
        self._step_outcomes = np.zeros((batch.slots, length), shards.STEP_OUTCOME)
        #: The `Fit` of each row's action, which is exact for an ordinary one.
        self._fits = np.zeros((batch.slots, length), np.int8)
        self._filled = np.zeros(batch.slots, np.int64)
        self._games: dict[int, Game] = {}

    def start(self, games: Sequence[Game]) -> Sequence[Game]:
        """Starts as many as there are free slots for, and returns the rest."""
        slots = self.arena.start(game.seed for game in games)
        self._games |= dict(zip(slots.tolist(), games, strict=False))
        return games[len(slots) :]

    def close(self) -> None:
        self.arena.close()
        self._explorer_streams.close()

    def on_start(self, arena: Arena, fresh: np.ndarray) -> None:
        self._explorer_streams.seed(fresh, arena.seeds)

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        batch, slots, seat = arena.batch, np.flatnonzero(arena.playing), self._seat
        at, out = (slots, self._filled[slots]), batch.buffers
        for name, array in out.observations.items():
            self._rows[OBSERVATIONS + name][at] = array[slots, seat]
        self._rows[MASKS][at], self._rows[ACTIONS][at] = (
            out.masks[slots, seat],
            actions[slots, seat],
        )
        self._fits[at] = Fit.EXACT
        if self._nearest and len(raw := slots[is_hand_over(batch.spec, actions[slots, seat])]):
            seats = np.full_like(raw, seat)
            nearest = self._nearest(batch, raw, seats, actions[raw, seat])
            self._handed.append((raw, arena.steps[raw], np.ones(len(raw), np.bool_), nearest))
            self._fits[raw, self._filled[raw]] = Fit.UNKNOWN
        if self._explorer and self._explore:
            streams, explores = self._explorer_streams, np.zeros((len(actions), 1), np.bool_)
            explores[slots] = streams.draw(slots, np.zeros_like(slots), 1) < self._explore
            # One with a memory must follow the whole game.
            asked = arena.playing[:, None] if sees_forced_moves(self._explorer) else explores
            actions[explores] = choose_actions(self._explorer, batch, asked, streams)[explores]

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        batch, out, slots = arena.batch, arena.batch.buffers, np.flatnonzero(arena.playing)
        for agent, reason in (arena.streams.forfeits | self._explorer_streams.forfeits).values():
            raise SparringError(f"{agent} cannot teach a whole game: {reason}. Fix the agent.")
        at = slots, self._filled[slots]
        endings = np.select([out.terminated, out.truncated], [Ending.TERMINATED, Ending.TRUNCATED])
        self._step_outcomes["reward"][at] = out.rewards[slots, self._seat]
        self._step_outcomes["elapsed"][at] = out.elapsed[slots]
        self._step_outcomes["ending"][at] = endings[slots]
        self._filled[slots] += 1
        self._take_nearest()
        if self._explore:
            self._explorer_streams.begin(arena.playing & out.ended)
        for slot in slots[out.failed[slots]].tolist():
            self._games[slot].failure = batch.failure(slot)
        for slot in np.flatnonzero(over | (self._filled == self._rows.shape[1])).tolist():
            game = self._add_piece(slot, over[slot])
            if over[slot]:
                game.outcome = int(out.outcomes[slot, self._seat])
                game.wins = {name: int(out.stats[slot, at] != 0) for name, at in self._wins.items()}
                self.ended.append(self._games.pop(slot))

    def _take_nearest(self) -> None:
        for slots, numbers, waiting, nearest in self._handed:
            actions, fits = nearest()
            known = waiting & (fits != Fit.UNKNOWN)
            waiting &= ~known
            rows = self._filled[slots] - (self.arena.steps[slots] - numbers)
            known &= rows >= 0
            at = slots[known], rows[known]
            self._rows[ACTIONS][at], self._fits[at] = actions[known], fits[known]
        self._handed = [each for each in self._handed if each[2].any()]

    def _add_piece(self, slot: int, is_last: bool) -> Game:
        """The rows from the first that waits for its nearest action are kept for the next piece."""
        game, filled = self._games[slot], self._filled[slot]
        waiting = self._fits[slot, :filled] == Fit.UNKNOWN
        count = filled if is_last else waiting.argmax() or filled
        rows, fits = self._rows[slot, :count], self._fits[slot, :count]
        game.pieces.append(shards.compress(rows))
        game.step_outcomes.append(self._step_outcomes[slot, :count].copy())
        if self._nearest:
            # Doing nothing is easy to express, so it would only flatter the shares.
            fits = fits[rows[ACTIONS].any(axis=1) | (fits < Fit.EXACT)]
            game.moves.update(
                moves=len(fits),
                exact=int(np.sum(fits >= Fit.EXACT)),
                alike=int(np.sum(fits >= Fit.ALIKE)),
            )
        game.raw_moves += int(is_hand_over(self.arena.batch.spec, rows[ACTIONS]).sum())
        self._filled[slot] -= count
        for array in (self._rows, self._step_outcomes, self._fits):
            array[slot, : filled - count] = array[slot, count:filled]
        return game
