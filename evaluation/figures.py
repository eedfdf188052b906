"""A Matplotlib figure that needs no pyplot, and that a notebook shows all the same."""

from __future__ import annotations

import io

from matplotlib.figure import Figure


class ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()
