"""A run's figures over its steps, as a plot."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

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
    charts = {name: {name: ""} for name in figures} or USUAL_CHARTS
    columns = min(len(charts), MAX_COLUMNS)
    lines = math.ceil(len(charts) / columns)
    figure = ShownFigure((CHART_INCHES[0] * columns, CHART_INCHES[1] * lines), layout="constrained")
    for place, (title, curves) in enumerate(charts.items(), 1):
        chart = figure.add_subplot(lines, columns, place)
        for key, label in curves.items():
            points = [(row["steps"], row[key]) for row in rows if row.get(key) is not None]
            marker = "o" if len(points) <= MAX_MARKED_POINTS else ""
            chart.plot(*zip(*points, strict=True), marker=marker, markersize=4, label=label)
        if len(chart.lines) > 1:
            chart.legend()
        chart.set_title(title, parse_math=False)
        chart.set_xlabel("steps")
        chart.xaxis.set_major_formatter(EngFormatter(sep=""))
        chart.grid(alpha=0.3)
    return figure
