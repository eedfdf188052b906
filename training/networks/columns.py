"""The network of a game in which a move picks a column of a board, and pieces make lines."""

from __future__ import annotations

import itertools
import math

import torch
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
from training.networks.operators import Layer, Mlp, Projection, layers_of
from training.networks.settings import NetworkSettings
from training.networks.tiles import encode_tiles

RUN_LENGTH = 4
#: For runs with more than 0, 1 and 2 pieces: what brings a tile's sum over them to about 1.
LEVEL_SCALES = (0.125, 0.4, 1.0)
#: The runs are a dense matrix, which grows with the square of this.
MAX_NUMBERS = 1024
BLOCK_GAIN = 0.5


def straight_runs(rows: int, columns: int) -> Tensor:
    """[run, row, column]: the tiles of each run across, down or along a diagonal."""
    runs, steps = [], torch.arange(RUN_LENGTH)
    directions = (0, 1), (1, 0), (1, 1), (1, -1)
    for row, column, (down, right) in itertools.product(range(rows), range(columns), directions):
        ys, xs = row + down * steps, column + right * steps
        if ys[-1] < rows and 0 <= xs[-1] < columns:
            runs.append(torch.zeros(rows, columns).index_put((ys, xs), torch.ones(())))
    return torch.stack(runs)


class ColumnsNetwork(DenseNetwork):
    """Residual convolutions over the tiles, and then the same layers score each column.

    A tile also sees how full the straight runs through it are, of those that hold only one plane's
    pieces. Small convolutions would take most of a short run's samples to learn that.
    """

    count_weight: Tensor
    count_bias: Tensor
    runs_by_tile: Tensor
    scale: Tensor
    has_fixed_shapes = True

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__()
        (self.field, box), *others = spec.fields.items()
        shape = box.shape if len(box.shape) == GRID_AXES else (0, 0, 0)
        self.axes = (3, 1, 2) if channels_last(shape) else (1, 2, 3)
        planes, self.rows, self.columns = (shape[axis - 1] for axis in self.axes)
        fits = self.columns >= RUN_LENGTH and math.prod(shape) <= MAX_NUMBERS
        is_simple = spec.components == (self.columns,) and not (others or spec.reals)
        if not (is_simple and fits and Squash(box).in_range):
            raise SparringError(
                f"The architecture columns needs planes of up to {MAX_NUMBERS:,} zeros and ones, "
                f"and an action for each of {RUN_LENGTH} columns or more. This env has "
                f"{spec.describe()}. Use auto."
            )
        runs, levels = straight_runs(self.rows, self.columns), len(LEVEL_SCALES)
        # By plane, level and run: its pieces beyond the level. One of another plane outweighs them.
        signs = (RUN_LENGTH + 1) * torch.eye(planes) - RUN_LENGTH
        weight = torch.einsum("pq,l,ryx->plrqyx", signs, torch.ones(levels), runs)
        fixed = {
            "count_weight": weight.flatten(0, 2).flatten(1),
            "count_bias": -torch.arange(levels).repeat_interleave(len(runs)).repeat(planes),
            # From here on a board is [column, row], so that a column's tiles lie together.
            "runs_by_tile": runs.permute(2, 1, 0).flatten(0, 1),
            "scale": torch.tensor([1] * planes + [*LEVEL_SCALES] * planes).repeat(
                runs[0].numel(), 1
            ),
        }
        for name, tensor in fixed.items():
            self.register_buffer(name, tensor.float().contiguous(), persistent=False)

        channels = math.ceil(settings.trunk_channels / TILE_NARROWING)
        self.stem = nn.Linear(planes * (1 + levels), channels)
        nn.init.orthogonal_(self.stem.weight)
        # With no bias, an empty tile would look like the padding around the board.
        nn.init.normal_(self.stem.bias, SMALL_GAIN, SMALL_GAIN)
        self.convolutions = nn.ModuleList(
            convolution(channels, channels, BLOCK_GAIN) for _ in range(settings.trunk_blocks)
        )
        self.column = nn.Sequential(linear(self.rows * channels, 2 * channels), nn.ReLU())
        self.policy = linear(2 * channels, 1, QUIET_GAIN)
        self.critic = critic_head(self.columns * 2 * channels, settings.critic_hidden)

    def pack(self, observations: Observations) -> Observations:
        return without_doubles(observations)

    @remembered
    def operands(self) -> tuple[Mlp, ...]:
        return (
            Mlp([Layer(Projection(self.count_weight, self.count_bias), relu=True)]),
            Mlp([Layer(Projection(self.runs_by_tile))]),
            Mlp(layers_of(self.column), layers_of(self.policy)),
            Mlp(layers_of(self.critic)),
        )

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        count, spread, by_column, critic = self.operands()
        board = observations[self.field].permute(0, *self.axes).float()
        counts = count(board.flatten(1))[0].unflatten(1, (-1, self.runs_by_tile.shape[1]))
        lines = spread(counts)[0].unflatten(2, (self.columns, self.rows))
        planes = torch.cat([board.transpose(2, 3), lines], dim=1)
        tiles, _ = encode_tiles(planes, self.scale, self.stem, None, list(self.convolutions))
        features, logits = by_column(tiles.unflatten(1, (self.columns, -1)).flatten(2))
        return logits.squeeze(2), critic(features.flatten(1))[0].squeeze(1)
