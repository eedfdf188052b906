"""A picture as plain data.

Lengths are in pixels, from the top left. A shape is a list, and later shapes cover earlier ones:

    ["rect", x, y, width, height, radius, fill, stroke, thickness]
    ["circle", x, y, radius, fill, stroke, thickness]
    ["line", [x, y, x, y, ...], stroke, thickness]
    ["polygon", [x, y, x, y, ...], fill, stroke, thickness]
    ["text", x, y, text, size, fill, align, fit, style]
    ["image", x, y, width, height, png]

A colour is `#rrggbb`, `#rrggbbaa`, or "" for none. A stroke is centred on its edge, and has round
joins and ends. Text is one line, whose middle is at `y` and whose `align` (left, center or right)
is at `x`. If `fit` is not 0, text that is wider is squeezed to it, as a canvas's `maxWidth` does.
Its `style` is "", "bold", or "mono", in which each character is `MONO_WIDTH * size` wide. `png`
is in base 64.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from envs.pictures.palette import BACKGROUND, INK

if TYPE_CHECKING:
    import numpy as np

WIDTH, HEIGHT = 800, 600
Point = tuple[float, float]
Align = Literal["left", "center", "right"]
Style = Literal["", "bold", "mono"]


@dataclass
class Picture:
    """An env's pictures all have one size, with even sides, as video encoders require."""

    width: int = WIDTH
    height: int = HEIGHT
    background: str = BACKGROUND
    shapes: list[list[Any]] = field(default_factory=list, repr=False)

    def rect(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str = "",
        stroke: str = "",
        thickness: float = 1,
        radius: float = 0,
    ) -> None:
        if width > 0 and height > 0:
            box = _short(x, y, width, height, min(radius, width / 2, height / 2))
            self.shapes.append(["rect", *box, fill, stroke, *_short(thickness)])

    def circle(
        self,
        x: float,
        y: float,
        radius: float,
        fill: str = "",
        stroke: str = "",
        thickness: float = 1,
    ) -> None:
        if radius > 0:
            self.shapes.append(["circle", *_short(x, y, radius), fill, stroke, *_short(thickness)])

    def line(self, points: Iterable[Point], stroke: str = INK, thickness: float = 1) -> None:
        if len(flat := _flat(points)) >= 4:
            self.shapes.append(["line", flat, stroke, *_short(thickness)])

    def polygon(
        self, points: Iterable[Point], fill: str = "", stroke: str = "", thickness: float = 1
    ) -> None:
        if len(flat := _flat(points)) >= 6:
            self.shapes.append(["polygon", flat, fill, stroke, *_short(thickness)])

    def text(
        self,
        x: float,
        y: float,
        text: object,
        size: float = 14,
        fill: str = INK,
        align: Align = "left",
        fit: float = 0,
        style: Style = "",
    ) -> None:
        """Pillow's font has little beyond ASCII, so keep to that."""
        if words := str(text):
            x, y, size, fit = _short(x, y, size, fit)
            self.shapes.append(["text", x, y, words, size, fill, align, fit, style])

    def as_json(self) -> dict[str, Any]:
        """Ready for `json.dumps`. `Picture(**that)` is this picture again."""
        return dict(vars(self))

    def pixels(self) -> np.ndarray:
        """uint8 [height, width, 3]."""
        from envs.pictures.painter import paint

        return paint((self.width, self.height), self.background, self.shapes)

    def png(self) -> bytes:
        from envs.pictures.painter import encode_png

        return encode_png(self.pixels())

    def _repr_png_(self) -> bytes:
        return self.png()


def _short(*numbers: float) -> list[float]:
    return list(map(_to_a_tenth, map(float, numbers)))


def _flat(points: Iterable[Point]) -> list[float]:
    return _short(*chain.from_iterable(points))


@lru_cache(maxsize=1 << 14)
def _to_a_tenth(number: float) -> float:
    """With no `.0`, so that the JSON is small. A game's pictures repeat most of their numbers."""
    count = round(10 * number)
    return count / 10 if count % 10 else count // 10
