"""What the games' pictures have in common: bars, tags, and the panel of seats."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from envs.buffers import Buffers
from envs.pictures.palette import BACKGROUND, INK, MUTED, PANEL, RULE, faded, seat_colour
from envs.pictures.scene import Picture, Point

#: The room that `seat_label` takes, for each line.
SEAT_LINE = 18
PANEL_WIDTH, PANEL_MARGIN = 200, 16
#: A little over the average letter's width, as a share of the text's size.
LETTER_WIDTH = 0.54
MARK_GAP, ARROWHEAD = 3, ((0, 0), (-1, 0.5), (-1, -0.5))
#: Left, top, width and height.
Box = tuple[float, float, float, float]


def bar(
    picture: Picture, x: float, y: float, width: float, height: float, share: float, colour: str
) -> None:
    """A gauge, filled from the left."""
    picture.rect(x, y, width, height, RULE, radius=height / 2)
    picture.rect(x, y, width * min(share, 1), height, colour, radius=height / 2)


def seat_name(seat: int) -> str:
    return f"Seat {seat}"


def seat_label(
    picture: Picture, x: float, y: float, width: float, seat: int, you: int | None, *lines: str
) -> None:
    """A seat's colour and name at `y`, and under them some lines about it."""
    picture.circle(x + 6, y, 6, seat_colour(seat))
    picture.text(x + 18, y, seat_name(seat) + " (you)" * (seat == you), 14, INK, style="bold")
    for at, line in enumerate(lines, 1):
        picture.text(x + 18, y + at * SEAT_LINE, line, 12, MUTED, fit=width - 18)


def seats_panel(
    picture: Picture,
    title: str,
    seats: Sequence[Sequence[str]],
    you: int | None,
    footer: str = "",
    subtitle: str = "",
) -> None:
    """Down the picture's right side: a title, some lines for each seat, and a last line."""
    left, width = picture.width - PANEL_WIDTH, PANEL_WIDTH - 2 * PANEL_MARGIN
    x, y = left + PANEL_MARGIN, 64.0 + SEAT_LINE * bool(subtitle)
    picture.rect(left, 0, PANEL_WIDTH, picture.height, PANEL)
    picture.text(x, 28, title, 18, fit=width, style="bold")
    picture.text(x, 50, subtitle, 14, MUTED, fit=width)
    for seat, lines in enumerate(seats):
        seat_label(picture, x, y, width, seat, you, *lines)
        y += (len(lines) + 1.7) * SEAT_LINE
    picture.text(x, picture.height - 24, footer, 18, fit=width, style="bold")


def verdict(buffers: Buffers, slot: int) -> str:
    """How a game of several seats ended, or "" while it goes on."""
    if not buffers.ended[slot]:
        return ""
    if not buffers.game_over[slot]:
        return "The round is over"
    if winners := [str(seat) for seat, won in enumerate(buffers.outcomes[slot] > 0) if won]:
        return f"Seat{'s' * (len(winners) > 1)} {', '.join(winners)} won"
    return "Drawn" if buffers.terminated[slot] else "Cut short"


def text_width(text: str, size: float) -> float:
    """An estimate, since each painter has its own font. Pass it as `fit` to make it exact."""
    return len(text) * size * LETTER_WIDTH


def tag(
    picture: Picture, x: float, y: float, text: str, colour: str, size: float = 11, fit: float = 0
) -> None:
    """Dark words on a pill whose middle is at (x, y)."""
    width = min(text_width(text, size), fit or math.inf) + size
    picture.rect(x - width / 2, y - 0.8 * size, width, 1.6 * size, colour, radius=size)
    picture.text(x, y, text, size, BACKGROUND, "center", width - size / 2, "bold")


def chips(
    picture: Picture,
    x: float,
    y: float,
    width: float,
    rows: int,
    items: Sequence[tuple[str, str]],
    size: float = 11,
) -> list[Box]:
    """Words with a colour each, in `rows` from `y` down. They shrink until all find room there."""
    top, height = y - 0.75 * size, rows * size
    while chip_rows(items, width, size) * size > height:
        size *= 0.95
    boxes = []
    for (words, colour), (row, left, wide) in zip(items, _flow(items, width, size), strict=True):
        boxes.append(box := (x + left, top + row * size * (1.5 + 1 / 3), wide, 1.5 * size))
        picture.rect(*box, faded(colour, 0.16), radius=4)
        middle = x + left + wide / 2, box[1] + 0.75 * size
        picture.text(*middle, words, size, colour, "center", wide - size / 3)
    return boxes


def chip_rows(items: Sequence[tuple[str, str]], width: float, size: float = 11) -> int:
    return max((row + 1 for row, _, _ in _flow(items, width, size)), default=0)


def _flow(
    items: Sequence[tuple[str, str]], width: float, size: float
) -> Iterable[tuple[int, float, float]]:
    """Each chip's row, left edge and width."""
    left, row = 0.0, 0
    for words, _ in items:
        wide = min(text_width(words, size) + size / 2, width)
        if left + wide > width:
            left, row = 0, row + 1
        yield row, left, wide
        left += wide + size / 3


def mark_move(picture: Picture, source: Box | None, target: Box | None = None) -> None:
    """Rings what a move plays, such as a card, and its target, with an arrow between them."""
    for x, y, width, height in filter(None, (source, target)):
        ring = x - MARK_GAP, y - MARK_GAP, width + 2 * MARK_GAP, height + 2 * MARK_GAP
        picture.rect(*ring, stroke=INK, thickness=3, radius=10)
    if source and target:
        arrow(picture, _edge_towards(source, target), _edge_towards(target, source))


def arrow(
    picture: Picture, start: Point, end: Point, colour: str = INK, thickness: float = 2.5
) -> None:
    picture.line([start, end], colour, thickness)
    angle = math.atan2(end[1] - start[1], end[0] - start[0])
    picture.polygon(placed(ARROWHEAD, *end, 4.8 * thickness, angle), colour)


def _edge_towards(box: Box, other: Box) -> Point:
    (x, y), (to_x, to_y) = ((left + w / 2, top + h / 2) for left, top, w, h in (box, other))
    across, down = to_x - x, to_y - y
    reach = max(abs(across) / (box[2] / 2 + MARK_GAP), abs(down) / (box[3] / 2 + MARK_GAP), 1)
    return x + across / reach, y + down / reach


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
