"""The layout of an observation and of an action. native/orbit/env/observation.h names the parts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from _sparring_native.orbit import env as native
from gymnasium import spaces

from envs.errors import SparringError, unknown

PLANETS, CHOICES = native.MAX_PLANETS, native.MAX_CHOICES
SIZES = tuple(native.sizes())
HOLD = 0
#: The values of one planet's component: hold, and then each target's sizes.
ORDERS = 1 + PLANETS * len(SIZES)


@dataclass(frozen=True)
class Block:
    """Rows of whole-number facts, and then signals of about -1 to 1 in thousandths."""

    start: int
    rows: int
    #: Each column's meaning, by its name.
    facts: dict[str, str]
    signals: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return [*self.facts, *self.signals]

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.rows * len(self.columns))


def _blocks() -> dict[str, Block]:
    blocks, start, fields = {}, 0, native.fields()
    for name, rows in (("game", 1), ("planets", PLANETS), ("choices", CHOICES)):
        facts, signals = fields[name]
        blocks[name] = Block(start, rows, dict(facts), dict(signals))
        start = blocks[name].span.stop
    return blocks


BLOCKS = _blocks()
FEATURES = BLOCKS["choices"].span.stop


def observation_space() -> spaces.Box:
    limits = np.iinfo(np.int16)
    return spaces.Box(limits.min, limits.max, (FEATURES,), np.int16)


def action_space() -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([ORDERS] * PLANETS)


def decode_observation(observation: np.ndarray) -> dict[str, np.ndarray]:
    """`game`, `planets` and `choices` as record arrays: `seen["planets"]["garrison"]`.

    It takes one observation or an array of them, whose leading axes it keeps.
    """
    array = np.asarray(observation)
    if array.shape[-1:] != (FEATURES,) or array.dtype != np.int16:
        raise SparringError(
            f"The observation is {array.dtype}{list(array.shape)}. Pass Orbit Wars' own, which is "
            f"int16[{FEATURES}]."
        )
    seen = {}
    for name, block in BLOCKS.items():
        record = np.dtype([(column, np.int16) for column in block.columns])
        seen[name] = np.ascontiguousarray(array[..., block.span]).view(record)
    return seen | {"game": seen["game"][..., 0]}


def order(target: int, size: str = "all") -> int:
    """The value of a planet's component that sends `size` to the planet in row `target`."""
    if size not in SIZES:
        raise unknown("size", size, SIZES)
    if target not in range(PLANETS):
        raise SparringError(f"There is no planet {target!r}. Use a row from 0 to {PLANETS - 1}.")
    return 1 + int(target) * len(SIZES) + SIZES.index(size)
