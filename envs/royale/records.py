"""Where the tables of royale/Battle-v1's observation lie. native/royale/env/records.h has more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from _sparring_native import royale as native


@dataclass(frozen=True)
class Table:
    """`count` records from the byte `start` on. Each has its figures, and then its labels."""

    start: int
    count: int
    #: Names, with the typical value of each.
    figures: Sequence[tuple[str, float]]
    labels: Sequence[str] = ()

    @property
    def size(self) -> int:
        return len(self.figures) + len(self.labels)

    @property
    def end(self) -> int:
        return self.start + self.count * self.size

    def column(self, label: str) -> int:
        return len(self.figures) + self.labels.index(label)

    def columns(self, observations: np.ndarray) -> dict[str, np.ndarray]:
        """By name: views of the bytes, [..., record]."""
        records = observations[..., self.start : self.end]
        records = records.reshape(*records.shape[:-1], self.count, self.size)
        names = [*(name for name, _ in self.figures), *self.labels]
        return {name: records[..., at] for at, name in enumerate(names)}

    def read(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        """By name: each record's value. A figure is in its own units, to within a few percent."""
        columns = self.columns(observation)
        figures = {
            name: (columns[name] / native.figure_step) ** 2 * typical
            for name, typical in self.figures
        }
        return figures | {name: columns[name].astype(int) for name in self.labels}


LANE_COUNT = SIDE_COUNT = 2
BATTLE = Table(sum(size for _, size in native.fields), 1, native.battle_figures)
LANES = Table(BATTLE.end, LANE_COUNT * SIDE_COUNT, native.lane_figures)
CARDS = Table(
    LANES.end, native.card_records, native.profile_figures + native.card_figures, native.card_labels
)
UNITS = Table(
    CARDS.end, native.unit_records, native.profile_figures + native.unit_figures, native.unit_labels
)
PLAYS = Table(UNITS.end, native.play_records, native.play_figures, native.play_labels)
TABLES = {"battle": BATTLE, "lanes": LANES, "cards": CARDS, "units": UNITS, "plays": PLAYS}
