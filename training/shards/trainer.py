"""A Trainer whose envs are split into shards, which several processes play and learn from.

In each round of an update, the hosts get the weights and every shard works out the gradient of its
part of a batch. The trainer adds those up in the shards' order, and alone holds the optimiser. So
the result does not depend on where a shard runs, and a host can join or be lost at any time.
"""

from __future__ import annotations

import contextlib
import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from envs.adapters.watchdog import timeout_seconds
from envs.agents.loading import AgentSource
from envs.figures import join_figures
from evaluation.arena import Stopped
from evaluation.parallel import split_evenly
from evaluation.results import Results
from training.algorithms import Algorithm
from training.league import Record
from training.networks.normalizer import Moments
from training.ppo import algorithm as ppo
from training.ppo import state as states
from training.ppo.interface import Collected, Draw, Episodes, State, StopCheck, Updated, never
from training.ppo.model import PackedPPO
from training.ppo.rollout import Pending, Rollout, observe_returns
from training.settings.schedules import Schedule
from training.settings.schema import Settings
from training.shards.fleet import Fleet, Link
from training.shards.host import (
    Arrays,
    Call,
    Host,
    News,
    RolloutPlan,
    Setup,
    ShardGradient,
    UpdatePlan,
    Weights,
    as_arrays,
    as_tensors,
)
from training.shards.plan import batches_at_once
from training.shards.wire import Piece, fill_from
from training.trainer import ARENA_SLOTS, Trainer

#: The trainer's own envs, which only show what the env is like.
MAX_OWN_SLOTS = 4
#: The prefix of the tensors that hold a shard's games, as its host names them.
ONLY_BATCH = f"{states.BATCH}0."


@dataclass(frozen=True)
class Held:
    """A rollout whose samples wait in the shards."""

    plan: RolloutPlan
    counts: Sequence[int]
    explained_variance: float
    moments: Sequence[Moments]


