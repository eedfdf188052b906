"""The model in training: a MaskablePPO, with the state that `collect` and `update` work on."""

from __future__ import annotations

import copy
import io
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, cast

import msgspec
import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer, MaskableRolloutBuffer
from stable_baselines3.common.utils import FloatSchedule

from envs.batch import Batch
from envs.errors import SparringError
from envs.figures import join_figures
from envs.seeds import SeedRange, draw_seeds
from envs.structs import Count
from training.networks.base import Network
from training.ppo import state as states
from training.ppo.acceleration import Runner, Trial
from training.ppo.actors import ActorGroup
from training.ppo.device import Lane, keep_freed_memory, naming_memory_setting
from training.ppo.interface import (
    Acceleration,
    Collected,
    Draw,
    Episodes,
    Positions,
    State,
    StepFault,
    TrainingError,
)
from training.ppo.policy import CRITIC_GROUP, POLICY_GROUP, NetworkPolicy
from training.ppo.rollout import Pending, Rollout, Samples
from training.ppo.soap import Soap
from training.ppo.stock_policies import stock_classes
from training.settings.layers import env_name
from training.settings.schema import ALPHAZERO, Settings
from training.vec_env import BatchVecEnv, stock_action_space

PENDING = "pending."
#: The attributes that stock's constructor takes under the same names.
STOCK_ARGUMENTS = (
    *("learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda"),
    *("clip_range", "ent_coef", "max_grad_norm"),
)


class PendingRecord(msgspec.Struct):
    """The fields of a `Pending` after its samples."""

    explained_variance: float
    policy_version: Count
    step: Count


class StateRecord(msgspec.Struct, omit_defaults=True):
    version: int
    num_timesteps: Count
    samples_optimized: Count
    updates: Count
    rollouts: Count
    n_updates: Count
    pending: PendingRecord | None = None


