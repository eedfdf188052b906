"""Plays a policy in batches of envs, and fills a rollout. This module loads no SB3."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from envs.batch import Batch
from envs.buffers import Buffers
from training.networks.base import Observations
from training.networks.heads import NO_ACTION
from training.ppo.acceleration import Runner
from training.ppo.device import Lane
from training.ppo.interface import StepFault, StopCheck, at_step
from training.ppo.rollout import Rollout, compact_action_dtype, take_rows
from training.ppo.tally import Tally, check_finite, check_masks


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
        pack: Callable[[Observations], Observations],
        lane: Lane,
    ) -> None:
        self.batch, self.lane, self._pack = batch, lane, pack
        self.span = slice(first_slot, first_slot + batch.slots)
        self.tally = Tally(batch)
        self.truncations: list[Truncation] = []

        if lane.asynchronous:
            batch.use_buffers(Buffers.allocate(batch.spec, batch.slots, lane.host_zeros))
        shape = (batch.slots, len(batch.spec.components))
        self._actions = self._host_like(torch.zeros(shape, dtype=compact_action_dtype(batch.spec)))
        self._staging: Observations = {}
        self._packed: Observations = {}

    def observe(self) -> None:
        """Readies the batch's observations for `decide`."""
        check_finite(self.batch.buffers, self.span.start)
        seen = self._seen()
        self._packed = dict(self._pack(seen))
        if not self.lane.asynchronous:
            return
        # Only a whole pinned array is copied without blocking, so a packed slice is staged in one.
        for name, packed in self._packed.items():
            if packed is not seen.get(name):
                if name not in self._staging:
                    self._staging[name] = self._host_like(packed)
                np.copyto(self._staging[name].numpy(), packed.numpy())
                self._packed[name] = self._staging[name]

    def decide(
        self, runner: Runner, rollout: Rollout, step: int, generator: torch.Generator
    ) -> int:
        """Samples for the slots that are acting, and returns how many they are."""
        here, buffers = (step, self.span), self.batch.buffers
        decided = rollout.decided[here]
        decided[...] = buffers.acting[:, 0]
        count = int(np.count_nonzero(decided))
        with self.lane.active():
            observations = {name: array[here] for name, array in rollout.observations.items()}
            for name, array in observations.items():
                self.lane.copy(array, self._packed[name])
            masks = rollout.masks[here]
            self.lane.copy(masks, torch.from_numpy(buffers.masks[:, 0]))

            stores = rollout.actions[here], rollout.log_probs[here], rollout.values[here]
            if count == len(decided):
                head, values = runner.evaluate(observations, masks)
                for store, result in zip(stores, (*head.sample(generator), values), strict=True):
                    store.copy_(result)
            else:
                for store in stores:
                    store.zero_()
            if 0 < count < len(decided):
                rows = rollout.upload(np.flatnonzero(decided))
                acting = {name: take_rows(array, rows) for name, array in observations.items()}
                head, values = runner.evaluate(acting, masks[rows])
                for store, result in zip(stores, (*head.sample(generator), values), strict=True):
                    store[rows] = result.to(store.dtype)
            self.lane.copy(self._actions, rollout.actions[here])
        return count

    def advance(self, rollout: Rollout, step: int) -> None:
        """Plays the actions that `decide` chose, records the results and resets what has ended."""
        self.lane.wait()
        here, batch = (step, self.span), self.batch
        actions = self._actions.numpy()
        if actions.min() == NO_ACTION:
            check_masks(batch.spec, batch.buffers, self.span.start)
            slot = self.span.start + actions.min(axis=1).argmin()
            raise StepFault(
                f"the network's scores for slot {slot} are not finite. Lower policy_lr, or check "
                "the network."
            )
        self.tally.call_env(batch.step, actions.astype(batch.spec.action_dtype)[:, np.newaxis])

        buffers = batch.buffers
        ended = buffers.ended
        rollout.rewards[here] = buffers.rewards[:, 0]
        rollout.elapsed[here] = buffers.elapsed
        rollout.ended[here] = ended
        rollout.truncated[here] = ended & ~buffers.terminated
        endings, truncations = self.tally.record(rollout.decided[here])
        if endings:
            check_finite(buffers, self.span.start)
            if truncations:
                slots = np.flatnonzero(rollout.truncated[here])
                rows = torch.from_numpy(slots)
                final = {name: take_rows(array, rows) for name, array in self._seen().items()}
                self.truncations.append(Truncation(step, slots, self._pack(final)))
            self.tally.call_env(batch.reset, ended)
        self.observe()

    def value_truncations(self, runner: Runner, rollout: Rollout) -> None:
        """In float32 and uncompiled, since these calls are few and of any size."""
        truncations, self.truncations = self.truncations, []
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

    def value_last_positions(self, runner: Runner, rollout: Rollout) -> None:
        with self.lane.active():
            observations = {
                name: array.to(runner.device, non_blocking=self.lane.asynchronous)
                for name, array in self._packed.items()
            }
            rollout.values[-1, self.span] = runner.network.values(observations)

    def take_report(self) -> tuple[list[str], float]:
        """The env's failures, and the seconds spent inside it, since the last call."""
        tally = self.tally
        report, tally.failures, tally.env_seconds = (tally.failures, tally.env_seconds), [], 0.0
        return report

    def _seen(self) -> Observations:
        arrays = self.batch.buffers.observations
        return {name: torch.from_numpy(array[:, 0]) for name, array in arrays.items()}

    def _host_like(self, array: Tensor) -> Tensor:
        return torch.from_numpy(self.lane.host_zeros(tuple(array.shape), array.numpy().dtype))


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
) -> int:
    """Returns the steps that were completed, which are fewer than the rollout's after a stop.

    If `threaded`, each group steps on another thread while the policy decides for the next.
    The policy always takes them in the same order, so the result does not depend on timing.
    `count` gets each group's decisions and returns the run's. `on_step` runs while no group steps.
    """
    stepping: dict[ActorGroup, Future[None]] = {}

    def finish_step(group: ActorGroup) -> None:
        if group in stepping:
            stepping.pop(group).result()
        # Valued a batch's worth at a time, so that they never need more memory than a step does.
        if sum(len(each.slots) for each in group.truncations) * 2 > group.batch.slots:
            group.value_truncations(runner, rollout)

    def advance(group: ActorGroup, step: int, run_step: int) -> None:
        with at_step(run_step):
            group.advance(rollout, step)

    with ExitStack() as stack:
        for group in groups:
            stack.callback(group.lane.wait)
            group.lane.follow_current()
            group.truncations.clear()
            group.observe()
        threads = stack.enter_context(ThreadPoolExecutor(len(groups), "actor"))

        completed = 0
        while completed < rollout.steps and not stop():
            for group in groups:
                finish_step(group)
                run_step = count(group.decide(runner, rollout, completed, generator))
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
                group.value_truncations(runner, rollout)
                group.value_last_positions(runner, rollout)
    return completed