class ShardedTrainer(Trainer, ABC):
    """A subclass says where the hosts are. It calls `split` before it enters this class."""

    def __init__(self, settings: Settings, stage: int = 0, graduated: bool = False) -> None:
        super().__init__(settings, stage, graduated)
        self._graduated = graduated
        self._unsharded = self.algorithm
        self._learn: Any = self.algorithm.update
        self.algorithm = Algorithm(self._collect, self._update, self._prepare)
        self._scheduled = [k for k, each in vars(settings).items() if isinstance(each, Schedule)]
        self._snapshots: dict[str, tuple[Record, Arrays]] = {}
        #: How long a save waits for the state of the games, which a run can do without.
        self.answer_seconds = timeout_seconds()

    def split(self, shards: int, learns: bool, threads: int) -> None:
        """Unless the shards learn, their rollouts come to this process, which does."""
        self.spans = split_evenly(self.settings.n_envs, shards)
        self.groups, self.learns, self._host_threads = len(self.spans), learns, threads

    @abstractmethod
    def connect(self, setup: Setup) -> Sequence[Link]:
        """The hosts, which need not be ready yet."""

    def portable(self, export: Path) -> AgentSource:
        """The export, as the hosts can open it."""
        return export

    def __enter__(self) -> Self:
        super().__enter__()
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._closing)
            self._weights = Weights(self.model.network)
            self.fleet = Fleet(self.connect(self._setup()), self.groups)
            for link in self.fleet.links:
                stack.callback(link.close)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        # Both refer back to the trainer, whose envs would then be freed late or never.
        del self.algorithm, self.fleet

    def get_ready(self, stop: StopCheck = never) -> None:
        self._tell_news()
        self.fleet.rebalance(stop)
        self.fleet.run(self._for_each(Host.open), stop)

    def play(
        self,
        export: Path,
        seeds: np.ndarray,
        opening: int,
        stop: StopCheck,
        progress: Callable[[int], object] | None = None,
    ) -> Results:
        slots = math.ceil(self.arena_slots(self.settings.eval_games or ARENA_SLOTS) / self.groups)
        agent, parts = self.portable(export), split_evenly(len(seeds), self.groups)
        self._tell_news()
        calls = [(Host.play, agent, seeds[part], opening, slots) for part in parts]
        first, *rest = self.fleet.run(dict(enumerate(calls)), stop)
        if progress is not None:
            progress(len(seeds))
        return first.followed_by(rest)

    def get_state(self) -> State:
        state = _without_episodes(super().get_state())
        answers = self._ask_each([(Host.get_episodes,)] * self.groups)
        for number, arrays in enumerate(answers if all(answers) else []):
            own = states.under(ONLY_BATCH, as_tensors(arrays))
            state.tensors.update({f"{states.BATCH}{number}.{name}": own[name] for name in own})
        return state

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        super().set_state(_without_episodes(state), keep_episodes=keep_episodes)
        self._tell_news()
        saved = [states.under(f"{states.BATCH}{n}.", state.tensors) for n in range(self.groups + 1)]
        if keep_episodes and not saved.pop():
            games = [as_arrays(states.snapshot(each, ONLY_BATCH)) for each in saved]
            calls = dict(enumerate((Host.set_episodes, each) for each in games))
            if all(self.fleet.run(calls, never)):
                return True
        self._ask_each([(Host.set_episodes, {})] * self.groups)
        return False

    def _collect(
        self, model: PackedPPO, callback: BaseCallback | None, stop: StopCheck
    ) -> Collected:
        start, first_step, plan = time.perf_counter(), model.num_timesteps, self._plan(model)
        if callback:
            plan = replace(plan, is_watched=True)
            callback.on_rollout_start()
        self._tell_news()
        if not self.learns:  # The network may be on a GPU, of which `Weights` holds a copy.
            self._weights = Weights(model.acting_network)
        try:
            with model.naming_faults():
                self.fleet.rebalance(stop)
                calls = self._for_each(Host.collect, plan)
                pieces: list[Piece] = self.fleet.run(calls, stop, self._weights.read())
        except Stopped:
            nothing = model.tallies[0].take()
            return Collected(0, 0, nothing, (), None, time.perf_counter() - start, 0.0)
        for piece in pieces:
            self.league.add_results(piece.league_results)
        experience = _hold(model, plan, pieces) if self.learns else _join(model, pieces, callback)
        return Collected(
            decisions=model.num_timesteps - first_step,
            moves=sum(piece.moves for piece in pieces),
            episodes=Episodes.join([piece.episodes for piece in pieces]),
            failures=tuple(failure for piece in pieces for failure in piece.failures),
            experience=experience,
            seconds=time.perf_counter() - start,
            env_seconds=sum(piece.env_seconds for piece in pieces),
            figures=join_figures(piece.figures for piece in pieces),
        )

    def _update(self, model: PackedPPO, experience: Any, stop: StopCheck) -> Updated | None:
        if not isinstance(experience, Held):
            return self._learn(model, experience, stop)
        measured = experience.explained_variance, model.updates, model.num_timesteps
        pending = Pending(None, *measured, experience.moments)  # type: ignore[arg-type]
        return self._learn(model, pending, stop, self._gradients(model, experience, stop))

    def _gradients(self, model: PackedPPO, held: Held, stop: StopCheck) -> Iterator[int]:
        """As `ppo.gradients`. The shards form a team for each of a round's batches."""
        settings, counts = model.settings, held.counts
        batches = math.ceil(sum(counts) / settings.ppo_batch_size)
        teams = split_evenly(self.groups, batches_at_once(sum(counts), batches, self.groups))
        plan = UpdatePlan(
            rounds=batches // len(teams),
            shares=[count / max(sum(counts[team]), 1) for team in teams for count in counts[team]],
            seed=model.seed_for(Draw.SHUFFLE, model.updates),
            scale=as_arrays(model.policy.scale.state_dict()),
            critic_only=model.updates < settings.value_warmup_updates,
        )
        calls, later = self._for_each(Host.first_gradient, plan), self._for_each(Host.next_gradient)
        after_a_loss = self._for_each(Host.take_over, held.plan, plan)
        total = model.learner.gradient.buffer.numpy()
        with contextlib.suppress(Stopped):
            for _ in range(plan.rounds * settings.ppo_epochs):
                parts: list[ShardGradient] = self.fleet.run(
                    calls, stop, self._weights.read(), after_a_loss
                )
                for first, *rest in (parts[team] for team in teams):
                    total[:] = first.vector
                    for part in rest:
                        total += part.vector
                    if rows := first.rows + sum(part.rows for part in rest):
                        yield rows
                calls = later

    def _plan(self, model: PackedPPO) -> RolloutPlan:
        model.rollouts += 1
        return RolloutPlan(
            steps=model.n_steps,
            action_seed=model.seed_for(Draw.ACTIONS, model.rollouts - 1),
            episode_seed=model.seed_for(Draw.EPISODES, model.rollouts - 1),
            run_steps=model.num_timesteps,
            acceleration=self.acceleration,
            scheduled={name: getattr(model.settings, name) for name in self._scheduled},
            scale=as_arrays(model.policy.scale.state_dict()),
        )

    def _prepare(self, model: PackedPPO) -> None:
        model.set_n_envs(self.settings.n_envs)
        if not self.learns:
            model.next_rollout()

    def _open_batches(self) -> None:
        slots = min(self.spans[0].stop, MAX_OWN_SLOTS)
        self.batches.append(self.open_batch(slots, 1, 0, self.league.opponent()))

    def _setup(self) -> Setup:
        trainers_own = {"save_dir": None, "init_from": None, "extensions": ()}
        network = self.model.network
        return Setup(
            settings=replace(self.settings, architecture="auto", **trainers_own),  # type: ignore[arg-type]
            network=copy.deepcopy(network).cpu().eval(),
            graduated=self._graduated,
            spans=self.spans,
            threads=self._host_threads,
            learns=self.learns,
            weight_bytes=self._weights.size,
            gradient_size=len(self.model.learner.gradient.buffer) if self.learns else 0,
            chooser=self._unsharded.chooser,
            add_gradient=self._unsharded.add_gradient,
        )

    def _tell_news(self) -> None:
        for place, frozen in self.league.places().items():
            # A place gets a new record with each new snapshot.
            if frozen.record and frozen.record is not self._snapshots.get(place, (None,))[0]:
                self._snapshots[place] = frozen.record, as_arrays(frozen.network.state_dict())
        self.fleet.news = News(
            self.stage,
            {place: record for place, (record, _) in self._snapshots.items()},
            {place: weights for place, (_, weights) in self._snapshots.items()},
        )

    def _for_each(self, *call: Any) -> Mapping[int, Call]:
        return dict.fromkeys(range(self.groups), call)

    def _ask_each(self, calls: Sequence[Call]) -> list[Any]:
        """Empty unless all answer soon."""
        deadline = time.monotonic() + self.answer_seconds
        with contextlib.suppress(Stopped):
            return self.fleet.run(dict(enumerate(calls)), lambda: time.monotonic() > deadline)
        return []


