"""Watches a teacher's games in the arena, and keeps each one compressed as it goes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from envs.agents.loading import as_agent
from envs.agents.protocol import Agent, choose_actions
from envs.agents.streams import Purpose, Streams
from envs.batch import Batch
from envs.buffers import OBSERVATIONS
from envs.masks import is_hand_over
from envs.sources import Source, open_batch
from envs.wrappers import without_waits
from evaluation.arena import Arena, Observer
from evaluation.results import WINS_SUFFIX
from training.imitate.settings import CollectSettings
from training.imitate.shards import ACTIONS, MASKS, STEP_OUTCOME, Ending, Game, compress, row_type

#: A longer piece compresses better, and a shorter one shuffles better.
MAX_PIECE_ROWS, MAX_PIECE_BYTES = 64, 1 << 20


class Recorder(Observer):
    """Records the games of its `arena`. `batch` has one seat, and never waits."""

    def __init__(self, batch: Batch, teacher: Agent, explorer: Agent, explore: float) -> None:
        self.arena = Arena(batch, [teacher], [self])
        #: Games that have ended, for the caller to take.
        self.ended: list[Game] = []
        self._explorer, self._explore = explorer, explore
        self._explorer_streams = Streams(batch.slots, 1, Purpose.EXPLORER)
        stats = batch.spec.stats
        self._wins = {name: at for at, name in enumerate(stats) if name.endswith(WINS_SUFFIX)}
        row = row_type(batch.spec)
        length = int(np.clip(MAX_PIECE_BYTES // row.itemsize, 1, MAX_PIECE_ROWS))
        #: [slot, row]: each slot's unfinished piece.
        self._rows = np.zeros((batch.slots, length), row)
        self._step_outcomes = np.zeros((batch.slots, length), STEP_OUTCOME)
        self._filled = np.zeros(batch.slots, np.int64)
        self._games: dict[int, Game] = {}

    def start(self, games: Sequence[Game]) -> Sequence[Game]:
        """Starts as many as there are free slots for, and returns the rest."""
        slots = self.arena.start(game.seed for game in games)
        self._games |= dict(zip(slots.tolist(), games, strict=False))
        return games[len(slots) :]

    def on_start(self, arena: Arena, fresh: np.ndarray) -> None:
        self._explorer_streams.seed(fresh, arena.seeds)

    def before_step(self, arena: Arena, actions: np.ndarray) -> None:
        out, slots = arena.batch.buffers, np.flatnonzero(arena.playing)
        at = slots, self._filled[slots]
        for name, array in out.observations.items():
            self._rows[OBSERVATIONS + name][at] = array[slots, 0]
        self._rows[MASKS][at], self._rows[ACTIONS][at] = out.masks[slots, 0], actions[slots, 0]
        if self._explore:
            streams, explores = self._explorer_streams, np.zeros((len(actions), 1), np.bool_)
            explores[slots] = streams.draw(slots, np.zeros_like(slots), 1) < self._explore
            explored = choose_actions(self._explorer, arena.batch, explores, streams)
            actions[explores] = explored[explores]

    def after_step(self, arena: Arena, over: np.ndarray) -> None:
        batch, out, slots = arena.batch, arena.batch.buffers, np.flatnonzero(arena.playing)
        at = slots, self._filled[slots]
        endings = np.select([out.terminated, out.truncated], [Ending.TERMINATED, Ending.TRUNCATED])
        self._step_outcomes["reward"][at] = out.rewards[slots, 0]
        self._step_outcomes["elapsed"][at] = out.elapsed[slots]
        self._step_outcomes["ending"][at] = endings[slots]
        self._filled[slots] += 1
        for slot in slots[out.failed[slots]].tolist():
            self._games[slot].failure = batch.failure(slot)
        for slot in np.flatnonzero(over | (self._filled == self._rows.shape[1])).tolist():
            game, rows = self._games[slot], self._rows[slot, : self._filled[slot]]
            game.pieces.append(compress(rows))
            game.step_outcomes.append(self._step_outcomes[slot, : len(rows)].copy())
            game.moves += int(rows[ACTIONS].any(axis=1).sum())
            game.raw_moves += int(is_hand_over(batch.spec, rows[ACTIONS]).sum())
            self._filled[slot] = 0
            if over[slot]:
                game.outcome = int(out.outcomes[slot, 0])
                game.wins = {name: int(out.stats[slot, at] != 0) for name, at in self._wins.items()}
                self.ended.append(self._games.pop(slot))


@dataclass(frozen=True)
class Teaching:
    """All that decides the games, so that any machine can play some of them."""

    env: Source
    options: Mapping[str, Any]
    opponent: Any
    workers: int
    slots: int
    settings: CollectSettings

    @contextlib.contextmanager
    def open(self, slots: int) -> Iterator[Recorder]:
        settings = self.settings
        with open_batch(
            self.env,
            slots,
            threads=settings.threads,
            workers=min(self.workers, slots),
            skip_forced=True,
            opponent=self.opponent,
            options=self.options,
        ) as opened:
            batch = without_waits(opened)
            teacher = as_agent(settings.agent, batch, self.env, greedy=not settings.sample)
            explorer = as_agent(settings.explorer, batch, self.env, greedy=False)
            yield Recorder(batch, teacher, explorer, settings.explore)


def record(teaching: Teaching, games: Sequence[Game]) -> list[Game]:
    """Plays these games to their ends."""
    with teaching.open(min(teaching.slots, len(games))) as recorder:
        waiting = games
        while len(recorder.ended) < len(games):
            waiting = recorder.start(waiting)
            recorder.arena.step()
    return recorder.ended
