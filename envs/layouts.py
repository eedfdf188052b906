"""Lets a stored policy play on its own observations and actions, in an env that has others."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from envs.spec import Spec


class Layout(Protocol):
    """A batch's games in another of its game's layouts: see `Batch.layout_for`.

    `slots` and `seats` are that batch's own, one of each for a row. The seats are acting.
    """

    def observe(
        self, slots: np.ndarray, seats: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The layout's fields [row, ...], and its packed masks."""

    def translate(self, slots: np.ndarray, seats: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """From the layout's legal actions [row, component] to those that the batch's step takes."""


def same_spaces(one: Spec, other: Spec) -> bool:
    """Whether one network fits both."""
    return _spaces(one) == _spaces(other)


def _spaces(spec: Spec) -> tuple[object, ...]:
    fields = {name: (box.shape, box.dtype) for name, box in spec.fields.items()}
    shapes = spec.observation_space.shape, spec.action_space.shape
    box = spec.continuous
    bounds = None if box is None else (box.low.tolist(), box.high.tolist())
    return fields, shapes, spec.components, bounds, dict(spec.depends_on), spec.action_groups
