"""Scales observations by their running mean and deviation, which are buffers of the network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import GRID_AXES
from envs.spec import ROLE
from training.networks.base import Observations

#: As in SB3's VecNormalize.
CLIP, EPSILON = 10.0, 1e-8
#: What statistics count for when they come from an export, which does not say.
SETTLED_COUNT = 1_000_000

#: By scaled field, for the rows that have it: their count, their mean and their variance.
Moments = dict[str, tuple[int, np.ndarray, np.ndarray]]


def needs_scaling(box: spaces.Box) -> bool:
    """Flags, one-hot values and pictures are left as they are."""
    if np.issubdtype(box.dtype, np.floating):
        return True
    return len(box.shape) != GRID_AXES and bool(box.low.min() < -1 or box.high.max() > 1)


class Scale(nn.Module):
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def forward(self, array: Tensor) -> Tensor:
        scaled = (array.float() - self.mean) * (self.variance + EPSILON).rsqrt()
        return scaled.clamp(-CLIP, CLIP)

    def observe(self, count: int, mean: Tensor, variance: Tensor) -> None:
        self.count += count
        share, shift = count / self.count, mean - self.mean
        self.mean += share * shift
        self.variance.lerp_(variance + (1 - share) * shift**2, share)


class Normalizer(nn.Module):
    """`roles` says whose each field is, where seats have different spaces.

    The other seats' zeros in such a field stay zeros, and count for nothing.
    """

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], roles: Mapping[str, int]) -> None:
        super().__init__()
        self.names, self.roles = list(shapes), dict(roles)
        self.scales = nn.ModuleList(map(Scale, shapes.values()))

    def forward(self, observations: Observations) -> Observations:
        scaled = dict(observations)
        for name, scale in zip(self.names, self.scales, strict=True):
            array = scale.forward(observations[name])
            if name in self.roles:
                is_own = observations[ROLE][:, self.roles[name]].float()
                array = array * is_own.reshape(-1, *[1] * (array.dim() - 1))
            scaled[name] = array
        return scaled

    def measure(self, observations: Observations) -> Moments:
        """Of packed observations."""
        moments = {}
        for name in self.names:
            array = observations[name].float()
            if name in self.roles:
                array = array[observations[ROLE][:, self.roles[name]] != 0]
            if len(array):
                variance, mean = torch.var_mean(array, 0, correction=0)
                moments[name] = len(array), mean.cpu().numpy(), variance.cpu().numpy()
        return moments

    def observe(self, moments: Moments) -> None:
        scales = self._scales()
        for name, (count, *found) in moments.items():
            device = scales[name].mean.device
            scales[name].observe(count, *(torch.from_numpy(each).to(device) for each in found))

    def settle(self) -> None:
        """Takes its statistics as those of a long run, so that later rows move them slowly."""
        for scale in self._scales().values():
            scale.count.fill_(SETTLED_COUNT)

    def _scales(self) -> dict[str, Any]:
        return dict(zip(self.names, self.scales, strict=True))
