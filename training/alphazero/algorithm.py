"""Gumbel AlphaZero (Danihelka and others, 2022): `collect` plays by search, and `update` learns.

The policy learns the search's improved policy, and the critic learns returns that bootstrap from
the search's values. Stepping the envs, crediting the seats and the optimiser are shared with PPO.
No tree outlives its move, and there is no replay buffer, so a checkpoint needs neither.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from envs.batch import Batch
from envs.search import Evaluate, Search
from evaluation.arena import Stopped
from training.alphazero.memo import Memo
from training.alphazero.settings import open_search
from training.ppo import algorithm as ppo
from training.ppo.acceleration import Runner
from training.ppo.interface import Collected, StepFault, StopCheck, Updated, never
from training.ppo.returns import ReturnScale
from training.ppo.rollout import Pending, Samples
from training.settings.schema import Settings

if TYPE_CHECKING:  # A shard's host does without SB3.
    from stable_baselines3.common.callbacks import BaseCallback

    from training.ppo.model import PackedPPO


def collect(
    model: PackedPPO, callback: BaseCallback | None = None, stop: StopCheck = never
) -> Collected:
    """Plays one rollout, in which a search makes every decision."""
    searcher = Searcher(model.actor, model.policy.scale, model.settings, stop)
    return ppo.collect(model, callback, stop, choose=searcher)


class Searcher:
    """Makes the decisions of one rollout."""

    def __init__(
        self, runner: Runner, scale: ReturnScale, settings: Settings, stop: StopCheck
    ) -> None:
        self._runner, self._settings, self._stop = runner, settings, stop
        self._mean, self._deviation = float(scale.mean), float(scale.deviation)
        self._searches: dict[Batch, tuple[Search, Evaluate]] = {}

    def __call__(
        self, batch: Batch, slots: np.ndarray, seeds: np.ndarray, ages: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The actions, the log of the improved policy by mask bit, and the values."""
        if batch not in self._searches:
            self._searches[batch] = self._open(batch)
        search, evaluate = self._searches[batch]
        found = search.run(slots, np.zeros_like(slots), evaluate, seeds)
        if batch.searched.spec.seats > 1:
            # An opening that the critic dislikes would never be played, and so never be learnt.
            rng = np.random.default_rng(seeds)
            is_random = rng.random(len(slots)) < self._settings.random_openings * 0.5**ages
            places = rng.integers(found.counts[is_random])
            found.actions[is_random] = found.moves[is_random, places]
        with np.errstate(divide="ignore"):
            log_probs = np.log(found.flat_policy())
        return found.actions, log_probs, (found.values - self._mean) / self._deviation

    def _open(self, batch: Batch) -> tuple[Search, Evaluate]:
        search = open_search(batch, self._settings, self._deviation)
        if self._runner.is_sparse:  # Its answers differ in length.
            return search, self._evaluate
        return search, Memo(self._evaluate, batch.spec.mask_bits, search.prepare().max_leaves)

    def _evaluate(
        self, observations: Mapping[str, np.ndarray], masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The network's logits and returns, for the leaves of all the searches."""
        if self._stop():
            raise Stopped
        runner, device = self._runner, self._runner.device
        seen = runner.network.pack({name: torch.from_numpy(a) for name, a in observations.items()})
        seen = {name: array.to(device) for name, array in seen.items()}
        head, critic = runner.evaluate(seen, torch.from_numpy(masks).to(device))
        logits, values = head.scores.cpu().numpy(), critic.cpu().numpy()
        if np.isnan(logits).any() or not np.isfinite(values).all():
            raise StepFault(
                "the network's outputs are not finite in a position that the search reached. "
                "Lower policy_lr, or check the env's observations."
            )
        return logits / self._settings.prior_temperature, values * self._deviation + self._mean


def update(
    model: PackedPPO,
    pending: Pending | None,
    stop: StopCheck = never,
    steps: Iterator[int] | None = None,
) -> Updated | None:
    """Learns from one rollout, with `add_gradient` on each minibatch of each epoch."""
    updated = ppo.update(model, pending, stop, steps, add_gradient)
    return None if updated is None else Distilled(**vars(updated))


def add_gradient(
    runner: Runner, settings: Settings, weight: float, samples: Samples, _: Tensor
) -> None:
    """Adds `weight` times the gradient of the mean loss, and times its `MEASURES`."""
    head, values = ppo.forward(runner, samples)
    improved = samples.log_probs.exp()
    policy_loss = -(improved * head.table()).sum(1).mean()
    value_loss = torch.nn.functional.mse_loss(values, samples.targets)
    loss = policy_loss + settings.value_coef * value_loss
    (weight * loss).backward()

    with torch.no_grad():
        entropy = head.entropy().mean()
        divergence = policy_loss - search_entropy(runner, improved)
        measures = [loss, policy_loss, value_loss, entropy, divergence, torch.zeros_like(loss)]
        runner.gradient.measures.add_(torch.stack(measures), alpha=weight)
    runner.gradient.take_other_types()


def search_entropy(runner: Runner, improved: Tensor) -> Tensor:
    """The mean, which is the least that the policy's loss can be."""
    spec, terms = runner.spec, torch.special.entr(improved).sum(0)
    # A table's chances are joint with the earlier component's, whose entropy is counted already.
    for late, start in spec.mask_tables.items():
        shape = spec.components[spec.depends_on[late]], spec.components[late]
        table = improved[:, start : start + shape[0] * shape[1]].unflatten(1, shape)
        terms[start] -= torch.special.entr(table.sum(2)).sum()
    return terms.sum() / len(improved)


@dataclass(frozen=True)
class Distilled(Updated):
    def figures(self) -> dict[str, float]:
        """Nothing is clipped, and the divergence is from the search and not from an old policy."""
        figures = super().figures()
        del figures["clip_fraction"]
        figures["search_kl"] = figures.pop("approx_kl")
        return figures
