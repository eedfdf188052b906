"""A round as text."""

from __future__ import annotations

from envs.tank.position import Position
from envs.text_map import TextMap

COLUMNS = 60
MAX_LINES = 40
#: A character is about twice as tall as it is wide.
CELL_SHAPE = 2


def arena_text(position: Position) -> str:
    """A map on which a bot is its seat's number, and then a line for each bot."""
    width, height = position.width, position.height
    lines = min(max(round(COLUMNS * height / width / CELL_SHAPE), 1), MAX_LINES)
    arena = TextMap(COLUMNS, lines)

    def mark(piece: dict[str, float], symbol: str) -> None:
        arena.put(piece["x"] / width * COLUMNS, (1 - piece["y"] / height) * lines, symbol)

    for bullet in position.bullets:
        mark(bullet, ".")
    legend = []
    for seat, bot in enumerate(position.bots):
        if bot["energy"] < 0:
            legend.append(f"{seat}: dead")
            continue
        mark(bot, str(seat))
        legend.append(
            f"{seat}: energy {bot['energy']:.1f}, heading {bot['direction']:.0f}, "
            f"speed {bot['speed']:.1f}, gun heat {bot['gunHeat']:.1f}"
        )
    return "\n".join([f"Turn {position.turn}", *arena.framed(), *legend])
