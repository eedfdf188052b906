"""Finished games, and what can be said from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from envs.errors import SparringError
from envs.spec import Spec
from evaluation.display import parts_html
from evaluation.intervals import mean_interval, paired_rate_interval, wilson_interval
from evaluation.report_tables import Comparison, results_table

COMMONEST_LABELS = 5


@dataclass(frozen=True)
class Results:
    """One entry for each game, in the order of the seeds."""

    spec: Spec
    seeds: np.ndarray
    #: 1 for a win, -1 for a loss, otherwise 0.
    outcomes: np.ndarray
    #: The sum of the rewards, over all of the game's episodes.
    returns: np.ndarray
    #: The agent's moves, forced ones included.
    moves: np.ndarray
    truncated: np.ndarray
    #: [game, stat], by `Spec.stats`.
    stats: np.ndarray
    #: For each game that a fault in the env cut short: the fault.
    failures: dict[int, str]

    @classmethod
    def blank(cls, spec: Spec, seeds: np.ndarray) -> Results:
        count = len(seeds)
        outcomes, moves = np.zeros(count, np.int8), np.zeros(count, np.int64)
        truncated, stats = np.zeros(count, np.bool_), np.zeros((count, len(spec.stats)))
        return cls(spec, seeds, outcomes, np.zeros(count), moves, truncated, stats, {})

    def followed_by(self, later: Sequence[Self]) -> Self:
        """These games and then the later ones, as if they had been played in one go."""
        parts = [self, *later]
        names = [name for name, each in vars(self).items() if isinstance(each, np.ndarray)]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in names
        }
        failures: dict[int, str] = {}
        first = 0
        for part in parts:
            failures |= {first + game: cause for game, cause in part.failures.items()}
            first += len(part.seeds)
        return replace(self, failures=failures, **joined)

    def __repr__(self) -> str:
        return f"<Results: {int((self.outcomes > 0).sum()):,} of {len(self.seeds):,} games won>"

    def stat(self, name: str) -> np.ndarray:
        return self.stats[:, self.spec.stats.index(name)]

    @property
    def score_name(self) -> str:
        """What ranks games. A user's env says what it wants only through its rewards."""
        return self.spec.score or ("outcome" if self.spec.translation is None else "return")

    @property
    def scores(self) -> np.ndarray:
        if self.spec.score:
            return self.stat(self.spec.score)
        return self.returns if self.score_name == "return" else self.outcomes.astype(np.float64)

    @property
    def mean_score(self) -> float:
        return float(self.scores.mean())

    @property
    def win_rate(self) -> float:
        return float((self.outcomes > 0).mean())

    def summary(self) -> dict[str, Any]:
        """Plain JSON. Wins, losses, draws and truncated games add up to `episodes`."""
        games, wins = len(self.seeds), int((self.outcomes > 0).sum())
        undecided = self.outcomes == 0
        summary: dict[str, Any] = {
            "episodes": games,
            "wins": wins,
            "losses": int((self.outcomes < 0).sum()),
            "draws": int((undecided & ~self.truncated).sum()),
            "truncated": int((undecided & self.truncated).sum()),
            "failed": len(self.failures),
            "win_rate": self.win_rate,
            "ci95": wilson_interval(wins, games),
            "mean_return": float(self.returns.mean()),
            # A game that counts its own turns replaces this below.
            "mean_turns": float(self.moves.mean()),
        }
        if self.failures:
            summary["first_failure"] = self.failures[min(self.failures)]
        for name in self.spec.stats:
            if name in self.spec.labels:
                summary[f"losses_by_{name}"] = self.commonest_in_losses(name)
            else:
                summary[f"mean_{name}"] = float(self.stat(name).mean())
        return summary | {"mean_score": self.mean_score, "score_ci95": mean_interval(self.scores)}

    def _repr_html_(self) -> str:
        return parts_html([results_table(f"Games: {len(self.seeds):,}", "", {"": self.summary()})])

    def commonest_in_losses(self, stat: str) -> dict[str, int]:
        counts = Counter(
            self.spec.label(stat, index) for index in self.stat(stat)[self.outcomes < 0]
        )
        ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return dict(ranked[:COMMONEST_LABELS])


def compare(results: Results, baseline: Results) -> Comparison:
    """The mean of `results` less `baseline`, game by game, with 95% intervals."""
    if not np.array_equal(results.seeds, baseline.seeds):
        raise SparringError("The two results are of different games. Play both on the same seeds.")
    scores = results.scores - baseline.scores
    wins = (results.outcomes > 0).astype(np.float64) - (baseline.outcomes > 0)
    interval = mean_interval(scores)
    return Comparison(
        {
            "measure": results.score_name,
            "difference": float(scores.mean()),
            "ci95": interval,
            "significant": interval is not None and not interval[0] <= 0 <= interval[1],
            "win_rate_difference": float(wins.mean()),
            "win_rate_ci95": paired_rate_interval(wins),
        }
    )
