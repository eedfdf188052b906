"""Where an agent does badly: a game's events, added up by label, with intervals and tables."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from envs.breakdowns import Breakdown
from evaluation.display import Table
from evaluation.intervals import grouped_rate_interval, holds_zero, student_quantile, with_interval

#: One game's events go alike, so intervals come from the scatter between games. Games are dealt
#: into this many groups, which stand for them, so that memory does not grow with their number.
GROUPS = 256
ROWS_SHOWN, DIGITS = 12, 4
SEAT, OPPONENT = "seat", "opponent"

#: By label: the figures of one breakdown, as plain JSON.
Rows = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Tally:
    kind: Breakdown
    #: By label: [group, column]. The columns are the count, and then each figure's sum.
    sums: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, events: np.ndarray) -> None:
        """A row holds a game's number, a label's index and the figures."""
        games, labels = events[:, :2].astype(np.int64).T
        cells, shape = labels * GROUPS + games % GROUPS, (len(self.kind.labels), GROUPS)
        columns = (np.bincount(cells, each, math.prod(shape)) for each in (None, *events.T[2:]))
        sums = np.stack([column.reshape(shape) for column in columns], -1).astype(np.float64)
        for index in np.unique(labels).tolist():
            label = self.kind.labels[index]
            self.sums[label] = self.sums.get(label, 0) + sums[index]

    def followed_by(self, later: Tally, games: int) -> Tally:
        """`games` is how many this one is of."""
        sums = dict(self.sums)
        for label, more in later.sums.items():
            sums[label] = sums.get(label, 0) + np.roll(more, games, axis=0)
        return Tally(self.kind, sums)

    def rows(self) -> dict[str, dict[str, Any]]:
        """Those that cost most in all come first, or else the highest rates."""
        kind = self.kind

        def rank(label: str) -> tuple[Any, ...]:
            count, *sums = self.sums[label].sum(axis=0)
            totals = dict(zip(kind.figures, sums, strict=True))
            # Laplace's rule keeps a label that came up once from leading.
            rates = (-(totals[name] + 1) / (count + 2) for name in kind.rates)
            return *(-totals[name] for name in kind.costs), *rates, label

        return {label: self._row(self.sums[label]) for label in sorted(self.sums, key=rank)}

    def _row(self, sums: np.ndarray) -> dict[str, Any]:
        sums = sums[sums[:, 0] > 0]
        counts = sums[:, 0]
        row: dict[str, Any] = {self.kind.count: int(counts.sum())}
        for name, totals in zip(self.kind.figures, sums.T[1:], strict=True):
            mean, errors = _mean_and_errors(totals, counts)
            if name in self.kind.means:
                interval = _interval(mean, errors, len(counts))
                row |= {f"mean_{name}": _rounded(mean), f"{name}_ci95": _rounded(interval)}
            else:
                key, interval = _rate_key(name), grouped_rate_interval(totals, counts)
                row |= {name: int(totals.sum()), key: _rounded(mean)}
                row[f"{key}_ci95"] = _rounded(interval)
        return row

    def less(self, other: Tally) -> dict[str, dict[str, Any]]:
        """For each amount that is a cost: its mean less that of `other`, on the same seeds.

        Labels are compared like with like, since an agent that gets further meets harder fights.
        """
        pairs = [(sums, other.sums.get(label)) for label, sums in sorted(self.sums.items())]
        both = [(ours, theirs) for ours, theirs in pairs if theirs is not None]
        # A label that one game had says nothing of its scatter.
        both = [pair for pair in both if min(np.count_nonzero(s[:, 0]) for s in pair) > 1] or both
        if not both:
            return {}
        weights = np.array([1 / sum(1 / sums[:, 0].sum() for sums in pair) for pair in both])
        groups = min(
            np.count_nonzero(sum(s[:, 0] for s in side)) for side in zip(*both, strict=True)
        )
        costs = {}
        for column, name in enumerate(self.kind.means, 1):
            if name not in self.kind.costs:
                continue
            difference, errors = 0.0, np.zeros(GROUPS)
            for weight, pair in zip(weights / weights.sum(), both, strict=True):
                for sign, sums in zip((weight, -weight), pair, strict=True):
                    mean, own = _mean_and_errors(sums[:, column], sums[:, 0])
                    difference, errors = difference + float(sign * mean), errors + sign * own
            difference = round(difference, 12)  # Equal agents must not differ by a rounding.
            interval = _interval(difference, errors, int(groups))
            costs[name] = {
                "by": self.kind.by,
                "difference": difference,
                "ci95": interval,
                "significant": interval is not None and not holds_zero(interval),
            }
        return costs


def _mean_and_errors(totals: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """And each group's share of the mean's error. Their squares add up to its variance."""
    events, groups = counts.sum(), int(np.count_nonzero(counts))
    mean = float(totals.sum() / events)
    return mean, (totals - mean * counts) / events * math.sqrt(groups / max(groups - 1, 1))


def _interval(mean: float, errors: np.ndarray, groups: int) -> list[float] | None:
    if groups < 2:
        return None
    half = student_quantile(groups - 1) * float(np.linalg.norm(errors))
    return [mean - half, mean + half]


def _rounded(value: Any) -> Any:
    """A table of hundreds of labels shares one line of JSON."""
    return None if value is None else np.round(value, DIGITS).tolist()


def _rate_key(plural: str) -> str:
    return f"{plural.removesuffix('s')}_rate"


def words(key: str) -> str:
    return " ".join("HP" if word == "hp" else word for word in key.split("_"))


def breakdown_tables(
    breakdowns: Mapping[str, Rows], kinds: Sequence[Breakdown], whose: str = "", whole: bool = False
) -> Iterator[Table]:
    """Of `Results.breakdowns`. Unless they are to be `whole`, long ones show their main rows."""
    for by in (OPPONENT, SEAT):
        if len(rows := breakdowns.get(by, {})) > 1:
            yield _games_table(f"By {by}{whose}, with 95% intervals", by, rows)
    for kind in kinds:
        if rows := breakdowns.get(kind.by, {}):
            yield _events_table(kind, rows, whose, len(rows) if whole else ROWS_SHOWN)


def _games_table(title: str, by: str, rows: Rows) -> Table:
    lines = [
        (
            label,
            f"{row['episodes']:,}",
            with_interval(row["win_rate"], row["ci95"], ".1%"),
            f"{row['losses'] / row['episodes']:.1%}",
            with_interval(row["mean_score"], row["score_ci95"], ".2f"),
        )
        for label, row in rows.items()
    ]
    return Table(title, (by, "games", "win rate", "lost", "score"), lines)


def _events_table(kind: Breakdown, rows: Rows, whose: str, most: int) -> Table:
    def cells(label: str, row: Mapping[str, Any]) -> list[str]:
        line = [label, f"{row[kind.count]:,}"]
        line += [with_interval(row[f"mean_{n}"], row[f"{n}_ci95"], ".1f") for n in kind.means]
        for name, key in zip(kind.rates, map(_rate_key, kind.rates), strict=True):
            line += [f"{row[name]:,}", with_interval(row[key], row[f"{key}_ci95"], ".0%")]
        return line

    lines, part = [cells(label, row) for label, row in rows.items()], ""
    if len(lines) > most and kind.costs:
        lines, part = lines[:most], f": the {most} of {len(lines)} that cost most"
    elif len(lines) > most:
        part = f": the top and bottom of {len(lines)}"
        lines = [*lines[: most // 2], ["..."] + [""] * (len(lines[0]) - 1), *lines[-(most // 2) :]]
    rates = (key for name in kind.rates for key in (name, _rate_key(name)))
    columns = [*map(words, (kind.by, kind.count, *kind.means, *rates))]
    return Table(f"By {kind.by}{whose}, with 95% intervals{part}", columns, lines)


def breakdown_figures(rows: Rows, kind: Breakdown) -> Iterator[tuple[str, str, float]]:
    """Each figure's name, a label and the value."""
    keys = {name: f"mean_{name}" for name in kind.means}
    keys |= {_rate_key(name): _rate_key(name) for name in kind.rates}
    return ((words(n), label, row[key]) for n, key in keys.items() for label, row in rows.items())
