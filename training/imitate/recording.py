"""Plays a teacher's games, and keeps each one compressed as it goes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from envs.agents.protocol import Agent, choose_actions
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import OBSERVATIONS
from envs.errors import SparringError
from envs.masks import is_hand_over, is_legal
from training.imitate.shards import ACTIONS, MASKS, STEP_OUTCOME, Ending, Game, compress, row_type

#: A longer piece compresses better, and a shorter one shuffles better.
MAX_PIECE_ROWS, MAX_PIECE_BYTES = 64, 1 << 20


class Recorder:
    """`batch` has one seat, and never waits. A game follows from its seed alone."""

    def __init__(self, batch: Batch, teacher: Agent, explorer: Agent, explore: float) -> None:
        self._batch, self._teacher, self.spec = batch, teacher, batch.spec
        self._explorer, self._explore = explorer, explore
        row, slots = row_type(batch.spec), batch.slots
        length = int(np.clip(MAX_PIECE_BYTES // row.itemsize, 1, MAX_PIECE_ROWS))
        #: [slot, row]: each slot's unfinished piece.
        self._rows = np.zeros((slots, length), row)
        self._step_outcomes = np.zeros((slots, length), STEP_OUTCOME)
        self._filled = np.zeros(slots, np.int64)
        self._lengths = np.zeros(slots, np.int64)
        self._games: dict[int, Game] = {}
        self._streams = Streams(slots, 1, Purpose.AGENT)
        self._explorer_streams = Streams(slots, 1, Purpose.EXPLORER)
        self.playing = np.zeros(slots, np.bool_)
        #: The teacher's decisions, and those of them that no action expresses.
        self.decisions = self.raw_moves = 0
        #: Why, for each episode that a fault in the env has cut short.
        self.failures: list[str] = []

    @property
    def longest(self) -> int:
        """The most decisions that a game in progress has had."""
        return int(self._lengths.max())

    def start(self, games: Sequence[Game]) -> None:
        """There must be a free slot for each."""
        slots = np.flatnonzero(~self.playing)[: len(games)]
        fresh, seeds = np.zeros_like(self.playing), np.zeros(len(self.playing), np.uint64)
        fresh[slots], seeds[slots] = True, np.array([game.seed for game in games], np.uint64)
        self._batch.reset(fresh, seeds)
        self._streams.seed(fresh, seeds)
        self._explorer_streams.seed(fresh, seeds)
        self._games |= dict(zip(slots.tolist(), games, strict=True))
        self.playing |= fresh

    def step(self) -> list[Game]:
        """Makes a decision in every game, and returns those that it finished."""
        batch, out, slots = self._batch, self._batch.buffers, np.flatnonzero(self.playing)
        at = slots, self._filled[slots]
        chosen = choose_actions(self._teacher, batch, self.playing[:, None], self._streams)
        for name, array in out.observations.items():
            self._rows[OBSERVATIONS + name][at] = array[slots, 0]
        self._rows[MASKS][at], self._rows[ACTIONS][at] = out.masks[slots, 0], chosen[slots, 0]
        self.decisions += len(slots)
        self.raw_moves += int(is_hand_over(batch.spec, chosen[slots, 0]).sum())
        if not is_legal(batch.spec, out.masks[slots, 0], chosen[slots, 0]).all():
            raise SparringError("The teacher chose an illegal action. It must follow its mask.")

        batch.step(self._explored(chosen, slots), self.playing)
        endings = np.select([out.terminated, out.truncated], [Ending.TERMINATED, Ending.TRUNCATED])
        self._step_outcomes["reward"][at] = out.rewards[slots, 0]
        self._step_outcomes["elapsed"][at] = out.elapsed[slots]
        self._step_outcomes["ending"][at] = endings[slots]
        self._filled[slots] += 1
        self._lengths[slots] += 1
        self.failures += [batch.failure(slot) for slot in slots[out.failed[slots]].tolist()]

        ended = self.playing & out.ended
        over = ended & out.game_over
        for slot in np.flatnonzero(over | (self._filled == self._rows.shape[1])).tolist():
            self._close_piece(slot)
        finished = [
            replace(self._games.pop(slot), outcome=int(out.outcomes[slot, 0]))
            for slot in np.flatnonzero(over).tolist()
        ]
        self.playing &= ~over
        self._lengths[over] = 0
        if (between_episodes := ended & ~over).any():
            batch.reset(between_episodes)
        return finished

    def take_finished(self) -> list[Game]:
        """`step` hands over each game as it ends, so none waits here after a stop."""
        return []

    def _explored(self, chosen: np.ndarray, slots: np.ndarray) -> np.ndarray:
        if not self._explore:
            return chosen
        strays = np.zeros((len(self.playing), 1), np.bool_)
        strays[slots] = self._explorer_streams.draw(slots, np.zeros_like(slots), 1) < self._explore
        others = choose_actions(self._explorer, self._batch, strays, self._explorer_streams)
        return np.where(strays[..., None], others, chosen)

    def _close_piece(self, slot: int) -> None:
        game, length = self._games[slot], self._filled[slot]
        game.pieces.append(compress(self._rows[slot, :length]))
        game.sequels.append(self._step_outcomes[slot, :length].copy())
        self._filled[slot] = 0
