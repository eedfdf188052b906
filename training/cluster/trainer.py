"""A Trainer whose envs are on a cluster."""

from __future__ import annotations

import contextlib
import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import ray
from stable_baselines3.common.callbacks import BaseCallback

from envs.agents.loading import load_agent
from evaluation.arena import Stopped
from evaluation.cluster.archive import pack
from evaluation.cluster.connection import open_cluster
from evaluation.parallel import split_evenly
from evaluation.results import Results
from training.algorithms import Algorithm
from training.cluster.actor import Actor, ActorConfig, Setup, as_arrays, as_tensors
from training.cluster.fleet import Call, Fleet
from training.cluster.wire import Piece, fill_from
from training.console import Console
from training.league import Record
from training.opponents import eval_opponent
from training.ppo import algorithm as ppo
from training.ppo import state as states
from training.ppo.interface import Collected, Draw, Episodes, State, StopCheck, never
from training.ppo.model import PackedPPO
from training.ppo.rollout import Rollout
from training.settings.layers import stage_options
from training.settings.schema import Settings
from training.trainer import Trainer

#: The learner's own envs, which give the positions that an export is checked on.
MAX_OWN_SLOTS = 4
#: The prefix of the tensors that hold an actor's games.
ONLY_BATCH = f"{states.BATCH}0."


