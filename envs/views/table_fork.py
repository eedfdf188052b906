"""The vector env that a PettingZoo view's `fork` returns."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from envs.batch import Batch
from envs.spec import ACTION_MASK, OBSERVATION, unpack_masks
from envs.views.base import render_metadata
from envs.views.forking import Forked


class TableFork(Forked):
    """The caller plays every seat. Observations, masks, actions and rewards are [copy, seat, ...].

    `info["acting"]` tells whose actions count. A copy that has ended is reset by the next step.
    """

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, source: Batch, render_mode: str | None, seed: int | None, **how: Any
    ) -> None:
        self.batch = self._copy(source, **how)
        self.render_mode, self.num_envs = render_mode, self.batch.slots
        self._reset_batch(seed, None)

    @cached_property
    def single_observation_space(self) -> spaces.Space:  # type: ignore[override]
        return batch_space(self.batch.spec.observation_space, self.batch.spec.seats)

    @cached_property
    def single_action_space(self) -> spaces.Space:  # type: ignore[override]
        return batch_space(self._action_space(), self.batch.spec.seats)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._reset_batch(seed, options)
        return self._observations(), self._info()

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        batch, out = self.batch, self.batch.buffers
        ended = out.ended
        batch.step(self._read_actions(actions, (batch.slots, batch.spec.seats)), ~ended)
        if ended.any():
            batch.reset(ended)
        self._stepped()
        endings = out.terminated.copy(), out.truncated.copy()
        return self._observations(), out.rewards.copy(), *endings, self._info()

    def action_masks(self) -> np.ndarray:
        """Booleans [copy, seat, action]."""
        return unpack_masks(self.batch.buffers.masks, self.batch.spec.flat_mask_bits)

    def _observations(self) -> Any:
        fields = {name: array.copy() for name, array in self.batch.buffers.observations.items()}
        is_box = isinstance(self.batch.spec.observation_space, spaces.Box)
        return fields[OBSERVATION] if is_box else fields

    def _info(self) -> dict[str, Any]:
        out = self.batch.buffers
        return {
            "acting": out.acting.copy(),
            "outcome": out.outcomes.copy(),
            "game_over": out.game_over.copy(),
            ACTION_MASK: self.action_masks().view(np.int8),
        }
