"""How a Spec says that its game is played on a map, which gets it a network that sees one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from envs.errors import SparringError, unknown

GRID_AXES = 3
#: A piece's first features are the row and the column of its tile.
PLACE_FEATURES = 2


@dataclass(frozen=True)
class Pieces:
    """The units or cities that an action component picks among: a row of features for each value.

    A row begins with the piece's row and column on the grid.
    """

    field: str
    component: int
    #: Where the rows are only part of the field: their length, and where they start in it.
    features: int | None = None
    start: int = 0


@dataclass(frozen=True)
class Grid:
    """An observation field of shape [channels, height, width]."""

    field: str
    #: The action components whose value `v` is the tile `divmod(v, width)`. Values past the last
    #: tile are other choices, such as passing.
    tiles: tuple[int, ...] = ()
    #: Axial coordinates: a tile touches those to its upper right and lower left, and its sides.
    hexagonal: bool = False
    pieces: Pieces | None = None
    #: Where the grid is only part of the field: its shape, and where it starts in it.
    shape: tuple[int, int, int] | None = None
    start: int = 0


@dataclass(frozen=True)
class Block:
    """An array that lies within a flattened observation field."""

    field: str
    start: int
    shape: tuple[int, ...]

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape)


def find_blocks(
    grid: Grid, shapes: Mapping[str, tuple[int, ...]], components: tuple[int, ...]
) -> tuple[Block, Block | None]:
    """The planes and the pieces' rows, once `grid` is checked against the spaces."""
    planes = _block(grid.field, grid.start, grid.shape, shapes)
    if len(planes.shape) != GRID_AXES:
        raise SparringError(
            f"The grid {grid.field!r} has shape {list(planes.shape)}. Make it [channels, height, "
            "width]."
        )
    tiles = math.prod(planes.shape[1:])
    for component in grid.tiles:
        if (size := _size(component, components)) < tiles:
            raise SparringError(
                f"Action component {component} has {size} values, and the grid has {tiles} tiles. "
                "Give it a value for each tile, or leave it out of the grid's tiles."
            )
    if (pieces := grid.pieces) is None:
        return planes, None
    count = _size(pieces.component, components)
    shape = None if pieces.features is None else (count, pieces.features)
    rows = _block(pieces.field, pieces.start, shape, shapes)
    if rows.shape[:-1] != (count,) or rows.shape[-1] < PLACE_FEATURES:
        raise SparringError(
            f"The pieces {pieces.field!r} have shape {list(rows.shape)}. Make it [{count}, "
            "features], with each piece's row and column first."
        )
    if pieces.component in grid.tiles:
        raise SparringError(
            f"Action component {pieces.component} picks both a tile and a piece. Keep one."
        )
    return planes, rows


def _size(component: int, components: tuple[int, ...]) -> int:
    if component not in range(len(components)):
        raise SparringError(
            f"The grid names action component {component}. Use one from 0 to {len(components) - 1}."
        )
    return components[component]


def _block(
    field: str, start: int, shape: tuple[int, ...] | None, shapes: Mapping[str, tuple[int, ...]]
) -> Block:
    if field not in shapes:
        raise unknown("observation field", field, shapes)
    block = Block(field, start, tuple(shapes[field] if shape is None else shape))
    if start < 0 or min(block.shape, default=1) < 1 or block.end > math.prod(shapes[field]):
        raise SparringError(
            f"An array of shape {list(block.shape)} that starts at {start} does not fit in the "
            f"field {field!r}, of shape {list(shapes[field])}. Correct the shape or the start."
        )
    return block
