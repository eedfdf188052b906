"""The network of a game with a map: convolutions over its tiles, and heads that point at them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from envs.grid import PLACE_FEATURES, Block, Grid
from envs.spec import Spec, unpack_masks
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
from training.networks.kernels import remembered, runs_natively
from training.networks.operators import Layer, Mlp, layers_of, pool, take
from training.networks.settings import NetworkSettings
from training.networks.tiles import Layout, encode_tiles, point_at_tiles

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
        """`by_tile` lays out the scale of planes as [tile, channel], for `encode_tiles`."""
        super().__init__()
        self.block, self.squash = block, Squash(box)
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

    def scaled(self, raw: Tensor) -> Tensor:
        scale = self.scale
        return self.squash(raw) if scale is None else raw.float() * scale

    def forward(self, observations: Observations) -> Tensor:
        return self.scaled(self.raw(observations))


class Legal(NamedTuple):
    """The legal values of a component, in one list for the whole batch."""

    #: [K]: each one's place in [N, value], flattened; its row of the batch; and the value.
    places: Tensor
    boards: Tensor
    values: Tensor


class Asker(NamedTuple):
    """The trunk, or a component's subjects: its layers, and then the heads that read it."""

    mlp: Mlp
    #: The components of those heads.
    components: list[int]


class Operands(NamedTuple):
    #: Its one head is what each tile adds.
    context: Mlp | None
    #: Its last head is the critic.
    trunk: Asker
    subjects: dict[int, tuple[Subjects, Asker]]
    #: By component that picks a tile: its values past the tiles.
    others: dict[int, int]
    layout: Layout


class TilePointer(nn.Module):
    """For each query, logits over the tiles and over any values past them.

    A query that has a place on the grid also scores each tile by how far away it is.
    """

    def __init__(self, width: int, channels: int, others: int, placed: bool) -> None:
        super().__init__()
        self.sizes = [channels, others, DISTANCES if placed else 0]
        self.query = linear(width, sum(self.sizes), QUIET_GAIN)


class Subjects(nn.Module):
    """A vector for each value of a component, from which the components after it are chosen."""

    def __init__(self, values: int, features: int, width: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.randn(values, width) * SMALL_GAIN)
        self.describe = linear(features, width, 1) if features else None
        self.mix = linear(width, width)

    def layers(self) -> list[Layer]:
        return [Layer(each, relu=True) for each in (self.describe, self.mix) if each is not None]

    def start(self, trunk: Tensor, legal: Legal | None) -> Tensor:
        """[N, value, width], or [K, width] for the `legal` values alone."""
        if legal:
            return take(trunk, legal.boards) + take(self.own, legal.values)
        return trunk.unsqueeze(1) + self.own


