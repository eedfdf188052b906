"""What shapes the between-rounds learner."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

from envs.errors import SparringError, whole_number

MAX_NICENESS = 19
MAX_KEPT_DECISIONS = 1 << 20


@dataclass(frozen=True)
class RoundSettings:
    #: Adam's learning rate, for the policy and the critic.
    lr: float = 3e-4
    #: The entropy's weight.
    ppo_ent_coef: float = 0.01
    #: Passes over each round.
    ppo_epochs: int = 4
    #: The most samples in one optimiser step.
    ppo_batch_size: int = 64
    #: The discount for a decision.
    gae_gamma: float = 0.99
    #: GAE's trade of bias for variance.
    gae_lambda: float = 0.95
    #: Rounds between checkpoints.
    checkpoint_every: int = 50
    #: A longer round is trained on this many of its last decisions.
    kept_decisions: int = 4096
    #: How far training gives way to other programs, from 0 to 19.
    niceness: int = 10
    #: Seeds random weights, the sampling of actions and the shuffling.
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("ppo_epochs", "ppo_batch_size", "checkpoint_every"):
            whole_number(name, getattr(self, name), 1)
        whole_number("kept_decisions", self.kept_decisions, 1, MAX_KEPT_DECISIONS)
        whole_number("niceness", self.niceness, 0, MAX_NICENESS)
        whole_number("seed", self.seed, 0, 2**32 - 1)
        for name in ("lr", "ppo_ent_coef", "gae_gamma", "gae_lambda"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= 1):
                raise SparringError(f"{name} is {value!r}. Use a number from 0 to 1.")
        if not self.lr:
            raise SparringError("lr is 0, but this learner always trains. Use a rate above 0.")
