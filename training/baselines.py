"""Our trainer in turns with the one that a game's community already uses. Loads no torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from time import process_time
from typing import Any

#: Collects and optimises one rollout, and returns the steps of game time that were played for it.
Update = Callable[[], float]

TURNS = 2


@dataclass(frozen=True)
class Baseline:
    """What a module of `training.games` names as its `BASELINE`."""

    name: str
    #: The package that it needs, and the extra that installs that.
    package: str
    extra: str
    #: (threads, device) -> its training, with its own defaults.
    open: Callable[[int, str], AbstractContextManager[Update]]
    #: From our env's options: how many of its steps pass in one of our moves.
    steps_per_move: Callable[[Mapping[str, Any]], float]


def cpu_rates(updates: Mapping[str, Update], seconds: float) -> dict[str, float]:
    """Steps a CPU second over whole updates. Each gets `seconds` or more, after one to warm up."""
    for update in updates.values():
        update()
    steps, spent = dict.fromkeys(updates, 0.0), dict.fromkeys(updates, 0.0)
    for _ in range(TURNS):
        for key, update in updates.items():
            start = process_time()
            steps[key] += update()
            while process_time() - start < seconds / TURNS:
                steps[key] += update()
            spent[key] += process_time() - start
    return {key: steps[key] / spent[key] for key in updates}
