"""A round as a picture: each bot's body, gun and radar sweep, and the bullets."""

from __future__ import annotations

import math
from dataclasses import dataclass

from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, PANEL, RULE, faded, mixed, seat_colour
from envs.pictures.parts import PANEL_WIDTH, bar, placed, seats_panel
from envs.pictures.scene import HEIGHT, WIDTH, Point
from envs.tank.text import Rows
from harnesses.tank.rows import BOT, BULLET, named

MARGIN = 12
#: In the arena's units.
BOT_RADIUS, GRID, FULL_ENERGY = 18, 100, 100
#: In pixels. In a large arena a bot is drawn larger than it is.
MIN_RADIUS = 9
#: In a bot's radii, pointing along x.
HULL = ((1, -0.4), (1, 0.4), (0.8, 0.6), (-0.9, 0.6), (-0.9, -0.6), (0.8, -0.6))
TRACKS = ((0.9, -0.95), (0.9, 0.95), (-1, 0.95), (-1, -0.95))
GUN, RADAR_REACH = ((0, 0), (1.6, 0)), 6
FLOOR = mixed(BACKGROUND, PANEL, 0.5)


@dataclass(frozen=True)
class Arena:
    width: int
    height: int

    @property
    def scale(self) -> float:
        room = WIDTH - PANEL_WIDTH - 2 * MARGIN, HEIGHT - 2 * MARGIN
        return min(room[0] / self.width, room[1] / self.height)

    def point(self, x: float, y: float) -> Point:
        """The arena's y points up."""
        across, up = (x - self.width / 2) * self.scale, (y - self.height / 2) * self.scale
        return (WIDTH - PANEL_WIDTH) / 2 + across, HEIGHT / 2 - up

    def within(self, point: Point) -> Point:
        """The nearest point of the picture that shows the arena."""
        (left, bottom), (right, top) = self.point(0, 0), self.point(self.width, self.height)
        return min(max(point[0], left), right), min(max(point[1], top), bottom)


def arena_picture(
    width: int, height: int, turn: int, bots: Rows, bullets: Rows, you: int | None, ending: str
) -> Picture:
    picture, arena = Picture(), Arena(width, height)
    _floor(picture, arena)
    seats = [named(BOT, row) for row in bots]
    radius = max(BOT_RADIUS * arena.scale, MIN_RADIUS)
    for seat, bot in sorted(enumerate(seats), key=lambda pair: pair[1]["energy"] >= 0):
        at, colour = arena.point(bot["x"], bot["y"]), seat_colour(seat)
        if bot["energy"] < 0:
            _wreck(picture, at, radius, colour)
        else:
            picture.polygon(map(arena.within, _sweep(at, radius, bot)), faded(colour, 0.14))
            _bot(picture, at, radius, colour, bot)
    seat_of = {bot["id"]: seat for seat, bot in enumerate(seats)}
    for bullet in (named(BULLET, row) for row in bullets):
        x, y = arena.point(bullet["x"], bullet["y"])
        colour, size = seat_colour(seat_of[bullet["ownerId"]]), 1.5 + bullet["power"]
        trail = placed(((0, 0), (-14, 0)), x, y, angle=_clockwise(bullet["direction"]))
        picture.line(trail, faded(colour, 0.35), size)
        picture.circle(x, y, size, colour)
    seats_panel(picture, f"Turn {turn}", [[_state(bot)] for bot in seats], you, ending)
    return picture


def _floor(picture: Picture, arena: Arena) -> None:
    box = *arena.point(0, arena.height), arena.width * arena.scale, arena.height * arena.scale
    picture.rect(*box, FLOOR)
    for x in range(GRID, arena.width, GRID):
        picture.line([arena.point(x, 0), arena.point(x, arena.height)], faded(RULE, 0.45))
    for y in range(GRID, arena.height, GRID):
        picture.line([arena.point(0, y), arena.point(arena.width, y)], faded(RULE, 0.45))
    picture.rect(*box, stroke=RULE, thickness=2)


def _sweep(at: Point, radius: float, bot: dict[str, float]) -> list[Point]:
    """The near part of what the radar has just passed over."""
    swept = (_clockwise(bot["radarDirection"] - bot["radarSweep"] * n / 3) for n in range(4))
    rim = [(math.cos(angle), math.sin(angle)) for angle in swept]
    return placed([(0, 0), *rim], *at, RADAR_REACH * radius)


def _bot(picture: Picture, at: Point, radius: float, colour: str, bot: dict[str, float]) -> None:
    (x, y), heading = at, _clockwise(bot["direction"])
    picture.polygon(placed(TRACKS, x, y, radius, heading), mixed(colour, BACKGROUND, 0.6))
    picture.polygon(placed(HULL, x, y, radius, heading), colour)
    picture.line(placed(GUN, x, y, radius, _clockwise(bot["gunDirection"])), INK, radius / 4)
    picture.circle(x, y, radius * 0.42, INK)
    top = y - 1.6 * radius - 5 if y > 2.2 * radius + MARGIN else y + 1.6 * radius
    bar(picture, x - 1.3 * radius, top, 2.6 * radius, 4, bot["energy"] / FULL_ENERGY, colour)


def _wreck(picture: Picture, at: Point, radius: float, colour: str) -> None:
    for slope in (-0.6, 0.6):
        stroke = placed(((-0.6, -slope), (0.6, slope)), *at, radius)
        picture.line(stroke, mixed(colour, FLOOR, 0.5), 3)


def _state(bot: dict[str, float]) -> str:
    if bot["energy"] < 0:
        return "Dead"
    return f"Energy {bot['energy']:.0f}, gun heat {bot['gunHeat']:.1f}"


def _clockwise(degrees: float) -> float:
    return -math.radians(degrees)
