"""Finished games, and what can be said from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from envs.errors import SparringError
from envs.spec import Spec
from evaluation.breakdowns import OPPONENT, SEAT, Tally, breakdown_tables, words
from evaluation.display import Note, Part, Shown, Table, parts_html
from evaluation.intervals import (
    grouped_rate_interval,
    holds_zero,
    interval_text,
    mean_interval,
    paired_rate_interval,
    wilson_interval,
)

#: How many of a labelled stat's commonest values in lost games the JSON lists, and a table shows.
COMMONEST_LABELS, LABELS_SHOWN = 5, 3
COMMON_MEANS = ("mean_return", "mean_turns", "mean_score")
#: A stat with this ending marks a harder kind of win, which is counted beside the win rate.
WINS_SUFFIX = "_wins"
#: The low bits of a game's trace.
SEAT_BITS = 16
#: With fewer repeats than this, a small game of chance may have repeated by luck.
LEAST_REPEATS = 8
#: The random moves that vary games which would repeat, and how often each must have been played.
OPENING, PLAYS_OF_A_REPEAT = 2, 4
FORFEITS_SHOWN = 10
#: A labelled stat that has only this in lost games gets no place in a table.
NO_LABEL = "none"


class Forfeited(NamedTuple):
    """A game that someone's program lost by its own fault."""

    game: int
    seat: int
    #: "agent" or "opponent".
    by: str
    name: str
    reason: str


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
    #: Who played the other seats, if the env has any.
    opponent: str | None = None
    #: Only where there is an opponent, and all the games from each seat went alike: a hash of the
    #: game, above its seat.
    traces: np.ndarray | None = None
    #: The random moves that began each game.
    opening: int = 0
    forfeits: list[Forfeited] = field(default_factory=list)
    #: [game, 2]: the rounds won and played, where a game has rounds.
    rounds: np.ndarray | None = None
    #: Where there is an opponent: the agent's seat, and which member of a mix had the others.
    seats: np.ndarray | None = None
    members: np.ndarray | None = None
    #: The game's own events, if its batch has `breakdowns`.
    tallies: Sequence[Tally] = ()

    @classmethod
    def blank(cls, spec: Spec, seeds: np.ndarray, opponent: str | None = None) -> Results:
        count = len(seeds)
        outcomes, moves = np.zeros(count, np.int8), np.zeros(count, np.int64)
        truncated, stats = np.zeros(count, np.bool_), np.zeros((count, len(spec.stats)))
        blank = cls(spec, seeds, outcomes, np.zeros(count), moves, truncated, stats, {}, opponent)
        return replace(blank, rounds=np.zeros((count, 2), np.int64)) if spec.round_term else blank

    def followed_by(self, later: Sequence[Self]) -> Self:
        """These games and then the later ones, as if they had been played in one go."""
        parts = [self, *later]
        names = [name for name, each in vars(self).items() if isinstance(each, np.ndarray)]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in names
            if name != "traces"
        }
        traces = [part.traces for part in parts if part.traces is not None]
        is_alike = len(traces) == len(parts) and is_one_a_seat(np.concatenate(traces).tolist())
        joined["traces"] = np.concatenate(traces) if is_alike else None
        failures: dict[int, str] = {}
        first, forfeits, tallies = 0, [], [Tally(each.kind) for each in self.tallies]
        for part in parts:
            pairs = zip(tallies, part.tallies, strict=True)
            tallies = [ours.followed_by(theirs, first) for ours, theirs in pairs]
            failures |= {first + game: cause for game, cause in part.failures.items()}
            forfeits += [each._replace(game=first + each.game) for each in part.forfeits]
            first += len(part.seeds)
        return replace(self, failures=failures, forfeits=forfeits, tallies=tallies, **joined)

    @property
    def forfeited_games(self) -> list[int]:
        return sorted({each.game for each in self.forfeits})

    def with_forfeits_drawn(self) -> Self:
        """For judging a policy, which has not earned a game that its opponent's program lost."""
        outcomes = self.outcomes.copy()
        outcomes[self.forfeited_games] = 0
        return replace(self, outcomes=outcomes)

    def __repr__(self) -> str:
        wins = int((self.outcomes > 0).sum())
        return f"<Results: {wins:,} of {len(self.seeds):,} games won{against(self.opponent)}>"

    def stat(self, name: str) -> np.ndarray:
        return self.stats[:, self.spec.stats.index(name)]

    @property
    def score_name(self) -> str:
        return self.spec.score_name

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

    @property
    def distinct(self) -> np.ndarray | None:
        """Where each seat played one game again and again: the first game of each."""
        if self.traces is None:
            return None
        firsts = np.unique(self.traces, return_index=True)[1]
        return firsts if len(self.seeds) - len(firsts) >= LEAST_REPEATS else None

    @property
    def needed_opening(self) -> int:
        """The opening to play these games again with, before they choose between agents, or 0.

        A game or two, however often repeated, says little. A very short one would be all opening.
        """
        if self.traces is None or self.moves.mean() <= OPENING:
            return 0
        return OPENING if len(self.seeds) >= PLAYS_OF_A_REPEAT * len(np.unique(self.traces)) else 0

    @property
    def shown_wins(self) -> list[str]:
        """The harder kinds of win, such as `heart_wins`, that are worth a place in a table."""
        wins = (name for name in self.spec.stats if name.endswith(WINS_SUFFIX))
        return [win for win in wins if win not in self.spec.hidden_stats or self.stat(win).any()]

    def summary(self) -> dict[str, Any]:
        """Plain JSON. Wins, losses, draws and truncated games add up to `episodes`."""
        games, wins = len(self.seeds), int((self.outcomes > 0).sum())
        undecided = self.outcomes == 0
        summary: dict[str, Any] = {
            "opponent": self.opponent,
            "episodes": games,
            "wins": wins,
            **{
                name: int(np.count_nonzero(self.stat(name)))
                for name in self.spec.stats
                if name.endswith(WINS_SUFFIX)
            },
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
        if self.rounds is not None and self.rounds.any():
            won, played = self.rounds.T
            summary |= {
                "rounds": int(played.sum()),
                "rounds_won": int(won.sum()),
                "round_win_rate": float(won.sum() / played.sum()),
                "round_ci95": grouped_rate_interval(won, played),
            }
        if self.failures:
            summary["first_failure"] = self.failures[min(self.failures)]
        if self.forfeits:
            summary["forfeits"] = [
                {"seed": int(self.seeds[game]), "seat": seat, "by": by}
                | {"name": name, "reason": reason}
                for game, seat, by, name, reason in sorted(self.forfeits)
            ]
        for name in self.spec.stats:
            if name in self.spec.labels:
                summary[f"losses_by_{name}"] = self.commonest_in_losses(name)
            else:
                summary[f"mean_{name}"] = float(self.stat(name).mean())
        summary |= {"mean_score": self.mean_score, "score_ci95": mean_interval(self.scores)}
        if (distinct := self.distinct) is not None:
            interval = wilson_interval(self.win_rate * len(distinct), len(distinct))
            summary |= {"distinct_games": len(distinct), "ci95": interval, "score_ci95": None}
        return summary

    def breakdowns(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Plain JSON: by `opponent`, `seat` and the game's own kinds, the figures of each label."""
        tables = {
            by: {str(label): self._figures(labels == label) for label in np.unique(labels)}
            for by, labels in ((OPPONENT, self.members), (SEAT, self.seats))
            if labels is not None
        }
        return tables | {each.kind.by: each.rows() for each in self.tallies}

    def _figures(self, chosen: np.ndarray) -> dict[str, Any]:
        outcomes, scores = self.outcomes[chosen], self.scores[chosen]
        games, wins = len(outcomes), int((outcomes > 0).sum())
        repeats = self.distinct is not None
        return {
            "episodes": games,
            "wins": wins,
            "losses": int((outcomes < 0).sum()),
            "win_rate": wins / games,
            "ci95": None if repeats else wilson_interval(wins, games),
            "mean_score": float(scores.mean()),
            "score_ci95": None if repeats else mean_interval(scores),
        }

    def _repr_html_(self) -> str:
        title = f"Games{against(self.opponent)}: {len(self.seeds):,}"
        summary = self.summary()
        table = results_table(title, "", {"": summary}, self.shown_wins)
        details = breakdown_tables(self.breakdowns(), [each.kind for each in self.tallies])
        return parts_html([table, *details, *repeat_notes([summary]), *forfeit_notes([summary])])

    def commonest_in_losses(self, stat: str) -> dict[str, int]:
        counts = Counter(
            self.spec.label(stat, index) for index in self.stat(stat)[self.outcomes < 0]
        )
        ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
        return dict(ranked[:COMMONEST_LABELS])


def is_one_a_seat(traces: Iterable[int]) -> bool:
    distinct = set(traces)
    return len(distinct) == len({trace % (1 << SEAT_BITS) for trace in distinct})


class Comparison(Shown):
    def parts(self) -> list[Part]:
        title, pairs = f"The first less the second{against(self['opponent'])}", {"all": self}
        leads = leads_table(f"{title}, game by game", "games", pairs)
        return [leads, *costs_tables(title, "games", pairs)]


def compare(results: Results, baseline: Results) -> Comparison:
    """The mean of `results` less `baseline`, game by game, with 95% intervals."""
    if not np.array_equal(results.seeds, baseline.seeds):
        raise SparringError("The two results are of different games. Play both on the same seeds.")
    scores = results.scores - baseline.scores
    wins = (results.outcomes > 0).astype(np.float64) - (baseline.outcomes > 0)
    interval: list[float] | None = mean_interval(scores)
    counted = wins
    if (distinct := results.distinct) is not None and baseline.distinct is not None:
        interval, counted = None, wins[distinct]
    opponents = dict.fromkeys(filter(None, (results.opponent, baseline.opponent)))
    costs: dict[str, Any] = {}
    for ours, theirs in zip(results.tallies, baseline.tallies, strict=False):
        costs |= ours.less(theirs)
    return Comparison(
        {
            "opponent": " and then ".join(opponents) or None,
            "measure": results.score_name,
            "difference": float(scores.mean()),
            "ci95": interval,
            "significant": interval is not None and not holds_zero(interval),
            "win_rate_difference": float(wins.mean()),
            "win_rate_ci95": paired_rate_interval(counted),
            **({"costs": costs} if costs else {}),
        }
    )


def against(opponent: str | None) -> str:
    """The words that a title gains for an opponent."""
    return "" if opponent is None else f" against {opponent}"


def after_opening(opening: int) -> str:
    """What follows a win rate whose games began with random moves."""
    return f" after {opening} random moves" if opening else ""


def repeat_notes(rows: Iterable[Mapping[str, Any]]) -> list[Note]:
    """A warning, if any of these summaries is of games that repeat."""
    if (row := next((row for row in rows if "distinct_games" in row), None)) is None:
        return []
    return [
        Note(
            f"warning: Only {row['distinct_games']} of {row['episodes']:,} games with "
            f"{row['opponent']} differ, since nothing in them is random. The intervals count only "
            "those. Add --opening 2 to start each game with two random moves."
        )
    ]


def forfeit_notes(rows: Iterable[Mapping[str, Any]]) -> list[Note]:
    lines = [
        f"seed {each['seed']}, seat {each['seat']}: {each['name']}, {each['reason']}"
        for row in rows
        for each in row.get("forfeits", ())
    ]
    if (more := len(lines) - FORFEITS_SHOWN) > 0:
        lines[FORFEITS_SHOWN:] = [f"and {more:,} more, which the JSON lists"]
    return [Note("Forfeits:", lines)] if lines else []


def leads_table(title: str, first: str, pairs: Mapping[str, Mapping[str, Any]]) -> Table:
    lines = [
        (
            name,
            f"{pair['difference']:+.3f}",
            interval_text(pair["ci95"], "+.3f"),
            ("better" if pair["difference"] > 0 else "worse") if pair["significant"] else "unclear",
            f"{pair['win_rate_difference']:+.1%}",
        )
        for name, pair in pairs.items()
    ]
    measure = next(iter(pairs.values()))["measure"]
    return Table(title, (first, measure, "95% interval", "verdict", "win rate"), lines)


def costs_tables(title: str, first: str, pairs: Mapping[str, Mapping[str, Any]]) -> list[Table]:
    """A table for each cost, such as the HP lost, that these comparisons have tested."""
    costs: dict[tuple[str, str], list[Sequence[str]]] = {}
    for row, pair in pairs.items():
        for name, cost in pair.get("costs", {}).items():
            verdict = "worse" if cost["difference"] > 0 else "better"
            cells = f"{cost['difference']:+.2f}", interval_text(cost["ci95"], "+.2f")
            line = (row, *cells, verdict if cost["significant"] else "unclear")
            costs.setdefault((words(name), cost["by"]), []).append(line)
    return [
        Table(f"{title}: {name} in the same {by}", (first, name, "95% interval", "verdict"), lines)
        for (name, by), lines in costs.items()
    ]


def results_table(
    title: str, first: str, rows: Mapping[str, Mapping[str, Any]], wins: Sequence[str]
) -> Table:
    """One result gets a line for each figure. Several get a row each, with the main figures."""
    results = list(rows.values())
    counts = [key for key in ("draws", "truncated", "failed") if any(row[key] for row in results)]
    means = [key for key in results[0] if key.startswith("mean_") and not key.endswith(WINS_SUFFIX)]
    if len(results) > 1:
        own_stats = [key for key in means if key not in COMMON_MEANS]
        means = [*own_stats[:1], "mean_score"]
    labelled = [key for key in results[0] if key.startswith("losses_by_")]
    labelled = [key for key in labelled if any(row[key].keys() - {NO_LABEL} for row in results)]
    cells = [_cells(row, [*wins, *counts], means, labelled) for row in results]
    if len(results) == 1:
        return Table(title, ("figure", "value"), cells[0].items())
    lines = [[name, *row.values()] for name, row in zip(rows, cells, strict=True)]
    return Table(title, (first, *cells[0]), lines)


def _cells(
    row: Mapping[str, Any], counts: list[str], means: list[str], labelled: list[str]
) -> dict[str, str]:
    cells = {
        "win rate": f"{row['win_rate']:.1%}",
        "95% interval": interval_text(row["ci95"], ".1%"),
    }
    if "rounds" in row:
        cells["rounds won"] = f"{row['round_win_rate']:.1%}"
        cells["their interval"] = interval_text(row["round_ci95"], ".1%")
    cells |= {key: f"{row[key]:,}" for key in counts}
    cells |= {key.removeprefix("mean_"): f"{row[key]:.2f}" for key in means}
    cells |= {key: _commonest(row[key], row["losses"]) for key in labelled}
    return {name.replace("_", " "): cell for name, cell in cells.items()}


def _commonest(counts: Mapping[str, int], losses: int) -> str:
    shown = list(counts.items())[:LABELS_SHOWN]
    return "\n".join(f"{label} {count / losses:.0%}" for label, count in shown) or NO_LABEL
