"""A round as a picture: each bot's body, gun and radar sweep, and the bullets."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, PANEL, RULE, faded, mixed, seat_colour
from envs.pictures.parts import PANEL_WIDTH, arrow, bar, placed, seats_panel
from envs.pictures.scene import HEIGHT, WIDTH, Point
from envs.tank.position import Position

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
#: With more seats, the panel has room for one line each.
MAX_ROOMY_SEATS = 4


@dataclass(frozen=True)
class Arena:
    width: int
    height: int

    @cached_property
    def scale(self) -> float:
        room = WIDTH - PANEL_WIDTH - 2 * MARGIN, HEIGHT - 2 * MARGIN
        return min(room[0] / self.width, room[1] / self.height)

    @property
    def bot_radius(self) -> float:
        return max(BOT_RADIUS * self.scale, MIN_RADIUS)

    def point(self, x: float, y: float) -> Point:
        """The arena's y points up."""
        across, up = (x - self.width / 2) * self.scale, (y - self.height / 2) * self.scale
        return (WIDTH - PANEL_WIDTH) / 2 + across, HEIGHT / 2 - up

    def within(self, point: Point) -> Point:
        """The nearest point of the picture that shows the arena."""
        (left, bottom), (right, top) = self.point(0, 0), self.point(self.width, self.height)
        return min(max(point[0], left), right), min(max(point[1], top), bottom)


def arena_picture(position: Position, you: int | None, ending: str) -> Picture:
    arena = Arena(position.width, position.height)
    picture, seats, radius = Picture(shapes=[*_floor(arena)]), position.bots, arena.bot_radius
    for seat, bot in sorted(enumerate(seats), key=lambda pair: pair[1]["energy"] >= 0):
        at, colour = arena.point(bot["x"], bot["y"]), seat_colour(seat)
        if bot["energy"] < 0:
            _wreck(picture, at, radius, colour)
        else:
            picture.polygon(map(arena.within, _sweep(at, radius, bot)), faded(colour, 0.14))
            _bot(picture, at, radius, colour, bot)
    seat_of = {bot["id"]: seat for seat, bot in enumerate(seats)}
    for bullet in position.bullets:
        x, y = arena.point(bullet["x"], bullet["y"])
        colour, size = seat_colour(seat_of[bullet["ownerId"]]), 1.5 + bullet["power"]
        trail = placed(((0, 0), (-14, 0)), x, y, angle=_clockwise(bullet["direction"]))
        picture.line(trail, faded(colour, 0.35), size)
        picture.circle(x, y, size, colour)
    title, subtitle = f"Turn {position.turn}", ""
    if position.rounds > 1:
        title, subtitle = f"Round {position.round} of {position.rounds}", title
    lines = [_state(position, seat) for seat in range(len(seats))]
    seats_panel(picture, title, lines, you, ending, subtitle)
    return picture


def mark_plan(
    picture: Picture, position: Position, seat: int, heading: Point | None, aim: Point | None
) -> None:
    """An arrow to where a bot heads, and a sight on what it shoots at."""
    arena, bot = Arena(position.width, position.height), position.bots[seat]
    at, radius = arena.point(bot["x"], bot["y"]), arena.bot_radius
    colour = mixed(seat_colour(seat), INK, 0.4)
    if heading and math.dist(at, to := arena.within(arena.point(*heading))) > 1:
        angle, length = math.atan2(to[1] - at[1], to[0] - at[0]), math.dist(at, to)
        reach = ((1.3 * radius, 0), (max(length, 1.3 * radius + 12), 0))
        start, end = placed(reach, *at, angle=angle)
        arrow(picture, start, end, colour, 2)
    if aim:
        to = arena.within(arena.point(*aim))
        picture.line([at, to], faded(colour, 0.4), 1.5)
        picture.circle(*to, 1.6 * radius, "", colour, 2)


@lru_cache(maxsize=8)
def _floor(arena: Arena) -> list[list[Any]]:
    picture = Picture()
    box = *arena.point(0, arena.height), arena.width * arena.scale, arena.height * arena.scale
    picture.rect(*box, FLOOR)
    for x in range(GRID, arena.width, GRID):
        picture.line([arena.point(x, 0), arena.point(x, arena.height)], faded(RULE, 0.45))
    for y in range(GRID, arena.height, GRID):
        picture.line([arena.point(0, y), arena.point(arena.width, y)], faded(RULE, 0.45))
    picture.rect(*box, stroke=RULE, thickness=2)
    return picture.shapes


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


def _state(position: Position, seat: int) -> list[str]:
    bot, score = position.bots[seat], f"Score {position.totals[seat]:,.0f}"
    energy = "Destroyed" if bot["energy"] < 0 else f"Energy {bot['energy']:.0f}"
    if len(position.bots) > MAX_ROOMY_SEATS:
        return [f"{score}, {energy.lower()}"]
    return [score, energy if bot["energy"] < 0 else f"{energy}, gun heat {bot['gunHeat']:.1f}"]


def _clockwise(degrees: float) -> float:
    return -math.radians(degrees)