def _hold(model: PackedPPO, plan: RolloutPlan, pieces: Sequence[Piece]) -> Held:
    """Counts the shards' samples, and lets the scale of the returns observe them all."""
    returns, advantages = (
        torch.from_numpy(np.concatenate([piece.arrays[name] for piece in pieces]))
        for name in ("returns", "advantages")
    )
    model.num_timesteps += len(returns)
    with model.naming_faults():
        explained = observe_returns(returns, advantages, model.policy.scale, model.settings)
    counts = [len(piece.arrays["returns"]) for piece in pieces]
    return Held(plan, counts, explained, [piece.moments for piece in pieces])


def _join(model: PackedPPO, pieces: Sequence[Piece], callback: BaseCallback | None) -> Any:
    """What one process would have collected. None if the callback asks to stop."""
    fill_from(rollout := model.next_rollout(), pieces)
    if callback is None:
        model.num_timesteps += int(rollout.decided.sum())
    elif not _replay(model, rollout, pieces, callback):
        return None
    return ppo.finish_rollout(model, rollout, callback)


def _replay(
    model: PackedPPO, rollout: Rollout, pieces: Sequence[Piece], callback: BaseCallback
) -> bool:
    """Shows the callback each step, and returns False if it asks to stop."""
    for step, parts in enumerate(zip(*(piece.shown for piece in pieces), strict=True)):
        model.num_timesteps += int(rollout.decided[step].sum())
        seen = {name: _by_slot([part[name] for part in parts], model) for name in parts[0]}
        if not ppo.show_step(model, callback, seen):
            return False
    return True


def _by_slot(parts: list[Any], model: PackedPPO) -> Any:
    """One of a step's locals, from each piece's."""
    if isinstance(parts[0], torch.Tensor):
        return torch.cat(parts).to(model.device)
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return [info for part in parts for info in part] if isinstance(parts[0], list) else parts[0]


def _without_episodes(state: State) -> State:
    kept = {name: each for name, each in state.tensors.items() if not name.startswith(states.BATCH)}
    return State(kept, state.meta)
