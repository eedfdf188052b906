"""Puts what a game's `Teller` says into the replay format."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from envs.story import Beat, Facts, Levels, Thought
from evaluation.replays.schema import MAX_TEXT_LENGTH, MAX_TOP, Move, Story, fit_name

#: Significant digits stored of a probability or a value, and of a point on a chart.
DIGITS, CHART_DIGITS = 4, 7


def stored_move(seat: int, action: list[int], name: str, thought: Thought) -> Move:
    names = [each for each, _ in thought.top[:MAX_TOP]]
    return Move(
        seat,
        action,
        fit_name(name),
        top=[(fit_name(each), _chance(share) or 0.0) for each, share in thought.top[:MAX_TOP]],
        pick=names.index(name) if name in names else len(names),
        top_name=fit_name(thought.top_name),
        value=_short(thought.value),
        value_name=fit_name(thought.value_name),
        win_chance=_chance(thought.win_chance),
        line=[*map(fit_name, thought.line[:MAX_TOP])],
    )


class Changes:
    """Keeps of each beat what a reader does not have yet."""

    def __init__(self) -> None:
        self._told = Story()

    def since(self, beat: Beat, is_brief: bool) -> Story | None:
        """A brief story has only chapters and moments, for a replay that is short of room."""
        story, told = Story(), self._told
        story.moments = [(fit_name(text), seat) for text, seat in beat.moments]
        for title, row in beat.chapters.items():
            is_new, known = (title := fit_name(title)) not in told.chapters, told.chapters
            if (cells := _changed(known.setdefault(title, {}), _texts(row))) or is_new:
                story.chapters[title] = cells
        if not is_brief:
            if (facts := _texts(beat.facts)) != (told.facts or {}):
                story.facts = told.facts = facts
            if (seats := [*map(_texts, beat.seats)]) != (told.seats or []):
                story.seats = told.seats = seats
            charts = {fit_name(title): _levels(each) for title, each in beat.charts.items()}
            story.charts = _changed(told.charts, charts)
        return None if story == Story() else story


def _changed(known: dict[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """It also brings `known` up to date."""
    changed = {name: value for name, value in now.items() if known.get(name) != value}
    known |= changed
    return changed


def _texts(facts: Facts) -> dict[str, str]:
    return {fit_name(label): fit_name(text, MAX_TEXT_LENGTH) for label, text in facts.items()}


def _levels(levels: Levels) -> list[float | None] | dict[str, float | None]:
    if isinstance(levels, Mapping):
        return {fit_name(name): _short(level, CHART_DIGITS) for name, level in levels.items()}
    return [_short(level, CHART_DIGITS) for level in levels]


def _chance(number: float | None) -> float | None:
    return None if (short := _short(number)) is None else min(max(short, 0.0), 1.0)


def _short(number: float | None, digits: int = DIGITS) -> float | None:
    return float(f"{number:.{digits}g}") if number is not None and math.isfinite(number) else None
