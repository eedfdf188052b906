"""Plays a policy in batches of envs, and fills a rollout. This module loads no SB3."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from envs.batch import Batch
from envs.buffers import Buffers
from envs.errors import SparringError
from envs.masks import split_mask
from envs.spec import Spec, unpack_masks
from training.networks.base import Observations
from training.networks.heads import NO_ACTION
from training.ppo.acceleration import Runner
from training.ppo.device import Lane
from training.ppo.interface import Episodes, StepFault, StopCheck, at_step
from training.ppo.rollout import Rollout, compact_action_dtype, take_rows


class Tally:
    """Adds up what happens in a batch: each slot's episode, the env's failures and its time."""

    def __init__(self, batch: Batch) -> None:
        self._batch, slots = batch, batch.slots
        #: By slot, for the episodes under way.
        self.running: dict[str, np.ndarray] = {
            "returns": np.zeros(slots),
            "lengths": np.zeros(slots, np.int64),
            "earlier_returns": np.zeros(slots),
            "reward_terms": np.zeros((slots, len(batch.spec.reward_terms)), np.float32),
        }
        self._finished: list[Episodes] = []
        self.failures: list[str] = []
        self.moves, self.env_seconds = 0, 0.0

    def call_env(self, method: Callable[..., None], *arguments: Any) -> None:
        start = time.perf_counter()
        try:
            method(*arguments)
        except SparringError as error:
            raise StepFault(f"the env failed: {error}") from error
        self.env_seconds += time.perf_counter() - start

    def record(self, decided: np.ndarray) -> Episodes | None:
        """Takes a step's results, before any reset, and returns the episodes that it ended."""
        buffers = self._batch.buffers
        self.running["returns"] += buffers.rewards[:, 0]
        self.running["lengths"] += decided
        self.running["reward_terms"] += buffers.reward_terms[:, 0]
        self.moves += int(buffers.elapsed.sum())
        ended = np.flatnonzero(buffers.ended)
        if not len(ended):
            return None
        episodes = self._episodes(ended)
        self.clear(ended)
        self.running["earlier_returns"][ended] = episodes.game_returns * ~episodes.game_over
        self._finished.append(episodes)
        self.failures += map(self._batch.failure, ended[buffers.failed[ended]].tolist())
        return episodes

    def take(self) -> Episodes:
        """The episodes that have ended since the last call."""
        finished, self._finished = self._finished, []
        return Episodes.join(finished or [self._episodes(np.zeros(0, np.intp))])

    def clear(self, slots: np.ndarray | slice = slice(None)) -> None:
        for total in self.running.values():
            total[slots] = 0

    def _episodes(self, slots: np.ndarray) -> Episodes:
        buffers, returns = self._batch.buffers, self.running["returns"][slots]
        return Episodes(
            returns=returns,
            lengths=self.running["lengths"][slots],
            outcomes=buffers.outcomes[slots, 0],
            truncated=~buffers.terminated[slots],
            game_over=buffers.game_over[slots],
            game_returns=self.running["earlier_returns"][slots] + returns,
            reward_terms=self.running["reward_terms"][slots],
            stats=buffers.stats[slots],
        )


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
        #: The episodes that the last step ended.
        self.just_ended: Episodes | None = None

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
        self.just_ended = self.tally.record(rollout.decided[here])
        if self.just_ended is not None:
            check_finite(buffers, self.span.start)
            if self.just_ended.truncated.any():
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


def check_finite(buffers: Buffers, first_slot: int = 0) -> None:
    named = {"reward": buffers.rewards}
    for name, array in buffers.observations.items():
        if array.dtype.kind == "f":
            named["observation" if len(buffers.observations) == 1 else f"field {name!r}"] = array
    for name, array in named.items():
        finite = np.isfinite(array)
        if finite.all():
            continue
        bad = ~finite.reshape(len(array), -1).all(axis=1)
        if array is not buffers.rewards:
            # Nothing reads the observation that ends an episode for good.
            bad &= ~buffers.terminated
        for slot in np.flatnonzero(bad):
            raise StepFault(
                f"slot {first_slot + slot}'s {name} holds {array[slot][~finite[slot]][0]}. Make "
                "the env give finite numbers."
            )


def check_masks(spec: Spec, buffers: Buffers, first_slot: int = 0) -> None:
    """Every component needs a legal value, whichever legal value an earlier one takes."""
    bits = unpack_masks(buffers.masks[:, 0], spec.mask_bits)
    parts = split_mask(spec, bits)
    able = np.all([part.any(axis=1) for part in parts], axis=0)
    for component, start in spec.mask_tables.items():
        earlier, size = parts[spec.depends_on[component]], spec.components[component]
        table = bits[:, start : start + earlier.shape[1] * size].reshape(len(bits), -1, size)
        able &= (table.any(axis=2) | ~earlier).all(axis=1)
    for slot in np.flatnonzero(buffers.acting[:, 0] & ~able):
        raise StepFault(
            f"slot {first_slot + slot} has to act, but its mask is empty. Make the env allow an "
            "action, or end the episode."
        )
