"""Stages of env options, which a run moves through by time, steps or win rate.

duration = "10m"              # or total_steps: the run's length, unless the user gives one

[[stages]]
options = { ascension = 0 }
win_rate = 0.8                # A stage ends at the first of win_rate, steps and duration.
duration = "2m"

[[stages]]                    # The last stage lasts until the run ends.
options = { ascension = 20 }
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from envs.errors import SparringError
from evaluation.values import OPTIONS, read_toml
from harnesses.command import flag, flags_of, read_keywords
from harnesses.kinds import SECONDS, Kind, count, number, optional, text


@dataclass(frozen=True)
class Stage:
    options: Mapping[str, Any] = flag({}, OPTIONS, "The env's options.")
    steps: int | None = flag(None, optional(count()), "The most steps in it.")
    duration: float | None = flag(None, optional(SECONDS), "The most time in it.")
    win_rate: float | None = flag(None, optional(number(0, 1, above=True)), "Ends it if reached.")

    @property
    def has_end(self) -> bool:
        return any((self.steps, self.duration, self.win_rate))

    def is_over(self, steps: int, seconds: float, win_rate: float | None) -> bool:
        """Given what was spent in this stage, and its latest validation win rate."""
        reached = ((steps, self.steps), (seconds, self.duration), (win_rate or 0, self.win_rate))
        return any(limit is not None and amount >= limit for amount, limit in reached)


@dataclass(frozen=True)
class Curriculum:
    stages: tuple[Stage, ...] = flag((), Kind("", lambda value, name: value), "In order.")
    total_steps: int | None = flag(None, optional(count()), "The run's default length.")
    duration: float | None = flag(None, optional(SECONDS), "The run's default length.")


def read_curriculum(value: Any, name: str) -> Curriculum | str:
    """From a table or a TOML file. A bare name comes back as it is, for the game to look up."""
    if isinstance(value, Curriculum):
        return value
    if not isinstance(value, Mapping):
        path = text().read(value, name)
        if not (isinstance(value, os.PathLike) or any(mark in path for mark in "./\\")):
            return str(path)
        value, name = read_toml(path), path
    table = _read_table(value, Curriculum, name)
    listed = table.pop("stages", None)
    if not isinstance(listed, list | tuple) or not listed:
        raise SparringError(f"{name} has no list of stages. Start each one with [[stages]].")
    stages = []
    for place, each in enumerate(listed, start=1):
        where = f"stage {place} of {name}"
        stage = Stage(**_read_table(each, Stage, where))
        if place < len(listed) and not stage.has_end:
            raise SparringError(f"Nothing ends {where}. Give it steps, a duration or a win_rate.")
        if place == len(listed) and stage.has_end:
            raise SparringError(
                f"The last stage of {name} lasts until the run ends. Give it options only, and "
                "put the run's duration or total_steps above the stages."
            )
        stages.append(stage)
    return Curriculum(tuple(stages), **table)


def _read_table(table: Any, schema: type, where: str) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        keys = ", ".join(flags_of(schema))
        raise SparringError(f"{where} is {table!r}. Make it a table of {keys}.")
    return read_keywords([schema], table, where)[0]


CURRICULUM = Kind("FILE|NAME", read_curriculum)
