"""A run's figures over its steps, as a plot."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from envs.agents.mix import SELF
from envs.errors import SparringError, unknown
from envs.extras import require_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: By a chart's title: its figures, each with its line's name.
USUAL_CHARTS = {
    "Win rate": {"game/win_rate": "training", "eval/win_rate": "validation"},
    "Episode return": {"episode/return": ""},
    "Entropy": {"train/entropy": ""},
}
#: In self-play the win rate and the return stay even, whatever is learnt.
RATED_CHARTS = {
    "Rating (Elo)": {"rating/elo": ""},
    "Against past snapshots": {
        "rating/win_rate": "won",
        "rating/draw_rate": "drawn",
        "rating/loss_rate": "lost",
    },
    "Entropy": {"train/entropy": ""},
}
COLOURS = {"won": "tab:green", "drawn": "tab:gray", "lost": "tab:red"}
#: By a figure: the half width of its 95% interval.
MARGINS = {"rating/elo": "rating/margin"}
MAX_COLUMNS, CHART_INCHES, MAX_MARKED_POINTS = 3, (3.4, 2.8), 30


def plot_curves(rows: Sequence[Mapping[str, float | None]], figures: Sequence[str]) -> Figure:
    """A chart for each of `figures`, which are keys of `rows`. With none, the usual ones."""
    require_extra("matplotlib", "plot", "A plot")
    from matplotlib.ticker import EngFormatter

    from evaluation.figures import ShownFigure

    if not rows:
        raise SparringError("The run has no figures to plot yet. Call learn first.")
    known = {key for row in rows for key in row}
    if missing := [name for name in figures if not isinstance(name, str) or name not in known]:
        raise unknown("figure", missing[0], known)
    charts = {name: {name: ""} for name in figures} or _usual_charts(known)
    lines = math.ceil(len(charts) / MAX_COLUMNS)
    columns = math.ceil(len(charts) / lines)
    figure = ShownFigure((CHART_INCHES[0] * columns, CHART_INCHES[1] * lines), layout="constrained")
    for place, (title, curves) in enumerate(charts.items(), 1):
        chart = figure.add_subplot(lines, columns, place)
        for key, label in curves.items():
            points = [(row["steps"], row[key]) for row in rows if row.get(key) is not None]
            marker = "o" if len(points) <= MAX_MARKED_POINTS else ""
            style: dict[str, Any] = {
                "marker": marker,
                "markersize": 4,
                "label": label,
                "color": COLOURS.get(label),
            }
            chart.plot(*zip(*points, strict=True), **style)
            if key in MARGINS and points:
                steps, values = np.array(points).T
                margins = np.array([row[MARGINS[key]] for row in rows if row.get(key) is not None])
                chart.fill_between(steps, values - margins, values + margins, alpha=0.2, lw=0)
        if len(chart.lines) > 1:
            chart.legend()
        chart.set_title(title, parse_math=False)
        chart.set_xlabel("steps")
        chart.xaxis.set_major_formatter(EngFormatter(sep=""))
        chart.grid(alpha=0.3)
    return figure


def _usual_charts(known: set[str]) -> Mapping[str, Mapping[str, str]]:
    if "rating/elo" not in known:
        return USUAL_CHARTS
    prefix = "eval/win_rate_against/"
    fixed = {key: key.removeprefix(prefix) for key in sorted(known) if key.startswith(prefix)}
    fixed.pop(prefix + SELF, None)
    return RATED_CHARTS | {f"Win rate against {name}": {key: ""} for key, name in fixed.items()}
