"""Pictures of what is already drawn: a game's text, or a frame from a user's own env."""

from __future__ import annotations

import base64
import re
import textwrap

import numpy as np

from envs.errors import SparringError
from envs.pictures.palette import MONO_WIDTH
from envs.pictures.scene import HEIGHT, WIDTH, Picture

MARGIN = 20
MIN_SIZE, MAX_SIZE, LINE_HEIGHT = 8, 36, 1.3
MAX_COLUMNS = int((WIDTH - 2 * MARGIN) / (MIN_SIZE * MONO_WIDTH))
MAX_LINES = int((HEIGHT - 2 * MARGIN) / (MIN_SIZE * LINE_HEIGHT))
#: Lines are wrapped at this length for as long as they then fit.
READABLE_COLUMNS = 100
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def text_picture(text: str) -> Picture:
    """The text in columns, as large as fits."""
    text = TERMINAL_CODE.sub("", text[: 4 * MAX_COLUMNS * MAX_LINES])
    if len(lines := _wrapped(text, READABLE_COLUMNS)) > MAX_LINES:
        lines = _wrapped(text, MAX_COLUMNS)
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 1 :] = ["..."]
    size = int(
        min(
            MAX_SIZE,
            (WIDTH - 2 * MARGIN) / (MONO_WIDTH * max(1, *map(len, lines))),
            (HEIGHT - 2 * MARGIN) / (LINE_HEIGHT * len(lines)),
        )
    )
    picture = Picture()
    for at, line in enumerate(lines):
        picture.text(MARGIN, MARGIN + (at + 0.5) * LINE_HEIGHT * size, line, size, style="mono")
    return picture


def frame_picture(frame: object) -> Picture:
    """An `rgb_array` frame, which the picture's `pixels` gives back unchanged."""
    from envs.pictures.painter import encode_png

    wanted = "Return uint8[height, width, 3]."
    if not isinstance(frame, np.ndarray):
        raise SparringError(f"The env's render gave a {type(frame).__name__}. {wanted}")
    if frame.shape[2:] != (3,) or frame.dtype != np.uint8 or not frame.size:
        raise SparringError(f"The env's render gave {frame.dtype}{list(frame.shape)}. {wanted}")
    height, width, _ = frame.shape
    png = base64.b64encode(encode_png(frame)).decode()
    return Picture(width, height, shapes=[["image", 0, 0, width, height, png]])


def _wrapped(text: str, columns: int) -> list[str]:
    lines = [line.rstrip() for line in text.expandtabs().splitlines() or [""]]
    return [
        part
        for line in lines
        for part in (textwrap.wrap(line, columns) if len(line) > columns else [line])
    ]