class PackedPPO(MaskablePPO):
    """What callbacks and `Learner.model` see. Its `predict`, `train` and the rest are stock's.

    Each of `batches` has one seat, and becomes an actor group, on its own thread if `threaded`.
    The model resets them itself, from the seed, and leaves closing them to the caller.
    """

    policy: NetworkPolicy

    def __init__(
        self,
        batches: Sequence[Batch],
        network: Network,
        settings: Settings,
        device: torch.device,
        threaded: bool = False,
    ) -> None:
        self.spec, self.settings, self.threaded = batches[0].spec, settings, threaded
        self.samples_optimized = self.updates = self.rollouts = 0
        self.lag = 0 if settings.stock else settings.max_policy_lag
        #: At a lag of 1, the rollout that the next update takes.
        self.pending: Pending | None = None
        keep_freed_memory()
        with naming_memory_setting(device, "taking the network", "trunk_channels"):
            self.network = network.to(device)
            # While an update runs, the actors need weights that hold still.
            self.acting_network = copy.deepcopy(network) if self.lag else network
        super().__init__(
            NetworkPolicy,
            None,  # type: ignore[arg-type]
            batch_size=settings.ppo_batch_size,
            n_epochs=settings.ppo_epochs,
            policy_kwargs={"network": network, "spec": self.spec},
            device=device,
            _init_setup_model=False,
        )
        self._setup_lr_schedule()
        self.observation_space = self._wrap_env(BatchVecEnv(batches[0])).observation_space
        self.action_space = stock_action_space(self.spec)
        self._stock_class, self.policy_class = stock_classes(self.spec, network)
        self.policy = self.policy_class(
            self.observation_space, self.action_space, self.lr_schedule, network, self.spec
        ).to(device)
        if settings.optimizer == "soap":
            self.policy.optimizer = Soap(self.policy.adam.param_groups)
        if (
            settings.value_warmup_updates
            and not self.policy.adam.param_groups[CRITIC_GROUP]["params"]
        ):
            raise SparringError(
                "value_warmup_updates trains the layers under the network's `critic` attribute, "
                "and it has none. Name the value layers critic, or set it to 0."
            )
        self.update_lane = Lane(device)
        self.begin_iteration(settings)
        self.accelerate(bf16=False, compile=False)
        self.set_batches(batches)

    def set_batches(self, batches: Sequence[Batch]) -> None:
        """Moves to other batches with the same spaces, and starts fresh episodes."""
        self.batches, self.env = list(batches), self._wrap_env(BatchVecEnv(batches[0]))
        firsts = np.cumsum([0, *(batch.slots for batch in batches)]).tolist()
        self.set_n_envs(firsts.pop())
        self.groups = [
            ActorGroup(batch, first, self.network, Lane(self.device, urgent=True))
            for batch, first in zip(batches, firsts, strict=True)
        ]
        self.tallies = [group.tally for group in self.groups]
        #: Whether episodes are under way in the batches.
        self.playing = False
        #: The rollout to fill next, and at a lag of 1 the one that `pending` is a view of.
        self.storage: list[Rollout | None] = [None] * (self.lag + 1)
        self.rollout_buffer = None  # type: ignore[assignment]

    def set_n_envs(self, n_envs: int) -> None:
        self.n_envs, self.n_steps = n_envs, -(-self.settings.steps_per_update // n_envs)

    def next_rollout(self, slots: int | None = None) -> Rollout:
        """The storage that the next collection fills. Unset, `slots` is `n_envs`."""
        slots, rollout = slots or self.n_envs, self.storage[0]
        if rollout is None or rollout.decided.shape != (self.n_steps, slots):
            with naming_memory_setting(self.device, "making a rollout", "steps_per_update"):
                shape = self.spec, self.network, self.n_steps, slots
                rollout = Rollout(*shape, self.device, self.settings.algorithm == ALPHAZERO)
            self.storage[0] = rollout
        return rollout

    def begin_iteration(self, settings: Settings) -> None:
        """Takes `settings`, whose schedules are numbers by now, and readies the actors."""
        self.settings = now = cast(Any, settings)
        # Stock's code and callbacks read these.
        self.learning_rate, self.clip_range = now.policy_lr, FloatSchedule(now.ppo_clip_range)
        self._setup_lr_schedule()
        self.gamma, self.gae_lambda = now.gae_gamma, now.gae_lambda
        self.ent_coef, self.vf_coef = now.ppo_ent_coef, now.value_coef
        self.max_grad_norm = now.max_grad_norm
        groups = self.policy.adam.param_groups
        groups[POLICY_GROUP]["lr"], groups[CRITIC_GROUP]["lr"] = now.policy_lr, now.critic_lr
        self.ready_actors()

    def ready_actors(self) -> None:
        """Gives the actors the current weights."""
        if self.acting_network is not self.network:
            self.acting_network.load_state_dict(self.network.state_dict())
        self.acting_network.eval()
        #: How many updates the actors' weights have been through.
        self.acting_version = self.updates

    def seed_for(self, draw: Draw, count: int) -> int:
        """Each rollout and update seeds its generators anew, so its count is their whole state."""
        return int(np.random.SeedSequence([self.settings.seed, draw, count]).generate_state(1)[0])

    def start_episodes(self) -> None:
        """Resets every slot, unless episodes are under way. Each start has its own seeds."""
        if self.playing:
            return
        seed = self.seed_for(Draw.EPISODES, self.rollouts)
        seeds = draw_seeds(SeedRange.TRAINING, seed, self.groups[-1].span.stop)
        for group in self.groups:
            group.batch.reset(seeds=seeds[group.span])
            group.tally.clear()
        self.playing = True

    def begin_rollout(self) -> int:
        """Returns the seed of its actions."""
        self.start_episodes()
        for tally in self.tallies:
            tally.moves = 0
        self.rollouts += 1
        return self.seed_for(Draw.ACTIONS, self.rollouts - 1)

    def collected(self, experience: object, start: float, first_step: int) -> Collected:
        """The report of a rollout that began at the time `start`, with `first_step` steps done."""
        reports = [group.take_report() for group in self.groups]
        return Collected(
            decisions=self.num_timesteps - first_step,
            moves=sum(tally.moves for tally in self.tallies),
            episodes=Episodes.join([tally.take() for tally in self.tallies]),
            failures=tuple(failure for failures, _ in reports for failure in failures),
            experience=experience,
            seconds=time.perf_counter() - start,
            env_seconds=sum(seconds for _, seconds in reports),
            figures=join_figures(batch.take_figures() for batch in self.batches),
        )

    def positions(self, count: int) -> Positions:
        """Copies of the decisions that the envs are at, repeated if they are too few."""
        self.start_episodes()
        buffers = self.batches[0].buffers
        slots = np.resize(np.flatnonzero(buffers.acting), count)
        seen = {name: array[slots, 0] for name, array in buffers.observations.items()}
        return Positions(seen, buffers.masks[slots, 0])

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        try:
            yield
        except StepFault as fault:
            step = self.num_timesteps if fault.step is None else fault.step
            env = env_name(self.settings.env)
            raise TrainingError(f"In {env} at step {step:,}, {fault}") from fault

    def accelerate(self, bf16: bool | None, compile: bool | None) -> Acceleration:
        """Returns what is in use. None means whichever way is faster on one real minibatch."""
        chosen, batch = Acceleration(), self.settings.ppo_batch_size
        if (bf16, compile) != (False, False):
            with naming_memory_setting(self.device, "trying a minibatch", "ppo_minibatch_size"):
                positions = self.positions(min(self.settings.ppo_minibatch_size or batch, batch))
                trial = Trial(self.network, self.spec, self.device, positions)
                chosen = trial.fastest(bf16, compile)
        self.actor = Runner(self.acting_network, self.spec, self.device, chosen)
        self.learner = Runner(self.network, self.spec, self.device, chosen)
        return chosen

    def get_state(self) -> State:
        """Only a state from between two updates resumes to the bits of an unbroken run."""
        counts = self.num_timesteps, self.samples_optimized, self.updates, self.rollouts
        record = StateRecord(states.FORMAT.version, *counts, self._n_updates)
        tensors = states.capture_policy(self.policy)
        if self.playing:
            tensors |= states.capture_episodes(self.batches, self.tallies)
        # A GPU's rollout is too large to save at once, and its runs do not repeat anyway.
        if isinstance(pending := self.pending, Pending) and self.device.type == "cpu":
            tensors |= states.snapshot(pending.samples.tensors(), PENDING)
            record.pending = msgspec.convert(pending, PendingRecord, from_attributes=True)
        return State(tensors, msgspec.to_builtins(record))

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        """Returns whether the episodes carry on too. Otherwise fresh ones start.

        Pass `keep_episodes=False` when the env's options have changed.
        """
        states.FORMAT.check(state.meta.get("version"), states.SAVED)
        try:
            record = msgspec.convert(state.meta, StateRecord)
        except msgspec.ValidationError as error:
            raise states.damaged(f"is not valid: {error}") from None
        pending = None
        if keep_episodes and self.lag and record.pending:
            saved = states.under(PENDING, state.tensors)
            if not self.next_rollout().could_give(saved, self.spec):
                raise states.damaged("has only part of its last rollout")
            samples = Samples.from_tensors(saved).to(self.device)
            pending = Pending(samples, *msgspec.structs.astuple(record.pending))
        states.restore_policy(self.policy, state.tensors)
        self.num_timesteps, self.samples_optimized = record.num_timesteps, record.samples_optimized
        self.updates, self._n_updates = record.updates, record.n_updates
        self.rollouts, self.pending = record.rollouts, pending
        self.playing = keep_episodes and states.restore_episodes(
            self.batches, self.tallies, state.tensors
        )
        return self.playing

    def stock_value_coef(self) -> float:
        """Stock measures the critic's error in returns, where we do in the critic's units."""
        return self.settings.value_coef / float(self.policy.scale.deviation) ** 2

    def make_stock_buffer(self) -> None:
        """Only stock's own code uses a `rollout_buffer`."""
        assert self.env is not None
        is_box = isinstance(self.observation_space, spaces.Box)
        kind: Any = MaskableRolloutBuffer if is_box else MaskableDictRolloutBuffer
        shape = self.n_steps, self.observation_space, self.action_space, self.device
        with naming_memory_setting(self.device, "making a rollout", "steps_per_update"):
            self.rollout_buffer = kind(*shape, self.gae_lambda, self.gamma, self.env.num_envs)

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        """Stock's own training, outside any run folder."""
        if self._stock_class is not MaskablePPO:
            raise SparringError(
                "Stock MaskablePPO has neither memory nor continuous actions. Call the Learner's "
                "learn, or open the run's model.zip with stock PPO or RecurrentPPO."
            )
        self.make_stock_buffer()
        self.vf_coef = self.stock_value_coef()
        return super().learn(*args, **kwargs)

    @property
    def has_stock_class(self) -> bool:
        return self._stock_class is not None

    def save(
        self,
        path: str | Path | io.BufferedIOBase,
        exclude: Iterable[str] | None = None,
        include: Iterable[str] | None = None,
    ) -> None:
        """Saves as stock's own class with one env, so that loading allocates next to no buffer."""
        if not self.has_stock_class:
            raise SparringError(
                "SB3 has no class for actions that mix discrete and continuous parts. Use the "
                "Learner's save, and Learner.load_policy."
            )
        stock = self._stock_class(
            self.policy_class,
            None,
            policy_kwargs=self.policy.portable_arguments(),
            vf_coef=self.stock_value_coef(),
            device="cpu",
            _init_setup_model=False,
            **{name: getattr(self, name) for name in STOCK_ARGUMENTS},
        )
        stock.observation_space, stock.action_space = self.observation_space, self.action_space
        stock.n_envs, stock.num_timesteps = 1, self.num_timesteps
        # All that SB3 reads of a policy, without making torch's optimiser for it.
        saved = SimpleNamespace(state_dict=self.policy.state_dict, optimizer=self.policy.adam)
        stock.policy = cast(Any, saved)
        stock.save(path, exclude, include)

    @classmethod
    def load(cls, *args: Any, **kwargs: Any) -> MaskablePPO:  # type: ignore[override]
        """A zip holds a plain MaskablePPO, and opening one runs its pickles."""
        return MaskablePPO.load(*args, **kwargs)
