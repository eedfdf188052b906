"""The process that owns some of a run's envs and a copy of its policy. It loads no SB3."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import torch

from envs.agents.protocol import Agent
from envs.batch import Batch
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from evaluation.arena import play_games
from evaluation.cluster.archive import unpacked
from evaluation.cluster.jobs import naming_this_node
from evaluation.results import Results
from training.cluster.wire import Piece, pack_rollout
from training.league import League, Record
from training.networks.base import Network
from training.opponents import eval_opponent
from training.ppo import state as states
from training.ppo.acceleration import Runner, has_native_bf16
from training.ppo.actors import ActorGroup, fill_rollout
from training.ppo.device import Lane, keep_freed_memory
from training.ppo.faults import StepFault
from training.ppo.interface import Acceleration, never
from training.ppo.rollout import Rollout
from training.settings.layers import stage_options
from training.settings.schema import Settings

CPU = torch.device("cpu")

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Setup:
    """What stays the same for a whole launch."""

    settings: Settings
    network: Network
    graduated: bool
    learners_node: str


@dataclass(frozen=True)
class ActorConfig:
    """Comes with every call, so that an actor which Ray has restarted needs nothing else.

    It holds references into the object store, and an actor fetches only those that are new to it.
    """

    #: To an archive of the `Setup`.
    setup: Any
    stage: int
    #: By place in the league: its record, and a reference to its weights.
    league: Mapping[str, tuple[Record, Any]]


@dataclass(frozen=True)
class RolloutRequest:
    """For one actor's piece of a rollout."""

    #: A reference to the policy's.
    weights: Any
    bf16: bool
    steps: int
    action_seed: int
    #: For an actor that has no games under way.
    episode_seed: int
    #: The run's decisions so far, for errors to name.
    run_steps: int


class Actor:
    """`slots` are its own among the run's `n_envs`."""

    _group: ActorGroup

    def __init__(self, slots: slice) -> None:
        self._slots = slots
        self._held, self._batches = contextlib.ExitStack(), contextlib.ExitStack()
        self._setup: Setup | None = None
        self._stage: int | None = None
        self._snapshots: dict[str, Any] = {}
        self._rollout: Rollout | None = None
        self._playing = False
        torch.set_num_threads(1)
        keep_freed_memory()

    def ready(self, config: ActorConfig) -> str:
        """Opens the envs, and returns the node's address."""
        with naming_this_node():
            self._configure(config)
        return ray.util.get_node_ip_address()

    def collect(self, config: ActorConfig, request: RolloutRequest) -> Piece:
        with naming_this_node(), _naming_node_in_faults():
            setup, group = self._configure(config), self._group
            batch, network = group.batch, setup.network
            network.load_state_dict(as_tensors(ray.get(request.weights)))
            if not self._playing:
                seeds = draw_seeds(SeedRange.TRAINING, request.episode_seed, self._slots.stop)
                batch.reset(seeds=seeds[self._slots])
                group.tally.clear()
            if self._rollout is None or self._rollout.steps != request.steps:
                self._rollout = Rollout(batch.spec, network, request.steps, batch.slots, CPU)
            bf16 = request.bf16 and has_native_bf16(CPU)
            runner = Runner(network, batch.spec, CPU, Acceleration(bf16=bf16))
            generator = torch.Generator().manual_seed(request.action_seed)
            # A fault may leave a slot between its step and its reset.
            self._playing = False
            fill_rollout(
                self._rollout, [group], runner, generator, lambda _: request.run_steps, never
            )
            self._playing = True
        is_far = ray.get_runtime_context().get_node_id() != setup.learners_node
        return Piece(
            batch.slots,
            pack_rollout(self._rollout, compress=is_far),
            group.tally.take(),
            *group.take_report(),
            self._league.take_results(),
        )

    def play(self, config: ActorConfig, agent: Agent, seeds: np.ndarray) -> Results:
        """Validation games, in envs of their own."""
        with naming_this_node():
            settings = self._configure(config).settings
            opponent = self._league.graduate or eval_opponent(settings)
            slots = min(len(seeds), self._group.batch.slots)
            with _open(settings, config.stage, slots, opponent, skip_forced=False) as batch:
                return play_games(batch, agent, seeds)

    def get_episodes(self, config: ActorConfig) -> Arrays:
        """Empty unless games are under way, and the env can give their state."""
        if not self._playing or config.stage != self._stage:
            return {}
        return as_arrays(states.capture_episodes([self._group.batch], [self._group.tally]))

    def set_episodes(self, config: ActorConfig, arrays: Arrays) -> bool:
        with naming_this_node():
            self._configure(config)
        group, tensors = self._group, as_tensors(arrays)
        self._playing = states.restore_episodes([group.batch], [group.tally], tensors)
        return self._playing

    def close(self) -> None:
        with self._held:
            self._batches.close()

    def _configure(self, config: ActorConfig) -> Setup:
        if self._setup is None:
            self._setup = self._held.enter_context(unpacked(ray.get(config.setup)))
            self._league = League(self._setup.settings, self._setup.graduated)
        setup, league = self._setup, self._league
        renewed = {
            place: as_tensors(ray.get(weights))
            for place, (_, weights) in config.league.items()
            if self._snapshots.get(place) != weights
        }
        records = {place: record for place, (record, _) in config.league.items()}
        league.follow(setup.network, records, renewed)
        self._snapshots = {place: weights for place, (_, weights) in config.league.items()}
        if config.stage != self._stage:
            self._batches.close()
            league.forget_batches()
            slots = self._slots.stop - self._slots.start
            batch = _open(setup.settings, config.stage, slots, league.opponent(), skip_forced=True)
            self._batches.enter_context(batch)
            self._group = ActorGroup(batch, 0, setup.network.pack, Lane(CPU))
            self._stage, self._playing = config.stage, False
        return setup


@contextlib.contextmanager
def _naming_node_in_faults() -> Iterator[None]:
    try:
        yield
    except StepFault as fault:
        fault.args = (f"on the node {ray.util.get_node_ip_address()}, {fault}",)
        raise


def _open(settings: Settings, stage: int, slots: int, opponent: Any, skip_forced: bool) -> Batch:
    options = stage_options(settings, stage)
    return open_batch(
        settings.env, slots, skip_forced=skip_forced, opponent=opponent, options=options
    )


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    """Which the object store holds without pickling them."""
    return {name: tensor.numpy() for name, tensor in states.snapshot(tensors).items()}


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
