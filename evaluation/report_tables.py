"""An evaluation's results as tables for people."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from evaluation.display import Note, Part, Shown, Table
from evaluation.intervals import interval_text

LABELS_SHOWN = 3
EVERY_ENVS_MEANS = ("mean_return", "mean_turns", "mean_score")
FORFEITS_SHOWN = 10
MAX_VALUE_LENGTH = 300


class Report(Shown):
    def parts(self) -> Iterator[Part]:
        return report_parts(self)


class Comparison(Shown):
    def parts(self) -> list[Part]:
        return [_leads_table("The first less the second, game by game", "games", {"all": self})]


def report_parts(report: Mapping[str, Any]) -> Iterator[Part]:
    ladder = next((key for key in report if key.startswith("by_")), None)
    rows: Mapping[str, Any] = report[ladder] if ladder else {"all": report}
    first = ladder.removeprefix("by_") if ladder else "games"
    games = report["episodes"]
    title = f"{report['agent']} on {report['env']}: {games:,} game{'s' * (games > 1)}"
    title += " a row" if ladder else ""
    yield results_table(title, first, rows)
    if causes := [row["first_failure"] for row in rows.values() if "first_failure" in row]:
        yield Note(f"warning: A fault in the env cut a game short: {causes[0]}")
    if "engine" in report:
        yield from _match_parts(report)
    if "compare" not in report:
        return
    rival = report["compare"]["agent"]
    pairs = {name: row["compare"] for name, row in rows.items()}
    yield results_table(f"{rival} on the same games", first, {n: pairs[n]["result"] for n in pairs})
    yield _leads_table(f"{report['agent']} less {rival}, game by game", first, pairs)


def _leads_table(title: str, first: str, pairs: Mapping[str, Mapping[str, Any]]) -> Table:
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


def results_table(title: str, first: str, rows: Mapping[str, Mapping[str, Any]]) -> Table:
    """One result gets a line for each figure. Several get a row each, with the main figures."""
    results = list(rows.values())
    counts = [key for key in ("draws", "truncated", "failed") if any(row[key] for row in results)]
    means = [key for key in results[0] if key.startswith("mean_")]
    if len(results) > 1:
        own_stats = [key for key in means if key not in EVERY_ENVS_MEANS]
        means = [*own_stats[:1], "mean_score"]
    cells = [_cells(row, counts, means) for row in results]
    if len(results) == 1:
        return Table(title, ("figure", "value"), cells[0].items())
    lines = [[name, *row.values()] for name, row in zip(rows, cells, strict=True)]
    return Table(title, (first, *cells[0]), lines)


def _cells(row: Mapping[str, Any], counts: list[str], means: list[str]) -> dict[str, str]:
    cells = {
        "win rate": f"{row['win_rate']:.1%}",
        "95% interval": interval_text(row["ci95"], ".1%"),
    }
    cells |= {key: f"{row[key]:,}" for key in counts}
    cells |= {key.removeprefix("mean_"): f"{row[key]:.2f}" for key in means}
    for key in row:
        if key.startswith("losses_by_"):
            cells[key] = _commonest(row[key], row["losses"])
    return {name.replace("_", " "): cell for name, cell in cells.items()}


def _commonest(counts: Mapping[str, int], losses: int) -> str:
    shown = list(counts.items())[:LABELS_SHOWN]
    return "\n".join(f"{label} {count / losses:.0%}" for label, count in shown) or "none"


def _match_parts(report: Mapping[str, Any]) -> Iterator[Part]:
    sides = ("", report["agent"], report["opponent"])
    times = [
        (label, *(f"{report[side + key]:.3f} s" for side in ("", "opponent_")))
        for label, key in (("slowest turn", "slowest_turn_s"), ("overage used", "overage_used_s"))
    ]
    forfeits = Counter(forfeit["by"] for forfeit in report["forfeits"])
    times.append(("forfeits", f"{forfeits['agent']:,}", f"{forfeits['opponent']:,}"))
    yield Table(f"Time, in the {report['engine']} engine", sides, times)
    if inspection := report.get("inspect"):
        rows = [
            (name.replace("_", " "), f"{mean:,.1f}", f"{inspection['opponent'][name]:,.1f}")
            for name, mean in inspection["agent"].items()
        ]
        yield Table("Play, for a seat in one game", sides, rows)
        if inspection["mistakes"]:
            yield Note("Mistakes, from lost games first:", inspection["mistakes"])
    reasons = [
        f"seed {each['seed']}, seat {each['seat']}: {report[each['by']]}, {each['reason']}"
        for each in report["forfeits"]
    ]
    if (more := len(reasons) - FORFEITS_SHOWN) > 0:
        reasons[FORFEITS_SHOWN:] = [f"and {more:,} more, which the JSON lists"]
    if reasons:
        yield Note("Forfeits:", reasons)
    if check := report.get("crosscheck"):
        yield from _crosscheck_notes(check)


def _crosscheck_notes(check: Mapping[str, Any]) -> Iterator[Note]:
    yield Note(f"Crosscheck: {check['identical']} of {check['games']} games identical.")
    if first := check["first_difference"]:
        yield Note(
            f"First difference: seed {first['seed']}, turn {first['decision']}, {first['field']}",
            [
                f"{side}: {json.dumps(first[side])[:MAX_VALUE_LENGTH]}"
                for side in ("expected", "found")
            ],
        )
