"""The process that owns some of a run's envs and a copy of its policy. It loads no SB3."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import ray
import torch

from envs.agents.protocol import Agent
from envs.batch import Batch
from envs.seeds import SeedRange, draw_seeds
from envs.sources import open_batch
from evaluation.arena import play_games
from evaluation.cluster.jobs import naming_this_node
from evaluation.cluster.parcels import unpacked
from evaluation.results import Results
from training.cluster.briefing import Arrays, Brief, Order, Setup, as_arrays, as_tensors
from training.cluster.wire import Piece, pack_rollout
from training.league import League
from training.opponents import eval_opponent
from training.ppo import state as states
from training.ppo.acceleration import Runner
from training.ppo.actors import ActorGroup
from training.ppo.collector import fill_rollout
from training.ppo.device import Lane, keep_freed_memory
from training.ppo.interface import Acceleration, never
from training.ppo.precision import has_native_bf16
from training.ppo.rollout import Rollout
from training.settings.layers import stage_options
from training.settings.schema import Settings

CPU = torch.device("cpu")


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

    def ready(self, brief: Brief) -> str:
        """Opens the envs, and returns the node's address."""
        with naming_this_node():
            self._follow(brief)
        return ray.util.get_node_ip_address()

    def collect(self, brief: Brief, order: Order) -> Piece:
        with naming_this_node():
            setup, group = self._follow(brief), self._group
            batch, network = group.batch, setup.network
            network.load_state_dict(as_tensors(ray.get(order.weights)))
            if not self._playing:
                seeds = draw_seeds(SeedRange.TRAINING, order.episode_seed, self._slots.stop)
                batch.reset(seeds=seeds[self._slots])
                group.tally.clear()
            if self._rollout is None or self._rollout.steps != order.steps:
                self._rollout = Rollout(batch.spec, network, order.steps, batch.slots, CPU)
            bf16 = order.bf16 and has_native_bf16(CPU)
            runner = Runner(network, batch.spec, CPU, Acceleration(bf16=bf16))
            generator = torch.Generator().manual_seed(order.action_seed)
            # A fault may leave a slot between its step and its reset.
            self._playing = False
            fill_rollout(
                self._rollout, [group], runner, generator, lambda _: order.run_steps, never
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

    def play(self, brief: Brief, agent: Agent, seeds: np.ndarray) -> Results:
        """Validation games, in envs of their own."""
        with naming_this_node():
            settings = self._follow(brief).settings
            opponent = self._league.graduate or eval_opponent(settings)
            slots = min(len(seeds), self._group.batch.slots)
            with _open(settings, brief.stage, slots, opponent, skip_forced=False) as batch:
                return play_games(batch, agent, seeds)

    def get_episodes(self, brief: Brief) -> Arrays:
        """Empty unless games are under way, and the env can give their state."""
        if not self._playing or brief.stage != self._stage:
            return {}
        return as_arrays(states.capture_episodes([self._group.batch], [self._group.tally]))

    def set_episodes(self, brief: Brief, arrays: Arrays) -> bool:
        with naming_this_node():
            self._follow(brief)
        group, tensors = self._group, as_tensors(arrays)
        self._playing = states.restore_episodes([group.batch], [group.tally], tensors)
        return self._playing

    def close(self) -> None:
        with self._held:
            self._batches.close()

    def _follow(self, brief: Brief) -> Setup:
        if self._setup is None:
            self._setup = self._held.enter_context(unpacked(ray.get(brief.setup)))
            self._league = League(self._setup.settings, self._setup.graduated)
        setup, league = self._setup, self._league
        renewed = {
            place: as_tensors(ray.get(weights))
            for place, (_, weights) in brief.league.items()
            if self._snapshots.get(place) != weights
        }
        records = {place: record for place, (record, _) in brief.league.items()}
        league.follow(setup.network, records, renewed)
        self._snapshots = {place: weights for place, (_, weights) in brief.league.items()}
        if brief.stage != self._stage:
            self._batches.close()
            league.forget_batches()
            slots = self._slots.stop - self._slots.start
            batch = _open(setup.settings, brief.stage, slots, league.opponent(), skip_forced=True)
            self._batches.enter_context(batch)
            self._group = ActorGroup(batch, 0, setup.network.pack, Lane(CPU))
            self._stage, self._playing = brief.stage, False
        return setup


def _open(settings: Settings, stage: int, slots: int, opponent: Any, skip_forced: bool) -> Batch:
    options = stage_options(settings, stage)
    return open_batch(
        settings.env, slots, skip_forced=skip_forced, opponent=opponent, options=options
    )
