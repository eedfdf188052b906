"""The Gymnasium `Env` that `gym.make` returns."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from envs.batch import Batch
from envs.sources import Source
from envs.views.base import OneGameView, one_seat_batch, render_metadata
from envs.views.vector import Fork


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
        self.action_space = self._action_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._reset_game(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        observation, *_, info = self.batch.copier.result(self.batch)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self.batch
        if (
            self._is_plain
            and not self._own_actions
            and (result := batch.copier.step(batch, action))
        ):
            self._decisions += 1
            return result
        self._require_live()
        self._play({0: self._read_move(0, action)})
        observation, reward, _, _, info = batch.copier.result(batch)
        return observation, self._amend(0, reward, info), *self._ending(), info

    def action_masks(self) -> np.ndarray:
        """Booleans: each component's legal values, one component after another."""
        if not self._started:
            self._require_started("action_masks")
        return self.batch.copier.mask()

    def fork(self, copies: int, resample: bool = True, seed: int | None = None) -> Fork:
        """A vector env of copies of the position, which leave this env as it is.

        Args:
            copies: How many.
            resample: Give each its own draw of what you cannot see, and of all chance to come.
                Without it, each goes on exactly as this env would.
            seed: For the draws.
        """
        how = {"copies": copies, "resample": resample, "seat": 0, "steps_left": self._steps_left()}
        return Fork(self.batch, self.render_mode, seed, **how)
