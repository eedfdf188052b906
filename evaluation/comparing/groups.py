"""Runs that differ only in their seed, as one setting with a name and curves."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evaluation.comparing.runs import OPTION, StoredRun
from evaluation.curves import RATING, WIN_RATE, Chart, Line, fixed_validations, line_of
from evaluation.runs import SEED

#: A longer list of settings is no name, and the folder's is used.
MAX_NAME_LENGTH = 44
#: What a run has for a setting that is newer than it is, or for an option that it was not given.
UNSET = "unset"
FEW_VALIDATIONS = 4


@dataclass
class Group:
    runs: list[StoredRun]
    name: str = ""

    @property
    def settings(self) -> Mapping[str, str]:
        return self.runs[0].settings

    @property
    def judged(self) -> list[StoredRun]:
        """The runs whose scores count. An unfinished one would pull its finished peers down."""
        return [run for run in self.runs if run.finished] or self.runs

    @property
    def are_seed_folders(self) -> bool:
        is_one_folder = len({run.path.parent for run in self.runs}) == 1
        return is_one_folder and all(run.path.name.startswith(SEED) for run in self.runs)

    @property
    def folder(self) -> Path:
        return self.runs[0].path.parent if self.are_seed_folders else self.runs[0].path


class Curves(NamedTuple):
    """One figure, with a line for each setting. Seeds are averaged along each axis apart."""

    by_steps: Chart
    by_time: Chart


def group_runs(runs: Iterable[StoredRun]) -> list[Group]:
    """Two runs of one seed are no two samples, so a repeat starts another group."""
    groups: dict[object, Group] = {}
    repeats: Counter[object] = Counter()
    for run in runs:
        same = frozenset(run.settings.items())
        groups.setdefault((same, repeats[same, run.seed]), Group([])).runs.append(run)
        repeats[same, run.seed] += 1
    for group, name in zip(groups.values(), _names([*groups.values()]), strict=True):
        group.name = name
    return list(groups.values())


def differing(tables: Sequence[Mapping[str, str]]) -> list[str]:
    names = dict.fromkeys(name for table in tables for name in table)
    return [name for name in names if len({table.get(name, UNSET) for table in tables}) > 1]


def differing_settings(groups: Sequence[Group]) -> tuple[list[str], str]:
    """Their names, and as text those that differ only in that older runs do not have them."""
    tables, names, newer = [group.settings for group in groups], [], []
    for name in differing(tables):
        value, *others = {table[name] for table in tables if name in table}
        if others or name.startswith(OPTION):
            names.append(name)
        else:
            newer.append(f"{name}={value}")
    return names, ", ".join(newer)


def _names(groups: Sequence[Group]) -> list[str]:
    """All that differs, where that is short and tells them apart, or else their folders."""
    keys = differing([group.settings for group in groups])
    if all(group.runs[0].varied for group in groups):  # A sweep sets lengths and schedules itself.
        varied = {name for group in groups for name in group.runs[0].varied}
        keys = [key for key in keys if key in varied]
    texts = [
        ", ".join(f"{key.removeprefix(OPTION)}={group.settings.get(key, UNSET)}" for key in keys)
        for group in groups
    ]
    if keys and len(set(texts)) == len(texts) and max(map(len, texts)) <= MAX_NAME_LENGTH:
        return texts
    folders = [group.folder.absolute() for group in groups]
    if len(set(folders)) < len(folders):
        folders = [group.runs[0].path.absolute() for group in groups]
    try:
        root = Path(os.path.commonpath([folder.parent for folder in folders]))
    except ValueError:  # They are on different drives.
        return list(map(str, folders))
    root = root.parent if root.name == "trials" else root
    return [
        folder.relative_to(root).as_posix()
        + f" and {len(group.runs) - 1} more" * (len(group.runs) > 1 and not group.are_seed_folders)
        for folder, group in zip(folders, groups, strict=True)
    ]


def curves_of(groups: Sequence[Group], figures: Sequence[str]) -> list[Curves]:
    """`figures` are keys of the metrics. With none: what ranks runs first, and then its like."""
    runs = [run for group in groups for run in group.runs]
    measure = runs[0].measure

    def curves(title: str, line: Callable[[StoredRun], Line], is_rate: bool = False) -> Curves:
        seeds = [[(each, run) for run in g.runs if (each := line(run)).values] for g in groups]
        named = [(group.name, lines) for group, lines in zip(groups, seeds, strict=True) if lines]
        by_axis = ([_over_seeds(*each, axis) for each in named] for axis in ("steps", "seconds"))
        return Curves(*(Chart(title, lines, is_rate) for lines in by_axis))

    def logged(key: str) -> Callable[[StoredRun], Line]:
        return lambda run: line_of(run.rows, key)

    def validated(key: str) -> Callable[[StoredRun], Line]:
        return lambda run: line_of(fixed_validations(run.rows), key)

    def trained(run: StoredRun) -> Line:
        """In self-play the training games stay even, whatever is learnt."""
        is_rated = any(RATING in row for row in run.rows)
        return line_of([] if is_rated else run.rows, measure.training)

    if figures:
        return [curves(name, logged(name), name.endswith("_rate")) for name in figures]
    usual = [
        curves(f"Validation {measure.title}", validated(measure.validation), measure.is_rate),
        curves("Rating (Elo), each against its own first policy", logged(RATING)),
    ]
    # Training's games lag behind the policy, and short ones end first, so they only stand in.
    if min(len(fixed_validations(run.rows)) for run in runs) < FEW_VALIDATIONS:
        usual.append(curves(f"Training {measure.title}", trained, measure.is_rate))
    wins = WIN_RATE.validation
    if measure != WIN_RATE and any(row.get(wins) for run in runs for row in run.rows):
        usual.append(curves("Validation win rate", validated(wins), is_rate=True))
    return [each for each in usual if each.by_steps.lines]


def _over_seeds(name: str, seeds: Sequence[tuple[Line, StoredRun]], axis: str) -> Line:
    """Their mean, and a band from the lowest to the highest. One seed keeps its own band.

    A finished run keeps its last value while others go on, and an unfinished one drops out.
    """
    if len(seeds) == 1:
        return seeds[0][0]._replace(label=name)
    places = [np.array(getattr(line, axis)) for line, _ in seeds]
    start, grid = max(each[0] for each in places), max(places, key=lambda each: each[-1])
    grid = np.append(start, grid[grid > start])
    values = np.array(
        [
            np.interp(grid, own, line.values, right=None if run.finished else np.nan)
            for own, (line, run) in zip(places, seeds, strict=True)
        ]
    )
    mean, low, high = (each(values, axis=0).tolist() for each in (np.nanmean, np.nanmin, np.nanmax))
    return Line(name, grid.tolist(), grid.tolist(), mean, low, high)
