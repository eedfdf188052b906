"""The hero and the monsters, as simple figures that stand on a line."""

from __future__ import annotations

import math
import zlib

from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, NEUTRAL, RED, SAND, SEATS, mixed
from envs.pictures.parts import placed

#: In the hero's heights, from between the feet.
CLOAK = ((-0.3, 0), (-0.2, -0.62), (0, -0.7), (0.2, -0.62), (0.26, 0))
BLADE = ((0.3, -0.42), (0.34, -0.92), (0.4, -1.02), (0.43, -0.9), (0.38, -0.41))
HILT = (((0.24, -0.43), (0.44, -0.4)), ((0.34, -0.41), (0.33, -0.28)))
VISOR = ((-0.02, -0.81), (0.11, -0.81))
#: In a monster's radii.
HORN = ((-0.16, 0.25), (0, -0.3), (0.16, 0.25))
OUTLINE_POINTS = 36


def draw_hero(picture: Picture, x: float, ground: float, height: float, alive: bool) -> None:
    cloak, helmet = (RED, SAND) if alive else (NEUTRAL, NEUTRAL)
    picture.polygon(placed(CLOAK, x, ground, height), mixed(cloak, BACKGROUND, 0.2))
    picture.circle(x, ground - 0.8 * height, 0.15 * height, helmet)
    picture.line(placed(VISOR, x, ground, height), BACKGROUND, 4)
    if alive:
        picture.polygon(placed(BLADE, x, ground, height), INK)
        for stroke in HILT:
            picture.line(placed(stroke, x, ground, height), SAND, 4)


def draw_monster(
    picture: Picture, name: str, x: float, ground: float, radius: float, awake: bool
) -> None:
    """Its name picks its colour, shape, horns and eyes, so that each kind keeps one look."""
    shade, lobes, horns, eyes = zlib.crc32(name.partition(" (")[0].encode()).to_bytes(4, "little")
    colour, y = mixed(SEATS[shade % len(SEATS)], BACKGROUND, 0.3), ground - 0.8 * radius
    for at in range(count := horns % 4):
        lean = 0.7 * (at - (count - 1) / 2)
        root = x + radius * math.sin(lean), y - radius * math.cos(lean)
        picture.polygon(placed(HORN, *root, radius, lean), mixed(colour, INK, 0.5))
    body = []
    for turn in (math.tau * at / OUTLINE_POINTS for at in range(OUTLINE_POINTS)):
        reach = 1 + 0.06 * math.cos((2 + lobes % 5) * turn)
        body.append((reach * math.sin(turn), min(-reach * math.cos(turn), 0.8)))
    picture.polygon(placed(body, x, y, radius), colour)
    for at in range(count := 1 + eyes % 3):
        left, top = x + radius * (0.46 * (at - (count - 1) / 2) - 0.15), y - 0.2 * radius
        if awake:
            picture.circle(left, top, 0.19 * radius, INK)
            picture.circle(left - 0.06 * radius, top, 0.09 * radius, BACKGROUND)
        else:
            picture.line(placed(((-0.14, 0), (0.14, 0)), left, top, radius), BACKGROUND, 3)
    picture.line(placed(((-0.45, 0.33), (0.15, 0.33)), x, y, radius), BACKGROUND, 3)
