"""How a replay keeps the moves of someone's Kaggle agent, which no action of the env holds."""

from __future__ import annotations

import math
from typing import cast

from envs.batch import Batch
from envs.game import Play, RawMove
from envs.orbit.batch import OrbitBatch
from envs.orbit.processors import Processed


def _engine(batch: Batch) -> OrbitBatch:
    return cast(OrbitBatch, batch.inner if isinstance(batch, Processed) else batch)


def _get_raw_move(batch: Batch, seat: int) -> RawMove:
    return [[*launch] for launch in _engine(batch).given.get((0, seat), ())]


def _set_raw_move(batch: Batch, seat: int, launches: RawMove) -> None:
    # Kaggle accepts an angle of NaN, which JSON stores as null.
    moves = [[math.nan if each is None else each for each in launch] for launch in launches]
    _engine(batch).give(0, seat, moves, express=False)


PLAY = Play(get_raw_move=_get_raw_move, set_raw_move=_set_raw_move)
