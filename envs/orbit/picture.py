"""A position as a picture. A planet shows its garrison, with its id and production under it."""

from __future__ import annotations

import math

from envs.orbit.deployed.observations import (
    ANGLE,
    GARRISON,
    ID,
    OWNER,
    PRODUCTION,
    RADIUS,
    SHIPS,
    X,
    Y,
)
from envs.orbit.game import Game
from envs.orbit.text import BOARD, SUN_RADIUS
from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, MUTED, YELLOW, faded, mixed, seat_colour
from envs.pictures.parts import placed, seats_panel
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


def board_picture(game: Game, you: int | None, ending: str) -> Picture:
    picture, seen = Picture(), game.observation()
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
    seats = [_holdings(seen, seat, ships) for seat, ships in enumerate(game.scores())]
    seats_panel(picture, f"Turn {seen['step']}", seats, you, ending)
    return picture


def _point(x: float, y: float) -> Point:
    return MARGIN + x * SCALE, MARGIN + y * SCALE


def _planet(picture: Picture, planet: list) -> None:
    (x, y), radius = _point(planet[X], planet[Y]), planet[RADIUS] * SCALE + EXTRA_RADIUS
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


def _holdings(seen: dict, seat: int, ships: int) -> list[str]:
    held = [planet for planet in seen["planets"] if planet[OWNER] == seat]
    flying = sum(fleet[SHIPS] for fleet in seen["fleets"] if fleet[OWNER] == seat)
    if not (held or flying):
        return ["Out"]
    production = sum(planet[PRODUCTION] for planet in held)
    planets = f"{len(held)} planet{'s' * (len(held) != 1)}"
    return [f"{ships:,} ships, {flying:,} in flight", f"{planets}, +{production} a turn"]
