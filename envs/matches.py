"""A match: one game in which each seat is its own program, as in a competition.

A game that has an official engine offers `envs.<game>.matches`, with `check_agent`,
`load_entrant`, `play_match` and `kaggle_agent`.
"""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

from envs.agents.export_files import exports_in
from envs.agents.places import locate
from envs.conformance import Difference
from envs.errors import SparringError, unknown
from envs.registry import ENTRIES, make_batch, optional_module

NATIVE, OFFICIAL = ENGINES = ("native", "official")
MAIN_FILE, ARCHIVE_FILE = "main.py", "submission.tar.gz"
ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar")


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


@dataclass
class Seat:
    """How one seat fared."""

    #: 1 for a win, -1 for a loss, and 0 for a share of the lead.
    outcome: int = 0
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


def agent_file(agent: object) -> Path | None:
    """The script or archive that `agent` names, itself or as its folder. It may not exist.

    A model's folder and an agent's name keep their meaning, so that neither ever runs a file.
    """
    if not isinstance(agent, str | os.PathLike):
        return None
    path = locate(agent)
    if os.path.isdir(path):  # noqa: PTH112 - never raises
        inside = (path / name for name in (ARCHIVE_FILE, MAIN_FILE))
        file = next((file for file in inside if file.is_file()), None)
        return None if file is None or exports_in(path) or agent in _agent_names() else file
    return path if path.name.lower().endswith((".py", *ARCHIVE_SUFFIXES)) else None


def _agent_names() -> list[str]:
    names = ["pretrained"]
    for env_id in match_envs():
        with make_batch(env_id, 1) as batch:
            names += [*batch.agents, *getattr(optional_module(env_id, "agents"), "AGENTS", ())]
    return names


def match_envs() -> list[str]:
    """The ids whose games have an official engine."""
    return [env_id for env_id in ENTRIES if optional_module(env_id, "matches")]


def match_module(env: object) -> Any:
    if module := optional_module(env, "matches"):
        return module
    raise SparringError(
        f"{env if isinstance(env, str) else 'This env'} has no official engine, and takes no agent "
        f"files, --inspect or --crosscheck. Those are for {' and '.join(match_envs())}."
    )
