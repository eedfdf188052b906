"""The layers that Slay's two networks share."""

from __future__ import annotations

import torch
from torch import Tensor, nn

#: Inputs are cut off at this many times their typical size.
MAX_INPUT = 4.0
TRUNK_PER_TOKEN = 4


class Numbers(nn.Linear):
    """A linear layer over a record's first features, each scaled by its typical size."""

    scale: Tensor

    def __init__(self, sizes: list[int], width: int, bias: bool = True) -> None:
        super().__init__(len(sizes), width, bias)
        scale = [1 / size if size else 0 for size in sizes]
        self.register_buffer("scale", torch.tensor(scale), persistent=False)

    def forward(self, records: Tensor) -> Tensor:
        return super().forward(self.scaled(records))

    def scaled(self, records: Tensor) -> Tensor:
        numbers = records[:, : self.in_features].to(torch.float32, copy=True)
        return numbers.mul_(self.scale).clamp_(-MAX_INPUT, MAX_INPUT)


class Table(nn.Module):
    """An embedding by index_select, whose backward pass is several times faster on a CPU."""

    def __init__(self, rows: int, width: int, spread: float = 0.2) -> None:
        super().__init__()
        self.weight = nn.Parameter(spread * torch.randn(rows, width))

    def forward(self, indices: Tensor) -> Tensor:
        return self.weight.index_select(0, indices.long())


class Pointer(nn.Module):
    """Scores a vector in the light of a trunk, which gives a shift to add and a query to match."""

    def __init__(self, trunk: int, width: int, deep: bool) -> None:
        super().__init__()
        self.project = nn.Linear(trunk, 2 * width)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.ReLU()) if deep else nn.Identity()
        # All actions start out equally likely.
        nn.init.zeros_(self.project.weight[width:])
        nn.init.zeros_(self.project.bias[width:])

    def forward(self, trunk: Tensor) -> tuple[Tensor, Tensor]:
        shift, query = self.project(trunk).chunk(2, 1)
        return shift.contiguous(), query.contiguous()

    def score(self, shifted: Tensor, queries: Tensor) -> Tensor:
        return (self.mix(shifted.relu_()) * queries).sum(1).float()


def pick(table: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """`table[rows, columns]`, by a faster route."""
    flat = rows * table.shape[1] + columns
    return table.flatten().index_select(0, flat.flatten()).view_as(flat)
