"""How a run is split on this machine. It loads no torch.

Results depend on the number of shards, so that follows from the settings and the cores alone. They
do not depend on the processes, so those may follow the memory that is free and the run's length.
"""

from __future__ import annotations

import math
import os
import shutil
import sys
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import psutil

from envs.agents.names import has_program
from envs.fingerprints import is_self_contained
from envs.registry import game_of
from envs.rewards import sees_observations
from envs.stored import MB
from training.games import training_of
from training.machine import usable_cores, usable_memory
from training.progress import Progress, stages_of
from training.settings.schema import PPO, Settings

#: The gradient of fewer samples costs about as much as that of twice as many.
MIN_PART = 256
#: Each shard adds a fixed cost to a round of gradients, so the best count is about the square root
#: of a round's samples over this.
SAMPLES_PER_SQUARED_SHARD = 32
MIN_DEFAULT_SLOTS = 4
#: Advantages are normalised within a shard, which takes a few of them.
MIN_SHARD_BATCH = 16
#: What a worker is expected to need.
WORKER_BYTES = 500 * MB
#: A run with less left than this may end before a worker is up.
LONG_SECONDS, LONG_STEPS, LONG_UPDATES = 3, 50_000, 4


def count_shards(settings: Settings, device_type: str) -> int:
    """1 means that the run trains in its own process alone."""
    has_threads = settings.workers or (settings.actor_groups or 1) > 1
    if has_threads or not can_share_gradients(settings, device_type) or has_users_code(settings):
        return 1
    if settings.threads:
        batch = min(settings.ppo_batch_size, settings.steps_per_update)
        limits = settings.threads, settings.n_envs, batch // MIN_SHARD_BATCH
    else:
        cores = usable_cores()
        worthwhile = math.isqrt(_samples_in_round(settings, cores) // SAMPLES_PER_SQUARED_SHARD)
        limits = cores, settings.n_envs // MIN_DEFAULT_SLOTS, worthwhile
    return max(min(limits), 1)


def batches_at_once(samples: int, batches: int, shards: int) -> int:
    """How many of an epoch's `batches` are worked out side by side, at the same weights.

    Shards share each batch, unless their parts would be so small that this gains nothing. Then the
    second of two gradients is a step old when it is applied. With more than two, learning suffers.
    """
    can_pair = shards > 1 and batches > 2 and batches % 2 == 0
    return 2 if can_pair and samples < MIN_PART * batches * shards else 1


def _samples_in_round(settings: Settings, shards: int) -> int:
    """What all the shards work on between two exchanges."""
    samples = math.ceil(settings.steps_per_update / settings.n_envs) * settings.n_envs
    batches = math.ceil(samples / settings.ppo_batch_size)
    return samples // batches * batches_at_once(samples, batches, shards)


def can_share_gradients(settings: Settings, device_type: str) -> bool:
    """A callback reads whole rollouts, and a user's network may keep statistics of its own."""
    is_plain = not (settings.stock or settings.max_policy_lag or settings.extensions)
    is_plain = is_plain and not (settings.algorithm == PPO and training_of(settings.env).algorithm)
    return is_plain and device_type == "cpu" and isinstance(settings.architecture, str)


def count_workers(shards: int) -> int:
    """The processes besides the trainer's own."""
    return max(min(shards - 1, usable_cores() - 1, affordable_workers()), 0)


def affordable_workers() -> int:
    if getattr(sys, "frozen", False) or not sys.executable:  # There is no Python to start.
        return 0
    return min(psutil.virtual_memory().available, usable_memory() - WORKER_BYTES) // WORKER_BYTES


def is_on_cpu(settings: Settings) -> bool:
    """Whether the run surely trains there, as far as that can be told without torch."""
    return settings.device == "cpu" or (
        settings.device == "auto" and not shutil.which("nvidia-smi")
    )


def is_long(settings: Settings, progress: Progress) -> bool:
    """Whether so much is left that workers should start with the run."""
    steps = (settings.timestep_limit or math.inf) - progress.steps
    seconds = (settings.duration or math.inf) - progress.seconds
    enough = max(LONG_STEPS, LONG_UPDATES * settings.steps_per_update)
    return steps >= enough and seconds >= LONG_SECONDS


def has_users_code(settings: Settings) -> bool:
    """It may count on its own process: on a global, a closure or an open connection."""
    env, agents = settings.env, [settings.opponent, settings.eval_opponent]
    spec = gym.registry.get(env) if isinstance(env, str) else None
    options = [settings.env_args, *(stage.options for stage in stages_of(settings))]
    if not _is_data([agents, options]) or any(map(has_program, agents)):
        return True
    if game := game_of(env):
        return any(each.get(name) for each in options for name in game.imported_options)
    if spec is None or spec.additional_wrappers or not _is_data(spec.kwargs):
        return True
    return not str(spec.entry_point).startswith("gymnasium.envs.")


def _is_data(value: Any) -> bool:
    if isinstance(value, Mapping):
        return _is_data(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset | range):
        return all(map(_is_data, value))
    if sees_observations(value):
        return is_self_contained(value)
    return isinstance(value, str | int | float | os.PathLike | None)
