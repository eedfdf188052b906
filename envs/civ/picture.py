"""The whole map as a picture. What the seat `you` cannot see is shaded, but still shown."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, MUTED, RED, YELLOW, faded, mixed, seat_colour
from envs.pictures.parts import PANEL_WIDTH, arrow, bar, placed, regular, seats_panel
from envs.pictures.scene import HEIGHT, WIDTH, Point

MAP_WIDTH, KEY_HEIGHT = WIDTH - PANEL_WIDTH, 44
KEY = "Cities show their size. Crown: capital. White edge: walls. White tile: awaits an order."
HEXAGON = regular(6)
#: In rows and columns: the neighbour beyond the edge that starts at each of the hexagon's corners.
NEIGHBOURS = ((-1, 1), (0, 1), (1, 0), (1, -1), (0, -1), (-1, 0))
#: Outlines, in a tile's radii.
PEAK = ((-0.55, 0.35), (-0.1, -0.5), (0.15, -0.05), (0.3, -0.25), (0.58, 0.35))
TREE = ((0, -0.5), (0.32, 0.2), (0.1, 0.2), (0.1, 0.4), (-0.1, 0.4), (-0.1, 0.2), (-0.32, 0.2))
HILL = ((-0.5, 0.22), (-0.3, -0.1), (0, -0.22), (0.3, -0.1), (0.5, 0.22))
EAR = ((0, -0.42), (0.17, -0.05), (0, 0.4), (-0.17, -0.05))
NUGGET = ((-0.3, 0.2), (-0.2, -0.18), (0.12, -0.27), (0.32, 0), (0.2, 0.24))
GEM = ((0, -0.36), (0.28, 0), (0, 0.36), (-0.28, 0))
TOWN = ((-0.6, 0.55), (-0.6, -0.25), (0, -0.72), (0.6, -0.25), (0.6, 0.55))
CROWN = ((-0.6, 0.55), (-0.7, -0.7), (-0.3, -0.4), (0, -0.8), (0.3, -0.4), (0.7, -0.7), (0.6, 0.55))
#: A tile's colour, and the outline and colour of what stands on it.
TERRAIN = {
    "water": ("#1f3a5c", (), ""),
    "mountain": ("#3b404d", PEAK, "#6f7787"),
    "grass": ("#35573d", (), ""),
    "plains": ("#53573a", (), ""),
    "forest": ("#27452f", TREE, "#447a51"),
    "hills": ("#4f4738", HILL, "#796b50"),
    "wheat": ("#53573a", EAR, "#b9a650"),
    "ore": ("#4f4738", NUGGET, "#9aa0ab"),
    "crystal": ("#3d3a5a", GEM, "#9088d4"),
}


class Hexes:
    """Where tiles lie, with room round them for the rows' and columns' numbers."""

    def __init__(self, side: int, tiles: Iterable[int]) -> None:
        self.side = side
        xs, ys = zip(*(self._spread(*divmod(tile, side)) for tile in tiles), strict=True)
        height = HEIGHT - KEY_HEIGHT
        self.radius = min(MAP_WIDTH / (max(xs) - min(xs) + 4.4), height / (max(ys) - min(ys) + 4))
        self._left = (MAP_WIDTH - (max(xs) + min(xs)) * self.radius) / 2
        self._top = (height - (max(ys) + min(ys) - 0.6) * self.radius) / 2

    def at(self, row: float, column: float) -> Point:
        x, y = self._spread(row, column)
        return self._left + x * self.radius, self._top + y * self.radius

    def middle(self, tile: int) -> Point:
        return self.at(*divmod(tile, self.side))

    def outline(self, tile: int, shape: Iterable[Point] = HEXAGON, size: float = 1) -> list[Point]:
        return placed(shape, *self.middle(tile), size * self.radius)

    @staticmethod
    def _spread(row: float, column: float) -> Point:
        return math.sqrt(3) * (column + row / 2), 1.5 * row


def board_picture(board: Mapping[str, Any], you: int | None, ending: str) -> Picture:
    """`board` is what a native game's `board()` gives."""
    picture, terrain, realms = Picture(), board["terrain"], board["realms"]
    hexes = _hexes(board["side"], tuple(terrain))
    picture.shapes += _land(board["side"], tuple(terrain.items()))
    _key(picture, board["unit_kinds"])
    if you is not None and realms[you]["alive"] and not ending:
        hidden = sorted(terrain.keys() - set(realms[you]["visible"]))
        picture.shapes += (_fog(hexes, tile) for tile in hidden)
    for seat, realm in enumerate(realms):
        territory = frozenset(terrain.keys() & realm["territory"])
        picture.shapes += _borders(board["side"], tuple(terrain), territory, seat_colour(seat))
    for tile in board["offered"]:
        picture.polygon(hexes.outline(tile, size=0.95), faded(INK, 0.3), INK, 2)
    for seat, realm in enumerate(realms):
        _pieces(picture, hexes, realm, seat_colour(seat))
    title = f"Turn {board['turn']} of {board['last_turn']}"
    seats_panel(picture, title, [*map(_standing, realms)], you, ending)
    return picture


