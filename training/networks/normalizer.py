"""Scales observations by their running mean and deviation, which are buffers of the network."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import GRID_AXES
from training.networks.base import Observations

#: As in SB3's VecNormalize.
CLIP, EPSILON = 10.0, 1e-8
#: What statistics count for when they come from an export, which does not say.
SETTLED_COUNT = 1_000_000

#: Of each field that is scaled, for some rows: their count, their mean and their variance.
Moments = list[tuple[int, np.ndarray, np.ndarray]]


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
    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().__init__()
        self.names, self.scales = list(shapes), nn.ModuleList(map(Scale, shapes.values()))

    def forward(self, observations: Observations) -> Observations:
        fields = zip(self.names, self.scales, strict=True)
        return observations | {name: scale.forward(observations[name]) for name, scale in fields}

    def measure(self, observations: Observations) -> Moments:
        """Of packed observations. It is empty if they have no rows."""
        arrays = [observations[name] for name in self.names if len(observations[name])]
        found = (torch.var_mean(array.float(), 0, correction=0) for array in arrays)
        return [
            (len(array), mean.cpu().numpy(), variance.cpu().numpy())
            for array, (variance, mean) in zip(arrays, found, strict=True)
        ]

    def observe(self, moments: Moments) -> None:
        for scale, (count, *found) in zip(self._scales(), moments, strict=False):
            scale.observe(count, *(torch.from_numpy(each).to(scale.mean.device) for each in found))

    def settle(self) -> None:
        """Takes its statistics as those of a long run, so that later rows move them slowly."""
        for scale in self._scales():
            scale.count.fill_(SETTLED_COUNT)

    def _scales(self) -> list[Scale]:
        return [each for each in self.scales if isinstance(each, Scale)]
