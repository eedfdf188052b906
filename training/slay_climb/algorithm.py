"""PPO for the whole game: one rollout trains both towers, each on its own decisions."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import torch
from torch import Tensor, nn

from envs.errors import SparringError
from envs.rewards import Reward
from envs.slay import climb_schema as climb
from envs.slay.climb_batch import CLIMB_ID, REWARD_WEIGHTS
from training.algorithms import Algorithm
from training.games.slay_climb.network import ClimbNetwork
from training.networks.heads import unpack_with_torch
from training.networks.loss import MEASURES, clipped_loss
from training.ppo import algorithm as ppo
from training.ppo import state as states
from training.ppo.device import flushing_denormals
from training.ppo.graphs import Graphs, has_graphs
from training.ppo.interface import (
    BAD_GRADIENT,
    Collected,
    Draw,
    StepFault,
    StopCheck,
    Updated,
    at_step,
)
from training.ppo.returns import explained_variance
from training.ppo.rollout import Rollout
from training.slay_climb.credit import Credit, Rows, choices_at, log_probs_and_entropies, take
from training.slay_climb.muon import Muon
from training.slay_climb.saving import HELD, packed, unpack

if TYPE_CHECKING:
    from training.ppo.model import PackedPPO

#: A fight's value loss is measured in this, which is about the deviation of its returns.
VALUE_UNIT = 0.25
#: As multiples of `ppo_ent_coef`: the weights of the entropy, and of the legal actions' mean
#: log-probability. The second keeps pulling however unlikely an action gets, so that a card which
#: the young policy played badly is tried again. Choices need more, since each comes so seldom.
FIGHT_EXPLORATION, CHOICE_EXPLORATION = (1.0, 0.15), (5.0, 1.5)
#: The weight of the chances' cross-entropy, beside that of a fight's value loss.
CHANCE_WEIGHT = 2.0
#: Keeps a chance off 1, where its loss would be infinite.
MAX_LOG_CHANCE = -1e-6
#: In a checkpoint: the prefixes of the waiting choices and of the rollout that waits at a lag of 1.
WAITING, PLAYED, COUNTS = "waiting.", "played.", "counts"

#: (network, rows, clip, value_coef, ent_coef) -> the loss and its `MEASURES`.
Loss = Callable[[ClimbNetwork, Rows, float, float, Tensor], tuple[Tensor, Tensor]]


def fight_loss(
    network: ClimbNetwork, rows: Rows, clip: float, value_coef: float, ent_coef: Tensor
) -> tuple[Tensor, Tensor]:
    logits, values = network.fight(rows["features"])
    measured = values / VALUE_UNIT, rows["targets"] / VALUE_UNIT
    return _ppo_loss(logits, *measured, rows, clip, value_coef, ent_coef, *FIGHT_EXPLORATION)


def choice_loss(
    network: ClimbNetwork, rows: Rows, clip: float, value_coef: float, ent_coef: Tensor
) -> tuple[Tensor, Tensor]:
    logits, log_chances = network.choose(rows["features"])
    log_chances, targets = log_chances.clamp(max=MAX_LOG_CHANCE), rows["targets"]
    surprise = -targets * log_chances - (1 - targets) * (-log_chances.expm1()).log()
    ahead = network.choices.acts_ahead(rows["features"][:, climb.CHOICE_BLOCK])
    measured = log_chances[:, -1].exp(), targets[:, -1]
    loss, measures = _ppo_loss(logits, *measured, rows, clip, 0.0, ent_coef, *CHOICE_EXPLORATION)
    return loss + CHANCE_WEIGHT * value_coef * (surprise * ahead).sum(1).mean(), measures


def _ppo_loss(
    logits: Tensor,
    values: Tensor,
    targets: Tensor,
    rows: Rows,
    clip: float,
    value_coef: float,
    ent_coef: Tensor,
    entropy_share: float,
    barrier_share: float,
) -> tuple[Tensor, Tensor]:
    log_probs, entropies = log_probs_and_entropies(logits, rows)
    played = rows["log_probs"], rows["advantages"], targets
    loss, measures = clipped_loss(
        log_probs, entropies, values, *played, clip, value_coef, entropy_share * ent_coef
    )
    legal = unpack_with_torch(rows["masks"], logits.shape[1])
    taken = logits.gather(1, rows["actions"].long())[:, 0]
    mean_log_probs = (logits * legal).sum(1) / legal.sum(1) - (taken - log_probs)
    return loss - barrier_share * ent_coef * mean_log_probs.mean(), measures


class TowerLearner:
    """Takes one tower's optimiser steps. On a GPU, each is one CUDA graph."""

    def __init__(self, model: PackedPPO, tower: nn.Module, loss: Loss) -> None:
        self._model, self._graphs = model, Graphs(has_graphs(model.device))
        self._loss = torch.compile(loss, dynamic=False) if model.learner.is_compiled else loss
        self._optimizer = Muon(tower, model.policy.adam.state)

    def learn(
        self, rows: Rows, rate: float, ent_coef: float, generator: torch.Generator, stop: StopCheck
    ) -> tuple[Tensor, int, int]:
        """The `MEASURES` and the gradient's norm summed over the samples, those, and the steps."""
        settings, device, count = self._model.settings, self._model.device, len(rows["features"])
        totals, taken = torch.zeros(len(MEASURES) + 1, device=device), 0
        if not count or not self._optimizer.parameters[0].requires_grad:
            return totals, 0, 0
        # A graph needs batches of one size, so the last may hold some of the first's rows again.
        size = settings.ppo_batch_size
        size = size if self._graphs.enabled else min(size, count)
        places = torch.arange(max(round(count / size), 1) * size, device=device) % count
        weights = [torch.full((), each, device=device) for each in (rate, ent_coef)]
        constants = settings.ppo_clip_range, settings.value_coef, settings.max_grad_norm
        for _ in range(settings.ppo_epochs):
            order = torch.randperm(count, generator=generator, device=generator.device)
            for batch in order.to(device)[places].split(size):
                if stop():
                    break
                step = partial(self._step, *constants)
                totals += size * self._graphs.run(step, constants, take(rows, batch), *weights)
                taken += 1
        return totals, taken * size, taken

    def _step(
        self,
        clip: float,
        value_coef: float,
        max_norm: float,
        rows: Rows,
        rate: Tensor,
        ent_coef: Tensor,
    ) -> Tensor:
        network = cast(ClimbNetwork, self._model.network)
        with self._model.learner.precision(len(rows["features"])):
            loss, measures = self._loss(network, rows, clip, value_coef, ent_coef)
        gradients = torch.autograd.grad(loss, self._optimizer.parameters)
        return torch.cat([measures, self._optimizer.step(gradients, rate, max_norm).reshape(1)])


