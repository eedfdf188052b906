"""A round as text."""

from __future__ import annotations

from collections.abc import Sequence

from envs.text_map import TextMap
from harnesses.tank.rows import BOT, BULLET, named

COLUMNS = 60
MAX_LINES = 40
#: A character is about twice as tall as it is wide.
CELL_SHAPE = 2

Rows = Sequence[Sequence[float]]


def arena_text(width: int, height: int, bots: Rows, bullets: Rows) -> str:
    """A map on which a bot is its seat's number, and then a line for each bot."""
    lines = min(max(round(COLUMNS * height / width / CELL_SHAPE), 1), MAX_LINES)
    arena = TextMap(COLUMNS, lines)

    def mark(piece: dict[str, float], symbol: str) -> None:
        arena.put(piece["x"] / width * COLUMNS, (1 - piece["y"] / height) * lines, symbol)

    for row in bullets:
        mark(named(BULLET, row), ".")
    legend = []
    for seat, bot in enumerate(named(BOT, row) for row in bots):
        if bot["energy"] < 0:
            legend.append(f"{seat}: dead")
            continue
        mark(bot, str(seat))
        legend.append(
            f"{seat}: energy {bot['energy']:.1f}, heading {bot['direction']:.0f}, "
            f"speed {bot['speed']:.1f}, gun heat {bot['gunHeat']:.1f}"
        )
    return "\n".join([*arena.framed(), *legend])
