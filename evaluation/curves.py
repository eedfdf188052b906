"""The one reader of a run's metrics, and the curves that plots and pages draw of them."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from envs.agents.bots import RANDOM
from envs.agents.mix import SELF
from envs.registry import game_of
from evaluation.intervals import wilson_interval

METRICS_LINE = re.compile(rb'\{"steps": (\d+)[,}].*\n')
RATING, AGAINST = "rating/elo", "eval/win_rate_against/"
#: By a figure: the half width of its 95% interval.
MARGINS = {
    RATING: "rating/margin",
    "eval/score": "eval/score_margin",
    "eval/return": "eval/return_margin",
}
MAX_POINTS = 200
#: A point of a training curve is a mean over about this many games, or more.
GAMES_PER_POINT, MIN_POINTS = 50, 10

Row = Mapping[str, Any]
_DECODER = msgspec.json.Decoder(dict[str, int | float | None])


class Measure(NamedTuple):
    """The figure that ranks an env's runs, and its keys among the metrics."""

    title: str
    validation: str
    training: str
    is_rate: bool = False


WIN_RATE = Measure("win rate", "eval/win_rate", "game/win_rate", is_rate=True)
RETURN = Measure("return", "eval/return", "game/return")


class Line(NamedTuple):
    label: str
    steps: list[float]
    seconds: list[float]
    values: list[float]
    #: The band around it, if it has one.
    low: list[float] | None = None
    high: list[float] | None = None


class Chart(NamedTuple):
    title: str
    lines: list[Line]
    is_rate: bool = False


def read_metrics(path: Path) -> list[dict[str, Any]]:
    """The rows of a metrics.jsonl, which may not exist yet."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        return parse_metrics(file)
    return []


def parse_metrics(lines: Iterable[bytes]) -> list[dict[str, Any]]:
    return list(each_row(lines))


def each_row(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """It passes over a line that is half-written or damaged."""
    for line in filter(METRICS_LINE.fullmatch, lines):
        with contextlib.suppress(msgspec.MsgspecError, UnicodeError):
            yield _DECODER.decode(line)


def measure_of(settings: Mapping[str, Any]) -> Measure:
    """For a run's settings. A user's env says what it wants only through its rewards."""
    own = game_of(settings.get("env"))
    if not (game := own or game_of(settings.get("wraps"))):
        return RETURN
    title = game.score_title and game.score_title(settings.get("env_args") or {})
    if not title:
        return WIN_RATE
    return Measure(title, "eval/score", "game/score") if own and title != RETURN.title else RETURN


def fixed_validations(rows: Iterable[Row]) -> list[Row]:
    """The validations that were no rating: games alone, or against a fixed opponent."""
    return [
        row for row in rows if "eval/games" in row and not (RATING in row and AGAINST + SELF in row)
    ]


def opponent_in(validation: Row) -> str | None:
    return next((key.removeprefix(AGAINST) for key in validation if key.startswith(AGAINST)), None)


def line_of(
    rows: Iterable[Row], key: str, label: str = "", max_points: int | None = MAX_POINTS
) -> Line:
    """A figure over a run, with its 95% interval where that is known.

    Beyond `max_points`, neighbours are averaged, each by the games or episodes that it is of.
    """
    rows = [row for row in rows if row.get(key) is not None]
    if not rows:
        return Line(label, [], [], [])
    columns = [[row.get(name) or 0 for row in rows] for name in ("steps", "seconds", key)]
    ends = [interval_in(row, key) for row in rows]
    if any(ends):
        ends = [each or [row[key]] * 2 for each, row in zip(ends, rows, strict=True)]
        columns += map(list, zip(*ends, strict=True))
    table, count = np.array(columns, float), f"{key.partition('/')[0]}/count"
    weights = np.array([row.get(count) or 1 for row in rows], float).clip(1)
    if max_points and count in rows[0]:
        max_points = min(max_points, max(int(weights.sum()) // GAMES_PER_POINT, MIN_POINTS))
    if max_points and len(rows) > max_points:
        starts = np.linspace(0, len(rows), max_points, endpoint=False).astype(int)
        table = np.add.reduceat(table * weights, starts, 1) / np.add.reduceat(weights, starts)
    return Line(label, *table.tolist())


def interval_in(row: Row, key: str) -> list[float] | None:
    """The 95% interval of a validation's figure, if the row tells it."""
    if (margin := row.get(MARGINS.get(key, ""))) is not None:
        return [row[key] - margin, row[key] + margin]
    games = row.get("eval/distinct_games") or row.get("eval/games") or 0
    if key == WIN_RATE.validation and games > 0 and 0 <= row[key] <= 1:
        return wilson_interval(row[key] * games, games)
    return None


def usual_charts(rows: Sequence[Row], settings: Mapping[str, Any]) -> list[Chart]:
    """What shows how a run is going. The figure that ranks runs comes first."""
    measure, fixed = measure_of(settings), fixed_validations(rows)
    opponents = {opponent_in(row) for row in fixed}
    is_rated = any(RATING in row for row in rows)

    def chart(measure: Measure) -> Chart:
        # In self-play the training games stay even, whatever is learnt.
        training = [] if is_rated else [line_of(rows, measure.training, "training")]
        lines = [*training, line_of(fixed, measure.validation, "validation")]
        names = " and ".join(sorted(filter(None, opponents)))
        title = measure.title.capitalize() + (f" against {names}" if names and is_rated else "")
        return Chart(title, lines, measure.is_rate)

    charts = [chart(measure)]
    if is_rated:
        kinds = {"win": "won", "draw": "drawn", "loss": "lost"}
        shares = [line_of(rows, f"rating/{kind}_rate", label) for kind, label in kinds.items()]
        rated = [
            Chart("Rating (Elo)", [line_of(rows, RATING)]),
            Chart("Against past snapshots", shares, is_rate=True),
        ]
        # Beating `random` says little about a policy.
        charts = rated + charts if opponents <= {RANDOM} else charts + rated
    elif measure != WIN_RATE and any(row.get(WIN_RATE.training) for row in rows):
        charts.append(chart(WIN_RATE))
    elif measure != RETURN:
        charts.append(Chart("Episode return", [line_of(rows, "episode/return")]))
    charts.append(Chart("Entropy", [line_of(rows, "train/entropy")]))
    drawn = (each._replace(lines=[line for line in each.lines if line.values]) for each in charts)
    return [each for each in drawn if each.lines]
