"""A round's decisions, in memory of a fixed size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from envs.spec import Spec


@dataclass(frozen=True)
class Experience:
    """One round, a row for each decision."""

    observations: dict[str, np.ndarray]
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    rewards: np.ndarray
    #: As returns, and not in the critic's own units.
    values: np.ndarray
    #: Of the state after the last decision.
    last_value: float


class Recorder:
    """Keeps the last `capacity` decisions, which is all that their returns depend on."""

    def __init__(self, spec: Spec, capacity: int) -> None:
        self._capacity = capacity
        #: Decisions in this round, kept or not.
        self.decisions = 0
        self._observations = {
            name: np.zeros((capacity, *box.shape), box.dtype) for name, box in spec.fields.items()
        }
        self._masks = np.zeros((capacity, spec.mask_bytes), np.uint8)
        self._actions = np.zeros((capacity, len(spec.components)), np.int64)
        self._log_probs, self._rewards, self._values = np.zeros((3, capacity), np.float32)

    def add(
        self,
        observation: Mapping[str, np.ndarray],
        mask: np.ndarray,
        action: np.ndarray,
        log_prob: float,
        value: float,
    ) -> None:
        row = self.decisions % self._capacity
        for name, array in self._observations.items():
            array[row] = observation[name]
        self._masks[row], self._actions[row] = mask, action
        self._log_probs[row], self._values[row], self._rewards[row] = log_prob, value, 0
        self.decisions += 1

    def pay(self, reward: float) -> None:
        """Adds to the last decision's reward."""
        if self.decisions:
            self._rewards[(self.decisions - 1) % self._capacity] += reward

    def take(self, last_value: float) -> Experience:
        """A copy of the round, which the recorder then forgets."""
        rows = np.arange(max(self.decisions - self._capacity, 0), self.decisions) % self._capacity
        self.decisions = 0
        return Experience(
            {name: array[rows] for name, array in self._observations.items()},
            self._masks[rows],
            self._actions[rows],
            self._log_probs[rows],
            self._rewards[rows],
            self._values[rows],
            last_value,
        )
