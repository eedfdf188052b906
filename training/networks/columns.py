"""The network of a board whose one Discrete action picks a column."""

from __future__ import annotations

import math

from torch import Tensor, nn

from envs.errors import SparringError
from envs.grid import GRID_AXES
from envs.spec import Spec
from training.networks.base import DenseNetwork, Observations
from training.networks.default import (
    QUIET_GAIN,
    Squash,
    channels_last,
    convolution,
    critic_head,
    linear,
    without_doubles,
)
from training.networks.grid import SMALL_GAIN, TILE_NARROWING
from training.networks.kernels import remembered
from training.networks.operators import Mlp, layers_of
from training.networks.settings import NetworkSettings
from training.networks.tiles import encode_tiles


class ColumnsNetwork(DenseNetwork):
    """Residual convolutions, and then the same layers score each column.

    What it learns about one column holds for all, where a flat head must learn each apart.
    """

    has_fixed_shapes = True

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__()
        (self.field, box), *others = spec.fields.items()
        shape = box.shape if len(box.shape) == GRID_AXES else (0, 0, 0)
        #: To [plane, column, row], so that a column's tiles lie together.
        self.axes = (3, 2, 1) if channels_last(shape) else (1, 3, 2)
        planes, self.columns, rows = (shape[axis - 1] for axis in self.axes)
        if others or spec.components != (self.columns,):
            raise SparringError(
                "The architecture columns needs a board of three axes and an action for each of "
                f"its columns, and this env has {spec.describe()}. Use auto."
            )
        channels = math.ceil(settings.trunk_channels / TILE_NARROWING)
        self.squash, self.stem = Squash(box), nn.Linear(planes, channels)
        # With no bias, an empty tile would look like the padding around the board.
        nn.init.orthogonal_(self.stem.weight)
        nn.init.normal_(self.stem.bias, SMALL_GAIN, SMALL_GAIN)
        self.convolutions = nn.ModuleList(
            convolution(channels, channels, 1) for _ in range(settings.trunk_blocks)
        )
        self.column = nn.Sequential(linear(rows * channels, 2 * channels), nn.ReLU())
        self.policy = linear(2 * channels, 1, QUIET_GAIN)
        self.critic = critic_head(self.columns * 2 * channels, settings.critic_hidden)

    def pack(self, observations: Observations) -> Observations:
        return without_doubles(observations)

    @remembered
    def operands(self) -> tuple[Mlp, Mlp]:
        return Mlp(layers_of(self.column), layers_of(self.policy)), Mlp(layers_of(self.critic))

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        by_column, critic = self.operands()
        board = observations[self.field].permute(0, *self.axes).contiguous()
        planes = board if self.squash.in_range else self.squash(board)
        tiles, _ = encode_tiles(planes, None, self.stem, None, list(self.convolutions))
        features, logits = by_column(tiles.unflatten(1, (self.columns, -1)).flatten(2))
        return logits.squeeze(2), critic(features.flatten(1))[0].squeeze(1)
