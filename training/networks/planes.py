"""The network of a user's env whose one Discrete action picks a plane and a tile of its board."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import GRID_AXES, PLACE_FEATURES, Grid
from envs.spec import Spec
from training.networks.base import Observations
from training.networks.default import Squash
from training.networks.grid import GridNetwork
from training.networks.settings import NetworkSettings

#: The field in which an env repeats its mask, from action 1 on, as [plane, row, column].
MASK_PLANES = "mask_planes"


def has_mask_planes(spec: Spec) -> bool:
    shape = spec.fields[MASK_PLANES].shape if MASK_PLANES in spec.fields else ()
    discrete = isinstance(spec.action_space, spaces.Discrete)
    return discrete and len(shape) == GRID_AXES and math.prod(shape) < spec.mask_bits


class PlanesNetwork(GridNetwork):
    """Scores each plane and each of its tiles, and lays the sums out as the env's own actions.

    What it learns about one tile holds for all, where a flat head must learn each action apart.
    """

    coordinates: Tensor

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        planes, height, width = spec.fields[MASK_PLANES].shape
        boards = {
            name: box for name, box in spec.fields.items() if box.shape[1:] == (height, width)
        }
        channels = PLACE_FEATURES + sum(box.shape[0] for box in boards.values())
        fields: dict[str, Any] = {
            name: box for name, box in spec.fields.items() if name not in boards
        }
        fields[MASK_PLANES] = spaces.Box(-1, 1, (channels, height, width), np.float32)
        # Action 0, then the planes, then any actions that follow them.
        choices = spec.mask_bits - planes * (height * width - 1)
        actions = spaces.MultiDiscrete([choices, height * width])
        factored = Spec(spaces.Dict(fields), actions, depends_on={1: 0})
        super().__init__(factored, Grid(MASK_PLANES, tiles=(1,)), settings)

        self.placed, self.table_start = slice(1, 1 + planes), factored.mask_tables[1]
        self.boards = list(boards)
        self.squashes = nn.ModuleList(Squash(box) for box in boards.values())
        # A convolution cannot otherwise tell where on the board it is.
        axes = torch.linspace(-1, 1, height), torch.linspace(-1, 1, width)
        coordinates = torch.stack(torch.meshgrid(*axes, indexing="ij"))
        self.register_buffer("coordinates", coordinates, persistent=False)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        logits, values = super().forward(observations)
        choices, placed = logits[:, : self.components[0]], self.placed
        tiles = logits[:, self.table_start :].unflatten(1, self.components)
        planes = (choices[:, placed, None] + tiles[:, placed]).flatten(1)
        return torch.cat([choices[:, :1], planes, choices[:, placed.stop :]], dim=1), values

    def _encode(self, observations: Observations) -> tuple[Tensor, Tensor]:
        named = zip(self.boards, self.squashes, strict=True)
        boards = [squash(observations[name]) for name, squash in named]
        coordinates = self.coordinates.expand(boards[0].shape[0], -1, -1, -1)
        return super()._encode(observations | {MASK_PLANES: torch.cat([*boards, coordinates], 1)})
