"""What the games' pictures have in common: bars, and the list of seats."""

from __future__ import annotations

import math
from collections.abc import Iterable

from envs.pictures.palette import INK, MUTED, RULE, seat_colour
from envs.pictures.scene import Picture, Point

#: The room that `seat_label` takes, for each line.
SEAT_LINE = 18


def bar(
    picture: Picture, x: float, y: float, width: float, height: float, share: float, colour: str
) -> None:
    """A gauge, filled from the left."""
    picture.rect(x, y, width, height, RULE, radius=height / 2)
    picture.rect(x, y, width * min(share, 1), height, colour, radius=height / 2)


def seat_label(
    picture: Picture, x: float, y: float, width: float, seat: int, you: int | None, *lines: str
) -> None:
    """A seat's colour and name at `y`, and under them some lines about it."""
    picture.circle(x + 6, y, 6, seat_colour(seat))
    picture.text(x + 18, y, f"Seat {seat}" + " (you)" * (seat == you), 14, INK, style="bold")
    for at, line in enumerate(lines, 1):
        picture.text(x + 18, y + at * SEAT_LINE, line, 12, MUTED, fit=width - 18)


def placed(
    outline: Iterable[Point], x: float, y: float, scale: float = 1, angle: float = 0
) -> list[Point]:
    """An outline, scaled, turned clockwise by `angle` radians, and moved to (x, y)."""
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return [(x + a * cos - b * sin, y + a * sin + b * cos) for a, b in outline]


def regular(corners: int) -> list[Point]:
    """A regular polygon of radius 1, with a corner at the top."""
    turns = (math.tau * corner / corners for corner in range(corners))
    return [(math.sin(turn), -math.cos(turn)) for turn in turns]
