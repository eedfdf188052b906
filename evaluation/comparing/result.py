"""A comparison of runs as tables, as a figure and as a page."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaluation.comparing.groups import Curves
from evaluation.comparing.runs import OPTION
from evaluation.curves import Line
from evaluation.display import Note, Part, Shown, Table
from evaluation.intervals import interval_text, with_interval
from evaluation.outputs import check_replaceable, write_file
from evaluation.pages import page
from evaluation.plots import CHART_INCHES, draw_chart, new_figure
from evaluation.results import after_opening, against
from harnesses.kinds import expand_home

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TEST, VALIDATION = "test", "validation"
PAGE_FILES = sorted(Path(__file__).with_name("page").glob("compare.*"))
#: In the page's markup, so that a later comparison may replace it.
PAGE_MARK = b'id="compared-runs"'
#: Matplotlib has this many colours.
MAX_PLOTTED = 10
ONE_SEED = (
    "With one seed, an interval is over that run's games. It does not show how far another seed "
    "would differ, which is often much further. Train with --seeds 3 or more to compare settings."
)
BANDS = (
    "A line is the mean of a setting's seeds, and its band runs from the lowest to the highest. "
    "With one seed, a validation's band is the 95% interval of its games."
)


class RunComparison(Shown):
    curves: Sequence[Curves] = ()
    is_rate = False
    #: Test games may be the same for all where the validations' were not.
    curves_compare = True

    def parts(self) -> Iterator[Part]:
        yield self._scores_table()
        if names := self["differing"]:
            yield self._settings_table(names)
        yield from map(Note, self["notes"])
        if self._has_one_seed():
            yield Note(ONE_SEED)

    def summary(self) -> str:
        """A line for each setting, with each seed's score."""
        lines = []
        for each in self["settings"]:
            style, games = self._style(), f"{self['source']} games{against(each.get('opponent'))}"
            scores = [format(run["score"], style) for run in each["runs"] if "score" in run]
            if scores:
                mean = with_interval(each["score"], each["ci95"], style)
                lines.append(
                    f"{each['name']}: final {self['measure']} {mean} in {games}, with its 95% "
                    f"interval over {each['interval_over']}. By seed: {', '.join(scores)}."
                )
        return "\n".join(lines) or "These runs have only ratings, each within its own run."

    def _scores_table(self) -> Table:
        settings, measure = self["settings"], self["measure"]
        opponents = {each["opponent"] for each in settings if "opponent" in each}
        rows = [self._cells(each, with_opponent=len(opponents) > 1) for each in settings]
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        counts = sorted({run["episodes"] for s in settings for run in s["runs"] if "score" in run})
        games = " to ".join(f"{count:,}" for count in dict.fromkeys(counts[:1] + counts[-1:]))
        whose = "each run's best model" if self["source"] == TEST else "each run's last validation"
        title = f"Final {measure} on {self['env']}: {whose}"
        if counts:
            title += f", on {games} {'test ' * (self['source'] == TEST)}games"
            title += against(opponents.pop() if len(opponents) == 1 else None)
            title += after_opening(self.get("opening", 0))
        return Table(title, columns, [[row[name] for name in columns] for row in rows])

    def _cells(self, setting: Mapping[str, Any], with_opponent: bool) -> dict[str, str]:
        style, score, seeds = self._style(), setting.get("score"), setting["seeds"]
        interval = verdict = ""
        if score is not None:
            over = "over seeds" if seeds > 1 else "over games"
            interval = f"{interval_text(setting['ci95'], style)} {over}"
            interval = interval if setting["ci95"] else "not known"
        if "difference" in setting:
            verdict = {True: "worse", False: "unclear", None: "too few seeds to tell"}[
                setting.get("significant")
            ]
            verdict = f"{setting['difference']:+{style}}, {verdict}"
        wins = not self.is_rate and any(each.get("win_rate") for each in self["settings"])
        return {
            "setting": setting["name"] + " (unfinished)" * (not setting["finished"]),
            "seeds": str(seeds or len(setting["runs"])),
            self["measure"]: "no score" if score is None else format(score, style),
            "95% interval": interval,
            "beside the first": verdict,
            **({"win rate": f"{setting.get('win_rate', 0):.1%}"} if wins else {}),
            "against": str(setting.get("opponent") or "") if with_opponent else "",
            "steps": f"{setting['steps']:,}",
            "seconds": f"{setting['seconds']:,.0f}",
        }

    def _style(self) -> str:
        largest = max(abs(each.get("score", 0)) for each in self["settings"])
        return ".1%" if self.is_rate else ".1f" if largest >= 10 else ".3f"

    def _settings_table(self, names: Sequence[str]) -> Table:
        """The longer list goes down the page."""
        settings, title = self["settings"], "The settings that differ"
        rows = [["setting", *(name.removeprefix(OPTION) for name in names)]]
        rows += [[each["name"], *each["values"].values()] for each in settings]
        head, *body = zip(*rows, strict=True) if len(names) > len(settings) else rows
        return Table(title, head, body)

    def _has_one_seed(self) -> bool:
        return any(each["seeds"] == 1 for each in self["settings"])

    def plot(self) -> Figure:
        """The curves over steps and over time, and the final scores, of the first ten settings.

        It has the figure that ranks runs, or else each of those that the comparison was given.
        """
        settings = self["settings"][:MAX_PLOTTED]
        colours = {each["name"]: f"C{place}" for place, each in enumerate(settings)}
        curves = self.curves if self.get("figures") else self.curves[:1]
        width, height = CHART_INCHES
        figure = new_figure(3.2 * width, height * max(len(curves), 1) + 0.1 * len(settings))
        grid = figure.add_gridspec(max(len(curves), 1), 3, width_ratios=(5, 5, 4))
        for row, pair in enumerate(curves):
            left = figure.add_subplot(grid[row, 0])
            right = figure.add_subplot(grid[row, 1], sharey=left)
            for axes, chart in zip((left, right), pair, strict=True):
                lines = [line for line in chart.lines if line.label in colours]
                draw_chart(axes, chart._replace(lines=lines), colours, by_time=axes is right)
        self._draw_scores(figure.add_subplot(grid[:, 2]), settings, colours)
        if not self["comparable"]:
            figure.suptitle("These runs played different games, so they do not compare", color="C3")
        elif not self.curves_compare:
            figure.suptitle("The curves are of different games, so they do not compare", color="C3")
        return figure

    def _draw_scores(
        self, axes: Axes, settings: Sequence[Mapping[str, Any]], colours: Mapping[str, str]
    ) -> None:
        """Its labels are the legend of the curves too."""
        from matplotlib.ticker import PercentFormatter

        for place, each in enumerate(settings):
            colour, seeds = colours[each["name"]], each["seeds"]
            label = f"{each['name']} ({seeds} seed{'s' * (seeds != 1)})"
            where = axes.get_yaxis_transform()
            axes.text(0.02, place - 0.2, label, color=colour, transform=where, parse_math=False)
            if "score" in each:
                scores = [run["score"] for run in each["runs"] if "score" in run]
                axes.plot(scores, [place] * len(scores), "|", color=colour, markersize=9)
                axes.plot(each["ci95"] or [], [place] * len(each["ci95"] or []), color=colour)
                axes.plot(each["score"], place, "o", color=colour)
        axes.set(yticks=[], ylim=(len(settings) - 0.5, -0.7), xlabel="with 95% intervals")
        axes.set_title(f"Final {self['measure']}, in {self['source']} games", fontsize="medium")
        axes.grid(axis="x", alpha=0.3)
        if self.is_rate:
            axes.xaxis.set_major_formatter(PercentFormatter(1))

    def page(self) -> str:
        """One self-contained file of HTML."""
        tables = [part for part in self.parts() if isinstance(part, Table)]
        charts = [
            {
                "title": steps.title,
                "isRate": steps.is_rate,
                "bySteps": [_points(line, line.steps) for line in steps.lines],
                "byTime": [_points(line, line.seconds) for line in time.lines],
            }
            for steps, time in self.curves
        ]
        data = {
            "result": dict(self),
            "isRate": self.is_rate,
            "tables": [each._asdict() for each in tables],
            "charts": charts,
            "captions": {"scores": ONE_SEED * self._has_one_seed(), "bands": BANDS},
        }
        return page(f"Runs of {self['env']}", PAGE_FILES, data)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes the page. It replaces an earlier comparison's, and no other file."""
        check_page(file := expand_home(path))
        write_file(file, self.page().encode())
        return file

    def _repr_html_(self) -> str:
        if not find_spec("matplotlib"):
            return super()._repr_html_()
        picture = base64.b64encode(self.plot()._repr_png_()).decode()  # type: ignore[attr-defined]
        image = f'<img alt="Curves and final scores" src="data:image/png;base64,{picture}">'
        return image + super()._repr_html_()


def check_page(file: Path) -> None:
    check_replaceable(file, "comparison's page", lambda data: PAGE_MARK in data)


def _points(line: Line, places: Sequence[float]) -> dict[str, Any]:
    band = zip(places, line.low, line.high, strict=True) if line.low and line.high else ()
    return {"name": line.label, "points": [*zip(places, line.values, strict=True)], "band": [*band]}
