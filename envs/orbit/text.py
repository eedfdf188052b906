"""A position as text: a map, and then the planets and the scores."""

from __future__ import annotations

import math
from itertools import product

from envs.orbit.deployed.observations import GARRISON, ID, NEUTRAL, OWNER, PRODUCTION, X, Y
from envs.orbit.game import Game
from envs.text_map import TextMap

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
    board = TextMap(COLUMNS, ROWS)
    for row, column in product(range(ROWS), range(COLUMNS)):
        centre = (column + 0.5) * BOARD / COLUMNS, (row + 0.5) * BOARD / ROWS
        if math.dist(centre, (BOARD / 2, BOARD / 2)) < SUN_RADIUS:
            board.put(column, row, ":")

    def put(body: list, label: str) -> None:
        board.put(body[X] * COLUMNS / BOARD, body[Y] * ROWS / BOARD, label)

    for fleet in fleets:
        put(fleet, SEATS[fleet[OWNER]].lower())
    for planet in planets:
        put(planet, f"{'#' if planet[OWNER] == NEUTRAL else SEATS[planet[OWNER]]}{planet[ID]}")
    return board.framed()
