"""A field of play drawn in characters, for a game's `render`."""

from __future__ import annotations


class TextMap:
    def __init__(self, columns: int, rows: int) -> None:
        self._cells = [[" "] * columns for _ in range(rows)]

    def put(self, column: float, row: float, label: str) -> None:
        """Centres `label` there, or as near as the edges allow. Row 0 is the top."""
        cells = self._cells[min(max(int(row), 0), len(self._cells) - 1)]
        first = min(max(int(column) - len(label) // 2, 0), len(cells) - len(label))
        cells[first : first + len(label)] = label

    def framed(self) -> list[str]:
        edge = f"+{'-' * len(self._cells[0])}+"
        return [edge, *(f"|{''.join(row)}|" for row in self._cells), edge]
