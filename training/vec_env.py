"""A Batch as a Stable-Baselines3 `VecEnv`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from envs.actions import Actions
from envs.batch import Batch
from envs.errors import SparringError
from envs.sources import Source
from envs.spec import Spec
from envs.translation import Translation
from envs.views.base import BatchView, one_seat_batch, render_metadata


def stock_action_space(spec: Spec) -> spaces.Space:
    """The env's own where SB3 has it. A mix is one Box, with the discrete values first."""
    translation = Translation.of(spec)
    own = None if translation.is_plain or translation.roles else translation.actions.space
    if (box := spec.continuous) is None:
        is_flat = isinstance(own, spaces.MultiBinary) and isinstance(own.n, int)
        return own if own is not None and is_flat else spec.action_space
    if not spec.components:
        return own if isinstance(own, spaces.Box) else box
    sizes = np.array(spec.components, np.float32)
    return spaces.Box(np.append(0 * sizes, box.low), np.append(sizes - 1, box.high))


class BatchVecEnv(BatchView, VecEnv):
    """`batch` has one seat. An episode's last step has its `info`, and other steps' are empty."""

    def __init__(self, batch: Batch, render_mode: str | None = None) -> None:
        self.batch = one_seat_batch(batch, batch.slots, {}, render_mode)
        self.render_mode = render_mode
        super().__init__(batch.slots, deepcopy(batch.spec.observation_space), self._action_space())
        self.metadata = render_metadata(batch)
        self._returns = np.zeros(batch.slots)
        self._lengths = np.zeros(batch.slots, np.int64)
        self._made_at = time.monotonic()

    @cached_property
    def _own_actions(self) -> Actions | None:
        """SB3 takes no Dict or Tuple, so those are flat wherever it has a class for them."""
        own, spec = super()._own_actions, self.batch.spec
        is_mixed = spec.reals and spec.components
        return own if own is None or is_mixed else Actions(stock_action_space(spec))

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise SparringError("The envs were given different options. Give one dict for all.")
        self._reset_batch(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return self.batch.copier.observations()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self._batch_actions(actions)

    def step_wait(self) -> VecEnvStepReturn:
        batch, copier = self.batch, self.batch.copier
        batch.step(self._actions)
        seconds = time.monotonic() - self._made_at
        rewards, ended, infos, any_ended = copier.sb3_results(
            batch, self._returns, self._lengths, seconds
        )
        if any_ended:
            batch.reset(ended)
        return copier.observations(), rewards, ended, infos

    def action_masks(self) -> np.ndarray:
        """Booleans [env, action]."""
        return self.batch.copier.masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        slots = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks() if indices is None else self.action_masks()[slots])
        if method_name == "render":
            return [self._render(slot, self.render_mode) for slot in slots]
        raise AttributeError(f"A batch's envs have action_masks and render, not {method_name}.")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name} cannot be set on a batch's envs. Pass it as an option.")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        # Episodes are reported as a Monitor reports them, and SB3 asks this to find out.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return [self._render(slot, "rgb_array") for slot in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """Every env's picture, tiled, or else every env's text."""
        self._require_started("render")
        if (mode or self.render_mode) in (None, "ansi"):
            return "\n\n".join(map(self.batch.render, range(self.num_envs)))
        return super().render(mode)

    def close(self) -> None:
        self.batch.close()


def make_vec_env(
    env: Source,
    num_envs: int = 1,
    *,
    seed: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> BatchVecEnv:
    """A `VecEnv` with masks, for stock `sb3_contrib.MaskablePPO`.

    Args:
        env: An env id, or a function that builds a Gymnasium or PettingZoo env.
        num_envs: How many games are played side by side. `n_envs` is taken too.
        seed: Env `i` starts from `seed + i`.
        render_mode: "rgb_array" for pictures, as `VecVideoRecorder` needs.
        **options: The env's options, and `threads`, `workers`, `opponent` and `skip_forced`.
    """
    num_envs = options.pop("n_envs", num_envs)
    vec_env = BatchVecEnv(one_seat_batch(env, num_envs, options, render_mode), render_mode)
    if seed is not None:
        vec_env.seed(seed)
    return vec_env
