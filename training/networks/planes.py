"""The network of a user's env whose one Discrete action picks a plane and a tile of its board."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import PLACE_FEATURES, Grid
from envs.spec import MASK_PLANES, Spec
from training.networks.base import Observations
from training.networks.default import Squash
from training.networks.grid import GridNetwork, Operands
from training.networks.settings import NetworkSettings

#: A head start for action 0, as a logit. A policy that never waits cannot learn to save up.
PATIENCE = 1.5
#: Far below any logit, and still finite in BF16.
BARRED = -1e4


def has_mask_planes(spec: Spec) -> bool:
    return bool(spec.action_groups) and MASK_PLANES in spec.fields


class PlanesNetwork(GridNetwork):
    """Picks a plane and then one of its legal tiles, as one softmax over the env's own actions.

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
        actions = spaces.MultiDiscrete([len(spec.action_groups), height * width])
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
        legal = observations[MASK_PLANES].flatten(2) != 0
        tiles = tiles[:, placed].float().where(legal, BARRED).log_softmax(2)
        planes = (choices[:, placed, None] + tiles).flatten(1)
        parts = [choices[:, :1] + PATIENCE, planes, choices[:, placed.stop :]]
        return torch.cat([part.float() for part in parts], dim=1), values

    def legal_logits(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The masks are of the env's own actions, and not of the two parts that this scores."""
        return self(observations)

    def _encode(self, observations: Observations, operands: Operands) -> tuple[Tensor, Tensor]:
        named = zip(self.boards, self.squashes, strict=True)
        boards = [squash(observations[name]) for name, squash in named]
        coordinates = self.coordinates.expand(boards[0].shape[0], -1, -1, -1)
        return super()._encode(
            observations | {MASK_PLANES: torch.cat([*boards, coordinates], 1)}, operands
        )
