"""PPO as two functions: `collect` plays a rollout, and `update` learns from it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from envs.batch import Batch
from envs.spec import OBSERVATION, Spec, unpack_masks
from training.networks.extended import normalizer_of
from training.networks.heads import Head
from training.networks.kernels import GRADIENT_SUMS
from training.networks.loss import MEASURES, ppo_gradients
from training.ppo.acceleration import Runner
from training.ppo.actors import Chooser, fill_rollout
from training.ppo.descent import Optimizer, descending
from training.ppo.device import flushing_denormals, naming_memory_setting, seeded_globally
from training.ppo.interface import (
    BAD_GRADIENT,
    Collected,
    Draw,
    Episodes,
    StepFault,
    StopCheck,
    Updated,
    at_step,
    never,
)
from training.ppo.minibatches import shuffled_batches
from training.ppo.returns import ReturnScale
from training.ppo.rollout import (
    Pending,
    Rollout,
    Samples,
    observe_returns,
    take_samples,
    within_bounds,
)
from training.settings.schema import Settings

if TYPE_CHECKING:  # SB3 is slow to import, and the tank bot calls `optimize` without it.
    from stable_baselines3.common.callbacks import BaseCallback

    from training.ppo.model import PackedPPO

#: As `add_gradient`, for another loss.
AddGradient = Callable[..., None]


def collect(
    model: PackedPPO,
    callback: BaseCallback | None = None,
    stop: StopCheck = never,
    finish: Callable[[PackedPPO, Rollout, BaseCallback | None], object] | None = None,
    choose: Chooser | None = None,
) -> Collected:
    """Plays one rollout in the model's envs, and works out its advantages or calls `finish`."""
    start, first_step, rollout = time.perf_counter(), model.num_timesteps, model.next_rollout()
    generator = torch.Generator(model.device).manual_seed(model.begin_rollout())

    def count(decisions: int) -> int:
        model.num_timesteps += decisions
        return model.num_timesteps

    def on_step(step: int) -> bool:
        ended = [tally.just_ended() for tally in model.tallies]
        seen = step_locals(rollout, step, model.spec, ended, model.policy.scale)
        return show_step(model, callback, seen | {"new_obs": copy_observations(model.batches)})

    if callback:
        callback.on_rollout_start()
    model.playing = False  # An error may leave a slot between its step and its reset.
    with model.naming_faults(), naming_memory_setting(model.device, "collecting", "n_envs"):
        steps = fill_rollout(
            rollout,
            model.groups,
            model.actor,
            generator,
            count,
            stop,
            on_step if callback else None,
            model.threaded,
            choose,
        )
    model.playing = True
    finish = finish or finish_rollout
    pending = finish(model, rollout, callback) if steps == rollout.steps else None
    return model.collected(pending, start, first_step)


def finish_rollout(model: PackedPPO, rollout: Rollout, callback: BaseCallback | None) -> Pending:
    """Turns a whole rollout into what `update` takes."""
    with (
        model.naming_faults(),
        naming_memory_setting(model.device, "estimating advantages", "steps_per_update"),
    ):
        scale = model.policy.scale
        samples = take_samples(rollout, scale, model.settings)
        explained = observe_returns(samples.targets, samples.advantages, scale, model.settings)
        samples.targets.copy_(scale.to_values(samples.targets))
    model.storage.reverse()  # The samples are views of this rollout, so the next uses the other.
    if callback:
        callback.on_rollout_end()
    return Pending(samples, explained, model.acting_version, model.num_timesteps)


def update(
    model: PackedPPO,
    pending: Pending | None,
    stop: StopCheck = never,
    steps: Iterator[int] | None = None,
    add: AddGradient | None = None,
) -> Updated | None:
    """Learns from one rollout. Returns None if a stop came before the first optimiser step.

    `steps` takes the place of `gradients`, where other processes share that work.
    """
    if pending is None:
        return None
    model.network.train()
    if steps is None:
        generator = torch.Generator().manual_seed(model.seed_for(Draw.SHUFFLE, model.updates))
        steps = gradients(model.learner, pending.samples, model.settings, generator, stop, add=add)
    model.update_lane.follow_current()
    with (
        updating(model, "ppo_minibatch_size"),
        at_step(pending.step),
        model.update_lane.active(),
        flushing_denormals(),
    ):
        updated = optimize(model.learner, model.policy.adam, steps, model.settings)
        # Only now, so that the update has seen the observations as the actors did.
        if updated and (normalizer := normalizer_of(model.network)):
            for moments in pending.moments or [normalizer.measure(pending.samples.observations)]:
                normalizer.observe(moments)
    if updated is None:
        return None
    lag = model.updates - pending.policy_version
    model.updates += 1
    model._n_updates += model.n_epochs
    model.samples_optimized += updated.samples
    return replace(updated, policy_lag=lag, explained_variance=pending.explained_variance)


def optimize(
    runner: Runner, optimizer: Optimizer, steps: Iterator[int], settings: Settings
) -> Updated | None:
    """Clips and applies each gradient that `steps` leaves in `runner.gradient`."""
    start, optimized, count = time.perf_counter(), 0, 0
    with descending(optimizer, runner.gradient, settings.max_grad_norm, runner.graphs) as descent:
        for rows in steps:
            if not descent.step(rows):
                break
            optimized, count = optimized + rows, count + 1
        totals = descent.totals()
    if totals is None:
        raise StepFault(BAD_GRADIENT)
    if not optimized:
        return None
    named = zip((*MEASURES, "grad_norm"), totals, strict=True)
    means: dict[str, Any] = {name: total / optimized for name, total in named}
    return Updated(optimized, count, seconds=time.perf_counter() - start, **means)


