"""Where an agent does badly, from the ledgers that the engine keeps of each run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from _sparring_native import slay

from envs.breakdowns import Breakdown, Event, Watcher
from envs.slay import schema
from envs.slay.content import CHARACTERS

FIGHTS = Breakdown("encounter", "fights", ("hp_lost",), ("deaths",), costs=("deaths", "hp_lost"))
PICKS = Breakdown("card", "offers", rates=("picks",))
#: Each gives int32 rows: the slot, the label's index and the figures.
LEDGERS = {FIGHTS: slay.story.fights, PICKS: slay.story.picks}


class LedgerWatcher(Watcher):
    """It reads a game once it is over, so it also counts the fights within a step."""

    def __init__(self, batch: Any, *breakdowns: Breakdown) -> None:
        self._batch, self.breakdowns = batch, breakdowns

    def after_step(self, playing: np.ndarray) -> Iterator[Event]:
        (over,) = (playing & self._batch.buffers.game_over).nonzero()
        for kind in self.breakdowns if len(over) else ():
            labels = schema.schema_for(CHARACTERS[-1]).NAMES[kind.by]
            rows = np.frombuffer(LEDGERS[kind](self._batch._core, over.tolist()), np.int32)
            for slot, label, *values in rows.reshape(-1, 2 + len(kind.figures)).tolist():
                yield Event(kind.by, slot, labels[label], values)
