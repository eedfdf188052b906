"""A candidate and the policy that it would replace, on the same games."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from envs.agents.loading import AgentSource
from envs.sources import Source
from evaluation.arena import play
from evaluation.results import Results


@dataclass(frozen=True)
class Contest:
    candidate: AgentSource
    incumbent: AgentSource
    env: Source
    options: Mapping[str, Any]
    opponent: AgentSource | None
    games: int
    seed: int = 0
    threads: int = 1
    show_progress: bool = False

    def play(
        self, games: int, seed: int, progress: Callable[[int], object], **more: Any
    ) -> tuple[Results, Results]:
        """The candidate's and the incumbent's results on the same test seeds."""
        more |= {"options": self.options, "opponent": self.opponent, "threads": self.threads}
        return (
            play(self.candidate, self.env, games, seed=seed, progress=progress, **more),
            play(self.incumbent, self.env, games, seed=seed, progress=progress, **more),
        )
