"""A position as a picture. A planet shows its garrison, with its id and production under it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from envs.orbit.deployed.observations import (
    ANGLE,
    GARRISON,
    ID,
    NEUTRAL,
    OWNER,
    PRODUCTION,
    RADIUS,
    SHIPS,
    X,
    Y,
)
from envs.orbit.text import BOARD, SUN_RADIUS
from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, MUTED, YELLOW, faded, mixed, seat_colour
from envs.pictures.parts import arrow, placed, seats_panel
from envs.pictures.scene import HEIGHT, Point

#: Room for the planets that hang over the board's edge, and for what is written under them.
MARGIN = 16
SCALE = (HEIGHT - 2 * MARGIN) / BOARD
#: In pixels. The smallest planets would be too small for their numbers.
EXTRA_RADIUS = 3
DART = ((1.2, 0), (-0.8, 0.75), (-0.4, 0), (-0.8, -0.75))
#: A fleet's ships are written beside it only this far from anything else that is written.
LABEL_ROOM = 22
TAIL_STOPS = 3
#: In pixels: the room between a planet and its ring, and the arrow of a launch with no target.
RING_GAP, ARROW_LENGTH = 2, 36


@dataclass
class Holdings:
    """A seat's. Its `ships` include those that are `flying`."""

    ships: int = 0
    flying: int = 0
    planets: int = 0
    production: int = 0

    @property
    def is_out(self) -> bool:
        return not (self.planets or self.flying)


class Launch(NamedTuple):
    source: int
    angle: float
    ships: int
    #: The planet that an action names. A script or a program gives only an angle.
    target: int | None = None


def holdings_of(seen: Mapping[str, Any], seats: int) -> list[Holdings]:
    holdings = [Holdings() for _ in range(seats)]
    for planet in seen["planets"]:
        if planet[OWNER] != NEUTRAL:
            own = holdings[planet[OWNER]]
            own.ships += planet[GARRISON]
            own.planets += 1
            own.production += planet[PRODUCTION]
    for fleet in seen["fleets"]:
        holdings[fleet[OWNER]].ships += fleet[SHIPS]
        holdings[fleet[OWNER]].flying += fleet[SHIPS]
    return holdings


def board_picture(
    seen: Mapping[str, Any], holdings: Sequence[Holdings], you: int | None, ending: str
) -> Picture:
    """`seen` is Kaggle's observation."""
    picture = Picture()
    middle = HEIGHT / 2
    for glow, opacity in ((1.3, 0.06), (1.14, 0.12), (1, 1)):
        picture.circle(middle, middle, glow * SUN_RADIUS * SCALE, faded(YELLOW, opacity))
    for comets in seen["comets"]:
        for path in comets["paths"]:
            tail = path[max(comets["path_index"] - TAIL_STOPS, 0) : comets["path_index"] + 1]
            picture.line([_point(*stop) for stop in tail], faded(INK, 0.15), 5)
    for planet in seen["planets"]:
        _planet(picture, planet)
    _fleets(picture, seen["fleets"], seen["planets"])
    seats_panel(picture, f"Turn {seen['step']}", [*map(_lines, holdings)], you, ending)
    return picture


def mark_launches(picture: Picture, seen: Mapping[str, Any], launches: Iterable[Launch]) -> None:
    """Rings each planet that launches, with an arrow to its target or else along its angle."""
    planets = seen["planets"]
    for launch in launches:
        (x, y), radius = _disc(planets[launch.source])
        angle, length = launch.angle, radius + ARROW_LENGTH
        if launch.target is not None:
            (to_x, to_y), to_radius = _disc(planets[launch.target])
            angle = math.atan2(to_y - y, to_x - x)
            length = max(math.hypot(to_x - x, to_y - y) - to_radius - RING_GAP, radius + 12)
        picture.circle(x, y, radius + RING_GAP, "", INK, 2)
        start, end = placed(((radius + RING_GAP, 0), (length, 0)), x, y, angle=angle)
        arrow(picture, start, end, mixed(seat_colour(planets[launch.source][OWNER]), INK, 0.4), 1.8)


def _point(x: float, y: float) -> Point:
    return MARGIN + x * SCALE, MARGIN + y * SCALE


def _disc(planet: list) -> tuple[Point, float]:
    return _point(planet[X], planet[Y]), planet[RADIUS] * SCALE + EXTRA_RADIUS


def _planet(picture: Picture, planet: list) -> None:
    (x, y), radius = _disc(planet)
    colour = seat_colour(planet[OWNER])
    picture.circle(x, y, radius, mixed(colour, BACKGROUND, 0.55), colour, 2)
    picture.text(x, y, planet[GARRISON], 11, INK, "center", 2 * radius - 3, "bold")
    below = y + radius + 8 if y + radius + 14 < HEIGHT else y - radius - 8
    picture.text(x, below, f"#{planet[ID]} +{planet[PRODUCTION]}", 9, MUTED, "center")


def _fleets(picture: Picture, fleets: list[list], planets: list[list]) -> None:
    middles = [_point(planet[X], planet[Y]) for planet in planets]
    taken = [(x, y + down) for x, y in middles for down in (-6, 20)]
    for fleet in sorted(fleets, key=lambda fleet: -fleet[SHIPS]):
        (x, y), colour = _point(fleet[X], fleet[Y]), seat_colour(fleet[OWNER])
        size = 2.5 + math.log1p(fleet[SHIPS])
        picture.polygon(placed(DART, x, y, size, fleet[ANGLE]), colour, BACKGROUND, 0.7)
        label = x, y - size - 6
        if all(math.dist(label, other) > LABEL_ROOM for other in taken):
            picture.text(*label, fleet[SHIPS], 10, colour, "center")
            taken.append(label)


def _lines(own: Holdings) -> list[str]:
    if own.is_out:
        return ["Out"]
    planets = f"{own.planets} planet{'s' * (own.planets != 1)}"
    return [
        f"{own.ships:,} ships, {own.flying:,} in flight",
        f"{planets}, +{own.production} a turn",
    ]