@dataclass(frozen=True)
class Played:
    """A rollout that waits for its update."""

    rollout: Rollout
    policy_version: int
    step: int
    #: Its place among the run's rollouts, and whether its episodes began in the one before.
    number: int
    goes_on: bool


def collect(model: PackedPPO, callback: Any, stop: StopCheck) -> Collected:
    goes_on = model.playing

    def keep(model: PackedPPO, rollout: Rollout, callback: Any) -> Played:
        model.storage.reverse()  # The next collection must leave this one as it is.
        if callback:
            callback.on_rollout_end()
        return Played(rollout, model.acting_version, model.num_timesteps, model.rollouts, goes_on)

    return ppo.collect(model, callback, stop, keep)


class Climb:
    """What lasts from one update to the next."""

    def __init__(self) -> None:
        self._learners: list[TowerLearner] = []
        #: The number of the latest rollout that was given its credit.
        self._credited = 0

    def prepare(self, model: PackedPPO) -> None:
        if not isinstance(model.network, ClimbNetwork):
            raise SparringError(
                f"{CLIMB_ID} trains its own two towers. Leave out architecture, or pass stock."
            )
        made_from = model.batches[0].made_from
        reward = Reward(REWARD_WEIGHTS, made_from[1].get("reward") if made_from else None)
        if reward.function or min(reward.weights["win"], reward.weights["acts"]) < 0:
            raise SparringError(
                f"{CLIMB_ID} learns the chances of winning and of each act, so its reward must be "
                "weights, and none below 0 for win or acts. Give those, or pass stock."
            )
        self._credit = Credit(model.network, reward.weights)
        model.next_rollout()

    def get_state(self, model: PackedPPO) -> dict[str, Tensor]:
        """A GPU's is too large to save at once, and its runs do not repeat anyway."""
        if model.device.type != "cpu" or not model.playing:
            return {}
        waiting, played = self._credit.waiting(), cast(Played | None, model.pending)
        counts = [self._credited, len(waiting.get("slots", ()))]
        tensors = {WAITING + name: each for name, each in waiting.items()}
        if played:
            counts += [played.rollout.steps, played.policy_version, played.step]
            counts += [played.number, played.goes_on]
            tensors |= {PLAYED + name: each for name, each in played.rollout.tensors().items()}
        return packed(tensors) | {COUNTS: torch.tensor(counts)}

    def set_state(self, model: PackedPPO, saved: dict[str, Tensor]) -> None:
        self._credit.set_waiting({})
        if COUNTS not in saved or model.device.type != "cpu":
            return
        if saved[COUNTS].dtype != torch.int64 or saved[COUNTS].shape not in ((2,), (7,)):
            raise states.damaged("does not count its waiting decisions")
        self._credited, count, *of_played = saved[COUNTS].tolist()
        rollout, slots = model.next_rollout(), saved.get(f"{WAITING}slots{HELD}", ())
        if count:
            if not 0 < count <= 8 * len(slots):
                raise states.damaged("has only part of its waiting decisions")
            waiting = choices_at(rollout, torch.zeros(count, dtype=torch.int64))
            unpack(states.under(WAITING, saved), waiting)
            if not ((waiting["slots"] >= 0) & (waiting["slots"] < model.n_envs)).all():
                raise states.damaged("has waiting decisions of an env that it lacks")
            self._credit.set_waiting(waiting)
        if model.lag and of_played[:1] == [rollout.steps]:
            unpack(states.under(PLAYED, saved), rollout.tensors())
            model.storage.reverse()
            model.pending = cast(Any, Played(rollout, *of_played[1:]))

    def update(self, model: PackedPPO, played: Played | None, stop: StopCheck) -> Updated | None:
        if played is None:
            return None
        start, network, now = (
            time.perf_counter(),
            cast(Any, model.network),
            cast(Any, model.settings),
        )
        # Not sooner, since a checkpoint brings its own moments, and its choice of compiling.
        self._learners = self._learners or [
            TowerLearner(model, network.fights, fight_loss),
            TowerLearner(model, network.choices, choice_loss),
        ]
        generator = torch.Generator(model.device if has_graphs(model.device) else "cpu")
        generator.manual_seed(model.seed_for(Draw.SHUFFLE, model.updates))
        model.update_lane.follow_current()
        with (
            ppo.updating(model, "ppo_batch_size"),
            at_step(played.step),
            model.update_lane.active(),
            flushing_denormals(),
        ):
            # After a stop or fresh episodes, a slot's waiting choices may be of another run.
            if not played.goes_on or played.number != self._credited + 1:
                self._credit.set_waiting({})
            self._credited = played.number
            fights = self._credit.of_fights(played.rollout, now.gae_gamma, now.gae_lambda)
            choices = self._credit.of_choices(played.rollout, now.gae_lambda)
            errors, entropy = fights.pop("errors"), now.ppo_ent_coef
            explained = explained_variance(errors, fights["targets"]) if len(errors) else 0.0
            results: list[Any] = [
                self._learners[0].learn(fights, now.policy_lr, entropy, generator, stop),
                self._learners[1].learn(choices, now.critic_lr, entropy, generator, stop),
            ]
            totals, samples, steps = (one + other for one, other in zip(*results, strict=True))
            if not totals.isfinite().all():
                raise StepFault(BAD_GRADIENT)
            if not samples:
                return None
            means = dict(zip((*MEASURES, "grad_norm"), (totals / samples).tolist(), strict=True))
        lag = model.updates - played.policy_version
        model.updates += 1
        model._n_updates += model.n_epochs
        model.samples_optimized += samples
        seconds = time.perf_counter() - start
        return Updated(
            samples, steps, seconds=seconds, explained_variance=explained, policy_lag=lag, **means
        )


def algorithm() -> Algorithm:
    state = Climb()
    return Algorithm(
        collect, state.update, state.prepare, get_state=state.get_state, set_state=state.set_state
    )
