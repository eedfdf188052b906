"""Plays a policy in batches of envs, and fills a rollout. This module loads no SB3."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from envs.batch import Batch
from envs.buffers import Buffers
from evaluation.arena import Stopped
from training.networks.base import Network, Observations
from training.networks.heads import NO_ACTION
from training.networks.memory import MEMORY
from training.ppo.acceleration import Runner
from training.ppo.device import Lane
from training.ppo.interface import StepFault, StopCheck
from training.ppo.rollout import (
    Rollout,
    compact_action_dtype,
    stream_rows,
    take_rows,
    within_bounds,
)
from training.ppo.seat_memory import SeatMemory
from training.ppo.seats import SeatLedger
from training.ppo.tally import Tally, check_finite, check_masks

#: Decides in the policy's place: (batch, acting slots, their seeds, their episodes' decisions so
#: far) -> actions, log-probabilities and values, as a rollout stores them. It may raise `Stopped`.
Chooser = Callable[[Batch, np.ndarray, np.ndarray, np.ndarray], Sequence[np.ndarray]]


@dataclass(frozen=True)
class Truncation:
    """The positions at which some slots' episodes were cut off, which the critic has to value."""

    step: int
    slots: np.ndarray
    observations: Observations


class ActorGroup:
    """One batch. `decide` queues work on its lane of the device, and `advance` steps its envs."""

    def __init__(
        self,
        batch: Batch,
        first_slot: int,
        network: Network,
        lane: Lane,
    ) -> None:
        self.batch, self.lane, self._pack = batch, lane, network.pack
        self.span = slice(first_slot, first_slot + batch.slots)
        self.tally = Tally(batch)
        self.seats = SeatLedger.of(batch, self.tally)
        self.truncations: list[Truncation] = []
        self._memory = None
        if size := network.memory_size:
            self._memory = SeatMemory(batch, self.tally, size, lane)

        if lane.asynchronous:
            batch.use_buffers(Buffers.allocate(batch.spec, batch.slots, lane.host_zeros))
        shape = (batch.slots, 1, batch.spec.action_width)
        self._actions = lane.host_zeros(shape, compact_action_dtype(batch.spec))
        self._chosen = torch.from_numpy(self._actions[:, 0])
        #: The device's own copy of the observations, if it takes them without blocking.
        self._uploaded: Observations = {}
        self._packed: Observations = {}

    def begin(self, rollout: Rollout, uniforms: Tensor) -> None:
        """`uniforms` are the rollout's random draws, as [step, slot, component]."""
        buffers = self.batch.buffers
        self._seen = {name: torch.from_numpy(a[:, 0]) for name, a in buffers.observations.items()}
        if self._memory:
            self._seen[MEMORY] = self._memory.shown
        self._masks = torch.from_numpy(buffers.masks[:, 0])
        self._rollout, self._uniforms = rollout, uniforms[:, self.span]
        self.truncations.clear()
        if self.seats:
            self.seats.begin(rollout, self.span)
        self._observe()

    def decide(self, runner: Runner, step: int, choose: Chooser | None = None) -> int:
        """Samples for the slots that are acting, and returns how many they are."""
        rollout, lane = self._rollout, self.lane
        decided = rollout.decided[step, self.span]
        decided[...] = self.batch.buffers.acting[:, 0]
        count = int(np.count_nonzero(decided))
        observations, masks, stores = rollout.step_views(step, self.span)
        if self._memory:
            stores = [*stores, self._memory.made]
        with lane.active():
            if lane.asynchronous:
                for name, array in self._on_device().items():
                    observations[name].copy_(array)
            elif rollout.outgrows_cache and runner.network.reads_in_place:
                stream_rows(observations, self._packed)
                observations = self._packed
            else:
                for name, array in observations.items():
                    lane.copy(array, self._packed[name])
            lane.copy(masks, self._masks)
            given = observations, masks, self._uniforms[step]
            if choose:
                self._store_choices(choose, np.flatnonzero(decided), stores, self._uniforms[step])
            elif count == len(decided):
                results = self._sample_all(runner, *given)
                for store, result in zip(stores, results, strict=True):
                    store.copy_(result)
            else:
                _sample_some(runner, rollout.upload(np.flatnonzero(decided)), stores, *given)
            lane.copy(self._chosen, stores[0])
            if self._memory:
                self._memory.fetch()
        return count

    def advance(self, step: int) -> None:
        """Plays the actions that `decide` chose, records the results and resets what has ended."""
        self.lane.wait()
        here, batch, rollout = (step, self.span), self.batch, self._rollout
        if batch.spec.reals or self._actions.min() == NO_ACTION:
            self._check_actions()
        if self._memory:
            self._memory.keep(rollout.decided[here])
        self.tally.call_env(batch.step, within_bounds(batch.spec, self._actions))

        buffers = batch.buffers
        rollout.rewards[here] = buffers.rewards[:, 0]
        rollout.elapsed[here] = buffers.elapsed
        rollout.ended[here] = ended = buffers.ended
        if self.seats:
            self.seats.record(step, ended)
        endings, truncations = self.tally.record(rollout.decided[here])
        rollout.truncated[here] = ended & ~buffers.terminated if truncations else False
        if truncations:
            check_finite(buffers, self.span.start)
            slots = np.flatnonzero(rollout.truncated[here])
            rows = torch.from_numpy(slots)
            if self._memory:
                self._memory.show()
            final = {name: take_rows(array, rows) for name, array in self._seen.items()}
            self.truncations.append(Truncation(step, slots, self._pack(final)))
        elif endings:
            check_finite(buffers, self.span.start, observations=False)
        if endings:
            self.tally.call_env(batch.reset, ended)
            if self._memory:
                self._memory.forget(ended)
        self._observe()

    def value_truncations(self, runner: Runner) -> None:
        """In float32 and uncompiled, since these calls are few and of any size."""
        rollout, truncations, self.truncations = self._rollout, self.truncations, []
        if not truncations:
            return
        steps = np.concatenate([np.full(len(each.slots), each.step) for each in truncations])
        slots = np.concatenate([each.slots for each in truncations]) + self.span.start
        with self.lane.active():
            observations = {
                name: torch.cat([each.observations[name] for each in truncations]).to(runner.device)
                for name in rollout.observations
            }
            places = rollout.upload(steps), rollout.upload(slots)
            rollout.final_values[places] = runner.network.values(observations)

    def value_last_positions(self, runner: Runner) -> None:
        lane, values = self.lane, self._rollout.values[-1, self.span]
        with lane.active():
            observations = self._on_device()
            if not runner.is_fixed:
                values.copy_(runner.network.values(observations))
                return
            # A whole decision's graph is launched sooner than the critic's kernels one by one.
            masks = self._masks.to(lane.device, non_blocking=lane.asynchronous)
            values.copy_(self._sample_all(runner, observations, masks, self._uniforms[0])[2])

    def take_report(self) -> tuple[list[str], float]:
        """The env's failures, and the seconds spent inside it, since the last call."""
        tally = self.tally
        report, tally.failures, tally.env_seconds = (tally.failures, tally.env_seconds), [], 0.0
        return report

    def _check_actions(self) -> None:
        batch, actions = self.batch, self._actions[:, 0]
        is_bad, count = ~np.isfinite(actions), len(batch.spec.components)
        is_bad[:, :count] |= actions[:, :count] == NO_ACTION
        if np.count_nonzero(is_bad):
            check_masks(batch.spec, batch.buffers, self.span.start)
            slot = self.span.start + is_bad.any(axis=1).argmax()
            raise StepFault(
                f"the network's scores for slot {slot} are not finite. Lower policy_lr, or check "
                "the network."
            )

    def _store_choices(
        self, choose: Chooser, slots: np.ndarray, stores: Sequence[Tensor], uniforms: Tensor
    ) -> None:
        check_masks(self.batch.spec, self.batch.buffers, self.span.start)
        seeds = uniforms[:, 0].cpu().numpy()[slots].view(np.uint32).astype(np.uint64)
        upload, ages = self._rollout.upload, self.tally.running["lengths"][slots]
        for store, result in zip(stores, choose(self.batch, slots, seeds, ages), strict=True):
            store.zero_()[upload(slots)] = upload(result).to(store.dtype)

    def _sample_all(self, runner: Runner, *given: Observations | Tensor) -> tuple[Tensor, ...]:
        graphs, sample = runner.graphs_of(self.lane), partial(_sample, runner)
        if not runner.needs_room:
            return graphs.run(sample, (), *given)
        # The host counts the pairs while the device works, since there is nearly always room.
        graphs.make_room(1)
        results = graphs.run(sample, (), *given)
        if graphs.make_room(runner.room_for(self.batch.buffers.masks[:, 0])):
            results = graphs.run(sample, (), *given)
        return results

    def _observe(self) -> None:
        """Readies the batch's observations for `decide`."""
        check_finite(self.batch.buffers, self.span.start)
        if self._memory:
            self._memory.show()
        if (lane := self.lane).asynchronous:
            # Whole rows cross the bus sooner than the host could pack them.
            with lane.active():
                for name, array in self._seen.items():
                    if name not in self._uploaded:
                        self._uploaded[name] = torch.empty_like(array, device=lane.device)
                    lane.copy(self._uploaded[name], array)
        else:
            self._packed = self._pack(dict(self._seen))

    def _on_device(self) -> Observations:
        """The packed observations. Call it within the lane."""
        if self.lane.asynchronous:
            return self._pack(dict(self._uploaded))
        return {name: array.to(self.lane.device) for name, array in self._packed.items()}


