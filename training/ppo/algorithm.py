"""PPO as two functions: `collect` plays a rollout, and `update` learns from it."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback

from envs.batch import Batch
from envs.spec import OBSERVATION, Spec, unpack_masks
from training.ppo.actors import fill_rollout
from training.ppo.device import flushing_denormals, naming_memory_setting, seeded_globally
from training.ppo.faults import at_step
from training.ppo.interface import Collected, Episodes, StopCheck, Updated, never
from training.ppo.model import Draw, PackedPPO
from training.ppo.returns import ReturnScale
from training.ppo.rollout import Pending, Rollout, make_samples
from training.ppo.update import holding_policy, optimize


def collect(
    model: PackedPPO, callback: BaseCallback | None = None, stop: StopCheck = never
) -> Collected:
    """Plays one rollout in the model's batches, and works out its advantages."""
    start, first_step, rollout = time.perf_counter(), model.num_timesteps, model.next_rollout()
    model.start_episodes()
    seed = model.seed_for(Draw.ACTIONS, model.rollouts)
    model.rollouts += 1
    rollout.elapsed[...] = 0

    def count(decisions: int) -> int:
        model.num_timesteps += decisions
        return model.num_timesteps

    def on_step(step: int) -> bool:
        ended = [group.just_ended for group in model.groups if group.just_ended is not None]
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
            torch.Generator(model.device).manual_seed(seed),
            count,
            stop,
            on_step if callback else None,
            threaded=model.settings.threaded_groups,
        )
    model.playing = True
    pending = finish_rollout(model, rollout, callback) if steps == rollout.steps else None

    reports = [group.take_report() for group in model.groups]
    return Collected(
        decisions=model.num_timesteps - first_step,
        moves=int(rollout.elapsed.sum()),
        episodes=Episodes.join([tally.take() for tally in model.tallies]),
        failures=tuple(failure for failures, _ in reports for failure in failures),
        experience=pending,
        seconds=time.perf_counter() - start,
        env_seconds=sum(seconds for _, seconds in reports),
    )


def update(model: PackedPPO, pending: Pending, stop: StopCheck = never) -> Updated | None:
    """Optimises one rollout. None means that a stop came before the first optimiser step."""
    model.network.train()
    seed = model.seed_for(Draw.SHUFFLE, model.updates)
    with (
        updating(model, "ppo_minibatch_size"),
        at_step(pending.step),
        model.update_lane.active(),
        flushing_denormals(),
    ):
        updated = optimize(
            model.learner,
            model.policy.optimizer,
            pending,
            model.updates,
            model.settings,
            model.hyperparameters,
            torch.Generator(model.device).manual_seed(seed),
            stop,
        )
    if updated:
        model.updates += 1
        model._n_updates += model.n_epochs
        model.samples_optimized += updated.samples
    return updated


@contextmanager
def updating(model: PackedPPO, memory_setting: str) -> Iterator[None]:
    """Names faults, seeds dropout, and holds the policy still while the critic warms up."""
    is_warmup = model.updates < model.settings.value_warmup_updates
    with (
        model.naming_faults(),
        naming_memory_setting(model.device, "optimising", memory_setting),
        seeded_globally(model.device, model.seed_for(Draw.DROPOUT, model.updates)),
        holding_policy(model.network) if is_warmup else nullcontext(),
    ):
        yield


def finish_rollout(model: PackedPPO, rollout: Rollout, callback: BaseCallback | None) -> Pending:
    """Turns a whole rollout into what `update` takes."""
    with (
        model.naming_faults(),
        naming_memory_setting(model.device, "estimating advantages", "steps_per_update"),
    ):
        samples, explained = make_samples(
            rollout, model.policy.scale, model.settings.standardize_returns, model.hyperparameters
        )
    model.storage.reverse()  # The samples are views of this rollout.
    if callback:
        callback.on_rollout_end()
    return Pending(samples, explained, model.acting_version, model.num_timesteps)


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
    actions = rollout.actions[step].cpu().numpy().astype(np.int64)
    return {
        "n_steps": step,
        "n_rollout_steps": rollout.steps,
        "actions": actions.reshape(-1, *(spec.action_space.shape or ())),
        "action_masks": unpack_masks(rollout.masks[step].cpu().numpy(), spec.flat_mask_bits),
        "log_probs": rollout.log_probs[step].clone(),
        "values": scale.to_returns(rollout.values[step]).unsqueeze(1),
        "rewards": rollout.rewards[step].copy(),
        "dones": dones,
        "infos": infos,
    }
