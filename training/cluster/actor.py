"""The process that owns some of a run's envs and a copy of its policy. It loads no SB3."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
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
from training.ppo.interface import Acceleration, StepFault, never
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

    #: A reference to an archive of the `Setup`.
    setup: Any
    stage: int
    #: By place in the league: its record, and a reference to its weights.
    league: Mapping[str, tuple[Record, Any]]


class Actor:
    """`slots` are its own among the run's `n_envs`. The learner reaches its methods by `call`."""

    _setup: Setup
    _league: League
    _group: ActorGroup
    #: Opens envs with the options of the present stage.
    _open: Callable[..., Batch]

    def __init__(self, slots: slice) -> None:
        self._slots = slots
        self._files, self._batches = contextlib.ExitStack(), contextlib.ExitStack()
        self._config: ActorConfig | None = None
        self._rollout: Rollout | None = None
        self._playing = False
        torch.set_num_threads(1)
        keep_freed_memory()

    def call(self, config: ActorConfig, method: Callable[..., Any], *arguments: Any) -> Any:
        """Catches up with `config`, and then calls the method."""
        with naming_this_node():
            try:
                self._configure(config)
                return method(self, *arguments)
            except StepFault as fault:
                fault.args = (f"on the node {self.address()}, {fault}",)
                raise

    def close(self) -> None:
        with self._files:
            self._batches.close()
        ray.actor.exit_actor()

    def address(self) -> str:
        return ray.util.get_node_ip_address()

    def collect(
        self, weights: Arrays, bf16: bool, steps: int, seeds: tuple[int, int], run_steps: int
    ) -> Piece:
        """`seeds` are for the actions, and for new games. `run_steps` is only named in errors."""
        group, batch, network = self._group, self._group.batch, self._setup.network
        action_seed, episode_seed = seeds
        network.load_state_dict(as_tensors(weights))
        if not self._playing:
            of_all_slots = draw_seeds(SeedRange.TRAINING, episode_seed, self._slots.stop)
            batch.reset(seeds=of_all_slots[self._slots])
            group.tally.clear()
        if self._rollout is None or self._rollout.steps != steps:
            self._rollout = Rollout(batch.spec, network, steps, batch.slots, CPU)
        runner = Runner(network, batch.spec, CPU, Acceleration(bf16=bf16 and has_native_bf16(CPU)))
        generator = torch.Generator().manual_seed(action_seed)
        self._playing = False  # An error may leave a slot between its step and its reset.
        fill_rollout(self._rollout, [group], runner, generator, lambda _: run_steps, never)
        self._playing = True
        is_remote = ray.get_runtime_context().get_node_id() != self._setup.learners_node
        return Piece(
            batch.slots,
            pack_rollout(self._rollout, compress=is_remote),
            group.tally.take(),
            *group.take_report(),
            self._league.take_results(),
        )

    def play(self, agent: Agent, seeds: np.ndarray) -> Results:
        """Plays validation games, in envs of their own."""
        opponent = self._league.graduate or eval_opponent(self._setup.settings)
        slots = min(len(seeds), self._group.batch.slots)
        with self._open(slots, opponent=opponent) as batch:
            return play_games(batch, agent, seeds)

    def get_episodes(self) -> Arrays:
        """Empty unless games are under way, and the env can give their state."""
        if not self._playing:
            return {}
        return as_arrays(states.capture_episodes([self._group.batch], [self._group.tally]))

    def set_episodes(self, arrays: Arrays) -> bool:
        group = self._group
        self._playing = states.restore_episodes([group.batch], [group.tally], as_tensors(arrays))
        return self._playing

    def _configure(self, config: ActorConfig) -> None:
        before = self._config
        if before is None:
            self._setup = self._files.enter_context(unpacked(ray.get(config.setup)))
            self._league = League(self._setup.settings, self._setup.graduated)
        league, network = self._league, self._setup.network
        known = {weights for _, weights in before.league.values()} if before else ()
        renewed = {
            place: as_tensors(ray.get(weights))
            for place, (_, weights) in config.league.items()
            if weights not in known
        }
        records = {place: record for place, (record, _) in config.league.items()}
        league.follow(network, records, renewed)
        if before is None or config.stage != before.stage:
            self._batches.close()
            league.forget_batches()
            options = stage_options(self._setup.settings, config.stage)
            self._open = partial(open_batch, self._setup.settings.env, options=options)
            slots = self._slots.stop - self._slots.start
            batch = self._open(slots, opponent=league.opponent(), skip_forced=True)
            self._group = ActorGroup(self._batches.enter_context(batch), 0, network.pack, Lane(CPU))
            self._playing = False
        self._config = config


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    """Ray's object store holds arrays without pickling them."""
    return {name: tensor.numpy() for name, tensor in states.snapshot(tensors).items()}


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
