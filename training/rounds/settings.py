"""The settings of the learner that trains between rounds."""

from __future__ import annotations

from dataclasses import dataclass

from harnesses import kinds
from harnesses.command import flag, flags_of

FRACTION = kinds.number(0, 1)


@dataclass(frozen=True)
class RoundSettings:
    lr: float = flag(3e-4, kinds.number(0, 1, above=True), "Adam's learning rate.")
    ppo_ent_coef: float = flag(0.01, FRACTION, "The entropy's weight.")
    ppo_epochs: int = flag(4, kinds.count(), "Epochs over each round.")
    ppo_batch_size: int = flag(64, kinds.count(), "The most samples in one optimiser step.")
    gae_gamma: float = flag(0.99, FRACTION, "The discount for a decision.")
    gae_lambda: float = flag(0.95, FRACTION, "GAE's trade of bias for variance.")
    checkpoint_every: int = flag(50, kinds.count(), "Rounds between checkpoints.")
    kept_decisions: int = flag(
        4096, kinds.count(1, 1 << 20), "A longer round is trained on so many of its last decisions."
    )
    niceness: int = flag(10, kinds.count(0, 19), "How far training gives way to other programs.")
    seed: int = flag(0, kinds.count(0, 2**32 - 1), "For random weights, sampling and shuffling.")

    def __post_init__(self) -> None:
        for name, each in flags_of(RoundSettings).items():
            object.__setattr__(self, name, each.kind.read(getattr(self, name), name))
