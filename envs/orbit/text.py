"""A position as text: a map, and then the planets and the scores."""

from __future__ import annotations

import math

from envs.orbit.deployed.observations import GARRISON, ID, NEUTRAL, OWNER, PRODUCTION, X, Y
from envs.orbit.game import Game

BOARD, SUN_RADIUS = 100, 10
#: A character is about twice as tall as it is wide.
COLUMNS, ROWS = 66, 33
SEATS = "ABCD"
KEY = "A12 is player A's planet 12, #12 a neutral one, a a fleet of A's, and : the sun."


def board_text(game: Game) -> str:
    seen, scores = game.observation(), game.scores()
    lines = [f"Turn {seen['step']}", *_map(seen["planets"], seen["fleets"]), KEY]
    for owner in (*range(game.state.players), NEUTRAL):
        held = [planet for planet in seen["planets"] if planet[OWNER] == owner]
        listed = ", ".join(f"{row[ID]}: {row[GARRISON]}+{row[PRODUCTION]}" for row in held)
        title = "Neutral" if owner == NEUTRAL else f"{SEATS[owner]}, {scores[owner]} ships"
        lines.append(f"{title} (planet: garrison+production)  {listed or 'none'}")
    if game.over:
        leaders = [SEATS[seat] for seat, reward in enumerate(game.rewards()) if reward > 0]
        lines.append(f"{leaders[0]} won." if len(leaders) == 1 else "The game is drawn.")
    return "\n".join(lines)


def _map(planets: list[list], fleets: list[list]) -> list[str]:
    def in_sun(row: int, column: int) -> bool:
        at = (column + 0.5) * BOARD / COLUMNS, (row + 0.5) * BOARD / ROWS
        return math.dist(at, (BOARD / 2, BOARD / 2)) < SUN_RADIUS

    cells = [[" :"[in_sun(row, column)] for column in range(COLUMNS)] for row in range(ROWS)]

    def put(body: list, label: str) -> None:
        row = min(max(int(body[Y] * ROWS / BOARD), 0), ROWS - 1)
        column = min(max(int(body[X] * COLUMNS / BOARD) - len(label) // 2, 0), COLUMNS - len(label))
        cells[row][column : column + len(label)] = label

    for fleet in fleets:
        put(fleet, SEATS[fleet[OWNER]].lower())
    for planet in planets:
        put(planet, f"{'#' if planet[OWNER] == NEUTRAL else SEATS[planet[OWNER]]}{planet[ID]}")
    edge = f"+{'-' * COLUMNS}+"
    return [edge, *(f"|{''.join(row)}|" for row in cells), edge]
