"""MaskablePPO with our own rollout and update."""

from __future__ import annotations

import copy
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from envs.batch import Batch
from envs.errors import SparringError
from envs.stored import is_count
from training.ppo import state as states
from training.ppo.acceleration import Runner, Trial
from training.ppo.actors import ActorGroup
from training.ppo.base import BasePPO, Draw
from training.ppo.callbacks import record_update, step_locals
from training.ppo.collector import fill_rollout, make_samples
from training.ppo.device import (
    Lane,
    flushing_denormals,
    naming_memory_setting,
    seeded_globally,
)
from training.ppo.episodes import Tally
from training.ppo.faults import at_step
from training.ppo.interface import (
    Acceleration,
    Collected,
    Episodes,
    Hyperparameters,
    State,
    StopCheck,
    Updated,
    never,
)
from training.ppo.precision import has_native_bf16
from training.ppo.rollout import Rollout, Samples
from training.ppo.update import Pending, optimize
from training.vec_env import BatchVecEnv

PENDING = "pending"
PENDING_FACTS = {
    "explained_variance": lambda share: isinstance(share, float),
    "policy_version": is_count,
    "step": is_count,
}


class PackedPPO(BasePPO):
    """SB3's own `learn` works too, at `self.hyperparameters`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        #: Rollouts that wait for their update, oldest first.
        self._queue: list[Pending] = []
        super().__init__(*args, **kwargs)
        self._update_lane = Lane(self.device)
        # While an update runs, the actors need weights that hold still.
        lagging = self.settings.max_policy_lag > 0
        self._acting_network = copy.deepcopy(self.network) if lagging else self.network
        self.set_acceleration(Acceleration())

    @property
    def next_rollout(self) -> Rollout:
        """The storage that the next `collect` fills."""
        return self._storage[0]

    def iterate(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> tuple[Collected, Updated | None]:
        # A callback may read the weights at any step. Taking turns gives the same result.
        if not (self.settings.max_policy_lag and self._queue) or callback is not None:
            return super().iterate(hyperparameters, callback, stop)
        version = self._prepare(hyperparameters)
        self._update_lane.follow_current()
        failed = threading.Event()
        with ThreadPoolExecutor(1, "update") as thread:
            update = thread.submit(
                self._optimize, self._queue.pop(0), lambda: failed.is_set() or stop()
            )
            try:
                return self._gather(version, None, stop), update.result()
            finally:
                failed.set()

    def collect(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> Collected:
        return self._gather(self._prepare(hyperparameters), callback, stop)

    def update(self, hyperparameters: Hyperparameters, stop: StopCheck = never) -> Updated | None:
        if len(self._queue) <= self.settings.max_policy_lag:
            return None
        self._adopt(hyperparameters)
        self._update_lane.follow_current()
        return self._optimize(self._queue.pop(0), stop)

    def choose_acceleration(
        self, bf16: bool | None = None, compile: bool | None = None, *, measure_on_cpu: bool = False
    ) -> Acceleration:
        if self.device.type == "cpu" and not measure_on_cpu:
            return Acceleration(
                has_native_bf16(self.device) if bf16 is None else bf16, bool(compile)
            )
        with naming_memory_setting(self.device, "timing a minibatch", "ppo_minibatch_size"):
            return self._trial().fastest(bf16, compile)

    def set_acceleration(self, acceleration: Acceleration) -> Acceleration:
        if acceleration != Acceleration():
            with naming_memory_setting(self.device, "trying a minibatch", "ppo_minibatch_size"):
                acceleration = self._trial().usable(acceleration)
        self._actor = Runner(self._acting_network, self.spec, self.device, acceleration)
        self._learner = Runner(self.network, self.spec, self.device, acceleration)
        return acceleration

    def get_state(self) -> State:
        state = super().get_state()
        # A GPU's rollout is too large to save at once, and its runs do not repeat anyway.
        if self._queue and self.settings.max_policy_lag and self.device.type == "cpu":
            facts = dict(vars(self._queue[-1]))
            state.tensors.update(states.snapshot(facts.pop("samples").tensors(), f"{PENDING}."))
            state.meta[PENDING] = facts
        return state

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        queue = []
        if keep_episodes and self.settings.max_policy_lag and PENDING in state.meta:
            queue.append(self._saved_rollout(state))
        carried_on = super().set_state(state, keep_episodes=keep_episodes)
        self._queue = queue
        return carried_on

    def _saved_rollout(self, state: State) -> Pending:
        saved, facts = states.under(f"{PENDING}.", state.tensors), state.meta[PENDING]
        has_facts = isinstance(facts, dict) and all(
            is_valid(facts.get(name)) for name, is_valid in PENDING_FACTS.items()
        )
        if not (has_facts and self._storage[0].could_give(saved, self.spec)):
            raise states.damaged("has only part of its last rollout")
        samples = Samples.from_tensors({name: a.to(self.device) for name, a in saved.items()})
        return Pending(samples, **{name: facts[name] for name in PENDING_FACTS})

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        if not use_masking:
            raise SparringError("PackedPPO always masks. Leave use_masking out.")
        return not self.collect(self.hyperparameters, callback).stopped

    def train(self) -> None:
        if (updated := self.update(self.hyperparameters)) is not None:
            record_update(self.logger, updated, self.hyperparameters, self._n_updates)

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        # SB3 resets its env unless this is set, and we see it do so by its replacing this.
        self._last_obs = unset = np.zeros(0)
        result = super()._setup_learn(*args, **kwargs)
        self._playing &= self._last_obs is unset
        return result

    def _attach(self, batches: Sequence[Batch]) -> VecEnv:
        return BatchVecEnv(batches[0])

    def _allocate(self) -> Sequence[Tally]:
        self.rollout_buffer = None  # type: ignore[assignment]
        self._storage: list[Rollout] = []
        for _ in range(self.settings.max_policy_lag + 1):
            self._storage += [
                Rollout(self.spec, self.network, self.n_steps, self.n_envs, self.device)
            ]
        firsts = np.cumsum([0, *(batch.slots for batch in self.batches[:-1])]).tolist()
        self._groups = [
            ActorGroup(batch, first, self.network.pack, Lane(self.device))
            for batch, first in zip(self.batches, firsts, strict=True)
        ]
        return [group.tally for group in self._groups]

    def _generator(self, draw: Draw, count: int) -> torch.Generator:
        return torch.Generator(self.device).manual_seed(self._seed(draw, count))

    def _prepare(self, hyperparameters: Hyperparameters) -> int:
        """Gives the actors the current weights, and returns their version."""
        self._adopt(hyperparameters)
        while len(self._queue) > self.settings.max_policy_lag:
            self._queue.pop(0)
        if self._acting_network is not self.network:
            self._acting_network.load_state_dict(self.network.state_dict())
        self._acting_network.eval()
        return self.updates

    def _gather(self, version: int, callback: BaseCallback | None, stop: StopCheck) -> Collected:
        start, first_step, rollout = time.perf_counter(), self.num_timesteps, self.next_rollout
        self._start_episodes()
        generator = self._generator(Draw.ACTIONS, self.rollouts)
        self.rollouts += 1
        rollout.elapsed[...] = 0

        def count(decisions: int) -> int:
            self.num_timesteps += decisions
            return self.num_timesteps

        def on_step(step: int) -> bool:
            assert callback is not None
            return self._show(callback, step_locals(rollout, step, self._groups, self.policy.scale))

        if callback is not None:
            callback.on_rollout_start()
        with self._naming_faults(), naming_memory_setting(self.device, "collecting", "n_envs"):
            try:
                watcher = None if callback is None else on_step
                steps = fill_rollout(
                    rollout, self._groups, self._actor, generator, count, stop, watcher
                )
            except BaseException:
                # A slot may have been left between its step and its reset.
                self._playing = False
                raise
        if steps == rollout.steps:
            self._enqueue(rollout, version)
            if callback is not None:
                callback.on_rollout_end()

        reports = [group.take_report() for group in self._groups]
        return Collected(
            decisions=self.num_timesteps - first_step,
            moves=int(rollout.elapsed.sum()),
            episodes=Episodes.join([tally.take() for tally in self._tallies]),
            failures=tuple(failure for failures, _ in reports for failure in failures),
            stopped=steps < rollout.steps,
            seconds=time.perf_counter() - start,
            env_seconds=sum(seconds for _, seconds in reports),
        )

    def _show(self, callback: BaseCallback, seen: dict[str, Any]) -> bool:
        """Returns whether the callback lets training go on."""
        if self.ep_info_buffer is not None:
            self._update_info_buffer(seen["infos"], seen["dones"])
        callback.update_locals(seen | {"self": self, "env": self.env})
        return bool(callback.on_step())

    def _enqueue(self, rollout: Rollout, version: int) -> None:
        with (
            self._naming_faults(),
            naming_memory_setting(self.device, "estimating advantages", "steps_per_update"),
        ):
            samples, explained = make_samples(
                rollout, self.policy.scale, self.settings.standardize_returns, self.hyperparameters
            )
        self._queue.append(Pending(samples, explained, version, self.num_timesteps))
        # The samples are views of this rollout, so the next one goes elsewhere.
        self._storage.reverse()

    def _optimize(self, pending: Pending, stop: StopCheck) -> Updated | None:
        self.network.train()
        with (
            self._naming_faults(),
            at_step(pending.step),
            naming_memory_setting(self.device, "optimising", "ppo_minibatch_size"),
            self._update_lane.active(),
            seeded_globally(self.device, self._seed(Draw.DROPOUT, self.updates)),
            flushing_denormals(),
            self._warming_up(),
        ):
            updated = optimize(
                self._learner,
                self.policy.optimizer,
                pending,
                self.updates,
                self.settings,
                self.hyperparameters,
                self._generator(Draw.SHUFFLE, self.updates),
                stop,
            )
        if updated is not None:
            self.updates += 1
            self._n_updates += self.n_epochs
            self.samples_optimized += updated.samples
        return updated

    def _trial(self) -> Trial:
        size = min(self.settings.ppo_minibatch_size, self.settings.ppo_batch_size)
        seen, masks = self.positions(size)
        packed = self.network.pack({name: torch.from_numpy(array) for name, array in seen.items()})
        observations = {name: array.to(self.device) for name, array in packed.items()}
        return Trial(self.network, self.spec, observations, torch.from_numpy(masks).to(self.device))
