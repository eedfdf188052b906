"""What a shape costs to paint, so that no replay can keep a painter busy for long."""

from __future__ import annotations

from typing import Any

from envs.pictures.reading import MAX_SIDE_LENGTH

#: What a call to the painter costs, however little it paints.
CALL = 2_000
#: A letter's pixel, beside a rectangle's.
LETTER = 20
#: A text's letters times their size squared. The painter keeps what it has lettered.
MAX_LETTERING = 100_000


def effort(shape: list[Any]) -> float:
    """In pixels, roughly, for a shape that `is_shape` accepts."""
    match shape:
        case ["rect", _, _, width, height, radius, *_, thickness]:
            return CALL + (width + thickness) * (height + thickness) + radius**2
        case ["circle", _, _, radius, *_, thickness]:
            return CALL + (2 * radius + thickness) ** 2
        case ["line" | "polygon" as kind, points, *_, thickness]:
            width, height = (max(along) - min(along) for along in (points[::2], points[1::2]))
            edge = (thickness + 1) * (width + height + thickness) + CALL / 4
            inside = (width + len(points) ** 2) * height if kind == "polygon" else 0
            return CALL + inside + edge * len(points) / 2
        case ["text", _, _, text, size, *_]:
            if (area := len(text) * size**2) > MAX_LETTERING:
                raise ValueError("a text is too large")
            return CALL * len(text) + LETTER * area
    return 2 * MAX_SIDE_LENGTH**2  # An image, which is decoded and then scaled.
