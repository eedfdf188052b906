"""A history names the rooms of a path but not their columns. This finds columns that fit."""

from __future__ import annotations

from typing import Any

JUMP_COST = 100


def find_route(
    plan: dict[str, Any], symbols: list[str], burning_row: int | None
) -> list[int] | None:
    """Columns whose rooms are `symbols`, with as few and as late jumps off the paths as can be.

    It passes the burning elite if, and only if, `burning_row` is that elite's row.
    """
    rooms = {(x, y): (symbol, exits) for x, y, symbol, exits in plan["map"]}
    burning = plan["burning_elite"] or {}
    routes: list[tuple[int, list[int]]] = [(0, [])]
    for y, wanted in enumerate(symbols):
        extended = []
        for x in (x for (x, row), (symbol, _) in rooms.items() if row == y and symbol == wanted):
            burns = (x, y) == (burning.get("x"), burning.get("y"))
            cost, route = min(
                (cost + (JUMP_COST - y) * (y > 0 and x not in rooms[route[-1], y - 1][1]), route)
                for cost, route in routes
            )
            extended.append((cost + (burns != (y == burning_row)), [*route, x]))
        if not extended:
            return None
        routes = extended
    return min(routes)[1]
