"""Draws a picture with Pillow: large, and then shrunk, since Pillow has no antialiasing."""

from __future__ import annotations

import base64
import io
import math
import unicodedata
from functools import lru_cache
from typing import Any, cast

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from envs.errors import SparringError
from envs.pictures.palette import MONO_WIDTH

SCALE = 3
ALIGNS = {"left": 0.0, "center": 0.5, "right": 1.0}
#: As shares of the text's size: a line's height, its middle above the baseline, and bold's outline.
LINE_HEIGHT, MIDDLE, BOLD = 1.5, 0.35, 0.022
#: The largest text that is cached, in letters times their size squared.
MAX_CACHED = 8000
#: What Pillow's font has beyond ASCII.
OTHER_LETTERS = "·…°"
#: What is drawn for a character that the font lacks, by a word in its Unicode name.
STAND_INS = {
    " AND ": "+",
    "HORIZONTAL": "-",
    "VERTICAL": "|",
    "DASH": "-",
    "QUOTATION": "'",
    "MULTIPLICATION": "x",
    "WHITE": "o",
    "BLACK": "#",
    "BLOCK": "#",
}


def paint(size: tuple[int, int], background: str, shapes: list[list[Any]]) -> np.ndarray:
    if len(shapes) == 1 and shapes[0][:5] == ["image", 0, 0, *size]:
        return np.array(_decode_png(shapes[0][-1]).resize(size))
    image = Image.new("RGB", (size[0] * SCALE, size[1] * SCALE), background[:7])
    draw = ImageDraw.Draw(image, "RGBA")
    for shape in shapes:
        match shape:
            case ["text", *_]:
                _text(draw, shape)
            case ["rect", x, y, width, height, radius, fill, stroke, thickness]:
                if fill:
                    draw.rounded_rectangle(_box(x, y, width, height), radius * SCALE, fill)
                if stroke:
                    box, outer = _box(x, y, width, height, thickness / 2), radius + thickness / 2
                    draw.rounded_rectangle(box, outer * SCALE, None, stroke, _width(thickness))
            case ["circle", x, y, radius, fill, stroke, thickness]:
                if fill:
                    draw.ellipse(_box(x, y, 0, 0, radius), fill)
                if stroke:
                    box = _box(x, y, 0, 0, radius + thickness / 2)
                    draw.ellipse(box, None, stroke, _width(thickness))
            case ["line", points, stroke, thickness]:
                _line(draw, points, stroke, thickness)
            case ["polygon", points, fill, stroke, thickness]:
                if fill:
                    draw.polygon([number * SCALE for number in points], fill)
                _line(draw, [*points, *points[:2]], stroke, thickness)
            case ["image", x, y, width, height, png]:
                left, top, right, bottom = _box(x, y, width, height)
                scaled = _decode_png(png).resize((right - left + 1, bottom - top + 1))
                image.paste(scaled, (left, top))
            case _:
                raise SparringError(f"{shape!r:.100} is not a shape. Draw with Picture's methods.")
    return np.array(image.reduce(SCALE))


def encode_png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def _decode_png(png: str) -> Image.Image:
    try:
        return Image.open(io.BytesIO(base64.b64decode(png)), formats=["PNG"]).convert("RGB")
    except (OSError, SyntaxError, ValueError):
        raise SparringError("A picture holds a damaged image. Record the game again.") from None


def _line(draw: ImageDraw.ImageDraw, points: list[float], stroke: str, thickness: float) -> None:
    if not stroke:
        return
    draw.line([number * SCALE for number in points], stroke, _width(thickness))
    # A translucent join would be drawn twice, and show as a spot.
    if len(stroke) == len("#rrggbb"):
        for x, y in zip(points[::2], points[1::2], strict=True):
            draw.ellipse(_box(x, y, 0, 0, thickness / 2), stroke)


def _text(draw: ImageDraw.ImageDraw, shape: list[Any]) -> None:
    _, x, y, text, size, fill, align, fit, style = shape
    if not fill:
        return
    # Pillow's font is proportional, so `mono` is drawn a letter at a time, each in its own cell.
    cell = min(MONO_WIDTH * size, fit / len(text) or math.inf) if style == "mono" else 0
    for at, part in enumerate(text if cell else [text]):
        if part == " ":
            continue
        text_mask = _cached_text_mask if len(part) * size**2 <= MAX_CACHED else _text_mask
        mask = text_mask(part, size * SCALE, style == "bold", round((cell or fit) * SCALE))
        if cell:
            left = (x + (at + 0.5 - ALIGNS[align] * len(text)) * cell) * SCALE - mask.width / 2
        else:
            left = x * SCALE - ALIGNS[align] * mask.width
        draw.bitmap((round(left), round(y * SCALE - mask.height / 2)), mask, fill)


def _box(x: float, y: float, width: float, height: float, margin: float = 0) -> list[int]:
    """Pillow's box, which includes its last row and column."""
    left, top = round((x - margin) * SCALE), round((y - margin) * SCALE)
    right, bottom = (round((edge + margin) * SCALE) - 1 for edge in (x + width, y + height))
    return [left, top, max(left, right), max(top, bottom)]


def _width(thickness: float) -> int:
    return max(round(thickness * SCALE), 1)


@lru_cache(maxsize=64)
def _font(size: float) -> ImageFont.FreeTypeFont:
    return cast(ImageFont.FreeTypeFont, ImageFont.load_default(max(size, 1)))


def _text_mask(text: str, size: float, bold: bool, fit: int) -> Image.Image:
    """The text's coverage, with its middle at half the height."""
    font, outline, text = _font(size), BOLD * size * bold, "".join(map(_drawable, text))
    width, height = math.ceil(font.getlength(text) + 2 * outline), math.ceil(LINE_HEIGHT * size)
    mask = Image.new("L", (max(width, 1), max(height, 1)))
    baseline = height / 2 + MIDDLE * size
    ImageDraw.Draw(mask).text((outline, baseline), text, 255, font, "ls", stroke_width=outline)
    return mask.resize((fit, mask.height)) if 0 < fit < width else mask


_cached_text_mask = lru_cache(maxsize=1024)(_text_mask)


def _drawable(letter: str) -> str:
    if " " <= letter <= "~" or letter in OTHER_LETTERS:
        return letter
    if " " <= (plain := unicodedata.normalize("NFKD", letter)[0]) <= "~":
        return plain
    name = unicodedata.name(letter, "")
    return next((instead for word, instead in STAND_INS.items() if word in name), "?")
