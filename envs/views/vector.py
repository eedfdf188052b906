"""The Gymnasium `VectorEnv` that `gym.make_vec` returns."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from envs.batch import Batch
from envs.checks import chosen_slots
from envs.errors import unknown
from envs.sources import Source
from envs.views.base import VectorView, one_seat_batch, render_metadata
from envs.views.forking import Forked

NEXT_STEP, SAME_STEP = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP


class BatchVectorEnv(VectorView):
    """Many games side by side. An illegal action raises.

    Args:
        env: What `open_batch` takes, or a batch with one seat.
        num_envs: How many games are played side by side.
        render_mode: "rgb_array" for pictures. With "ansi" or None, `render` returns text.
        autoreset_mode: When an env that has ended is reset, as in Gymnasium's own vector envs: by
            the next step, which ignores its action, by the same step, or only by `reset`.
        **options: The env's options, and `threads`, `workers`, `opponent` and `skip_forced`.
    """

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        env: Source | Batch,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise unknown("autoreset_mode", autoreset_mode, modes) from None
        self.batch = one_seat_batch(env, num_envs, options, render_mode)
        self.render_mode, self.num_envs = render_mode, self.batch.slots
        self.metadata = render_metadata(self.batch) | {"autoreset_mode": self.autoreset_mode}

    @cached_property
    def single_observation_space(self) -> spaces.Space:  # type: ignore[override]
        return deepcopy(self.batch.spec.observation_space)

    @cached_property
    def single_action_space(self) -> spaces.Space:  # type: ignore[override]
        return self._action_space()

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options["reset_mask"]` picks the envs to reset, as in Gymnasium's own vector envs."""
        where = None
        if isinstance(options, dict) and "reset_mask" in options:
            self._require_started("a reset with a reset_mask")
            options = dict(options)
            where = chosen_slots(self.batch, options.pop("reset_mask"))
        self._reset_batch(seed, options, where)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self.batch.copier.observations(), self.batch.copier.vector_info(self.batch, where)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not self._started:
            self._require_started("step")
        batch, copier = self.batch, self.batch.copier
        actions = self._batch_actions(actions)
        if self.autoreset_mode is NEXT_STEP and copier.ended_slots():
            ended = batch.buffers.ended
            batch.step(actions, ~ended)
            batch.reset(ended)
        else:
            batch.step(actions)
        self._stepped()
        rewards, terminated, truncated = copier.rewards_and_endings()
        final = self._reset_ended() if self.autoreset_mode is SAME_STEP else None
        info = copier.vector_info(batch, None)
        if final:
            info |= final
        return copier.observations(), rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Booleans [env, action]."""
        self._require_started("action_masks")
        return self.batch.copier.masks()

    def fork(self, copies: int, resample: bool = True, seed: int | None = None) -> Fork:
        """As `SingleEnv.fork`, with `copies` of the first env, then of the second, and so on."""
        self._require_started("fork")
        how = {"copies": copies, "resample": resample, "seat": 0, "steps_left": None}
        return Fork(self.batch, self.render_mode, seed, **how)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each env: what its method `name` returns, or its attribute of that name."""
        if name in ("action_masks", "render"):
            method = self.action_masks if name == "action_masks" else self.render
            return tuple(method(*args, **kwargs))
        shared = {
            "observation_space": self.single_observation_space,
            "action_space": self.single_action_space,
            "render_mode": self.render_mode,
            "metadata": render_metadata(self.batch),
            "spec": self.spec,
        }
        if name not in shared:
            known = ", ".join(["action_masks", "render", *shared])
            raise AttributeError(f"The envs have no {name}. They have {known}.")
        return (shared[name],) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def close_extras(self, **kwargs: Any) -> None:
        # Gymnasium also closes an env whose constructor raised.
        if hasattr(self, "batch"):
            self.batch.close()

    def _reset_ended(self) -> dict[str, Any]:
        """Resets the envs that have ended, and returns what `info` keeps of their last step."""
        batch, copier = self.batch, self.batch.copier
        if not (slots := copier.ended_slots()):
            return {}
        # Gymnasium's form: an object for each env, which is None unless the env has ended.
        observations, ended = np.empty(self.num_envs, object), batch.buffers.ended
        for slot in slots:
            observations[slot] = copier.observation(slot, 0)
        final = {"final_obs": observations, "final_info": copier.vector_info(batch, ended)}
        batch.reset(ended)
        return final | {"_final_obs": ended, "_final_info": ended}


class Fork(Forked, BatchVectorEnv):
    """Copies of a position. It needs no reset, which goes back there and draws again."""

    def __init__(
        self, source: Batch, render_mode: str | None, seed: int | None, **how: Any
    ) -> None:
        super().__init__(self._copy(source, **how), render_mode=render_mode)
        self._reset_batch(seed, None)
