"""The layers that Slay's two networks share.

Saved zips name the classes of this module and of both networks', and exports name their weights.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from envs.slay.schema import Layout
from training.networks.base import SparseNetwork
from training.networks.operators import Layer, Projection, Skip, layers_of, match, mlp
from training.networks.settings import NetworkSettings

#: Inputs are cut off at this many times their typical size.
MAX_INPUT = 4.0
TRUNK_PER_TOKEN = 4


def typical(layout: Layout, kind: str) -> list[int]:
    return [field.typical for field in layout.FIELDS[kind]]


def columns(layout: Layout, kind: str) -> dict[str, int]:
    return {field.name: at for at, field in enumerate(layout.FIELDS[kind])}


class Numbers(nn.Linear):
    """A linear layer over a record's first features, each scaled by its typical size."""

    scale: Tensor

    def __init__(self, sizes: list[int], width: int, bias: bool = True) -> None:
        super().__init__(len(sizes), width, bias)
        scale = [1 / size if size else 0 for size in sizes]
        self.register_buffer("scale", torch.tensor(scale), persistent=False)

    def projection(self) -> Projection:
        return Projection(self.weight, self.bias, self.scale, MAX_INPUT)


class Table(nn.Module):
    """An embedding."""

    def __init__(self, rows: int, width: int, spread: float = 0.2) -> None:
        super().__init__()
        self.weight = nn.Parameter(spread * torch.randn(rows, width))


class Pointer(nn.Module):
    """Scores a vector in the light of a trunk, which `project` turns into a shift and a query."""

    def __init__(self, trunk: int, width: int, deep: bool) -> None:
        super().__init__()
        self.project = nn.Linear(trunk, 2 * width)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.ReLU()) if deep else nn.Identity()
        self.halves = [width, width]
        # All actions start out equally likely.
        nn.init.zeros_(self.project.weight[width:])
        nn.init.zeros_(self.project.bias[width:])

    def split(self, projected: Tensor) -> tuple[Tensor, ...]:
        """The shift, which a vector adds before its ReLU, and the query."""
        return projected.split(self.halves, 1)

    def score(self, vectors: Tensor, queries: Tensor, rows: Tensor) -> Tensor:
        return match(mlp(vectors, layers_of(self.mix)), queries, rows)


class SlayNetwork(SparseNetwork):
    """Its constructor takes the settings and a layout, which is by default the Ironclad's."""

    has_fixed_shapes = reads_in_place = True
    character: str
    blocks: nn.ModuleList
    critic: nn.Sequential

    def block_layers(self) -> list[Layer]:
        return [Layer(block, relu=True, skip=Skip.AFTER) for block in self.blocks]

    def architecture(self) -> str:
        return "auto"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A zip that names no character holds the Ironclad's weights, and not all the tables."""
        super().__setstate__(state)
        if "character" in state:
            return
        weights, (hidden, trunk) = self.state_dict(), self.get_parameter("critic.0.weight").shape
        settings = NetworkSettings(self.architecture(), trunk, len(self.blocks), hidden)
        with torch.random.fork_rng(devices=[]):
            type(self).__init__(self, settings)
        self.load_state_dict(weights)
