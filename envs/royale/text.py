"""A battle as text."""

from __future__ import annotations

from collections import defaultdict

from envs.royale.battle import SEAT_NAMES, Battle, Side, Unit
from envs.royale.engine import water_tiles
from envs.royale.schema import COLUMNS, ROWS

LEGEND = "Blue's units are in capitals and red's are not. # king  + tower  * spell  ~ river"


def describe(battle: Battle, seat: int = 0, first_number: int = 0) -> str:
    """With `seat` at the bottom, so that the rows and columns are those of its actions."""
    near, far = (_side(SEAT_NAMES[each], battle.sides[each]) for each in (seat, 1 - seat))
    columns = " ".join(str((first_number + column) % 10) for column in range(COLUMNS))
    arena = [*_arena(battle, seat, first_number), f"   {columns}"]
    return "\n".join([battle.status, far, *arena, near, LEGEND])


def _side(name: str, side: Side) -> str:
    line = f"{name}: crowns {side.crowns}"
    if side.hand is None:
        return line
    hand = ", ".join(
        f"{side.name_of(card)} ({max(cost, 0)})" if card else "-" for card, cost in side.hand
    )
    following = side.next_card.name if side.next_card else "-"
    abilities = "".join(f", ability of {card.name} ({cost})" for card, cost in side.abilities)
    return f"{line}, elixir {side.elixir:.1f}, hand {hand}, next {following}{abilities}"


def _arena(battle: Battle, seat: int, first_number: int) -> list[str]:
    cells = [["~" if wet else "." for wet in row] for row in water_tiles()]
    notes: dict[int, list[str]] = defaultdict(list)
    for unit in sorted(battle.units, key=lambda each: -each.x if seat else each.x):
        row, column = _tile(unit.x, unit.y, seat)
        cells[row][column] = _mark(unit)
        name = unit.form + unit.card.name if unit.card else f"{unit.kind} tower"
        notes[row].append(f"{_cased(name, unit.seat)} {unit.hitpoints}")
    for spell in battle.spells:
        row, column = _tile(spell.x, spell.y, seat)
        cells[row][column] = "*"
    return [
        f"{first_number + row:2} {' '.join(cells[row])}  {', '.join(notes[row])}".rstrip()
        for row in reversed(range(ROWS))
    ]


def _tile(x: float, y: float, seat: int) -> tuple[int, int]:
    if seat:
        x, y = COLUMNS - x, ROWS - y
    return min(max(int(y), 0), ROWS - 1), min(max(int(x), 0), COLUMNS - 1)


def _mark(unit: Unit) -> str:
    if unit.card is None:
        return "#" if unit.kind == "king" else "+"
    return _cased(unit.card.name.removeprefix("The ")[0], unit.seat)


def _cased(name: str, seat: int) -> str:
    return name.lower() if seat else name.upper()
