"""The network of a game with a map: convolutions over its tiles, and heads that point at them."""

from __future__ import annotations

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import PLACE_FEATURES, Block, Grid
from envs.spec import Spec
from training.networks.base import DenseNetwork, Observations
from training.networks.default import (
    QUIET_GAIN,
    Residual,
    Squash,
    convolution,
    critic_head,
    linear,
    without_doubles,
)
from training.networks.settings import NetworkSettings

#: Convolutions are most of the cost, so a tile has this many times fewer channels than the trunk.
TILE_NARROWING = 4
#: A head tells this many distances apart, from 0. Farther tiles share the last.
DISTANCES = 12
#: A bound this wide is the type's, and says nothing of the values.
LOOSE_BOUND = 127
SMALL_GAIN = 0.3


class Reader(nn.Module):
    """Some of a field's values as small floats: over their bounds, where those are tight."""

    scale: Tensor | None

    def __init__(self, box: spaces.Box, block: Block, by_tile: bool = False) -> None:
        """`by_tile` gives planes as [N, tile, channel], which a CPU convolves fastest."""
        super().__init__()
        self.block, self.by_tile, self.squash = block, by_tile, Squash(box)
        bounds = np.maximum(np.abs(box.low.astype(float)), np.abs(box.high.astype(float)))
        bounds = bounds.ravel()[block.start : block.end].reshape(block.shape)
        bounds = bounds.reshape(len(bounds), -1).T.copy() if by_tile else bounds
        is_counted = box.dtype == np.uint8 and bounds.max() < np.iinfo(np.uint8).max
        tight = is_counted or bounds.max() < LOOSE_BOUND
        scale = torch.tensor(1 / np.maximum(bounds, 1), dtype=torch.float32) if tight else None
        self.register_buffer("scale", scale, persistent=False)

    def raw(self, observations: Observations) -> Tensor:
        field, block = observations[self.block.field], self.block
        flat = field.flatten(1) if field.dim() > 1 else field.unsqueeze(1)
        return flat[:, block.start : block.end].unflatten(1, block.shape)

    def forward(self, observations: Observations) -> Tensor:
        raw = self.raw(observations)
        if self.by_tile:
            raw = raw.flatten(2).transpose(1, 2).contiguous()
        return (
            self.squash(raw)
            if self.scale is None
            else raw.to(torch.float32, copy=True).mul_(self.scale)
        )


class TilePointer(nn.Module):
    """For each query, logits over the tiles and over any values past them.

    A query that has a place on the grid also scores each tile by how far away it is.
    """

    def __init__(self, width: int, channels: int, others: int, placed: bool) -> None:
        super().__init__()
        self.sizes = [channels, others, DISTANCES if placed else 0]
        self.query = linear(width, sum(self.sizes), QUIET_GAIN)

    def forward(self, queries: Tensor, tiles: Tensor, distances: Tensor | None) -> Tensor:
        _, others, by_distance = self.sizes
        parts = self.query(queries).split(self.sizes, dim=2)
        # This way round, the tiles' gradient keeps their layout.
        logits = (tiles @ parts[0].transpose(1, 2)).transpose(1, 2)
        if by_distance and distances is not None:
            logits = logits + parts[2].gather(2, distances)
        return torch.cat([logits, parts[1]], dim=2) if others else logits


class Subjects(nn.Module):
    """A vector for each value of a component, from which the components after it are chosen."""

    def __init__(self, values: int, features: int, width: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.randn(values, width) * SMALL_GAIN)
        self.describe = linear(features, width, 1) if features else None
        self.mix = linear(width, width)

    def forward(self, trunk: Tensor, features: Tensor | None) -> Tensor:
        vectors = trunk.unsqueeze(1) + self.own
        if self.describe is not None:
            vectors = vectors + self.describe(features)
        return torch.relu(self.mix(torch.relu(vectors)))


