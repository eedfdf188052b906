"""How far a run has come."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import msgspec

from envs.structs import Amount, Count
from training.settings.curriculum import Stage
from training.settings.schedules import WHOLE_RUN, Position, Schedule
from training.settings.schema import Settings


class Progress(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every checkpoint stores one, so a new field needs a default."""

    steps: Count = 0
    #: Spent training, over all launches.
    seconds: Amount = 0.0
    #: The curriculum's stage, from 0, and the steps and seconds at which it began.
    stage: Count = 0
    stage_steps: Count = 0
    stage_seconds: Amount = 0.0
    #: The steps at the last evaluation, and the games and moves that it took.
    evaluated_steps: Count = 0
    evaluated_games: Count = 0
    evaluated_moves: Count = 0
    #: The last evaluation's, unless the task has changed since.
    win_rate: Amount | None = None
    #: The low end of that win rate's 95% interval.
    assured_win_rate: Amount | None = None
    #: The steps of the latest graduate that became the opponent.
    graduate: Count | None = None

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


def settings_at(settings: Settings, position: Position) -> Settings:
    """The settings, with each schedule replaced by its value at `position`."""
    values: dict[str, Any] = {
        name: each.at(position)
        for name, each in vars(settings).items()
        if isinstance(each, Schedule)
    }
    return replace(settings, **values)


def stages_of(settings: Settings) -> tuple[Stage, ...]:
    """A run with no curriculum has one stage."""
    return settings.curriculum.stages if settings.curriculum else (Stage(),)
