"""A round as a spectator sees it, for the picture and the story."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Position:
    width: int
    height: int
    turn: int
    #: From 1, and the rounds of the battle.
    round: int
    rounds: int
    #: With the fields of `harnesses.tank.rows`. Bots are by seat, the dead ones too.
    bots: list[dict[str, float]]
    bullets: list[dict[str, float]]
    #: By seat: the parts of its score in this round, and its score in all rounds so far.
    scores: list[dict[str, float]]
    totals: list[float]
    #: Whether every bot is losing energy, since no bullet has hit for too long.
    is_draining: bool

    @cached_property
    def living(self) -> list[int]:
        return [seat for seat, bot in enumerate(self.bots) if bot["energy"] >= 0]

    @cached_property
    def energies(self) -> list[float]:
        return [round(max(bot["energy"], 0), 1) for bot in self.bots]
