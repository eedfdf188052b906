"""The baseline: stock MaskablePPO's own rollout and update, over the same network and envs."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer, MaskableRolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage

from envs.batch import Batch
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.wrappers import without_waits
from training.ppo import faults
from training.ppo.base import BasePPO, Draw
from training.ppo.callbacks import ENTROPY_LOSS, STOCK_NAMES, copy_observations
from training.ppo.device import naming_memory_setting, seeded_globally
from training.ppo.episodes import Tally
from training.ppo.interface import (
    Collected,
    Hyperparameters,
    StopCheck,
    Updated,
    never,
)
from training.ppo.policy import CRITIC_GROUP
from training.vec_env import BatchVecEnv


class StockPPO(BasePPO):
    """`collect_rollouts` and `train` are sb3-contrib's, untouched.

    Stock computes a whole batch at once, discounts once a decision whatever moves were forced, and
    has neither policy lag nor acceleration.
    """

    def collect(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> Collected:
        start, first_step, watched = time.perf_counter(), self.num_timesteps, self._watched
        self._adopt(hyperparameters)
        self._start_episodes()
        self._show_positions()
        buffer = self.rollout_buffer
        buffer.gamma, buffer.gae_lambda = self.gamma, self.gae_lambda
        poll = _Poll(stop)
        poll.init_callback(self)
        callbacks = CallbackList([poll] if callback is None else [callback, poll])
        callbacks.model = self
        watched.moves, watched.seconds, watched.failures = 0, 0.0, []

        assert self.env is not None
        seed = self._seed(Draw.ACTIONS, self.rollouts)
        self.rollouts += 1
        with self._naming_faults(), seeded_globally(self.device, seed):
            self._collected = self.collect_rollouts(self.env, callbacks, buffer, self.n_steps)
            if self._collected:
                returns = torch.from_numpy(buffer.returns).to(self.device)
                faults.check_returns(returns)
                if self.settings.standardize_returns:
                    self.policy.scale.observe(returns)
        return Collected(
            decisions=self.num_timesteps - first_step,
            moves=watched.moves,
            episodes=watched.tally.take(),
            failures=tuple(watched.failures),
            stopped=not self._collected,
            seconds=time.perf_counter() - start,
            env_seconds=watched.seconds,
        )

    def update(self, hyperparameters: Hyperparameters, stop: StopCheck = never) -> Updated | None:
        if not self._collected:
            return None
        start, self._collected = time.perf_counter(), False
        self._adopt(hyperparameters)
        self.vf_coef = self._stock_value_coef()
        norms: list[float] = []

        def before_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
            gradients = [each.grad for each in self.network.parameters() if each.grad is not None]
            norm = float(torch.nn.utils.get_total_norm(gradients))
            if not math.isfinite(norm):
                raise faults.bad_gradient()
            if stop():
                raise _Stopped
            optimizer.param_groups[CRITIC_GROUP]["lr"] = hyperparameters.critic_lr
            norms.append(norm)

        with (
            self._naming_faults(),
            naming_memory_setting(self.device, "optimising", "ppo_batch_size"),
            seeded_globally(self.device, self._seed(Draw.DROPOUT, self.updates)),
            _seeded_numpy(self._seed(Draw.SHUFFLE, self.updates)),
            self.policy.optimizer.register_step_pre_hook(before_step),
            self._warming_up(),
            self._own_logger() as logged,
        ):
            try:
                self.train()
            except _Stopped:
                return None

        samples = self.n_steps * self.n_envs * self.n_epochs
        self.updates += 1
        self.samples_optimized += samples
        measures = {name: float(np.nan_to_num(logged[key])) for name, key in STOCK_NAMES.items()}
        measures["value_loss"] *= self.vf_coef / (hyperparameters.value_coef or 1)
        return Updated(
            samples=samples,
            optimizer_steps=len(norms),
            entropy=-float(logged[ENTROPY_LOSS]),
            grad_norm=float(np.mean(norms)),
            policy_lag=0,
            seconds=time.perf_counter() - start,
            **measures,
        )

    def _attach(self, batches: Sequence[Batch]) -> VecEnv:
        if len(batches) > 1:
            raise SparringError(
                "Stock MaskablePPO has no actor groups. Use one, or leave out stock."
            )
        if self.spec.depends_on:
            raise SparringError(
                "Stock MaskablePPO cannot mask one action component by another. Leave out stock."
            )
        self._watched = _Watched(without_waits(batches[0]))
        return BatchVecEnv(self._watched)

    def _make_room(self, batches: Sequence[Batch]) -> None:
        super()._make_room([self._watched.inner])

    def _allocate(self) -> Sequence[Tally]:
        is_box = isinstance(self.observation_space, spaces.Box)
        kind: Any = MaskableRolloutBuffer if is_box else MaskableDictRolloutBuffer
        self.rollout_buffer = kind(
            self.n_steps, self.observation_space, self.action_space, self.device, n_envs=self.n_envs
        )
        self.ep_info_buffer = deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = deque(maxlen=self._stats_window_size)
        self._collected = False
        return [self._watched.tally]

    def _show_positions(self) -> None:
        """Stock carries its last observation over, where we may have restored or reset since."""
        with self._naming_faults():
            self._watched.check()
        self._last_obs = copy_observations(self.batches)
        if isinstance(self.env, VecTransposeImage):
            self._last_obs = self.env.transpose_observations(self._last_obs)
        self._last_episode_starts = np.equal(self._watched.tally.running["lengths"], 0)

    @contextmanager
    def _own_logger(self) -> Iterator[Mapping[str, Any]]:
        """Stock reports its losses only to its logger."""
        outer = getattr(self, "_logger", None)
        self._logger = Logger(None, [])
        try:
            yield self._logger.name_to_value
        finally:
            self._logger = outer or self._logger


class _Stopped(Exception):
    pass


class _Poll(BaseCallback):
    def __init__(self, stop: StopCheck) -> None:
        super().__init__()
        self._stop = stop

    def _on_step(self) -> bool:
        return not self._stop()


class _Watched(Batch):
    """Sees each step's results before the VecEnv resets what has ended."""

    def __init__(self, inner: Batch) -> None:
        self.inner, self.spec, self.slots = inner, inner.spec, inner.slots
        self.tally = Tally(inner.spec, inner.slots)
        self.moves, self.seconds = 0, 0.0
        self.failures: list[str] = []

    @property
    def buffers(self) -> Buffers:  # type: ignore[override]
        return self.inner.buffers

    def reset(self, *args: Any, **kwargs: Any) -> None:
        start = time.perf_counter()
        with faults.blaming_the_env():
            self.inner.reset(*args, **kwargs)
        self.seconds += time.perf_counter() - start
        self.check()

    def step(self, actions: np.ndarray, where: np.ndarray | None = None) -> None:
        start, decided = time.perf_counter(), self.buffers.acting[:, 0].copy()
        with faults.blaming_the_env():
            self.inner.step(actions, where)
        self.seconds += time.perf_counter() - start
        self.check()
        self.tally.record(self.buffers, decided)
        self.moves += int(self.buffers.elapsed.sum())
        self.failures += [self.failure(int(slot)) for slot in np.flatnonzero(self.buffers.failed)]

    def failure(self, slot: int) -> str:
        return self.inner.failure(slot)

    def check(self) -> None:
        faults.check_finite(self.buffers)
        faults.check_masks(self.spec, self.buffers)


@contextmanager
def _seeded_numpy(seed: int) -> Iterator[None]:
    """Stock shuffles with NumPy's global generator."""
    before = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(before)
