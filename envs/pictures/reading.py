"""A picture from JSON that may be a stranger's, held to what any painter can afford to draw."""

from __future__ import annotations

import base64
import binascii
import re
import struct
from collections.abc import Callable
from typing import Any

from envs.pictures.scene import Picture
from envs.stored import Damaged, expect

MAX_SIDE_LENGTH = 2048
FARTHEST = 2 * MAX_SIDE_LENGTH
MAX_SHAPES, MAX_POINTS = 20_000, 1024
MAX_TEXT, MAX_TEXT_LENGTH, THICKEST = 72, 256, 64
COLOUR = re.compile(r"#[0-9a-fA-F]{6}([0-9a-fA-F]{2})?")
#: A PNG file's signature and the start of its header, which its width and height follow.
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
Test = Callable[[Any], bool]


def _between(lowest: float, highest: float) -> Test:
    return lambda value: type(value) in (int, float) and lowest <= value <= highest


_is_place, _is_length = _between(-FARTHEST, FARTHEST), _between(0, FARTHEST)
_is_thickness, _is_image_side = _between(0, THICKEST), _between(1, MAX_SIDE_LENGTH)


def _is_side(value: Any) -> bool:
    return type(value) is int and _is_image_side(value)


def _is_colour(value: Any) -> bool:
    return isinstance(value, str) and bool(COLOUR.fullmatch(value))


def _is_paint(value: Any) -> bool:
    return value == "" or _is_colour(value)


def _is_path(value: Any) -> bool:
    is_pairs = isinstance(value, list) and len(value) in range(4, 2 * MAX_POINTS + 1, 2)
    return is_pairs and all(map(_is_place, value))


def _is_png(value: Any) -> bool:
    try:
        file = base64.b64decode(value, validate=True)
        sides = struct.unpack_from(">II", file, len(PNG_START))
    except (binascii.Error, struct.error, TypeError, ValueError):
        return False
    return file.startswith(PNG_START) and all(map(_is_side, sides))


FIELDS: dict[str, tuple[Test, ...]] = {
    "rect": (*[_is_place] * 2, *[_is_length] * 3, _is_paint, _is_paint, _is_thickness),
    "circle": (_is_place, _is_place, _is_length, _is_paint, _is_paint, _is_thickness),
    "line": (_is_path, _is_paint, _is_thickness),
    "polygon": (_is_path, _is_paint, _is_paint, _is_thickness),
    "text": (
        _is_place,
        _is_place,
        lambda text: isinstance(text, str) and 0 < len(text) <= MAX_TEXT_LENGTH,
        _between(1, MAX_TEXT),
        _is_paint,
        lambda align: align in ("left", "center", "right"),
        _is_length,
        lambda style: style in ("", "bold", "mono"),
    ),
    "image": (_is_place, _is_place, _is_image_side, _is_image_side, _is_png),
}


def is_shape(shape: Any) -> bool:
    if not (isinstance(shape, list) and shape and isinstance(shape[0], str)):
        return False
    tests = FIELDS.get(shape[0])
    if tests is None or len(tests) != len(shape) - 1:
        return False
    return all(test(field) for test, field in zip(tests, shape[1:], strict=True))


def read_picture(record: Any, source: object) -> Picture:
    """The inverse of `Picture.as_json`. It raises `Damaged`."""
    wanted = {"width": _is_side, "height": _is_side, "background": _is_colour, "shapes": list}
    expect(record, wanted, source)
    if len(record["shapes"]) > MAX_SHAPES:
        raise Damaged(f"{source} has a picture of over {MAX_SHAPES:,} shapes")
    if not all(map(is_shape, record["shapes"])):
        raise Damaged(f"{source} has a shape that cannot be drawn")
    return Picture(**{key: record[key] for key in wanted})
