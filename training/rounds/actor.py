"""One set of weights, as the bot acts on it: in NumPy, a decision at a time."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from envs.agents.exported import ExportedPolicy
from training.rounds.jobs import Model

Observation = Mapping[str, np.ndarray]


class Actor:
    def __init__(self, model: Model, origin: str) -> None:
        self.policy = ExportedPolicy(model.export, origin)
        self._returns = self.policy.meta["returns"]

    def sample(
        self, observation: Observation, mask: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """An action for a packed mask, and its log-probability."""
        spec = self.policy.spec
        scores = self.policy.scores(_one_row(observation), mask[None])[0].astype(np.float64)
        noise = rng.gumbel(size=spec.flat_mask_bits)
        action, log_prob, start = np.zeros(len(spec.components), np.int64), 0.0, 0
        for component, size in enumerate(spec.components):
            logits = scores[start : start + size]
            if component in spec.depends_on:
                row = spec.mask_tables[component] + action[spec.depends_on[component]] * size
                logits = logits + scores[row : row + size]
            action[component] = (logits + noise[start : start + size]).argmax()
            log_prob += logits[action[component]] - np.logaddexp.reduce(logits)
            start += size
        return action, float(log_prob)

    def value(self, observation: Observation) -> float:
        """The return that the critic expects."""
        value = float(self.policy.values(_one_row(observation))[0])
        return value * self._returns["deviation"] + self._returns["mean"]


def _one_row(observation: Observation) -> dict[str, np.ndarray]:
    return {name: array[None] for name, array in observation.items()}
