"""Fills a rollout from the actor groups, and turns it into samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import torch

from training.ppo.acceleration import Runner
from training.ppo.actors import ActorGroup
from training.ppo.faults import at_step, check_returns
from training.ppo.interface import Hyperparameters, StopCheck
from training.ppo.returns import ReturnScale, explained_variance, lambda_returns
from training.ppo.rollout import Rollout, Samples


@torch.no_grad()
def fill_rollout(
    rollout: Rollout,
    groups: Sequence[ActorGroup],
    runner: Runner,
    generator: torch.Generator,
    count: Callable[[int], int],
    stop: StopCheck,
    on_step: Callable[[int], bool] | None = None,
) -> int:
    """Returns the steps that were completed, which are fewer than the rollout's after a stop.

    With several groups, each steps on a thread of its own while the policy decides for the next.
    The policy always takes them in the same order, so the result does not depend on timing.
    `count` gets each group's decisions and returns the run's. `on_step` sees every group at rest.
    """
    stepping: dict[ActorGroup, Future[None]] = {}

    def settle(group: ActorGroup) -> None:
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
                settle(group)
                run_step = count(group.decide(runner, rollout, completed, generator))
                if len(groups) == 1:
                    advance(group, completed, run_step)
                else:
                    stepping[group] = threads.submit(advance, group, completed, run_step)
            if on_step is not None:
                for group in groups:
                    settle(group)
                if not on_step(completed):
                    break
            completed += 1

        for group in groups:
            settle(group)
            if completed == rollout.steps:
                group.value_truncations(runner, rollout)
                group.value_last_positions(runner, rollout)
    return completed


@torch.no_grad()
def make_samples(
    rollout: Rollout, scale: ReturnScale, standardize: bool, hyperparameters: Hyperparameters
) -> tuple[Samples, float]:
    """The rollout's decisions with their advantages, and the variance that the critic explained."""
    discounts = hyperparameters.gae_gamma ** rollout.upload(rollout.elapsed).float()
    cut_off = discounts * scale.to_returns(rollout.final_values)
    rewards = rollout.upload(rollout.rewards) + cut_off.where(rollout.upload(rollout.truncated), 0)
    discounts.masked_fill_(rollout.upload(rollout.ended), 0)
    values = scale.to_returns(rollout.values)
    decided = rollout.upload(rollout.decided)
    returns = lambda_returns(rewards, discounts, values, decided, hyperparameters.gae_lambda)

    samples = Samples(
        observations={name: array.flatten(0, 1) for name, array in rollout.observations.items()},
        masks=rollout.masks.flatten(0, 1),
        actions=rollout.actions.flatten(0, 1),
        log_probs=rollout.log_probs.flatten(),
        advantages=(returns - values[:-1]).flatten(),
        targets=returns.flatten(),
    )
    if not rollout.decided.all():
        samples = samples.take(rollout.upload(np.flatnonzero(rollout.decided)))
    if not len(samples):
        return samples, 0.0

    returns = samples.targets
    check_returns(returns)
    explained = float(explained_variance(returns - samples.advantages, returns))
    if standardize:
        scale.observe(returns)
    returns.copy_(scale.to_values(returns))
    return samples, explained
