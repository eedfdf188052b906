"""Adds up each slot's episode as it goes."""

from __future__ import annotations

import numpy as np

from envs.buffers import Buffers
from envs.spec import Spec
from training.ppo.interface import Episodes


class Tally:
    def __init__(self, spec: Spec, slots: int) -> None:
        self._spec = spec
        #: By slot, for the episodes under way.
        self.running: dict[str, np.ndarray] = {
            "returns": np.zeros(slots),
            "lengths": np.zeros(slots, np.int64),
            "earlier_returns": np.zeros(slots),
            "reward_terms": np.zeros((slots, len(spec.reward_terms)), np.float32),
        }
        self._finished: list[Episodes] = []

    def record(self, buffers: Buffers, decided: np.ndarray) -> Episodes | None:
        """Takes a step's results, before any reset, and returns the episodes that it ended."""
        self.running["returns"] += buffers.rewards[:, 0]
        self.running["lengths"] += decided
        self.running["reward_terms"] += buffers.reward_terms[:, 0]
        ended = np.flatnonzero(buffers.ended)
        if not len(ended):
            return None
        episodes = self._episodes(buffers, ended)
        for total in self.running.values():
            total[ended] = 0
        self.running["earlier_returns"][ended] = episodes.game_returns * ~episodes.game_over
        self._finished.append(episodes)
        return episodes

    def take(self) -> Episodes:
        """The episodes that have ended since the last call."""
        finished, self._finished = self._finished, []
        none = np.zeros(0, np.intp)
        return Episodes.join(finished or [self._episodes(Buffers.allocate(self._spec, 0), none)])

    def clear(self) -> None:
        for total in self.running.values():
            total[...] = 0

    def _episodes(self, buffers: Buffers, slots: np.ndarray) -> Episodes:
        returns = self.running["returns"][slots]
        return Episodes(
            returns=returns,
            lengths=self.running["lengths"][slots],
            outcomes=buffers.outcomes[slots, 0],
            truncated=~buffers.terminated[slots],
            game_over=buffers.game_over[slots],
            game_returns=self.running["earlier_returns"][slots] + returns,
            reward_terms=self.running["reward_terms"][slots],
            stats=buffers.stats[slots],
        )
