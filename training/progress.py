"""How far a run has come."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from envs.stored import is_amount, is_count, or_none
from training.settings.curriculum import Stage
from training.settings.schedules import WHOLE_RUN, Position
from training.settings.schema import Settings


@dataclass(frozen=True)
class Progress:
    """Every checkpoint stores one, so a new field needs a default."""

    steps: int = 0
    #: Spent training, over all launches.
    seconds: float = 0.0
    #: The curriculum's stage, from 0, and the steps and seconds at which it began.
    stage: int = 0
    stage_steps: int = 0
    stage_seconds: float = 0.0
    #: The steps at the last evaluation, and the games and moves that it took.
    evaluated_steps: int = 0
    evaluated_games: int = 0
    evaluated_moves: int = 0
    #: The last evaluation's, unless the task has changed since.
    win_rate: float | None = None
    #: The low end of that win rate's 95% interval.
    assured_win_rate: float | None = None
    #: The steps of the latest graduate that became the opponent.
    graduate: int | None = None

    def position(self, settings: Settings) -> Position:
        spent = ((self.steps, settings.timestep_limit), (self.seconds, settings.duration))
        share = max((amount / limit for amount, limit in spent if limit), default=0.0)
        return Position(self.steps, self.seconds, WHOLE_RUN * min(share, 1.0))

    def clears_target(self, settings: Settings) -> bool:
        target = settings.target_win_rate
        if target is None or self.win_rate is None or self.stage < len(stages_of(settings)) - 1:
            return False
        # No interval clears 1, so that target asks for every game.
        exact = target == 1 or self.assured_win_rate is None
        return (self.win_rate if exact else self.assured_win_rate or 0) >= target

    def reached_target(self, settings: Settings) -> bool:
        return settings.on_graduation == "stop" and self.clears_target(settings)

    def is_finished(self, settings: Settings) -> bool:
        return self.position(settings).percent >= WHOLE_RUN or self.reached_target(settings)

    def stage_is_over(self, settings: Settings) -> bool:
        spent = self.steps - self.stage_steps, self.seconds - self.stage_seconds
        return stages_of(settings)[self.stage].is_over(*spent, self.win_rate)


def is_progress(stored: Any) -> bool:
    """Whether a stored table holds fields of `Progress` alone, each of its type."""
    tests: dict[str, Callable[[Any], bool]] = {"int": is_count, "float": is_amount}
    tests |= {f"{name} | None": or_none(test) for name, test in tests.items()}
    known = {each.name: tests[str(each.type)] for each in fields(Progress)}
    return isinstance(stored, dict) and all(
        key in known and known[key](stored[key]) for key in stored
    )


def stages_of(settings: Settings) -> tuple[Stage, ...]:
    """A run with no curriculum has one stage."""
    return settings.curriculum.stages if settings.curriculum else (Stage(),)
