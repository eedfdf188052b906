"""Curves as Matplotlib figures."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from envs.errors import SparringError, unknown
from envs.extras import require_extra
from evaluation.curves import Chart, Row, line_of, usual_charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = {
    **{"won": "tab:green", "drawn": "tab:gray", "lost": "tab:red"},
    **{"training": "tab:blue", "validation": "tab:orange"},
}
MAX_COLUMNS, CHART_INCHES, MAX_MARKED_POINTS = 3, (3.4, 2.8), 30


def new_figure(width: float, height: float) -> Figure:
    require_extra("matplotlib", "plot", "A plot")
    from evaluation.figures import ShownFigure

    return ShownFigure((width, height), layout="constrained")


def plot_run(rows: Sequence[Row], settings: Mapping[str, Any], figures: Sequence[str]) -> Figure:
    """A chart for each of `figures`, which are keys of `rows`. With none, the usual ones."""
    check_figures(rows, figures)
    named = [Chart(name, [line_of(rows, name, max_points=None)]) for name in figures]
    return plot_charts(named or usual_charts(rows, settings))


def check_figures(rows: Sequence[Row], figures: Sequence[str]) -> None:
    if not rows:
        raise SparringError("The run has no figures to plot yet. Call learn first.")
    known = {key for row in rows for key in row}
    if missing := [name for name in figures if not isinstance(name, str) or name not in known]:
        raise unknown("figure", missing[0], known)


def plot_charts(charts: Sequence[Chart]) -> Figure:
    lines = math.ceil(len(charts) / MAX_COLUMNS) or 1
    columns = math.ceil(len(charts) / lines) or 1
    figure = new_figure(CHART_INCHES[0] * columns, CHART_INCHES[1] * lines)
    for place, chart in enumerate(charts, 1):
        axes = figure.add_subplot(lines, columns, place)
        draw_chart(axes, chart, COLOURS)
        if len(chart.lines) > 1:
            axes.legend()
    return figure


def draw_chart(axes: Axes, chart: Chart, colours: Mapping[str, Any], by_time: bool = False) -> None:
    """`colours` are by a line's label."""
    from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

    longest = max((each for line in chart.lines for each in line.seconds), default=0)
    unit, seconds = _time_unit(longest)
    for line in chart.lines:
        x = [each / seconds for each in line.seconds] if by_time else line.steps
        marker = "o" if len(x) <= MAX_MARKED_POINTS else ""
        style: dict[str, Any] = {
            "marker": marker,
            "markersize": 3,
            "color": colours.get(line.label),
        }
        (drawn,) = axes.plot(x, line.values, label=line.label, **style)
        if line.low and line.high:
            axes.fill_between(x, line.low, line.high, color=drawn.get_color(), alpha=0.18, lw=0)
    axes.set_title(chart.title, parse_math=False, fontsize="medium")
    axes.set_xlabel(f"{unit} of training" if by_time else "steps")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if not by_time:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if chart.is_rate:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:  # An offset would be written over the title.
        axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(alpha=0.3)


def _time_unit(longest: float) -> tuple[str, int]:
    units = (("hours", 3600), ("minutes", 60))
    return next((unit for unit in units if longest >= 3 * unit[1]), ("seconds", 1))