def gradients(
    runner: Runner,
    samples: Samples,
    settings: Settings,
    generator: torch.Generator,
    stop: StopCheck = never,
    batches: int | None = None,
    share: float = 1.0,
    add: AddGradient | None = None,
) -> Iterator[int]:
    """The epochs over `samples`. Yields each batch's size once `runner.gradient` holds its result.

    That is `share` times the gradient of the batch's mean loss, and times its measures. `batches`
    sets how many an epoch has. A stop drops the batch under way.
    """
    runner.gradient.attach()
    # Tensors, since they follow schedules, and a CUDA graph would hold a number still.
    weights = [settings.ppo_ent_coef, *filter(None, [settings.ppo_barrier_coef])]
    scheduled = tuple(torch.full((), cast(float, each), device=runner.device) for each in weights)
    constants = settings.ppo_clip_range, settings.value_coef, runner.gradient.trained()
    for rows, minibatches in shuffled_batches(samples, settings, generator, batches, runner):
        runner.gradient.buffer.zero_()
        for minibatch in minibatches:
            if stop():
                return
            weight = share * len(minibatch) / rows
            work = partial(add or add_gradient, runner, settings, weight)
            runner.graphs.run(work, (weight, *constants), minibatch, *scheduled)
        yield rows


def add_gradient(
    runner: Runner,
    settings: Settings,
    weight: float,
    samples: Samples,
    ent_coef: Tensor,
    barrier_coef: Tensor | None = None,
) -> None:
    """Adds `weight` times the gradient of PPO's mean loss, and times its `MEASURES`."""
    head, values = forward(runner, samples)
    played = samples.actions, samples.log_probs, samples.advantages, samples.targets
    coefficients = settings.ppo_clip_range, settings.value_coef, ent_coef, weight
    outputs, slopes, measures = ppo_gradients(head, values, *played, *coefficients, barrier_coef)
    bonus = runner.network.exploration(samples.observations, head.scores)
    if bonus is not None and bonus.requires_grad:
        outputs, slopes = [*outputs, bonus.mean()], [*slopes, -weight * ent_coef]
    torch.autograd.backward(outputs, slopes)
    runner.gradient.measures.add_(measures, alpha=weight)
    runner.gradient.take_other_types()


def forward(runner: Runner, samples: Samples) -> tuple[Head, Tensor]:
    """A pass whose native operators will add their gradients straight to `runner.gradient`."""
    before = GRADIENT_SUMS.set(runner.gradient.sums)
    try:
        return runner.evaluate(samples.observations, samples.masks)
    finally:
        GRADIENT_SUMS.reset(before)


@contextmanager
def updating(model: PackedPPO, memory_setting: str) -> Iterator[None]:
    """Names faults, seeds dropout, and holds the policy still while the critic warms up."""
    is_warmup = model.updates < model.settings.value_warmup_updates
    with (
        model.naming_faults(),
        naming_memory_setting(model.device, "optimising", memory_setting),
        seeded_globally(model.device, model.seed_for(Draw.DROPOUT, model.updates)),
        training_critic_only(model.network) if is_warmup else nullcontext(),
    ):
        yield


@contextmanager
def training_critic_only(network: Any) -> Iterator[None]:
    """A shared trunk and a norm's running statistics hold still too."""
    own = {id(each) for each in (*network.critic.parameters(), *network.critic.buffers())}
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


def show_step(model: PackedPPO, callback: BaseCallback | None, seen: dict[str, Any]) -> bool:
    """Gives the callback a step's locals, and returns whether it lets training go on."""
    if callback is None:
        return True
    callback.update_locals(seen | {"self": model, "env": model.env})
    return bool(callback.on_step())


def copy_observations(batches: Sequence[Batch]) -> Any:
    """Every slot's observation, as a VecEnv hands them out."""
    spec = batches[0].spec
    joined = {
        name: np.concatenate([batch.buffers.observations[name][:, 0] for batch in batches])
        for name in spec.fields
    }
    return joined[OBSERVATION] if isinstance(spec.observation_space, spaces.Box) else joined


def step_locals(
    rollout: Rollout, step: int, spec: Spec, episodes: Sequence[Episodes], scale: ReturnScale
) -> dict[str, Any]:
    """Copies of a step's results, named as stock's locals. `episodes` ended at it, by slot."""
    dones = rollout.ended[step].copy()
    infos: list[dict[str, Any]] = [{} for _ in dones]
    slots = iter(np.flatnonzero(dones))
    for ended in episodes:
        for row in range(len(ended)):
            infos[next(slots)] = {
                "episode": {"r": float(ended.returns[row]), "l": int(ended.lengths[row])},
                "TimeLimit.truncated": bool(ended.truncated[row]),
                "outcome": int(ended.outcomes[row]),
                "game_over": bool(ended.game_over[row]),
            } | dict(zip(spec.stats, ended.stats[row].tolist(), strict=True))
    actions = within_bounds(spec, rollout.actions[step].cpu().numpy())
    shape = spec.action_space.shape
    return {
        "n_steps": step,
        "n_rollout_steps": rollout.steps,
        "actions": actions if shape is None else actions.reshape(-1, *shape),
        "action_masks": unpack_masks(rollout.masks[step].cpu().numpy(), spec.flat_mask_bits),
        "log_probs": rollout.log_probs[step].clone(),
        "values": scale.to_returns(rollout.values[step]).unsqueeze(1),
        "rewards": rollout.rewards[step].copy(),
        "dones": dones,
        "infos": infos,
    }
