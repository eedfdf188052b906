"""What our model and its stock twin share: seeds, state, and the zip that stock opens."""

from __future__ import annotations

import io
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv

from envs.batch import Batch
from envs.errors import SparringError
from envs.seeds import SeedRange, draw_seeds
from training.networks.base import Network
from training.ppo import state as states
from training.ppo.device import keep_freed_memory, naming_memory_setting, resolve_device
from training.ppo.episodes import Tally
from training.ppo.faults import StepFault
from training.ppo.interface import (
    Acceleration,
    Collected,
    Hyperparameters,
    Positions,
    PPOSettings,
    State,
    StopCheck,
    TrainingError,
    Updated,
    never,
)
from training.ppo.policy import CRITIC_GROUP, POLICY_GROUP, NetworkPolicy
from training.ppo.warmup import critic_of, holding_policy

COUNTERS = ("num_timesteps", "samples_optimized", "updates", "rollouts", "_n_updates")
#: The attributes that stock's constructor takes under the same names.
STOCK_ARGUMENTS = (
    "learning_rate",
    "n_steps",
    "batch_size",
    "n_epochs",
    "gamma",
    "gae_lambda",
    "clip_range",
    "ent_coef",
    "vf_coef",
    "max_grad_norm",
)


class Draw(IntEnum):
    """What a seed is for."""

    EPISODES = 0
    ACTIONS = 1
    SHUFFLE = 2
    DROPOUT = 3


