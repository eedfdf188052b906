"""The Gymnasium `VectorEnv` that `gym.make_vec` returns."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from envs.batch import Batch
from envs.checks import chosen_slots
from envs.errors import unknown
from envs.masks import read_actions
from envs.sources import Source
from envs.spec import ACTION_MASK
from envs.views.base import BatchView, flat_masks, observe, one_seat_batch, render_metadata


class BatchVectorEnv(BatchView, VectorEnv):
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
        self.render_mode, self.num_envs, spec = render_mode, self.batch.slots, self.batch.spec
        self.metadata = render_metadata(self.batch) | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = deepcopy(spec.observation_space)
        self.single_action_space = deepcopy(spec.action_space)
        self.observation_space = batch_space(spec.observation_space, self.num_envs)
        self.action_space = batch_space(spec.action_space, self.num_envs)
        self._labels = {name: np.array([*names, ""], object) for name, names in spec.labels.items()}
        self._everywhere = np.ones(self.num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options["reset_mask"]` picks the envs to reset, as in Gymnasium's own vector envs."""
        where = self._everywhere
        if isinstance(options, dict) and "reset_mask" in options:
            self._require_started("a reset with a reset_mask")
            options = dict(options)
            where = chosen_slots(self.batch, options.pop("reset_mask"))
        self._reset_batch(seed, options, where)
        super().reset(seed=seed if isinstance(seed, int) else None)
        return observe(self.batch), self._info(where)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._require_started("step")
        batch, out = self.batch, self.batch.buffers
        actions = read_actions(batch.spec, actions, (self.num_envs,))[:, None]
        if self.autoreset_mode is AutoresetMode.NEXT_STEP and (ended := out.ended).any():
            batch.step(actions, ~ended)
            batch.reset(ended)
        else:
            batch.step(actions)
        result = out.rewards[:, 0].copy(), out.terminated.copy(), out.truncated.copy()
        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (ended := out.ended).any():
            final = {"final_obs": self._final_observations(ended), "final_info": self._info(ended)}
            final = _with_presence(final, ended)
            batch.reset(ended)
        return observe(batch), *result, self._info(self._everywhere) | final

    def action_masks(self) -> np.ndarray:
        """Booleans [env, action]."""
        self._require_started("action_masks")
        return flat_masks(self.batch)

    def render(self) -> Any:
        return tuple(self._render(slot, self.render_mode) for slot in range(self.num_envs))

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

    def _final_observations(self, ended: np.ndarray) -> np.ndarray:
        """Gymnasium's form: an object for each env, which is None unless the env has ended."""
        seen = observe(self.batch, ended)
        if isinstance(seen, dict):
            seen = [dict(zip(seen, row, strict=True)) for row in zip(*seen.values(), strict=True)]
        final = np.full(self.num_envs, None, object)
        final[ended] = np.fromiter(seen, object)
        return final

    def _info(self, present: np.ndarray) -> dict[str, Any]:
        spec, out = self.batch.spec, self.batch.buffers
        info: dict[str, Any] = dict(zip(spec.stats, out.stats.T.copy(), strict=True))
        for name, labels in self._labels.items():
            info[name] = labels[info[name].astype(np.intp).clip(-1, len(labels) - 1)]
        terms = dict(zip(spec.reward_terms, out.reward_terms[:, 0].T.copy(), strict=True))
        failures = np.full(self.num_envs, "", object)
        for slot in np.flatnonzero(out.failed).tolist():
            failures[slot] = self.batch.failure(slot)
        info |= {
            "reward_terms": _with_presence(terms, present),
            "outcome": out.outcomes[:, 0].copy(),
            "game_over": out.game_over.copy(),
            "failure": failures,
            ACTION_MASK: self.action_masks().view(np.int8),
        }
        return _with_presence(info, present)


def _with_presence(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Beside each key, Gymnasium wants `_key`: the envs that have it."""
    return info | {f"_{name}": present.copy() for name in info}
