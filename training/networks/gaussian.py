"""The distribution of an action's continuous parts: a normal for each, in the env's own units.

A sample is stored as it was drawn, and is clipped to the bounds only on its way to the env.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

#: A deviation, as a share of half its part's range: the least, the first and the greatest. An
#: entropy bonus would raise it without end in a part that the env ignores.
MIN_DEVIATION, FIRST_DEVIATION, MAX_DEVIATION = 0.002, 1.0, 2.0
#: A part with a smaller range is a constant.
MIN_RANGE = 1e-30
#: Keeps a uniform draw off the ends, where its quantile is infinite.
MAX_QUANTILE = 1 - 1e-7
LOG_ROOT_TAU = math.log(math.tau) / 2


class Gaussian(nn.Module):
    """Turns a network's last scores into means within the bounds, and adds the log deviations."""

    middle: Tensor
    reach: Tensor
    least: Tensor

    def __init__(self, box: spaces.Box) -> None:
        super().__init__()
        low, high = box.low.astype(float), box.high.astype(float)
        middle, reach = (low + high) / 2, (high - low) / 2
        # A constant's noise is clipped away, but its chance would be wrong if float32 lost it.
        unit = np.where(high - low < MIN_RANGE, np.abs(middle) + 1, reach)
        fixed = {"middle": middle, "reach": reach, "least": np.log(unit * MIN_DEVIATION)}
        for name, array in fixed.items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32), persistent=False)
        self.reals, self.span = len(low), math.log(MAX_DEVIATION / MIN_DEVIATION)
        self.spread = nn.Parameter(self._spread_for(FIRST_DEVIATION))

    def _spread_for(self, deviation: float) -> Tensor:
        return torch.full((self.reals,), math.log(deviation / MIN_DEVIATION) / self.span).logit()

    @torch.no_grad()
    def widen_to(self, deviation: float) -> None:
        """Raises each deviation that is a smaller share of half its part's range."""
        self.spread.clamp_(min=self._spread_for(deviation).to(self.spread.device))

    def forward(self, scores: Tensor) -> Tensor:
        """[N, mask bit and real] to [N, mask bit, then mean, then log deviation]."""
        scores = scores.float()
        means = self.middle + self.reach * scores[:, -self.reals :].tanh()
        log_deviations = self.least + self.span * self.spread.sigmoid()
        return torch.cat([scores[:, : -self.reals], means, log_deviations.expand_as(means)], 1)


def normal_quantiles(uniforms: Tensor) -> Tensor:
    return (2 * uniforms - 1).clamp(-MAX_QUANTILE, MAX_QUANTILE).erfinv() * math.sqrt(2)


def normal_log_probs(noise: Tensor, log_deviations: Tensor) -> Tensor:
    """[N], for values that lie `noise` [N, real] deviations from their means."""
    return -(noise.square() / 2 + log_deviations + LOG_ROOT_TAU).sum(1)


def normal_entropy(log_deviations: Tensor) -> Tensor:
    return (log_deviations + (LOG_ROOT_TAU + 1 / 2)).sum(1)
