"""Checks a stored picture, which may be anyone's, against what a painter can afford to draw."""

from __future__ import annotations

import struct
from typing import Annotated, Any

from msgspec import Meta, Struct

from envs.pictures.scene import Align, Picture, Style
from envs.structs import convert

MAX_SIDE_LENGTH = 2048
MAX_COORDINATE = 2 * MAX_SIDE_LENGTH
MAX_SHAPES, MAX_POINTS = 20_000, 1024
#: A PNG file's signature and the start of its header, which its width and height follow.
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
#: Effort is counted in filled pixels. These are the cost of any shape, and of a letter's pixel.
CALL_EFFORT, LETTER_EFFORT = 2_000, 20

COLOUR = "#[0-9a-fA-F]{6}([0-9a-fA-F]{2})?"
Colour = Annotated[str, Meta(pattern=rf"^{COLOUR}\Z")]
Paint = Annotated[str, Meta(pattern=rf"^({COLOUR})?\Z")]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE_LENGTH)]
ImageSide = Annotated[float, Meta(ge=1, le=MAX_SIDE_LENGTH)]
Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Length = Annotated[float, Meta(ge=0, le=MAX_COORDINATE)]
Thickness = Annotated[float, Meta(ge=0, le=64)]


class _Shape(Struct, array_like=True, forbid_unknown_fields=True, tag=str.lower):
    """Each has an `effort()`: roughly, the pixels that painting it touches."""


class Rect(_Shape):
    x: Coordinate
    y: Coordinate
    width: Length
    height: Length
    radius: Length
    fill: Paint
    stroke: Paint
    thickness: Thickness

    def effort(self) -> float:
        area = (self.width + self.thickness) * (self.height + self.thickness)
        return CALL_EFFORT + area + self.radius**2


class Circle(_Shape):
    x: Coordinate
    y: Coordinate
    radius: Length
    fill: Paint
    stroke: Paint
    thickness: Thickness

    def effort(self) -> float:
        return CALL_EFFORT + (2 * self.radius + self.thickness) ** 2


class _Path(_Shape):
    points: Annotated[list[Coordinate], Meta(min_length=4, max_length=2 * MAX_POINTS)]

    def __post_init__(self) -> None:
        if len(self.points) % 2:
            raise ValueError("a point lacks its y")

    def path_effort(self, thickness: float, is_filled: bool) -> float:
        points = self.points
        width, height = (max(along) - min(along) for along in (points[::2], points[1::2]))
        edge = (thickness + 1) * (width + height + thickness) + CALL_EFFORT / 4
        inside = (width + len(points) ** 2) * height if is_filled else 0
        return CALL_EFFORT + inside + edge * len(points) / 2


class Line(_Path):
    stroke: Paint
    thickness: Thickness

    def effort(self) -> float:
        return self.path_effort(self.thickness, is_filled=False)


class Polygon(_Path):
    fill: Paint
    stroke: Paint
    thickness: Thickness

    def effort(self) -> float:
        return self.path_effort(self.thickness, is_filled=True)


class Text(_Shape):
    x: Coordinate
    y: Coordinate
    text: Annotated[str, Meta(min_length=1, max_length=256)]
    size: Annotated[float, Meta(ge=1, le=72)]
    fill: Paint
    align: Align
    fit: Length
    style: Style

    @property
    def area(self) -> float:
        return len(self.text) * self.size**2

    def effort(self) -> float:
        return CALL_EFFORT * len(self.text) + LETTER_EFFORT * self.area


class Image(_Shape):
    x: Coordinate
    y: Coordinate
    width: ImageSide
    height: ImageSide
    png: Annotated[bytes, Meta(min_length=len(PNG_START) + 8)]

    def __post_init__(self) -> None:
        sides = struct.unpack_from(">II", self.png, len(PNG_START))
        if not (self.png.startswith(PNG_START) and 0 < min(sides) <= max(sides) <= MAX_SIDE_LENGTH):
            raise ValueError(f"an image is not a PNG of at most {MAX_SIDE_LENGTH} pixels a side")

    def effort(self) -> float:
        return 2 * MAX_SIDE_LENGTH**2  # It is decoded, and then scaled.


Shape = Rect | Circle | Line | Polygon | Text | Image


class _Stored(Struct):
    width: Side
    height: Side
    background: Colour
    shapes: Annotated[list[Shape], Meta(max_length=MAX_SHAPES)]


def read_picture(record: Any, source: object) -> Picture:
    """The inverse of `Picture.as_json`. It raises `Damaged`."""
    stored = convert(record, _Stored, source)
    return Picture(stored.width, stored.height, stored.background, record["shapes"])
