"""A match: one game in which each seat is its own program on a clock, as in a competition."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from numbers import Real

from envs.conformance import Difference
from envs.errors import SparringError, unknown

NATIVE, OFFICIAL = ENGINES = ("native", "official")


@dataclass(frozen=True)
class Conditions:
    engine: str = NATIVE
    #: Each seat's bank of seconds for slow turns, or None for the competition's.
    overage: float | None = None
    #: Explain each seat's play.
    inspect: bool = False
    #: Play the game in the other engine too, and compare every turn.
    crosscheck: bool = False

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise unknown("engine", self.engine, ENGINES)
        seconds = self.overage
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise SparringError(f"overage is {seconds!r}. Use 0 seconds or more.")

    @property
    def uses_official(self) -> bool:
        return self.engine == OFFICIAL or self.crosscheck


@dataclass
class Seat:
    """How one seat fared."""

    #: 1 for a win, -1 for a loss, and 0 for a share of the lead.
    outcome: int = 0
    name: str = ""
    #: Why it lost without finishing, if it did.
    forfeit: str | None = None
    slowest_turn: float = 0.0
    overage_used: float = 0.0
    #: With `Conditions.inspect`: counts by name, and the mistakes worth a look.
    figures: dict[str, float] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)


@dataclass
class Match:
    seed: int
    seats: list[Seat]
    turns: int = 0
    #: With `Conditions.crosscheck`: the first way in which the engines disagreed.
    difference: Difference | None = None
    #: A fault in the engine that cut the game short.
    failure: str | None = None
