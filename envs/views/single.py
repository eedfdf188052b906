"""The Gymnasium `Env` that `gym.make` returns."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from envs.batch import Batch
from envs.sources import Source
from envs.spec import ACTION_MASK
from envs.views.base import OneGameView, flat_masks, observe, one_seat_batch, render_metadata


class SingleEnv(OneGameView, gym.Env):
    """One game. An illegal action changes nothing and sets `info["illegal_action"]`.

    Args:
        env: What `open_batch` takes, or a batch with one slot and one seat.
        render_mode: "rgb_array" for pictures. With "ansi" or None, `render` returns text.
        strict: Raise on an illegal action.
        **options: The env's options, and `opponent` and `skip_forced`.
    """

    metadata = render_metadata()

    def __init__(
        self,
        env: Source | Batch,
        render_mode: str | None = None,
        strict: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(one_seat_batch(env, 1, options, render_mode), render_mode, strict)
        self.metadata = render_metadata(self.batch)
        # A space has a generator of its own, which two envs must not share.
        self.observation_space = deepcopy(self.batch.spec.observation_space)
        self.action_space = deepcopy(self.batch.spec.action_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._reset_game(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return observe(self.batch, 0), self._info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_live()
        self._play({0: self._read_move(0, action)})
        return observe(self.batch, 0), self._reward(0), *self._ending(), self._info(0)

    def action_masks(self) -> np.ndarray:
        """Booleans: each component's legal values, one component after another."""
        self._require_started("action_masks")
        return flat_masks(self.batch, 0)

    def _info(self, seat: int) -> dict[str, Any]:
        return super()._info(seat) | {ACTION_MASK: self.action_masks().view(np.int8)}
