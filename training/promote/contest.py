"""A candidate against the policy that it would replace, and what a game may add to that."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from envs.agents.loading import AgentSource
from envs.registry import ENTRIES, is_native
from envs.sources import Source
from evaluation.arena import play
from evaluation.results import Results


@dataclass(frozen=True)
class Contest:
    candidate: AgentSource
    incumbent: AgentSource
    env: Source
    options: Mapping[str, Any]
    opponent: AgentSource
    games: int
    seed: int = 0
    threads: int = 1

    def play(self, games: int, seed: int, **more: Any) -> tuple[Results, Results]:
        """The candidate's and the incumbent's results on the same test seeds."""
        more |= {"options": self.options, "opponent": self.opponent, "threads": self.threads}
        return (
            play(self.candidate, self.env, games, seed=seed, **more),
            play(self.incumbent, self.env, games, seed=seed, **more),
        )


#: Returns plain JSON, with `passed`, and a `summary` in words.
Check = Callable[[Contest], dict[str, Any]]


@dataclass(frozen=True)
class Rules:
    """What `RULES` in `training/games/<game>_promotion.py` holds, by env id."""

    #: The policy's folder within production, where the game's bot has several policies.
    part: str | None = None
    #: The env's options that name another part, which then plays as production has it.
    partners: Mapping[str, str] = field(default_factory=dict)
    #: By name: what a candidate must pass, besides the paired evaluation and parity.
    checks: Mapping[str, Check] = field(default_factory=dict)

    def root_of(self, path: Path) -> Path:
        """The production folder, given it or the part's own folder."""
        return path.parent if path.name == self.part else path


def rules_for(env: Source) -> Rules:
    name = f"training.games.{ENTRIES[env].game}_promotion" if is_native(env) else None
    if name is None or importlib.util.find_spec(name) is None:
        return Rules()
    return importlib.import_module(name).RULES.get(env, Rules())
