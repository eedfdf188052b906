"""What SB3's callbacks and logger expect to be shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.logger import Logger

from envs.batch import Batch
from envs.spec import OBSERVATION, Spec, unpack_masks
from training.ppo.actors import ActorGroup
from training.ppo.interface import Episodes, Hyperparameters, Updated
from training.ppo.returns import ReturnScale
from training.ppo.rollout import Rollout

#: The fields of `Updated` that stock logs as they are, by stock's names.
STOCK_NAMES = {
    "loss": "train/loss",
    "policy_loss": "train/policy_gradient_loss",
    "value_loss": "train/value_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
    "explained_variance": "train/explained_variance",
}
ENTROPY_LOSS = "train/entropy_loss"


def record_update(
    logger: Logger, updated: Updated, hyperparameters: Hyperparameters, epochs: int
) -> None:
    for name, key in STOCK_NAMES.items():
        logger.record(key, getattr(updated, name))
    logger.record(ENTROPY_LOSS, -updated.entropy)
    logger.record("train/learning_rate", hyperparameters.policy_lr)
    logger.record("train/clip_range", hyperparameters.ppo_clip_range)
    logger.record("train/n_updates", epochs, exclude="tensorboard")


def copy_observations(batches: Sequence[Batch]) -> Any:
    """Every slot's observation, as a VecEnv hands them out."""
    spec = batches[0].spec
    joined = {
        name: np.concatenate([batch.buffers.observations[name][:, 0] for batch in batches])
        for name in spec.fields
    }
    return joined[OBSERVATION] if isinstance(spec.observation_space, spaces.Box) else joined


def step_locals(
    rollout: Rollout, step: int, groups: Sequence[ActorGroup], scale: ReturnScale
) -> dict[str, Any]:
    """Copies of one step's results, under the names of stock's local variables."""
    ended = [group.just_ended for group in groups if group.just_ended is not None]
    seen = stored_locals(rollout, step, groups[0].batch.spec, ended, scale)
    return seen | {"new_obs": copy_observations([group.batch for group in groups])}


def stored_locals(
    rollout: Rollout, step: int, spec: Spec, episodes: Sequence[Episodes], scale: ReturnScale
) -> dict[str, Any]:
    """Those that the rollout holds. `episodes` ended at this step, and come in the slots' order."""
    dones = rollout.ended[step].copy()
    infos: list[dict[str, Any]] = [{} for _ in dones]
    slots = iter(np.flatnonzero(dones))
    for ended in episodes:
        for row in range(len(ended)):
            infos[next(slots)] = {
                "episode": {"r": float(ended.returns[row]), "l": int(ended.lengths[row])},
                "TimeLimit.truncated": bool(ended.truncated[row]),
                "outcome": int(ended.outcomes[row]),
                "game_over": bool(ended.game_over[row]),
            } | dict(zip(spec.stats, ended.stats[row].tolist(), strict=True))
    actions = rollout.actions[step].cpu().numpy().astype(np.int64)
    return {
        "n_steps": step,
        "n_rollout_steps": rollout.steps,
        "actions": actions.reshape(-1, *(spec.action_space.shape or ())),
        "action_masks": unpack_masks(rollout.masks[step].cpu().numpy(), spec.flat_mask_bits),
        "log_probs": rollout.log_probs[step].clone(),
        "values": scale.to_returns(rollout.values[step]).unsqueeze(1),
        "rewards": rollout.rewards[step].copy(),
        "dones": dones,
        "infos": infos,
    }
