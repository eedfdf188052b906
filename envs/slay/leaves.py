"""A policy as the search asks it: see native/slay/search/network.h.

The live bot uses it too, so it needs only NumPy and runs on Python 3.7.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from envs.agents.runtime import Model, initializers
from envs.slay.tower import tower_weights

RUN_ID = "slay/Run-v4"
#: The default reward of slay/Combat-v2, in the order of its terms.
REWARD_WEIGHTS = {
    "win": 0.5,
    "death": -2.0,
    "damage": 1.0,
    "hp": 0.03,
    "max_hp": 0.03,
    "potions": 0.3,
    "gold": 0.002,
}
TYPICAL_HP = 80


class Leaves:
    """Answers a batch of a search's questions. `meta` is the policy's policy.json."""

    def __init__(self, meta: dict[str, Any], model: Model) -> None:
        self._model = model
        (self._features,) = meta["spaces"]["fields"]["observation"]["shape"]
        #: Of the reward that the critic predicts, or None if it predicts the run's stakes.
        self.weights: list[float] | None = None
        self._unit = 1.0
        #: The weights with which the engine answers by itself, if it can.
        self.tower: bytes | None = None
        if meta.get("critic") == "stakes":
            self.tower = tower_weights(initializers(model.data))
        elif meta["env_id"] != RUN_ID:
            given = meta["options"].get("reward")
            given = given if isinstance(given, dict) else {}
            weights = {
                term: _number(given.get(term), usual) for term, usual in REWARD_WEIGHTS.items()
            }
            gap = weights["win"] - weights["death"] + TYPICAL_HP * weights["hp"]
            self._unit = gap if gap > 0 else 1.0
            self.weights = [weight / self._unit for weight in weights.values()]

    def __call__(self, to_score: bytes, rows: bytes, actions: bytes, to_value: bytes) -> bytes:
        """A float32 for each pair of a row and an action, and then for each row to value."""
        answers = []
        if to_score:
            pairs = np.frombuffer(rows, np.int64), np.frombuffer(actions, np.int64)
            answers.append(self._model.scores(self._batch(to_score), *pairs))
        if to_value:
            count = len(to_value) // (2 * self._features)
            answers.append(self._model.returns(self._batch(to_value)).ravel()[:count] / self._unit)
        return b"".join(each.astype(np.float32, copy=False).tobytes() for each in answers)

    def _batch(self, data: bytes) -> dict[str, np.ndarray]:
        features = np.frombuffer(data, np.int16).reshape(-1, self._features)
        # A lone row is rounded in another way, and a choice must not depend on the batch.
        return {"observation": features if len(features) > 1 else features.repeat(2, axis=0)}


def _number(stored: Any, usual: float) -> float:
    return float(stored) if isinstance(stored, (int, float)) else usual
