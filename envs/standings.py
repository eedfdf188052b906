"""What the stories of games between seats share: who is ahead, and standings in words."""

from __future__ import annotations

from collections.abc import Sequence

from envs.pictures.parts import seat_name
from envs.story import Facts, Moment

#: A lead counts once it is this many times the next seat's figure.
CLEAR_LEAD = 1.1


class Lead:
    """Notes when the lead changes hands. A close race would otherwise be full of such moments.

    Args:
        what: What the figures are of, such as "ships".
        margin: The least lead that counts.
    """

    def __init__(self, what: str, margin: float) -> None:
        self._what, self._margin, self._seat = what, margin, -1

    def moments(self, figures: Sequence[float]) -> list[Moment]:
        *_, second, first = sorted(figures)
        seat = figures.index(first)
        if seat == self._seat or first < max(CLEAR_LEAD * second, second + self._margin):
            return []
        self._seat = seat
        return [Moment(f"{seat_name(seat)} takes the lead in {self._what}", seat)]


class Milestones:
    """A chapter every so many turns and at the end, each with the standings as it starts.

    Args:
        ranked_by: The column that says who is ahead, if one does.
    """

    def __init__(self, every: int, ranked_by: str = "", unit: str = "turn") -> None:
        self._every, self._ranked_by, self._unit, self._next = every, ranked_by, unit, 0

    def chapters(
        self, turn: int, is_over: bool, columns: dict[str, Sequence[float]]
    ) -> dict[str, Facts]:
        """Each of the `columns` has a figure for each seat."""
        if turn < self._next and not is_over:
            return {}
        self._next = turn - turn % self._every + self._every
        cells = {"Ahead": ahead(columns[self._ranked_by])} if self._ranked_by else {}
        cells |= {name: side_by_side(figures) for name, figures in columns.items()}
        return {"The end" if is_over else f"From {self._unit} {turn}": cells}


def leaders(figures: Sequence[float]) -> list[int]:
    return [seat for seat, figure in enumerate(figures) if figure == max(figures)]


def ahead(figures: Sequence[float]) -> str:
    first, *others = leaders(figures)
    return "Level" if others else seat_name(first)


def side_by_side(figures: Sequence[float]) -> str:
    """In the order of the seats."""
    return " / ".join(f"{figure:,.0f}" for figure in figures)


def ranking(figures: Sequence[float], most: int = 5) -> str:
    """As in "143 for Seat 1 and 97 for Seat 0", with as many decimals as tell the top two apart."""
    seats = sorted(range(len(figures)), key=lambda seat: -figures[seat])[:most]
    first, second = (figures[seat] for seat in seats[:2])
    digits = next((n for n in range(4) if round(first, n) != round(second, n)), 0)
    return listed([f"{figures[seat]:,.{digits}f} for {seat_name(seat)}" for seat in seats])


def listed(words: Sequence[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last
