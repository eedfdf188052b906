"""How a game says where an agent does badly: events of a few kinds, which an evaluation adds up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Breakdown(NamedTuple):
    """A kind of event, such as a fight, and the table that has a row for each of its labels."""

    #: What a label names, such as "encounter", and what the events are, such as "fights".
    by: str
    count: str
    #: An event's values, in this order: amounts, and then things that happen (1) or not (0).
    means: tuple[str, ...] = ()
    rates: tuple[str, ...] = ()
    #: Those that are better low, the gravest first. They order the rows, and comparisons test them.
    costs: tuple[str, ...] = ()

    @property
    def figures(self) -> tuple[str, ...]:
        return (*self.means, *self.rates)


class Event(NamedTuple):
    #: Its `Breakdown.by`.
    by: str
    slot: int
    label: str
    values: Sequence[float]


class Watcher:
    """Follows a batch's games, for one evaluation. Training's rollouts have none."""

    breakdowns: tuple[Breakdown, ...] = ()

    def start(self, fresh: np.ndarray) -> None:
        """The slots that `fresh` marks have just begun a game."""

    def before_step(self, actions: np.ndarray, playing: np.ndarray) -> None:
        """The batch still shows the position in which `actions[slot, seat]` were chosen."""

    def after_step(self, playing: np.ndarray) -> Iterable[Event]:
        """What the step brought in the slots that moved. No slot has been reset yet."""
        return ()
