"""The layouts of an observation, and the action. native/orbit/env/observation.h names the parts."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from _sparring_native.orbit import env as native
from gymnasium import spaces

from envs.errors import SparringError, unknown
from envs.layouts import same_spaces
from envs.spec import Spec

PLANETS = native.MAX_PLANETS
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


class Schema:
    """The observation of one layout."""

    def __init__(self, layout: native.Layout, choices: int) -> None:
        self.layout, self.features, fields = layout, 0, native.fields(layout)
        self.blocks: dict[str, Block] = {}
        for name, rows in (("game", 1), ("planets", PLANETS), ("choices", choices)):
            facts, signals = fields[name]
            self.blocks[name] = Block(self.features, rows, dict(facts), dict(signals))
            self.features = self.blocks[name].span.stop

    def space(self) -> spaces.Box:
        limits = np.iinfo(np.int16)
        return spaces.Box(limits.min, limits.max, (self.features,), np.int16)


SHORTLIST = Schema(native.Layout.SHORTLIST, native.MAX_SHORTLISTED)
WIDE = Schema(native.Layout.WIDE, native.MAX_CHOICES)
#: By an observation's length.
SCHEMAS = {each.features: each for each in (SHORTLIST, WIDE)}


def schema_of(spec: Spec) -> Schema | None:
    """None unless both of its spaces are Orbit Wars' own."""
    found = SCHEMAS.get(math.prod(spec.shape))
    return found if found and same_spaces(spec, _own_spec(found)) else None


@cache
def _own_spec(schema: Schema) -> Spec:
    return Spec(schema.space(), action_space())


def action_space() -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([ORDERS] * PLANETS)


def decode_observation(observation: np.ndarray) -> dict[str, np.ndarray]:
    """`game`, `planets` and `choices` as record arrays: `seen["planets"]["garrison"]`.

    It takes one observation or an array of them, whose leading axes it keeps.
    """
    array = np.asarray(observation)
    schema = SCHEMAS.get(array.shape[-1]) if array.ndim else None
    if schema is None or array.dtype != np.int16:
        raise SparringError(
            f"The observation is {array.dtype}{list(array.shape)}. Pass Orbit Wars' own, which is "
            f"int16[{WIDE.features}], or int16[{SHORTLIST.features}] in the ids that end in -v0."
        )
    seen = {}
    for name, block in schema.blocks.items():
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
