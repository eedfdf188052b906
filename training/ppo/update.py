"""PPO's loss, and the optimiser steps that one rollout gives."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor, nn

from envs.errors import SparringError
from training.ppo.acceleration import Runner
from training.ppo.interface import (
    BAD_GRADIENT,
    Hyperparameters,
    PPOSettings,
    StepFault,
    StopCheck,
    Updated,
)
from training.ppo.rollout import Pending, Samples

#: Stock's guard against advantages that do not vary.
ADVANTAGE_EPSILON = 1e-8
#: What `ppo_loss` measures, by the names in `Updated`.
MEASURES = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


def ppo_loss(
    runner: Runner, samples: Samples, hyperparameters: Hyperparameters
) -> tuple[Tensor, Tensor]:
    """The mean loss of samples whose advantages are normalised, and the `MEASURES`."""
    head, values = runner.evaluate(samples.observations, samples.masks)
    log_ratio = head.log_prob(samples.actions.long()) - samples.log_probs
    ratio, clip = log_ratio.exp(), hyperparameters.ppo_clip_range
    clipped = ratio.clamp(1 - clip, 1 + clip)
    policy_loss = -torch.minimum(samples.advantages * ratio, samples.advantages * clipped).mean()
    value_loss = torch.nn.functional.mse_loss(values, samples.targets)
    entropy = head.entropy().mean()
    loss = (
        policy_loss
        + hyperparameters.value_coef * value_loss
        - hyperparameters.ppo_ent_coef * entropy
    )
    with torch.no_grad():
        approx_kl = (ratio - 1 - log_ratio).mean()
        clip_fraction = (ratio != clipped).float().mean()
        measures = torch.stack([loss, policy_loss, value_loss, entropy, approx_kl, clip_fraction])
    return loss, measures


def optimize(
    runner: Runner,
    optimizer: torch.optim.Optimizer,
    pending: Pending,
    policy_version: int,
    settings: PPOSettings,
    hyperparameters: Hyperparameters,
    generator: torch.Generator,
    stop: StopCheck,
) -> Updated | None:
    """Returns None if no step was taken. A stop drops the gradient of the batch under way."""
    start, samples = time.perf_counter(), pending.samples
    parameters = list(runner.network.parameters())
    totals = torch.zeros(len(MEASURES) + 1, device=runner.device)
    optimized = steps = 0
    # On CUDA, fused Adam skips its step while GradScaler's flag `found_inf` is set, so the host
    # need not wait to see each gradient. Other devices may ignore it, so there the host looks.
    poisoned, on_cuda = torch.zeros((), device=runner.device), runner.device.type == "cuda"
    if on_cuda:
        vars(optimizer)["found_inf"] = poisoned
    try:
        for batch in _batches(len(samples), settings, generator):
            optimizer.zero_grad()
            measures = totals.new_zeros(len(MEASURES))
            for minibatch in _minibatches(samples, batch, settings.ppo_minibatch_size):
                if stopped := stop():
                    break
                loss, measured = ppo_loss(runner, minibatch, hyperparameters)
                share = len(minibatch) / len(batch)
                (loss * share).backward()
                measures.add_(measured, alpha=share)
            if stopped:
                break
            norm = torch.nn.utils.clip_grad_norm_(
                parameters, hyperparameters.max_grad_norm, foreach=runner.device.type != "mps"
            )
            measures = torch.cat([measures, norm.reshape(1)])
            poisoned.masked_fill_(~measures.isfinite().all(), 1)
            if not on_cuda and poisoned:
                break
            optimizer.step()
            totals.add_(measures, alpha=len(batch))
            optimized, steps = optimized + len(batch), steps + 1
    finally:
        vars(optimizer).pop("found_inf", None)
        optimizer.zero_grad()

    if poisoned:
        raise StepFault(BAD_GRADIENT)
    if not steps:
        return None
    means = dict(zip((*MEASURES, "grad_norm"), (totals / optimized).tolist(), strict=True))
    return Updated(
        samples=optimized,
        optimizer_steps=steps,
        explained_variance=pending.explained_variance,
        policy_lag=policy_version - pending.policy_version,
        seconds=time.perf_counter() - start,
        **means,
    )


def _parts(count: int, most: int) -> int:
    return -(-count // most)


def _batches(count: int, settings: PPOSettings, generator: torch.Generator) -> Iterator[Tensor]:
    """Batches of nearly equal size, since a small last one would be a step of mere noise."""
    for _ in range(settings.ppo_epochs if count else 0):
        order = torch.randperm(count, generator=generator, device=generator.device)
        yield from order.tensor_split(_parts(count, settings.ppo_batch_size))


def _minibatches(samples: Samples, batch: Tensor, most: int) -> Iterator[Samples]:
    """The rows in `batch`, a few at a time, with their advantages normalised over all of it."""
    advantages = samples.advantages.index_select(0, batch)
    if len(batch) > 1:
        advantages = (advantages - advantages.mean()) / (advantages.std() + ADVANTAGE_EPSILON)
    parts = _parts(len(batch), most)
    for rows, part in zip(batch.tensor_split(parts), advantages.tensor_split(parts), strict=True):
        yield replace(samples.take(rows), advantages=part)


def critic_of(network: nn.Module) -> nn.Module:
    critic = getattr(network, "critic", None)
    if not isinstance(critic, nn.Module) or not any(True for _ in critic.parameters()):
        raise SparringError(
            "value_warmup_updates trains the layers under the network's `critic` attribute, and it "
            "has none. Name the value layers critic, or set it to 0."
        )
    return critic


@contextmanager
def holding_policy(network: nn.Module) -> Iterator[None]:
    """Trains the critic alone: a shared trunk and a norm's running statistics hold still too."""
    critic = critic_of(network)
    own = {id(each) for each in (*critic.parameters(), *critic.buffers())}
    held = [each for each in network.parameters() if each.requires_grad and id(each) not in own]
    buffers = [(each, each.clone()) for each in network.buffers() if id(each) not in own]
    for parameter in held:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in held:
            parameter.requires_grad_(True)
        with torch.no_grad():
            for buffer, before in buffers:
                buffer.copy_(before)