class GridNetwork(DenseNetwork):
    """Residual convolutions that keep every tile, a trunk over their summary, and a head for each
    component.

    A component that depends on an earlier one is scored for each of that one's values. If those
    are pieces or tiles, it sees what the convolutions found there, and how far each tile is from
    there. So the head is a hierarchy: which piece, and for that piece what to do and where.
    """

    places: Tensor
    has_fixed_shapes = True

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

    @remembered
    def operands(self) -> Operands:
        def asker(subject: int | None, trunk: list[Layer], critic: Any = ()) -> Asker:
            components = [
                each
                for each in range(len(self.heads))
                if subject
                == self.depends_on.get(each, each if each == self.piece_component else None)
            ]
            heads = [self.heads[each] for each in components]
            linears = [head.query if isinstance(head, TilePointer) else head for head in heads]
            return Asker(
                Mlp(trunk, *([Layer(each)] for each in linears), critic=critic), components
            )

        context = None
        if self.context is not None and self.context_to_tiles is not None:
            context = Mlp(layers_of(self.context), [Layer(self.context_to_tiles)])
        subjects: dict[str, Any] = dict(self.subjects.items())
        return Operands(
            context,
            asker(None, layers_of(self.trunk), layers_of(self.critic)),
            {int(name): (each, asker(int(name), each.layers())) for name, each in subjects.items()},
            {each: self.components[each] - self.height * self.width for each in self.grid.tiles},
            Layout(self.places, self.height, self.width, self.grid.hexagonal),
        )

    def values(self, observations: Observations) -> Tensor:
        operands = self.operands()
        return operands.trunk.mlp(self._encode(observations, operands)[1])[-1]

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        return self._score(observations, None)

    def legal_logits(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        return self._score(observations, masks if masks.is_cpu and runs_natively() else None)

    def _score(self, observations: Observations, masks: Tensor | None) -> tuple[Tensor, Tensor]:
        """Given masks, it leaves at 0 what follows from an illegal value of an independent part."""
        operands = self.operands()
        tiles, summary = self._encode(observations, operands)
        trunk, *outputs, values = operands.trunk.mlp(summary)
        count, logits, vectors = trunk.shape[0], {}, {}
        for component, output in zip(operands.trunk.components, outputs, strict=True):
            if (others := operands.others.get(component)) is not None:
                output = point_at_tiles(tiles, output.unsqueeze(1), others, operands.layout)
            logits[component] = output

        for subject, (module, (mlp, components)) in operands.subjects.items():
            legal, size = self._legal(subject, masks), self.components[subject]
            features, origins = self._describe(subject, observations, tiles, legal)
            start, boards = module.start(trunk, legal), legal.boards if legal else None
            vectors[subject], *outputs = (
                mlp(start.relu()) if features is None else mlp(features, start)
            )
            for component, output in zip(components, outputs, strict=True):
                if (others := operands.others.get(component)) is not None:
                    output = point_at_tiles(tiles, output, others, operands.layout, origins, boards)
                if legal:
                    output = pool(output, legal.places, count * size)
                    output = output.view(count, size, output.shape[1])
                logits[component] = output

        if (piece := self.piece_component) is not None and piece in self.depends_on:
            logits[piece] = logits[piece] @ vectors[piece].transpose(1, 2)
        flat = [
            trunk.new_zeros(count, size) if each in self.depends_on else logits[each].flatten(1)
            for each, size in enumerate(self.components)
        ]
        tables = [logits[each].flatten(1) for each in sorted(self.depends_on)]
        return torch.cat(flat + tables, dim=1), values

    def _encode(self, observations: Observations, operands: Operands) -> tuple[Tensor, Tensor]:
        """The tiles [N, tile, channel], and what the trunk reads."""
        parts, added, reader = [], None, self.planes
        if operands.context:
            facts = [each.forward(observations) for each in self.rest]
            context, added = operands.context(torch.cat(facts, dim=1) if facts[1:] else facts[0])
            parts.append(context)
        planes, scale = reader.raw(observations), reader.scale
        planes = reader.squash(planes) if scale is None else planes
        tiles, means = encode_tiles(planes, scale, self.stem, added, list(self.convolutions))
        parts.append(means if self.grid.tiles else tiles.flatten(1))
        return tiles, torch.cat(parts, dim=1)

    def _legal(self, component: int, masks: Tensor | None) -> Legal | None:
        if masks is None or component in self.depends_on:
            return None
        start, size = sum(self.components[:component]), self.components[component]
        places = np.flatnonzero(unpack_masks(masks.numpy(), start + size)[:, start:])
        return Legal(*map(torch.from_numpy, (places, *np.divmod(places, size))))

    def _describe(
        self, component: int, observations: Observations, tiles: Tensor, legal: Legal | None
    ) -> tuple[Tensor | None, tuple[Tensor, Tensor] | None]:
        """The features of a component's values and their rows and columns, if they have any."""

        def kept(array: Tensor) -> Tensor:
            return array.flatten(0, 1).index_select(0, legal.places) if legal else array

        if component == self.piece_component and (reader := self.pieces) is not None:
            raw = reader.raw(observations)
            rows, columns = kept(raw[..., :PLACE_FEATURES].long()).unbind(-1)
            rows, columns = rows.clamp(0, self.height - 1), columns.clamp(0, self.width - 1)
            at = rows * self.width + columns
            if legal:
                here = take(tiles.flatten(0, 1), at.add_(legal.boards, alpha=tiles.shape[1]))
            else:
                here = tiles.gather(1, at.unsqueeze(2).expand(-1, -1, tiles.shape[2]))
            return torch.cat([here, kept(reader.scaled(raw))], dim=-1), (rows, columns)
        if component not in self.grid.tiles:
            return None, None
        padding = (0, 0, 0, self.components[component] - tiles.shape[1])
        places = kept(nn.functional.pad(self.places, padding).expand(tiles.shape[0], -1, -1))
        return kept(nn.functional.pad(tiles, padding)), (places[..., 0], places[..., 1])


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
