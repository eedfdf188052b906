"""The baseline: sb3-contrib's own `collect_rollouts` and `train`, on the same network and envs.

Stock computes a whole batch at once, discounts once a decision whatever moves were forced, and has
neither policy lag nor acceleration.
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecTransposeImage

from envs.batch import Batch, Wrapper
from envs.errors import SparringError
from envs.wrappers import without_waits
from training.ppo.algorithm import copy_observations, updating
from training.ppo.device import seeded_globally
from training.ppo.interface import (
    BAD_GRADIENT,
    Collected,
    Draw,
    StepFault,
    StopCheck,
    Updated,
    never,
)
from training.ppo.model import PackedPPO
from training.ppo.policy import CRITIC_GROUP
from training.ppo.returns import check_returns
from training.ppo.tally import Tally, check_finite, check_masks
from training.vec_env import BatchVecEnv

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


def prepare(model: PackedPPO) -> None:
    """Gives the model the env and the buffers that stock's code expects."""
    if model.spec.depends_on:
        raise SparringError(
            "Stock MaskablePPO cannot mask one action component by another. Leave out stock."
        )
    (batch,) = map(without_waits, model.batches)
    model.set_batches([batch])
    model.env = model._wrap_env(BatchVecEnv(_Watched(batch, model.tallies[0])))
    model.make_stock_buffer()
    model.ep_info_buffer = deque(maxlen=model._stats_window_size)
    model.ep_success_buffer = deque(maxlen=model._stats_window_size)


def collect(
    model: PackedPPO, callback: BaseCallback | None = None, stop: StopCheck = never
) -> Collected:
    start, first_step, buffer = time.perf_counter(), model.num_timesteps, model.rollout_buffer
    env: Any = model.env
    buffer.gamma, buffer.gae_lambda = model.gamma, model.gae_lambda
    poll = ConvertCallback(lambda *_: not stop())
    poll.init_callback(model)
    callbacks = CallbackList([callback, poll] if callback else [poll])
    callbacks.model = model

    seed = model.begin_rollout()
    # Stock reuses its last observation, but the envs may have been restored or reset since.
    model._last_obs = copy_observations(model.batches)
    if isinstance(env, VecTransposeImage):
        model._last_obs = env.transpose_observations(model._last_obs)
    model._last_episode_starts = np.equal(model.tallies[0].running["lengths"], 0)
    with model.naming_faults(), seeded_globally(model.device, seed):
        env.unwrapped.batch.check()
        if is_whole := model.collect_rollouts(env, callbacks, buffer, model.n_steps):
            returns = torch.from_numpy(buffer.returns).to(model.device)
            check_returns(returns)
            if model.settings.standardize_returns:
                model.policy.scale.observe(returns)
    return model.collected(buffer if is_whole else None, start, first_step)


def update(model: PackedPPO, buffer: object, stop: StopCheck = never) -> Updated | None:
    if buffer is None:
        return None
    start = time.perf_counter()
    model.vf_coef = model.stock_value_coef()
    norms: list[float] = []

    def before_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
        gradients = [each.grad for each in model.network.parameters() if each.grad is not None]
        norm = float(torch.nn.utils.get_total_norm(gradients))
        if not math.isfinite(norm):
            raise StepFault(BAD_GRADIENT)
        if stop():
            raise _Stopped
        optimizer.param_groups[CRITIC_GROUP]["lr"] = model.settings.critic_lr
        norms.append(norm)

    with (
        updating(model, "ppo_batch_size"),
        _seeded_numpy(model.seed_for(Draw.SHUFFLE, model.updates)),
        model.policy.optimizer.register_step_pre_hook(before_step),
        _own_logger(model) as logged,
    ):
        try:
            model.train()
        except _Stopped:
            return None

    samples = model.n_steps * model.n_envs * model.n_epochs
    model.updates += 1
    model.samples_optimized += samples
    measures: dict[str, Any] = {
        name: float(np.nan_to_num(logged[key])) for name, key in STOCK_NAMES.items()
    }
    measures["value_loss"] *= model.vf_coef / (model.settings.value_coef or 1)
    return Updated(
        samples=samples,
        optimizer_steps=len(norms),
        entropy=-float(logged[ENTROPY_LOSS]),
        grad_norm=float(np.mean(norms)),
        seconds=time.perf_counter() - start,
        **measures,
    )


@contextmanager
def _own_logger(model: PackedPPO) -> Iterator[Mapping[str, Any]]:
    """Stock reports its losses only to its logger."""
    outer, own = getattr(model, "logger", None), Logger(None, [])
    model.set_logger(own)
    try:
        yield own.name_to_value
    finally:
        model.set_logger(outer or own)


class _Stopped(Exception):
    """Breaks out of stock's `train`, which has no other way to stop."""


class _Watched(Wrapper):
    """Sees each step's results before the VecEnv resets what has ended."""

    def __init__(self, inner: Batch, tally: Tally) -> None:
        super().__init__(inner)
        self.tally = tally

    def reset(self, where: Any = None, seeds: Any = None, options: Any = None) -> None:
        self.tally.call_env(self.inner.reset, where, seeds, options)
        self.check()

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        decided = self.buffers.acting[:, 0].copy()
        self.tally.call_env(self.inner.step, actions, where)
        self.check()
        self.tally.record(decided)

    def check(self) -> None:
        check_finite(self.buffers)
        check_masks(self.spec, self.buffers)


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """Stock shuffles with NumPy's global generator."""
    before = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(before)
