"""A replay as a GIF, with each step's moves written under its picture."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from PIL import Image

from envs.errors import SparringError, one_line
from envs.pictures import Picture
from envs.pictures.palette import BLUE, INK, MUTED, PANEL, RULE
from evaluation.progress import progress_bar
from evaluation.replays.schema import Ending, Header, Move, Step, fit_name

#: A longer game shows every so many steps. Pillow holds all the frames at once, a byte a pixel.
MAX_FRAMES, MAX_PIXELS = 300, 200_000_000
MAX_SECONDS = 90
#: Browsers slow down any frame that is shorter than `MIN_FRAME_MS`.
MIN_FRAME_MS, LAST_FRAME_MS, GIF_TICK_MS = 20, 2500, 10
PALETTE_FRAMES, COLOURS = 8, 255
MIN_WIDTH, MARGIN, LINE, TEXT_SIZE, PROGRESS = 480, 12, 20, 14, 3
MAX_MOVES, MAX_CAPTION_LENGTH = 2, 110


class Replay(Protocol):
    """What a GIF needs of `replay.Replay`, which imports this module."""

    header: Header
    ending: Ending | None

    def __len__(self) -> int: ...
    def __getitem__(self, step: int) -> Step: ...
    def picture(self, step: int) -> Picture: ...


def animate(replay: Replay) -> bytes:
    first = replay.picture(0)
    size = max(first.width, MIN_WIDTH), first.height
    most = min(MAX_FRAMES, MAX_PIXELS // (size[0] * size[1]))
    stride, last = -(-len(replay) // most), len(replay) - 1
    steps = [*range(0, last, stride), last]
    step_ms = min(1000 / replay.header.pace, 1000 * MAX_SECONDS / len(replay))
    frame_ms = max(round(stride * step_ms / GIF_TICK_MS) * GIF_TICK_MS, MIN_FRAME_MS)
    frames, file = _frames(replay, steps, size), io.BytesIO()
    durations = [frame_ms] * (len(steps) - 1) + [LAST_FRAME_MS]
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return file.getvalue()


def _frames(replay: Replay, steps: list[int], size: tuple[int, int]) -> Iterator[Image.Image]:
    """With one palette, so that colours hold still and a frame stores only what has changed."""
    places = np.linspace(0, len(steps) - 1, PALETTE_FRAMES).astype(int)
    samples = {steps[place]: _frame(replay, steps[place], size) for place in places}
    sheet = Image.fromarray(np.concatenate([*samples.values()]))
    palette = sheet.quantize(COLOURS, Image.Quantize.FASTOCTREE)
    with progress_bar(len(steps), label="Drawing the GIF", unit="frames") as advance:
        for step in steps:
            frame = samples[step] if step in samples else _frame(replay, step, size)
            yield Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            advance(1)


def _frame(replay: Replay, step: int, size: tuple[int, int]) -> np.ndarray:
    picture = replay.picture(step)
    try:
        painted = Image.fromarray(picture.pixels())
    # Pillow has many ways to refuse a damaged PNG.
    except Exception as error:
        raise SparringError(
            f"The replay's picture at step {step} is damaged ({one_line(error)}). Record it again."
        ) from None
    painted.thumbnail(size)
    frame = Image.new("RGB", size, picture.background[: len("#rrggbb")])
    frame.paste(painted, ((size[0] - painted.width) // 2, (size[1] - painted.height) // 2))
    return np.concatenate([np.asarray(frame), _caption(replay, step, size[0]).pixels()])


def _caption(replay: Replay, step: int, width: int) -> Picture:
    last, lines = len(replay) - 1, min(len(replay.header.players), MAX_MOVES)
    caption = Picture(width, LINE * lines + MARGIN + PROGRESS, PANEL)
    caption.rect(0, 0, width, PROGRESS, RULE)
    caption.rect(0, 0, width * step / max(last, 1), PROGRESS, BLUE)
    top, count = PROGRESS + (MARGIN + LINE) / 2, f"{step} / {last}"
    caption.text(width - MARGIN, top, count, TEXT_SIZE, MUTED, "right")
    room = width - 3 * MARGIN - TEXT_SIZE * len(f"{last} / {last}") * 0.6
    # A policy's moves come first, since they are what people watch for.
    moves = sorted(replay[step].moves, key=lambda move: not move.top)[:lines]
    texts = [(_move_text(replay, move), replay.header.side(move.seat).colour) for move in moves]
    if step == last and replay.ending:
        ending = replay.ending
        parts = [ending.summary, ending.reason] if lines > 1 else [str(ending)]
        texts = [(part, INK) for part in parts]
    for line, (text, colour) in enumerate(texts):
        words = fit_name(text)
        words = words if len(words) <= MAX_CAPTION_LENGTH else f"{words[:MAX_CAPTION_LENGTH]}..."
        caption.text(MARGIN, top + LINE * line, words, TEXT_SIZE, colour, fit=room)
    return caption


def _move_text(replay: Replay, move: Move) -> str:
    figures = [f"{move.top[move.pick][1]:.0%}"] if move.pick < len(move.top) else []
    if move.win_chance is not None:
        figures.append(f"{move.win_chance:.0%} to win")
    elif move.value is not None:
        figures.append(f"value {move.value:.2f}")
    said = f" ({', '.join(figures)})" if figures else ""
    return f"{replay.header.players[move.seat]}{said}: {move.name}"
