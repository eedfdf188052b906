"""The numbers in an env's `info`, added up by name for a run's metrics."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from envs.errors import printable
from envs.extension import engine
from envs.spec import ACTION_MASK

if TYPE_CHECKING:
    from _sparring_native import batches

#: The names that are kept, in the order in which they first appear. Each dict counts as one.
MAX_NAMES, MAX_NAME_LENGTH = 64, 100
#: As in native/core/bindings/info_sums.cpp.
MAX_KEYS, MAX_DEPTH = 256, 3
NO_FIGURES = (ACTION_MASK, "action_masks", "final_obs", "final_info")

#: By name: the sum and the count over all steps, and the same over episodes' last steps.
Figures = Mapping[str, tuple[float, ...]]


def _name(ignored: Collection[str], prefix: str, key: str) -> str | None:
    """A key that starts with `_` is private, or in a vector env says which envs have another."""
    if key.startswith("_") or not key or (not prefix and key in (*NO_FIGURES, *ignored)):
        return None
    return printable(f"{prefix}/{key}" if prefix else key)[:MAX_NAME_LENGTH]


def info_sums(ignored: Collection[str] = ()) -> batches.InfoSums:
    """It has `add(info, is_last)`, and `take()`, which returns the `Figures` since the last."""
    return engine().batches.InfoSums(partial(_name, ignored), MAX_NAMES)


class VectorSums:
    """`info_sums`, for a vector env's `info`, which has an array by env under each key."""

    def __init__(self, ignored: Collection[str] = ()) -> None:
        self._ignored = ignored
        self._sums: dict[str, np.ndarray] = {}

    def add(self, info: Mapping[Any, Any], counted: np.ndarray, last: np.ndarray) -> None:
        """Booleans by env: those that have played this step, and those that it has ended."""
        tables, budget = [("", info, counted, 1)], MAX_KEYS
        for prefix, table, envs, depth in tables:
            for key, values in table.items():
                if (budget := budget - 1) < 0:
                    return
                if type(key) is not str or not (name := _name(self._ignored, prefix, key)):
                    continue
                having = envs & table.get(f"_{key}", True)
                if isinstance(values, dict) and depth < MAX_DEPTH:
                    tables.append((name, values, having, depth + 1))
                elif (numbers := _one_number_each(values, having)) is not None:
                    self._add(name, numbers, having, last)

    def _add(self, name: str, values: np.ndarray, counted: np.ndarray, last: np.ndarray) -> None:
        if name in self._sums or len(self._sums) < MAX_NAMES:
            counted = counted & np.isfinite(values)
            parts = values[counted], values[counted & last]
            sums = self._sums.setdefault(name, np.zeros(4))
            sums += [each for part in parts for each in (part.sum(dtype=float), len(part))]

    def take(self) -> Figures:
        taken = {name: tuple(sums.tolist()) for name, sums in self._sums.items() if sums[1]}
        for sums in self._sums.values():
            sums[:] = 0
        return taken


def _one_number_each(values: object, having: np.ndarray) -> np.ndarray | None:
    if not isinstance(values, np.ndarray) or values.size != len(having):
        return None
    flat = values.ravel()
    # Gymnasium holds NumPy's booleans as objects.
    if flat.dtype == object and isinstance(flat[having.argmax()], Real | np.bool_):
        return np.array(
            [own if isinstance(own, Real | np.bool_) else np.nan for own in flat], float
        )
    return flat if flat.dtype.kind in "biuf" else None


def join_figures(parts: Iterable[Figures]) -> Figures:
    joined: dict[str, tuple[float, ...]] = {}
    for part in parts:
        for name, sums in part.items():
            if name in joined:
                joined[name] = tuple(map(sum, zip(joined[name], sums, strict=True)))
            elif len(joined) < MAX_NAMES:
                joined[name] = sums
    return joined


def figure_means(figures: Figures) -> dict[str, float]:
    """As metrics: `info/NAME` over the steps that have it, and `final_info/NAME` over the last."""
    means = {}
    for name, (total, count, last_total, last_count) in figures.items():
        means[f"info/{name}"] = total / count
        if last_count:
            means[f"final_info/{name}"] = last_total / last_count
    return {name: mean for name, mean in means.items() if np.isfinite(mean)}
