"""How a game says where an agent does badly: events of a few kinds, which an evaluation adds up."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Breakdown:
    """A kind of event, such as a fight, and the table that has a row for each of its labels."""

    #: What a label names, such as "encounter", and what the events are, such as "fights".
    by: str
    count: str
    labels: tuple[str, ...]
    #: An event's values, in this order: amounts, and then things that happen (1) or not (0).
    means: tuple[str, ...] = ()
    rates: tuple[str, ...] = ()
    #: Those that are better low, the gravest first. They order the rows, and comparisons test them.
    costs: tuple[str, ...] = ()

    @property
    def figures(self) -> tuple[str, ...]:
        return (*self.means, *self.rates)
