"""The network of an env that brings none."""

from __future__ import annotations

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import GRID_AXES
from envs.spec import Spec
from training.networks.base import DenseNetwork, Observations, score_count
from training.networks.kernels import remembered, runs_natively
from training.networks.operators import Mlp, Residual, layers_of
from training.networks.settings import NetworkSettings

RELU_GAIN = math.sqrt(2)
#: A layer that starts near zero: the first policy is uniform, and a block is the identity.
QUIET_GAIN = 0.01
#: A larger grid is halved until it has this many cells or fewer.
MAX_CELLS = 144
#: The channels that each cell keeps when a grid is flattened.
CELL_CHANNELS = 8
#: Below this many values, a call of torch's costs more than NumPy's slower arithmetic.
SMALL_ARRAY = 2048


def initialized(layer: nn.Linear | nn.Conv2d, gain: float = RELU_GAIN) -> nn.Module:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def linear(inputs: int, outputs: int, gain: float = RELU_GAIN) -> nn.Module:
    return initialized(nn.Linear(inputs, outputs), gain)


def convolution(inputs: int, outputs: int, gain: float = RELU_GAIN, stride: int = 1) -> nn.Module:
    return initialized(nn.Conv2d(inputs, outputs, 3, stride, padding=1), gain)


def critic_head(features: int, hidden: int) -> nn.Sequential:
    """[N, features] to [N, 1]."""
    return nn.Sequential(linear(features, hidden), nn.ReLU(), linear(hidden, 1, QUIET_GAIN))


def without_doubles(observations: Observations) -> Observations:
    """float64 doubles a rollout's size for nothing, and Apple's GPUs do not have it."""
    return {
        name: array.float() if array.dtype == torch.float64 else array
        for name, array in observations.items()
    }


def channels_last(shape: tuple[int, ...]) -> bool:
    """A board's sides are the equal pair of axes, or else the larger ones."""
    first, middle, last = shape
    if middle == last:
        return False
    return first == middle or last < first


class Squash(nn.Module):
    """Floats of a size that a layer can take.

    Bounds are often far looser than the values, so dividing by them would erase the input. A signed
    logarithm keeps small values apart and large ones small.
    """

    def __init__(self, box: spaces.Box) -> None:
        super().__init__()
        self.in_range = bool(np.all(box.low >= -1) and np.all(box.high <= 1))

    def forward(self, array: Tensor) -> Tensor:
        array = array.float()
        if self.in_range:
            return array
        if runs_natively(array) and not array.requires_grad and array.numel() < SMALL_ARRAY:
            values = array.numpy()
            return torch.from_numpy(np.copysign(np.log1p(np.abs(values)), values))
        return array.sign() * array.abs().log1p()


class FlatEncoder(nn.Module):
    def __init__(self, box: spaces.Box, frames: int = 1) -> None:
        super().__init__()
        self.squash = Squash(box)
        self.features = frames * math.prod(box.shape)

    def forward(self, array: Tensor) -> Tensor:
        floats = array.float() if self.squash.in_range else self.squash.forward(array)
        return floats if floats.dim() == 2 else floats.reshape(-1, self.features)


class GridEncoder(nn.Module):
    def __init__(self, box: spaces.Box, settings: NetworkSettings, frames: int = 1) -> None:
        super().__init__()
        self.squash = Squash(box)
        self.axes = (3, 1, 2) if channels_last(box.shape) else (1, 2, 3)
        channels, height, width = (box.shape[axis - 1] for axis in self.axes)
        trunk, channels = settings.trunk_channels, frames * channels

        layers: list[nn.Module] = []
        while not layers or height * width > MAX_CELLS:
            stride = 2 if height * width > MAX_CELLS else 1
            layers += [convolution(channels, trunk, stride=stride), nn.ReLU()]
            channels, height, width = trunk, math.ceil(height / stride), math.ceil(width / stride)
        for _ in range(settings.trunk_blocks):
            layers += [Residual(convolution(trunk, trunk), convolution(trunk, trunk, QUIET_GAIN))]
        layers += [initialized(nn.Conv2d(trunk, CELL_CHANNELS, 1)), nn.ReLU(), nn.Flatten()]
        self.layers = nn.Sequential(*layers)
        self.features = CELL_CHANNELS * height * width

    def forward(self, array: Tensor) -> Tensor:
        return self.layers(self.squash(array).permute(0, *self.axes))


class DefaultNetwork(DenseNetwork):
    """An encoder for each field, a residual trunk over them all, and the two heads."""

    has_fixed_shapes = True

    def __init__(self, spec: Spec, settings: NetworkSettings, frames: int = 1) -> None:
        """With several `frames`, each field holds that many along its `frame_axis`."""
        super().__init__()
        convolve = settings.architecture == "auto"
        encoders = [
            GridEncoder(box, settings, frames)
            if convolve and len(box.shape) == GRID_AXES
            else FlatEncoder(box, frames)
            for box in spec.fields.values()
        ]
        width = settings.trunk_channels
        self.names = list(spec.fields)
        self.encoders = nn.ModuleList(encoders)
        self.trunk = nn.Sequential(
            linear(sum(encoder.features for encoder in encoders), width),
            nn.ReLU(),
            *(
                Residual(linear(width, width), linear(width, width, QUIET_GAIN))
                for _ in range(settings.trunk_blocks)
            ),
        )
        self.policy = linear(width, score_count(spec), QUIET_GAIN)
        self.critic = critic_head(width, settings.critic_hidden)

    def pack(self, observations: Observations) -> Observations:
        return without_doubles(observations)

    @remembered
    def operands(self) -> tuple[list[tuple[str, nn.Module]], Mlp]:
        mlp = Mlp(layers_of(self.trunk), layers_of(self.policy), critic=layers_of(self.critic))
        return list(zip(self.names, self.encoders, strict=True)), mlp

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        encoders, mlp = self.operands()
        parts = [encoder.forward(observations[name]) for name, encoder in encoders]
        _, logits, values = mlp(torch.cat(parts, dim=1) if len(parts) > 1 else parts[0])
        return logits, values
