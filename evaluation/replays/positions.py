"""What a replay keeps of a batch's one slot: each position, and how the game ended."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.batch import Batch
from envs.errors import SparringError
from envs.pictures import Picture
from envs.pictures.plain import text_picture
from evaluation.replays.schema import Ending, Step, fit_name

MAX_STATS = 64
#: The numbers of an observation that are shown where an env draws nothing.
SHOWN_NUMBERS = 200


def position_of(batch: Batch) -> Step:
    out = batch.buffers
    acting, seen = out.acting[0], 0
    for array in out.observations.values():
        seen = zlib.crc32(array[0, acting].tobytes(), seen)
    legal = zlib.crc32(out.masks[0, acting].tobytes(), zlib.crc32(acting.tobytes()))
    return Step(seen, legal, _figures(out.rewards[0]) if out.rewards[0].any() else [])


def picture_of(batch: Batch, you: int | None = None) -> Picture:
    """For an env that draws nothing: why, and the observation of the seat that is to move."""
    try:
        return batch.picture(0, you)
    except SparringError as error:
        return text_picture(f"{error}\n\n{observation_text(batch)}")


def observation_text(batch: Batch) -> str:
    seat = int(batch.buffers.acting[0].argmax())
    arrays = (
        f"{name}:\n{np.array2string(array[0, seat], 80, 3, True, threshold=SHOWN_NUMBERS)}"
        for name, array in batch.buffers.observations.items()
    )
    return "\n".join([f"Seat {seat} sees", *arrays])


def ending_of(batch: Batch, returns: np.ndarray, players: Sequence[str]) -> Ending:
    spec, out = batch.spec, batch.buffers
    is_over = bool(out.ended[0] and out.game_over[0])
    state: Any = "stopped" if not is_over else "finished" if out.terminated[0] else "truncated"
    outcomes = (np.sign(out.outcomes[0]) * is_over).tolist()
    figures = zip(spec.stats[:MAX_STATS], _figures(out.stats[0]), strict=False)
    stats = {
        fit_name(name): fit_name(spec.label(name, figure)) if name in spec.labels else figure
        for name, figure in figures
    }
    summary = _summary(state, outcomes, players)
    if out.failed[0]:
        summary = f"A fault in the env cut the game short: {batch.failure(0)}"
    return Ending(state, outcomes, _figures(returns), fit_name(summary), stats)


def _summary(state: str, outcomes: list[int], players: Sequence[str]) -> str:
    if state == "stopped":
        return "The game was stopped before its end."
    if len(players) == 1 and outcomes[0]:
        return f"{players[0]} {'won' if outcomes[0] > 0 else 'lost'}."
    if winners := [f"{players[seat]} (seat {seat})" for seat, o in enumerate(outcomes) if o > 0]:
        return f"{' and '.join(winners)} won."
    if state == "truncated":
        return "The game reached its cap on decisions."
    return "The game ended." if len(players) == 1 else "Nobody won."


def _figures(array: np.ndarray) -> list[float]:
    """With the fewest digits that give a float32 back."""
    figures = (float(str(number)) for number in array.astype(np.float32))
    return [figure if math.isfinite(figure) else 0.0 for figure in figures]