class GridNetwork(DenseNetwork):
    """Residual convolutions that keep every tile, a trunk over their summary, and a head for each
    component.

    A component that depends on an earlier one is scored for each of that one's values. If those
    are pieces or tiles, it sees what the convolutions found there, and how far each tile is from
    there. So the head is a hierarchy: which piece, and for that piece what to do and where.
    """

    places: Tensor

    def __init__(self, spec: Spec, grid: Grid, settings: NetworkSettings) -> None:
        super().__init__()
        planes, pieces = spec.grid_blocks(grid)
        inputs, self.height, self.width = planes.shape
        tiles, width = self.height * self.width, settings.trunk_channels
        channels = math.ceil(width / TILE_NARROWING)
        self.grid, self.components, self.depends_on = grid, spec.components, dict(spec.depends_on)
        self.piece_component = None if grid.pieces is None else grid.pieces.component
        places = torch.cartesian_prod(torch.arange(self.height), torch.arange(self.width))
        self.register_buffer("places", places.reshape(tiles, PLACE_FEATURES), persistent=False)

        self.planes = Reader(spec.fields[planes.field], planes, by_tile=True)
        self.pieces = None if pieces is None else Reader(spec.fields[pieces.field], pieces)
        rest = _remainder(spec, [block for block in (planes, pieces) if block is not None])
        self.rest = nn.ModuleList(Reader(spec.fields[block.field], block) for block in rest)
        facts = sum(block.shape[0] for block in rest)
        self.context = nn.Sequential(linear(facts, width), nn.ReLU()) if facts else None
        self.context_to_tiles = linear(width, channels, SMALL_GAIN) if facts else None

        self.stem = linear(inputs, channels)
        self.convolutions = nn.ModuleList(
            convolution(channels, channels, 1) for _ in range(settings.trunk_blocks)
        )
        # With no head that points at tiles, where things are must reach the trunk.
        summary = channels if grid.tiles else tiles * channels
        self.trunk = nn.Sequential(
            linear(summary + (width if facts else 0), width),
            nn.ReLU(),
            Residual(linear(width, width), linear(width, width, QUIET_GAIN)),
        )
        self.critic = critic_head(width, settings.critic_hidden)

        features = dict.fromkeys(grid.tiles, channels)
        if pieces is not None and self.piece_component is not None:
            features[self.piece_component] = channels + pieces.shape[1]
        self.subjects, self.heads = nn.ModuleDict(), nn.ModuleList()
        for component, size in enumerate(self.components):
            earlier = self.depends_on.get(component)
            if component == self.piece_component or component in self.depends_on.values():
                self.subjects[str(component)] = Subjects(size, features.get(component, 0), width)
            if component in grid.tiles:
                self.heads.append(TilePointer(width, channels, size - tiles, earlier in features))
            elif component == self.piece_component:
                self.heads.append(linear(width, 1 if earlier is None else width, QUIET_GAIN))
            else:
                self.heads.append(linear(width, size, QUIET_GAIN))

    def pack(self, observations: Observations) -> Observations:
        return without_doubles(observations)

    def values(self, observations: Observations) -> Tensor:
        return self.critic(self._encode(observations)[1]).squeeze(1)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        tiles, trunk = self._encode(observations)
        subjects, places = {}, {}
        for name, module in self.subjects.items():
            features, places[int(name)] = self._describe(int(name), observations, tiles)
            subjects[int(name)] = module(trunk, features)

        flat, tables = [], []
        for component, head in enumerate(self.heads):
            earlier = self.depends_on.get(component)
            queries = trunk.unsqueeze(1) if earlier is None else subjects[earlier]
            if component in self.grid.tiles:
                origins = None if earlier is None else places[earlier]
                logits = head(queries, tiles, None if origins is None else self._distances(origins))
            elif component != self.piece_component:
                logits = head(queries)
            elif earlier is None:
                logits = head(subjects[component])
            else:
                logits = head(queries) @ subjects[component].transpose(1, 2)
            if earlier is None:
                flat.append(logits.flatten(1))
            else:
                flat.append(trunk.new_zeros(trunk.shape[0], self.components[component]))
                tables.append(logits.flatten(1))
        return torch.cat(flat + tables, dim=1), self.critic(trunk).squeeze(1)

    def _encode(self, observations: Observations) -> tuple[Tensor, Tensor]:
        """The tiles [N, tile, channel] and the trunk [N, width]."""
        tiles = self.stem(self.planes(observations))
        parts = []
        if self.context is not None and self.context_to_tiles is not None:
            parts.append(self.context(torch.cat([read(observations) for read in self.rest], dim=1)))
            tiles = tiles + self.context_to_tiles(parts[0]).unsqueeze(1)
        image = torch.relu(tiles).unflatten(1, (self.height, self.width)).permute(0, 3, 1, 2)
        for layer in self.convolutions:
            image = layer(image).add_(image).relu_()
        tiles = image.permute(0, 2, 3, 1).flatten(1, 2)
        parts.append(tiles.mean(1) if self.grid.tiles else tiles.flatten(1))
        return tiles, self.trunk(torch.cat(parts, dim=1))

    def _describe(
        self, component: int, observations: Observations, tiles: Tensor
    ) -> tuple[Tensor | None, Tensor | None]:
        """The features of a component's values and their rows and columns, if they have any."""
        if component == self.piece_component and self.pieces is not None:
            raw = self.pieces.raw(observations).long()
            rows, columns = (
                raw[..., 0].clamp(0, self.height - 1),
                raw[..., 1].clamp(0, self.width - 1),
            )
            at = (rows * self.width + columns).unsqueeze(2).expand(-1, -1, tiles.shape[2])
            features = torch.cat([tiles.gather(1, at), self.pieces(observations)], dim=2)
            return features, torch.stack([rows, columns], dim=2)
        if component not in self.grid.tiles:
            return None, None
        padding = (0, 0, 0, self.components[component] - tiles.shape[1])
        places = nn.functional.pad(self.places, padding).expand(tiles.shape[0], -1, -1)
        return nn.functional.pad(tiles, padding), places

    def _distances(self, origins: Tensor) -> Tensor:
        """[N, origin, tile]: steps between hexes, or a king's moves between squares."""
        down, right = (self.places[:, axis] - origins[..., axis, None] for axis in (0, 1))
        steps = torch.maximum(down.abs(), right.abs())
        if self.grid.hexagonal:
            steps = torch.maximum(steps, (down + right).abs())
        return steps.clamp(max=DISTANCES - 1)


def _remainder(spec: Spec, taken: list[Block]) -> list[Block]:
    """The runs of values that lie in none of the `taken` blocks."""
    runs = []
    for name, box in spec.fields.items():
        spans = sorted((block.start, block.end) for block in taken if block.field == name)
        at = 0
        for start, end in [*spans, (math.prod(box.shape), 0)]:
            if start > at:
                runs.append(Block(name, at, (start - at,)))
            at = max(at, end)
    return runs