def _sample(
    runner: Runner, observations: Observations, masks: Tensor, uniforms: Tensor
) -> tuple[Tensor, ...]:
    """Actions, their log-probabilities, the values, and any memory."""
    head, values = runner.evaluate(observations, masks)
    results = *head.sample_by(uniforms), values
    return results if head.memory is None else (*results, head.memory)


def _sample_some(
    runner: Runner,
    rows: Tensor,
    stores: Sequence[Tensor],
    observations: Observations,
    masks: Tensor,
    uniforms: Tensor,
) -> None:
    """Stores `_sample`'s results for `rows`, and zeros for the rest."""
    for store in stores:
        store.zero_()
    if len(rows):
        acting = {name: take_rows(array, rows) for name, array in observations.items()}
        results = _sample(runner, acting, masks[rows], uniforms[rows])
        for store, result in zip(stores, results, strict=True):
            store[rows] = result.to(store.dtype)


@torch.no_grad()
def fill_rollout(
    rollout: Rollout,
    groups: Sequence[ActorGroup],
    runner: Runner,
    generator: torch.Generator,
    count: Callable[[int], int],
    stop: StopCheck,
    on_step: Callable[[int], bool] | None = None,
    threaded: bool = False,
    choose: Chooser | None = None,
) -> int:
    """Returns the steps that were completed, which are fewer than the rollout's after a stop.

    If `threaded`, each group steps on another thread while the policy decides for the next.
    A group's results do not depend on the others, and so not on timing.
    `count` gets each group's decisions and returns the run's. `on_step` runs while no group steps.
    """
    stepping: dict[ActorGroup, Future[None]] = {}
    counting, halted = threading.Lock(), threading.Event()

    def finish_step(group: ActorGroup) -> None:
        if group in stepping:
            stepping.pop(group).result()
        # Valued a batch's worth at a time, so that they never need more memory than a step does.
        waiting = group.truncations and sum(len(each.slots) for each in group.truncations)
        if waiting and waiting * 2 > group.batch.slots:
            group.value_truncations(runner)

    def finish_rollout(group: ActorGroup) -> None:
        group.value_truncations(runner)
        group.value_last_positions(runner)
        if group.seats:
            with group.lane.active():
                group.seats.finish(runner.network)

    def advance(group: ActorGroup, step: int, run_step: int) -> None:
        try:
            group.advance(step)
        except StepFault as fault:
            fault.step = run_step
            raise

    @torch.no_grad()
    def play_alone(group: ActorGroup) -> int:
        group.begin(rollout, uniforms)
        for step in range(rollout.steps):
            if halted.is_set() or stop():
                return step
            decisions = group.decide(runner, step, choose)
            with counting:
                run_step = count(decisions)
            advance(group, step, run_step)
            finish_step(group)
        finish_rollout(group)
        return rollout.steps

    uniforms = torch.rand(rollout.actions.shape, generator=generator, device=rollout.device)
    completed = 0
    with suppress(Stopped), ExitStack() as stack:
        for group in groups:
            stack.callback(group.lane.wait)
            group.lane.follow_current()
        threads = stack.enter_context(ThreadPoolExecutor(len(groups), "actor"))
        # Each group has its own graphs, so none needs to wait for its turn with the network.
        if threaded and runner.is_fixed and on_step is None:
            stack.callback(halted.set)
            playing = [threads.submit(play_alone, group) for group in groups]
            return min(each.result() for each in as_completed(playing))

        for group in groups:
            group.begin(rollout, uniforms)
        while completed < rollout.steps and not stop():
            for group in groups:
                finish_step(group)
                run_step = count(group.decide(runner, completed, choose))
                if threaded:
                    stepping[group] = threads.submit(advance, group, completed, run_step)
                else:
                    advance(group, completed, run_step)
            if on_step is not None:
                for group in groups:
                    finish_step(group)
                if not on_step(completed):
                    break
            completed += 1

        for group in groups:
            finish_step(group)
            if completed == rollout.steps:
                finish_rollout(group)
    return completed
