"""The story of a game of Connect Four, for its replays."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from envs.pictures import Picture
from envs.pictures.palette import BACKGROUND, INK, MUTED, PANEL, faded, seat_colour
from envs.pictures.parts import seat_name, seats_panel, verdict
from envs.standings import Milestones, listed
from envs.story import Beat, Moment, Teller

ROWS, COLUMNS, CELL, MARGIN = 6, 7, 80, 20
#: By the step from one cell of a line to the next, in rows down and columns right.
WAYS = {(0, 1): "across", (1, 0): "upwards", (1, 1): "diagonally", (1, -1): "diagonally"}
#: A row, from the top, and a column.
Cell = tuple[int, int]
CELLS = [*product(range(ROWS), range(COLUMNS))]


class DuelTeller(Teller):
    batch: Any

    def __init__(self, batch: Any, players: Sequence[str], you: int | None) -> None:
        super().__init__(batch, players, you)
        lines = {
            frozenset((row + down * far, column + right * far) for far in range(batch.line)): words
            for (row, column), ((down, right), words) in product(CELLS, WAYS.items())
        }
        self._lines = {line: words for line, words in lines.items() if line <= {*CELLS}}
        self._milestones = Milestones(6, unit="disc")
        #: By seat: the columns in which it would win at once.
        self._wins: list[list[int]] = [[], []]

    def beat(self) -> Beat:
        self._discs = [{cell for cell in CELLS if own[cell]} for own in self.batch.seen_by(0, 0)]
        played, is_over = sum(map(len, self._discs)), self.batch.buffers.ended[0]
        #: By seat: for each line that it can still make, the cells that it lacks.
        needs = [
            [line - own for line in self._lines if line.isdisjoint(other)]
            for own, other in (self._discs, self._discs[::-1])
        ]
        threats = [{cell for cells in each if len(cells) == 1 for cell in cells} for each in needs]
        before = self._wins
        self._wins = [
            sorted(column for row, column in cells if row == self._top(column) and not is_over)
            for cells in threats
        ]
        charts: dict[str, Any] = {
            "Lines still open": [*map(len, needs)],
            "Cells that would win": [*map(len, threats)],
        }
        return Beat(
            facts={"Discs": f"{played} of {len(CELLS)}"},
            seats=[
                {"Can win at once": f"in {_columns(wins)}" if wins else "no"} for wins in self._wins
            ],
            charts=charts,
            chapters=self._milestones.chapters(played, is_over, charts),
            moments=[] if is_over else [*self._events(before, mover=(played + 1) % 2)],
        )

    def _top(self, column: int) -> int:
        """The row on which a disc would land."""
        return ROWS - 1 - sum(cell[1] == column for own in self._discs for cell in own)

    def _events(self, before: list[list[int]], mover: int) -> Iterator[Moment]:
        name, wins, other = seat_name(mover), self._wins, 1 - mover
        if before[mover]:
            yield Moment(f"{name} misses a win in {_columns(before[mover])}", mover)
        elif wins[other] and len(before[other]) < 2:
            yield Moment(f"{name} leaves a win open in {_columns(wins[other])}", mover)
        elif wins[mover]:
            yield Moment(f"{name} threatens {_columns(wins[mover])}", mover)

    def _made(self) -> list[frozenset[Cell]]:
        return [line for line in self._lines if any(line <= own for own in self._discs)]

    def picture(self, actions: Mapping[int, np.ndarray]) -> Picture:
        picture, radius = Picture(height=(ROWS + 1) * CELL), 0.42 * CELL
        picture.rect(
            MARGIN - 6, CELL / 2 - 6, COLUMNS * CELL + 12, ROWS * CELL + 12, PANEL, radius=14
        )
        for cell in CELLS:
            picture.circle(*_middle(cell), radius, BACKGROUND)
        for column in range(COLUMNS):
            picture.text(*_middle((ROWS - 0.25, column)), column + 1, 20, MUTED, "center")
        for seat, own in enumerate(self._discs):
            for cell in sorted(own):
                picture.circle(*_middle(cell), radius, seat_colour(seat))
        for seat, action in actions.items():
            column = int(action[0])
            landing = _middle((self._top(column), column))
            picture.circle(*landing, radius, faded(seat_colour(seat), 0.35), INK, 3)
        for line in self._made():
            picture.line([_middle(min(line)), _middle(max(line))], INK, 8)
        title = f"Discs played: {sum(map(len, self._discs))}"
        seats_panel(picture, title, [[], []], self.you, verdict(self.batch.buffers, 0))
        return picture

    def reason(self) -> str:
        played = sum(map(len, self._discs))
        for line in self._made():
            columns = _columns(sorted({column for _, column in line}))
            return f"Disc {played} made a line of {len(line)} {self._lines[line]}, in {columns}."
        full = "The board filled up" if played == len(CELLS) else f"It stopped after {played} discs"
        return f"{full} with no line of {self.batch.line}."


def _middle(cell: tuple[float, float]) -> tuple[float, float]:
    return MARGIN + (cell[1] + 0.5) * CELL, (cell[0] + 1) * CELL


def _columns(columns: Sequence[int]) -> str:
    numbers = [str(column + 1) for column in columns]
    return f"column{'s' * (len(numbers) > 1)} {listed(numbers)}" if numbers else ""
