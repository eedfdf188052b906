"""The Gymnasium `Env` that `gym.make` returns."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from envs.batch import Batch
from envs.sources import Source
from envs.views.reading import (
    Referee,
    flat_masks,
    observe,
    one_seat_batch,
)
from envs.views.rendering import Displayed, checked_render_mode, render_metadata


class SingleEnv(Displayed, gym.Env):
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
        self.render_mode = checked_render_mode(render_mode)
        self.batch = one_seat_batch(env, 1, options, render_mode)
        self.metadata = render_metadata(self.batch)
        self._referee = Referee(self.batch, strict)
        # A space has a generator of its own, which two envs must not share.
        self.observation_space = deepcopy(self.batch.spec.observation_space)
        self.action_space = deepcopy(self.batch.spec.action_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._referee.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return observe(self.batch, 0), self._referee.info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        referee = self._referee
        referee.require_live()
        referee.step({0: referee.read(0, action)})
        ending = referee.terminated, referee.truncated
        return observe(self.batch, 0), referee.reward(0), *ending, referee.info(0)

    def action_masks(self) -> np.ndarray:
        """Booleans: each component's legal values, one component after another."""
        self._referee.require_started("action_masks")
        return flat_masks(self.batch, 0)

    def render(self) -> Any:
        return self._referee.render(self.render_mode)

    def close(self) -> None:
        self.batch.close()
