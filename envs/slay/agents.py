"""Slay's agents that take options."""

from __future__ import annotations

from typing import Any

import numpy as np
from _sparring_native.slay import env as native

from envs.agents.bots import Bot, SearchBot
from envs.agents.loading import PRETRAINED, find_pretrained, load_agent
from envs.agents.protocol import Decisions
from envs.batch import Batch
from envs.errors import SparringError
from envs.native import checked_budget
from envs.slay.batch import COMBAT_ID, combat_spec


class FightSearchBot(SearchBot):
    """The search of fights, which sees only what a player can."""

    def check(self, batch: Batch) -> None:
        if batch.spec.action_space != combat_spec().action_space:
            raise SparringError(f"This search was loaded for {COMBAT_ID}. Pass load_agent the env.")


class RunSearchBot(Bot):
    """For slay/Run-v4: a policy chooses between fights, and the env's `combat` is the search."""

    def __init__(self, env_id: str, policy: str, budget: int) -> None:
        self.policy, self.budget, self.name = load_agent(policy, env=env_id), budget, "search"
        #: Set where the policy is `pretrained`, which is another for each character.
        self._pretrained_of = env_id if policy == PRETRAINED else None
        self.combat = "search" if budget == native.default_budget else f"search+budget={budget}"
        self.needs_options = {"combat": self.combat}

    def check(self, batch: Batch) -> None:
        if self._pretrained_of:
            folder = find_pretrained(self._pretrained_of, batch.spec.variant)
            if self.policy.name != str(folder):
                self.policy = load_agent(folder)
        self.policy.check(batch)
        fighter = getattr(batch, "fighter", None)
        if not isinstance(fighter, SearchBot) or fighter.budget != self.budget:
            raise SparringError(
                f"{self.name} needs an env in which it fights. Give the env the option "
                f"combat={self.combat}."
            )

    def choose(self, decisions: Decisions) -> np.ndarray:
        return self.policy.choose(decisions)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        self.policy.env = self.env
        return self.policy(observation, mask)


def search(env_id: str, budget: int = native.default_budget, policy: str = PRETRAINED) -> Bot:
    """`budget` is the simulated fights for each decision. `policy` plays between a run's fights."""
    budget = checked_budget(budget)
    if env_id != COMBAT_ID:
        return RunSearchBot(env_id, str(policy), budget)
    if policy != PRETRAINED:
        raise SparringError(f"In {COMBAT_ID} the search takes no policy. Use --env slay/Run-v4.")
    return FightSearchBot(env_id, budget)


AGENTS = {"search": search}
