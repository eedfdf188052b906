"""The messages between the trainer and the live page's process.

The trainer sends a `Subject`, and gets the page's address. It then sends the pickled keywords of
`LiveGames`, an `Exported` at once and for each None that it gets, and at last an `Ending`. A text
in place of those keywords, or of a None, says why there are no games.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

PROCESS = "training.watching.process"
#: How long the end of a run waits for its pages to learn of it. A hidden tab asks once a second.
ENDING_SECONDS = 2.5
#: How long a finished run first waits for the game that somebody is watching to be played out.
LAST_GAME_SECONDS = 1.5


@dataclass(frozen=True)
class Goal:
    """Of a run's settings: what ends it, and what ranks its policies."""

    steps: int | None
    seconds: float | None
    #: As they are stored.
    settings: Mapping[str, Any]
    is_rated: bool = False


@dataclass(frozen=True)
class Subject:
    """What a page is about: one run, or the seeds under one folder."""

    folder: Path
    runs: list[Path]
    #: Such as "tank/Duel-v0, ppo".
    about: str
    goal: Goal
    #: The steps that it had when this launch began.
    resumed_at: int = 0


class Ending(NamedTuple):
    state: Literal["finished", "stopped", "failed"]
    cause: str = ""


class Exported(NamedTuple):
    """The trainer has written its policy, and will not touch the folder until it is asked again."""

    folder: Path
    steps: int
    stage: int
    #: What that took of the trainer's CPU time.
    seconds: float