def mark_order(picture: Picture, board: Mapping[str, Any], piece: int, target: int | None) -> None:
    """Rings the tile of the piece that gets an order, with an arrow to the order's own tile."""
    hexes = _hexes(board["side"], tuple(board["terrain"]))
    for tile in dict.fromkeys((piece, piece if target is None else target)):
        picture.polygon(hexes.outline(tile, size=1.15), "", INK, 3.5)
    if target is not None and target != piece:
        (x, y), (to_x, to_y) = hexes.middle(piece), hexes.middle(target)
        reach = ((0.6 * hexes.radius, 0), (math.hypot(to_x - x, to_y - y) - 0.3 * hexes.radius, 0))
        start, end = placed(reach, x, y, angle=math.atan2(to_y - y, to_x - x))
        arrow(picture, start, end)


_hexes = lru_cache(maxsize=8)(Hexes)


@lru_cache(maxsize=2048)
def _fog(hexes: Hexes, tile: int) -> list[Any]:
    picture = Picture()
    picture.polygon(hexes.outline(tile), faded(BACKGROUND, 0.45))
    return picture.shapes[0]


@lru_cache(maxsize=8)
def _land(side: int, tiles: tuple[tuple[int, str], ...]) -> list[list[Any]]:
    """Most of a picture's shapes, which stay the same for a whole game."""
    picture, terrain = Picture(), dict(tiles)
    hexes = Hexes(side, terrain)
    for tile, kind in tiles:
        ground, shape, colour = TERRAIN[kind]
        picture.polygon(hexes.outline(tile, size=0.96), ground)
        picture.polygon(hexes.outline(tile, shape), colour)
    places = [divmod(tile, hexes.side) for tile in terrain]
    for number in range(hexes.side):
        last = max(column for row, column in places if row == number)
        first = min(row for row, column in places if column == number)
        for x, y in (hexes.at(number, last + 0.85), hexes.at(first - 0.9, number)):
            picture.text(x, y, number, 10, MUTED, "center")
    return picture.shapes


def _key(picture: Picture, unit_kinds: Iterable[tuple[str, str]]) -> None:
    units = " · ".join(f"{letter.upper()} {name}" for letter, name in unit_kinds)
    for y, line in ((HEIGHT - 32, units), (HEIGHT - 16, KEY)):
        picture.text(MAP_WIDTH / 2, y, line, 11, MUTED, "center", MAP_WIDTH - 20)


@lru_cache(maxsize=64)
def _borders(
    side: int, land: tuple[int, ...], territory: frozenset[int], colour: str
) -> list[list[Any]]:
    """They stay the same for many moves."""
    picture, hexes = Picture(), _hexes(side, land)
    places = {divmod(tile, hexes.side) for tile in territory}
    for tile in sorted(territory):
        row, column = divmod(tile, hexes.side)
        picture.polygon(hexes.outline(tile), faded(colour, 0.16))
        corners = hexes.outline(tile, size=0.96) * 2
        for corner, (down, right) in enumerate(NEIGHBOURS):
            if (row + down, column + right) not in places:
                picture.line(corners[corner : corner + 2], colour, 1.6)
    return picture.shapes


def _pieces(picture: Picture, hexes: Hexes, realm: Mapping[str, Any], colour: str) -> None:
    radius = hexes.radius
    for tile, size, health, walls, capital in realm["cities"]:
        x, y = hexes.middle(tile)
        edge = INK if walls else BACKGROUND
        picture.polygon(hexes.outline(tile, CROWN if capital else TOWN), colour, edge, 1.5)
        picture.text(x, y + 0.08 * radius, size, 0.8 * radius, BACKGROUND, "center", style="bold")
        _health(picture, x, y + 0.62 * radius, 1.2 * radius, health)
    centres = {tile for tile, *_ in realm["cities"]}
    for tile, letter, health in realm["units"]:
        (x, y), size = hexes.middle(tile), 0.56 * radius
        if tile in centres:
            x, y, size = x + 0.68 * radius, y + 0.42 * radius, 0.42 * radius
        picture.circle(x, y, size, mixed(colour, BACKGROUND, 0.6), colour, 1.6)
        picture.text(x, y, letter.upper(), 1.2 * size, INK, "center", style="bold")
        _health(picture, x, y + size + 1, 2 * size, health)


def _health(picture: Picture, x: float, y: float, width: float, share: float) -> None:
    if share < 1:
        bar(picture, x - width / 2, y, width, 3, share, YELLOW if share > 0.5 else RED)


def _standing(realm: Mapping[str, Any]) -> list[str]:
    if not realm["alive"]:
        return ["Conquered"]
    enemies = ", ".join(map(str, realm["enemies"]))
    return [
        f"Score {realm['score']}, might {realm['might']}",
        f"Cities {len(realm['cities'])}, techs {realm['techs']}, {realm['edict']}",
        f"At war with {enemies}" if enemies else "At peace",
    ]
