"""Returns by generalised advantage estimation, and their running scale."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from training.ppo.interface import StepFault

#: The least weight of a new rollout in the running statistics, so that they follow the policy.
MIN_SHARE = 0.02
#: Until a sparse reward first comes, the returns are only the critic's own noise.
MIN_DEVIATION = 0.01


def lambda_returns(
    rewards: Tensor,
    discounts: Tensor,
    values: Tensor,
    decided: Tensor,
    gae_lambda: float,
    order: Tensor | None = None,
) -> Tensor:
    """Each step's value plus its advantage, as [step, slot].

    `values` has one row more, for the positions at which the rollout ends. A discount is zero where
    an episode ended. A step at which the slot had not `decided` passes its reward and discount on
    to the decision before it. `order` lists each slot's steps, if they follow in another order.
    """
    if order is not None:
        rewards, discounts, decided = (a.gather(0, order) for a in (rewards, discounts, decided))
        values = torch.cat([values.gather(0, order), values[-1:]])
        returns = lambda_returns(rewards, discounts, values, decided, gae_lambda)
        return torch.empty_like(returns).scatter_(0, order, returns)
    trace = torch.where(decided.roll(-1, dims=0), gae_lambda, 1.0)
    trace[-1] = 0
    return scan_backward(rewards + discounts * (1 - trace) * values[1:], discounts * trace)


def scan_backward(terms: Tensor, factors: Tensor) -> Tensor:
    """Solves x[t] = terms[t] + factors[t] * x[t + 1] in log2(steps) passes, in place."""
    reach = 1
    while reach < len(terms):
        terms[:-reach] += factors[:-reach] * terms[reach:]
        factors[:-reach] = factors[:-reach] * factors[reach:]
        reach *= 2
    return terms


def check_returns(returns: Tensor) -> None:
    """Their squares must be finite too, since the loss and the running scale take them."""
    if not returns.square().sum().isfinite():
        raise StepFault(
            "the returns are not finite, or are too large to square. Scale the rewards down, or "
            "lower critic_lr."
        )


def explained_variance(errors: Tensor, returns: Tensor) -> float:
    variance = float(returns.var(correction=0))
    return 1 - float(errors.var(correction=0)) / variance if variance > 0 else 0.0


class ReturnScale(nn.Module):
    """Converts between returns and the critic's units. It is the identity until it observes."""

    mean: Tensor
    variance: Tensor
    rollouts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("variance", torch.ones(()))
        self.register_buffer("rollouts", torch.zeros((), dtype=torch.int64))

    @property
    def deviation(self) -> Tensor:
        return self.variance.sqrt().clamp_min(MIN_DEVIATION)

    def observe(self, returns: Tensor) -> None:
        self.rollouts += 1
        share = (1 / self.rollouts).clamp_min(MIN_SHARE)
        shift = returns.mean() - self.mean
        self.mean += share * shift
        self.variance.lerp_(returns.var(correction=0) + (1 - share) * shift**2, share)

    def settle(self, mean: float, deviation: float) -> None:
        """Takes the statistics that a critic was trained with. Rollouts then move them slowly."""
        self.mean.fill_(mean)
        self.variance.fill_(deviation**2)
        self.rollouts.fill_(round(1 / MIN_SHARE))

    def to_returns(self, values: Tensor) -> Tensor:
        return values * self.deviation + self.mean

    def to_values(self, returns: Tensor) -> Tensor:
        return (returns - self.mean) / self.deviation
