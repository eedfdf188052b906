"""A tournament as a picture: the ratings, and who beat whom."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from envs.errors import SparringError
from envs.extras import require_extra
from evaluation.outputs import check_replaceable, write_file
from evaluation.round_robin import wins_caption
from harnesses.kinds import expand_home

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
MAX_LABEL_LENGTH, CAPTION_WIDTH = 28, 40
#: A cell this far from an even result is dark, and takes white text.
DARK = 0.3
#: Saved in a plot's metadata, so that a later one may replace it.
CREATOR = "Sparring tournament plot"


def check_plot(path: Path | None) -> None:
    """Called before the games, so that a mistake in the path costs nothing."""
    if path and path.suffix.lower() not in SUFFIXES:
        raise SparringError(f"Cannot draw {path}. End its name in {', '.join(SUFFIXES)}.")
    if path:
        check_replaceable(path, "tournament's plot", lambda data: CREATOR.encode() in data)
    require_extra("matplotlib", "plot", "A plot")


def plot_tournament(report: Mapping[str, Any], path: str | Path | None = None) -> Figure:
    """Draws what `play_tournament` returned, and saves it if there is a `path`."""
    file = expand_home(path) if path else None
    check_plot(file)
    from evaluation.figures import ShownFigure

    standings = report["standings"]
    names, places = [each["agent"] for each in standings], range(len(standings))
    labels = [f"{place + 1}. {_short(names[place])}" for place in places]
    figure = ShownFigure((7 + 0.6 * len(names), 2 + 0.5 * len(names)), layout="constrained")
    ratings, table = figure.subplots(1, 2, sharey=True)
    figure.suptitle(str(report["env"]), parse_math=False)

    margins = [each["elo_ci95"][1] - each["elo"] for each in standings]
    ratings.errorbar([each["elo"] for each in standings], places, xerr=margins, fmt="o", capsize=4)
    ratings.set_yticks(places, labels, parse_math=False)
    ratings.set_xlabel("Elo, with its 95% interval")
    ratings.grid(axis="x", alpha=0.3)

    rates, even = np.full((len(names), len(names)), np.nan), 1 / report["seats"]
    for pair in report["pairs"]:
        rates[names.index(pair["agent"]), names.index(pair["opponent"])] = pair["win_rate"]
    shades = np.interp(rates, (0, even, 1), (-0.5, 0, 0.5))
    table.set_facecolor("0.8")  # A pair that did not meet must not look like an even one.
    table.imshow(shades, cmap="RdBu", vmin=-0.5, vmax=0.5, aspect="auto")
    for row, column in np.argwhere(~np.isnan(rates)):
        colour = "white" if abs(shades[row, column]) > DARK else "black"
        table.text(column, row, f"{rates[row, column]:.0%}", ha="center", va="center", color=colour)
    table.set_xticks(places, [f"{place + 1}." for place in places])
    table.set_xlabel(textwrap.fill(wins_caption(report), CAPTION_WIDTH))
    if file:
        drawn = io.BytesIO()
        figure.savefig(drawn, format=file.suffix[1:], dpi=150, metadata={"Creator": CREATOR})
        write_file(file, drawn.getvalue())
    return figure


def _short(name: str) -> str:
    return name if len(name) <= MAX_LABEL_LENGTH else "…" + name[1 - MAX_LABEL_LENGTH :]