class BasePPO(MaskablePPO):
    """An SB3 algorithm that can be driven one update at a time.

    `batches` are the actor groups, with one seat each, and errors call the env `env_name`. It
    resets them itself, from the seed, and leaves closing them to the caller. Callbacks need
    `set_logger`, `callback.init_callback(model)` and `callback.on_training_start` first. After a
    stop the model can be saved or carry on, but only a run that stops between iterations resumes
    to the same bits as an unbroken one.
    """

    policy: NetworkPolicy
    _tallies: Sequence[Tally]

    def __init__(
        self,
        batches: Sequence[Batch],
        network: Network,
        settings: PPOSettings,
        *,
        device: str | torch.device = "cpu",
        seed: int = 0,
        env_name: str = "the env",
    ) -> None:
        self.spec = batches[0].spec
        self.settings, self.env_name, self._run_seed = settings, env_name, seed
        self.samples_optimized = self.updates = self.rollouts = 0
        self._check_batches(batches)
        if settings.value_warmup_updates:
            critic_of(network)
        keep_freed_memory()
        device = resolve_device(device)
        with naming_memory_setting(device, "taking the network", "trunk_channels"):
            self.network = network.to(device)
        super().__init__(
            NetworkPolicy,
            self._attach(batches),
            batch_size=settings.ppo_batch_size,
            n_epochs=settings.ppo_epochs,
            policy_kwargs={"network": network, "spec": self.spec},
            device=device,
            _init_setup_model=False,
        )
        self._setup_lr_schedule()
        self.policy = NetworkPolicy(
            self.observation_space, self.action_space, self.lr_schedule, network, self.spec
        ).to(device)
        self._adopt(Hyperparameters())
        self._make_room(batches)

    @abstractmethod
    def _attach(self, batches: Sequence[Batch]) -> VecEnv:
        """The env that SB3 and its callbacks see."""

    @abstractmethod
    def _allocate(self) -> Sequence[Tally]:
        """Makes what a rollout of `self.batches` needs, and returns each batch's tally."""

    @abstractmethod
    def collect(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> Collected:
        """Gathers one rollout, with its advantages."""

    @abstractmethod
    def update(self, hyperparameters: Hyperparameters, stop: StopCheck = never) -> Updated | None:
        """Optimises the rollout that is due.

        None means that no optimiser step was taken: after a stop, or on the first iteration at a
        `max_policy_lag` of 1.
        """

    def choose_acceleration(
        self, bf16: bool | None = None, compile: bool | None = None, *, measure_on_cpu: bool = False
    ) -> Acceleration:
        """The fastest for `set_acceleration`. It measures only the parts that are None.

        Unless asked, a CPU is not timed, so that one seed gives one result and starts at once: it
        gets BF16 if it has the instructions.
        """
        return Acceleration()

    def set_acceleration(self, acceleration: Acceleration) -> Acceleration:
        """Returns what is in use: a part that fails on this machine is dropped with a warning."""
        return Acceleration()

    def iterate(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> tuple[Collected, Updated | None]:
        """`collect` and `update`, side by side where `max_policy_lag` allows."""
        collected = self.collect(hyperparameters, callback, stop)
        return collected, None if collected.stopped else self.update(hyperparameters, stop)

    def set_batches(self, batches: Sequence[Batch]) -> None:
        """Moves to other batches with the same spaces, and starts fresh episodes."""
        self._check_batches(batches)
        self.env = self._wrap_env(self._attach(batches))
        self._make_room(batches)

    def positions(self, count: int) -> Positions:
        """Copies of the decisions that the envs are at, repeated if they are too few."""
        self._start_episodes()
        buffers = self.batches[0].buffers
        slots = np.resize(np.flatnonzero(buffers.acting), count)
        seen = {name: array[slots, 0] for name, array in buffers.observations.items()}
        return Positions(seen, buffers.masks[slots, 0])

    def get_state(self) -> State:
        tensors = states.capture_policy(self.policy)
        if self._playing:
            tensors |= states.capture_episodes(self.batches, self._tallies)
        counters = {name.lstrip("_"): getattr(self, name) for name in COUNTERS}
        return State(tensors, {"version": states.FORMAT.version, **counters})

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        """Returns whether the episodes carry on too. Otherwise fresh ones start.

        Pass `keep_episodes=False` when the env's options have changed.
        """
        counters = states.read_counters(state, [name.lstrip("_") for name in COUNTERS])
        states.restore_policy(self.policy, state.tensors)
        for name, count in zip(COUNTERS, counters, strict=True):
            setattr(self, name, count)
        self._playing = keep_episodes and states.restore_episodes(
            self.batches, self._tallies, state.tensors
        )
        return self._playing

    def save(
        self,
        path: str | Path | io.BufferedIOBase,
        exclude: Iterable[str] | None = None,
        include: Iterable[str] | None = None,
    ) -> None:
        """Saves as a plain MaskablePPO of one env, so that loading allocates next to no buffer."""
        stock = MaskablePPO(
            NetworkPolicy,
            None,  # type: ignore[arg-type]
            policy_kwargs=self.policy.portable_arguments(),
            device="cpu",
            _init_setup_model=False,
            **{name: getattr(self, name) for name in STOCK_ARGUMENTS},
        )
        stock.observation_space, stock.action_space = self.observation_space, self.action_space
        stock.policy, stock.n_envs, stock.num_timesteps = self.policy, 1, self.num_timesteps
        stock.vf_coef = self._stock_value_coef()
        stock.save(path, exclude, include)

    @classmethod
    def load(cls, *args: Any, **kwargs: Any) -> MaskablePPO:  # type: ignore[override]
        """A zip holds a plain MaskablePPO, and opening one runs its pickles."""
        return MaskablePPO.load(*args, **kwargs)

    def _check_batches(self, batches: Sequence[Batch]) -> None:
        for spec in (batch.spec for batch in batches):
            if spec.seats != 1:
                raise SparringError(
                    f"PPO plays one seat, and the batch has {spec.seats}. Open it with an opponent."
                )
            for name in ("observation_space", "action_space", "depends_on"):
                if getattr(spec, name) != getattr(self.spec, name):
                    raise SparringError(
                        f"The network was built for the {name} {getattr(self.spec, name)}, not "
                        f"{getattr(spec, name)}. Use envs with the same spaces."
                    )

    def _make_room(self, batches: Sequence[Batch]) -> None:
        self.batches = list(batches)
        self.n_envs = sum(batch.slots for batch in batches)
        self.n_steps = self.settings.horizon(self.n_envs)
        self._playing = False
        with naming_memory_setting(self.device, "making room for a rollout", "steps_per_update"):
            self._tallies = self._allocate()

    def _seed(self, draw: Draw, count: int) -> int:
        """Each rollout and update seeds its generators anew, so its count is their whole state."""
        return int(np.random.SeedSequence([self._run_seed, draw, count]).generate_state(1)[0])

    def _start_episodes(self) -> None:
        """Resets every slot, unless episodes are under way. A later start deals other games."""
        if self._playing:
            return
        seed = self._seed(Draw.EPISODES, self.rollouts)
        seeds = draw_seeds(SeedRange.TRAINING, seed, self.n_envs)
        for batch, tally in zip(self.batches, self._tallies, strict=True):
            batch.reset(seeds=seeds[: batch.slots])
            tally.clear()
            seeds = seeds[batch.slots :]
        self._playing = True

    def _adopt(self, hyperparameters: Hyperparameters) -> None:
        """Puts them where stock, callbacks and the optimiser look."""
        self.hyperparameters = hyperparameters
        self.learning_rate = hyperparameters.policy_lr
        self._setup_lr_schedule()
        self.gamma, self.gae_lambda = hyperparameters.gae_gamma, hyperparameters.gae_lambda
        self.clip_range = FloatSchedule(hyperparameters.ppo_clip_range)
        self.ent_coef, self.vf_coef = hyperparameters.ppo_ent_coef, hyperparameters.value_coef
        self.max_grad_norm = hyperparameters.max_grad_norm
        groups = self.policy.optimizer.param_groups
        groups[POLICY_GROUP]["lr"] = hyperparameters.policy_lr
        groups[CRITIC_GROUP]["lr"] = hyperparameters.critic_lr

    def _warming_up(self) -> AbstractContextManager[None]:
        """Goes round an update, and holds the policy still if that is one of the first."""
        is_early = self.updates < self.settings.value_warmup_updates
        return holding_policy(self.network) if is_early else nullcontext()

    def _stock_value_coef(self) -> float:
        """Stock measures the critic's error in returns, where we do in the critic's units."""
        return self.hyperparameters.value_coef / float(self.policy.scale.deviation) ** 2

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except StepFault as fault:
            step = self.num_timesteps if fault.step is None else fault.step
            raise TrainingError(f"In {self.env_name} at step {step:,}, {fault}") from fault