class ClusterTrainer(Trainer):
    """Entering it joins the cluster and waits for the actors, unless `stop` comes first."""

    def __init__(
        self,
        settings: Settings,
        stage: int = 0,
        graduated: bool = False,
        *,
        console: Console,
        stop: StopCheck = never,
    ) -> None:
        super().__init__(settings, stage, graduated)
        self._graduated, self._console, self._stop = graduated, console, stop
        #: The references in `ActorConfig`. Each value is put in the object store once.
        self._setup: Any = None
        self._snapshots: dict[str, tuple[Record, Any]] = {}
        self.algorithm = Algorithm(self._collect, ppo.update, self._prepare)
        #: The size of the last rollout, as it was sent.
        self._bytes_received = 0

    def __enter__(self) -> Self:
        settings = self.settings
        with contextlib.ExitStack() as stack:
            cluster = stack.enter_context(open_cluster(str(settings.cluster), settings.actors or 1))
            options = stage_options(settings, self.stage)
            cluster.check_env(settings.env, options, eval_opponent(settings))
            shares = split_evenly(settings.n_envs, settings.actors or cluster.width())
            self.groups = len(shares)
            self.fleet = Fleet(shares, self._actor_config, self._console)
            stack.callback(self.fleet.close)
            super().__enter__()
            stack.enter_context(self._closing)
            self._setup = ray.put(pack(self._actor_setup()))
            self.fleet.start(self._stop)
            self._closing = stack.pop_all()
        return self

    def describe(self) -> str:
        nodes, wanted = self.fleet.nodes, len(self.fleet.shares)
        some = f"{len(nodes)} of {wanted}" if len(nodes) < wanted else wanted
        return f"{super().describe()}, actors={some}, nodes={len(set(nodes))}"

    def figures(self) -> dict[str, float]:
        nodes, lost, self.fleet.lost = self.fleet.nodes, self.fleet.lost, 0
        return {
            "cluster/actors": len(nodes),
            "cluster/nodes": len(set(nodes)),
            "cluster/lost": lost,
            "cluster/bytes": self._bytes_received,
        }

    def play(
        self,
        export: Path,
        seeds: np.ndarray,
        stop: StopCheck,
        progress: Callable[[int], object] | None = None,
    ) -> Results:
        agent = load_agent(export)
        parts = split_evenly(len(seeds), max(len(self.fleet.nodes), 1))
        played = self.fleet.run([(Actor.play, agent, seeds[part]) for part in parts], stop)
        if played is None:
            raise Stopped
        if progress is not None:
            progress(len(seeds))
        return played[0].followed_by(played[1:])

    def get_state(self) -> State:
        state = _without_episodes(super().get_state())
        answers = self.fleet.ask_each([(Actor.get_episodes,)] * len(self.fleet.shares)) or []
        for number, arrays in enumerate(answers if all(answers) else []):
            own = states.under(ONLY_BATCH, as_tensors(arrays))
            state.tensors.update({f"{states.BATCH}{number}.{name}": own[name] for name in own})
        return state

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        super().set_state(_without_episodes(state), keep_episodes=keep_episodes)
        count = len(self.fleet.shares)
        if keep_episodes and f"{states.BATCH}{count}.state" not in state.tensors:
            saved = [states.under(f"{states.BATCH}{n}.", state.tensors) for n in range(count)]
            calls = [
                (Actor.set_episodes, as_arrays(states.snapshot(one, ONLY_BATCH))) for one in saved
            ]
            if all(self.fleet.ask_each(calls) or [False]):
                return True
        self.fleet.ask_each([(Actor.set_episodes, {})] * count)
        return False

    def _prepare(self, model: PackedPPO) -> None:
        """The model's own batch only shows what the env is like. The actors' fill its rollouts."""
        model.set_n_envs(self.fleet.shares[-1].stop)
        model.next_rollout()

    def _collect(
        self, model: PackedPPO, callback: BaseCallback | None, stop: StopCheck
    ) -> Collected:
        start, first_step = time.perf_counter(), model.num_timesteps
        if callback:
            callback.on_rollout_start()
        with model.naming_faults():
            pieces: list[Piece] | None = self.fleet.run(self._collect_calls(model), stop)
        if pieces is None:
            nothing = model.tallies[0].take()
            return Collected(0, 0, nothing, (), None, time.perf_counter() - start, 0.0)

        # This is not `n_envs` if an actor has played for a lost one that had another share.
        rollout = model.next_rollout(sum(piece.slots for piece in pieces))
        fill_from(rollout, pieces)
        self._bytes_received = sum(piece.bytes for piece in pieces)
        for piece in pieces:
            self.league.add_results(piece.league_results)
        if callback is None:
            model.num_timesteps += int(rollout.decided.sum())
        is_whole = callback is None or _replay(model, rollout, pieces, callback)
        return Collected(
            decisions=model.num_timesteps - first_step,
            moves=int(rollout.elapsed.sum()),
            episodes=Episodes.join([piece.episodes for piece in pieces]),
            failures=tuple(failure for piece in pieces for failure in piece.failures),
            experience=ppo.finish_rollout(model, rollout, callback) if is_whole else None,
            seconds=time.perf_counter() - start,
            env_seconds=sum(piece.env_seconds for piece in pieces),
        )

    def _collect_calls(self, model: PackedPPO) -> list[Call]:
        weights = ray.put(as_arrays(model.acting_network.state_dict()))
        actions = model.seed_for(Draw.ACTIONS, model.rollouts)
        episodes = model.seed_for(Draw.EPISODES, model.rollouts)
        model.rollouts += 1
        bf16, steps = self.acceleration.bf16, model.n_steps
        return [
            (Actor.collect, weights, bf16, steps, (actions + number, episodes), model.num_timesteps)
            for number in range(len(self.fleet.shares))
        ]

    def _open_batches(self) -> None:
        slots = min(self.fleet.shares[0].stop, MAX_OWN_SLOTS)
        self.batches.append(self.open_batch(slots, 1, 0, self.league.opponent()))

    def _actor_config(self) -> ActorConfig:
        for place, frozen in self.league.places().items():
            # A place gets a new record with each new snapshot.
            if frozen.record and frozen.record is not self._snapshots.get(place, (None,))[0]:
                weights = ray.put(as_arrays(frozen.network.state_dict()))
                self._snapshots[place] = frozen.record, weights
        return ActorConfig(self._setup, self.stage, dict(self._snapshots))

    def _actor_setup(self) -> Setup:
        learners_own = {"save_dir": None, "init_from": None, "extensions": ()}
        settings = replace(self.settings, architecture="auto", **learners_own)  # type: ignore[arg-type]
        network = copy.deepcopy(self.model.network).cpu().eval()
        return Setup(settings, network, self._graduated, ray.get_runtime_context().get_node_id())


def _replay(
    model: PackedPPO, rollout: Rollout, pieces: Sequence[Piece], callback: BaseCallback
) -> bool:
    """Shows the callback each step, and returns False if it asks to stop."""
    episodes = Episodes.join([piece.episodes for piece in pieces])
    edges = np.cumsum([piece.slots for piece in pieces[:-1]], dtype=np.intp)
    # Each piece lists its episodes by step, and then by slot.
    ended_at = np.concatenate([np.nonzero(own)[0] for own in np.hsplit(rollout.ended, edges)])
    for step in range(rollout.steps):
        model.num_timesteps += int(rollout.decided[step].sum())
        ended = [episodes.select(ended_at == step)]
        seen = ppo.step_locals(rollout, step, model.spec, ended, model.policy.scale)
        if not ppo.show_step(model, callback, seen):
            return False
    return True


def _without_episodes(state: State) -> State:
    kept = {name: each for name, each in state.tensors.items() if not name.startswith(states.BATCH)}
    return State(kept, state.meta)
