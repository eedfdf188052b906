"""Values that change as a run goes on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from envs.errors import SparringError
from harnesses import kinds
from harnesses.kinds import is_duration, parse_count, parse_duration

Axis = Literal["steps", "seconds", "percent"]
SUFFIXES: dict[Axis, str] = {"steps": "", "seconds": "s", "percent": "%"}
WHOLE_RUN = 100
EXAMPLES = "Write a number, linear:3e-4:0, or points such as 0:3e-4,50%:1e-4 or 0:3e-4,10M:1e-4."


@dataclass(frozen=True)
class Position:
    """How far a run has come."""

    steps: int
    seconds: float
    #: The share done of the run's total steps or of its duration, whichever is larger.
    percent: float


@dataclass(frozen=True)
class Schedule:
    """Straight lines between (position, value) points, and level before and after them."""

    points: tuple[tuple[float, float], ...]
    axis: Axis = "percent"

    def at(self, position: Position) -> float:
        places, values = zip(*self.points, strict=True)
        return float(np.interp(getattr(position, self.axis), places, values))

    def __str__(self) -> str:
        """The text that reads back as this schedule."""
        suffix = SUFFIXES[self.axis]
        places = (np.format_float_positional(place, trim="-") for place, _ in self.points)
        pairs = zip(places, self.points, strict=True)
        return ",".join(f"{place}{suffix}:{value!r}" for place, (_, value) in pairs)


def value_at(value: float | Schedule, position: Position) -> float:
    return value.at(position) if isinstance(value, Schedule) else value


def scheduled(values: kinds.Kind) -> kinds.Kind:
    """A number of the kind `values`, or a schedule of them."""

    def read(value: Any, name: str) -> float | Schedule:
        points = _split(value, name)
        if points is None:
            return float(values.read(value, name))
        placed = [_read_place(place, name) for place, _ in points]
        axes = {axis for place, axis in placed if place} or {"percent"}
        places = [place for place, _ in placed]
        if len(axes) > 1:
            raise SparringError(f"{name} mixes {' and '.join(sorted(axes))}. Use one of them.")
        if len(places) < 2 or any(a >= b for a, b in pairwise(places)):
            raise SparringError(f"{name} needs two or more points, in rising order. {EXAMPLES}")
        levels = (values.read(level, name) for _, level in points)
        return Schedule(tuple(zip(places, levels, strict=True)), axes.pop())

    return kinds.Kind("X|SCHEDULE", read)


def _split(value: Any, name: str) -> list[Any] | None:
    """A schedule's (position, value) pairs, not yet checked, or None if it is no schedule."""
    if callable(value):  # As in SB3, it takes the share of the run that remains.
        return [(f"{done}%", value(1 - done / WHOLE_RUN)) for done in range(WHOLE_RUN + 1)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        points = list(value)
    elif isinstance(value, str | Schedule) and ":" in str(value):
        points = [[part.strip() for part in point.split(":")] for point in str(value).split(",")]
        if len(points) == 1 and points[0][0] == "linear":
            points = points[0][1:]
    else:
        return None
    paired = [isinstance(point, list | tuple) for point in points]
    if len(points) == 2 and not any(paired):
        return [(0, points[0]), (f"{WHOLE_RUN}%", points[1])]
    if not all(paired) or any(len(point) != 2 for point in points):
        raise SparringError(f"{name} is {value!r}, not a schedule. {EXAMPLES}")
    return points


def _read_place(place: Any, name: str) -> tuple[float, Axis]:
    text, name = str(place).strip(), f"A position in {name}"
    if text.endswith("%"):
        return kinds.number(0, WHOLE_RUN).read(text[:-1], name), "percent"
    if is_duration(text):
        return parse_duration(text, name), "seconds"
    if "." in text and text.replace(".", "").isdigit() and float(text):
        raise SparringError(f"{name} is {text}. Write a share of the run as 50%, and steps as 10M.")
    return float(parse_count(text, name)), "steps"
