"""An engine's own search as an agent, with a budget: `search+budget=200`."""

from __future__ import annotations

import numpy as np

from envs.agents.bots import BuiltInBot
from envs.batch import SEARCH, Batch


class SearchBot(BuiltInBot):
    """`budget` is the simulations for a decision."""

    def __init__(self, env_id: str, budget: int) -> None:
        super().__init__(SEARCH)
        self.budget = budget

    def check(self, batch: Batch) -> None:
        batch.search_actions(self.budget, np.zeros(batch.slots, np.bool_))

    def actions(self, batch: Batch, where: np.ndarray | None) -> np.ndarray:
        return batch.search_actions(self.budget, where)
