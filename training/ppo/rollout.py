"""A rollout, in the env's own packed types on the policy's device, and the samples it gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, cast

import numpy as np
import torch
from _sparring_native import ppo as native
from torch import Tensor

from envs.buffers import OBSERVATIONS
from envs.masks import is_legal
from envs.spec import Spec
from training.networks.base import Network, Observations, example_observations
from training.networks.memory import FOLLOWS
from training.networks.normalizer import Moments
from training.ppo.device import upload
from training.ppo.returns import ReturnScale, check_returns, explained_variance, lambda_returns
from training.settings.schema import Settings

#: Torch cannot index the wider unsigned types, but it can move their bits.
SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
MAX_KEPT_VIEWS = 4096
CACHE_BYTES = 16 << 20


def compact_action_dtype(spec: Spec) -> np.dtype:
    """Signed, to leave room for NO_ACTION."""
    if spec.reals:
        return spec.action_dtype
    return np.dtype(np.int16 if max(spec.components) <= np.iinfo(np.int16).max else np.int32)


def within_bounds(spec: Spec, actions: np.ndarray) -> np.ndarray:
    """A rollout's actions [..., part] as the env takes them."""
    if (box := spec.continuous) is None:
        return actions.astype(np.int64)
    actions, reals = actions.copy(), np.s_[..., -spec.reals :]
    actions[reals] = np.minimum(np.maximum(actions[reals], box.low), box.high)
    return actions


def take_rows(array: Tensor, index: Tensor) -> Tensor:
    if array.dtype in SIGNED:
        return array.view(SIGNED[array.dtype]).index_select(0, index).view(array.dtype)
    return array.index_select(0, index)


def stream_rows(targets: Observations, sources: Observations) -> None:
    """Copies on the host, and leaves the targets out of its caches."""
    for name, target in targets.items():
        rows = (each.numpy().reshape(len(each), -1) for each in (target, sources[name]))
        native.stream(*(each.view(np.uint8) for each in rows))


@dataclass(frozen=True)
class Samples:
    """Decisions that are ready to be optimised, a row each."""

    observations: Observations
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    #: What the critic should have said, in its own units.
    targets: Tensor

    def __len__(self) -> int:
        return self.masks.shape[0]

    def tensors(self) -> dict[str, Tensor]:
        named = {OBSERVATIONS + name: array for name, array in self.observations.items()}
        return named | {each.name: getattr(self, each.name) for each in fields(self)[1:]}

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Samples:
        seen = {name: array for name, array in tensors.items() if name.startswith(OBSERVATIONS)}
        rest = {name: array for name, array in tensors.items() if name not in seen}
        return cls({name.removeprefix(OBSERVATIONS): seen[name] for name in seen}, **rest)

    def take(self, index: Tensor) -> Samples:
        return self.from_tensors({name: take_rows(a, index) for name, a in self.tensors().items()})

    def to(self, device: torch.device) -> Samples:
        return self.from_tensors({name: a.to(device) for name, a in self.tensors().items()})


@dataclass(frozen=True)
class Pending:
    """A rollout that waits for its update."""

    samples: Samples
    explained_variance: float
    #: How many updates the policy that collected it had been through.
    policy_version: int
    #: The run's decisions when it was complete.
    step: int
    #: What shards measured of their observations, where the samples stay with them.
    moments: Sequence[Moments] = ()


class StepViews(NamedTuple):
    """Some slots' part of one step of a rollout."""

    observations: Observations
    masks: Tensor
    #: The actions, their log-probabilities and the values.
    results: list[Tensor]


class Rollout:
    """[step, slot] storage. What the policy reads and makes is on the device. Rewards are not."""

    def __init__(
        self,
        spec: Spec,
        network: Network,
        steps: int,
        slots: int,
        device: torch.device,
        searched: bool = False,
    ) -> None:
        def on_device(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            if device.type != "cpu":
                return torch.zeros((steps, slots, *shape), dtype=dtype, device=device)
            # NumPy asks for huge pages, which make gathering a shuffled minibatch much faster.
            as_numpy = torch.empty(0, dtype=dtype).numpy().dtype
            return torch.from_numpy(np.zeros((steps, slots, *shape), as_numpy))

        self.steps, self.device, self.is_recurrent = steps, device, network.is_recurrent
        #: Any other run has stock's advantages.
        self.bounds_cut_offs = bool(spec.reals or network.memory_size)
        self.observations = {
            name: on_device(*array.shape[1:], dtype=array.dtype)
            for name, array in network.pack(example_observations(spec, 1)).items()
        }
        size = sum(array.nbytes for array in self.observations.values())
        self.outgrows_cache = device.type == "cpu" and size > CACHE_BYTES
        self.masks = on_device(spec.mask_bytes, dtype=torch.uint8)
        action_type = getattr(torch, compact_action_dtype(spec).name)
        self.actions = on_device(spec.action_width, dtype=action_type)
        #: Of the action, or if that was `searched`, of each mask bit under the search's policy.
        self.log_probs = on_device(spec.mask_bits) if searched else on_device()
        #: In the critic's units, with a last row for the positions at which the rollout ends.
        self.values = torch.zeros((steps + 1, slots), device=device)
        #: In the critic's units: the value of the position at which an episode was truncated.
        self.final_values = on_device()

        self.decided = np.zeros((steps, slots), np.bool_)
        self.rewards = np.zeros((steps, slots), np.float32)
        self.elapsed = np.zeros((steps, slots), np.int32)
        self.ended = np.zeros((steps, slots), np.bool_)
        self.truncated = np.zeros((steps, slots), np.bool_)
        #: In self-play: each slot's steps, seat by seat, in the order in which returns flow.
        self.order = np.zeros((steps, slots), np.int32)
        #: With a KL pull: how much likelier the action is than under the lagging copy, as a log.
        self.drift = on_device()
        self._views: dict[tuple[int, int, int], StepViews] = {}

    def step_views(self, step: int, slots: slice) -> StepViews:
        """Kept, since slicing a tensor costs about as much as a small env's step."""
        if (views := self._views.get(key := (step, slots.start, slots.stop))) is None:
            seen = {name: array[step, slots] for name, array in self.observations.items()}
            results = [each[step, slots] for each in (self.actions, self.log_probs, self.values)]
            views = StepViews(seen, self.masks[step, slots], results)
            if len(self._views) < MAX_KEPT_VIEWS:
                self._views[key] = views
        return views

    def tensors(self) -> dict[str, Tensor]:
        """Views of all its arrays, each [step, slot, ...]."""
        seen = {OBSERVATIONS + name: array for name, array in self.observations.items()}
        return seen | {
            name: torch.as_tensor(each)
            for name, each in vars(self).items()
            if isinstance(each, Tensor | np.ndarray)
        }

    def could_give(self, saved: dict[str, Tensor], spec: Spec) -> bool:
        """Whether `saved` are the tensors of some number of samples from such a rollout."""
        each, played = self.final_values, (self.actions, self.log_probs)
        links = {FOLLOWS: torch.from_numpy(self.decided)} if self.is_recurrent else {}
        ours = Samples(self.observations | links, self.masks, *played, each, each).tensors()
        rows = saved.get("masks", each).shape[:1]
        wanted = {name: (a.dtype, rows + a.shape[2:]) for name, a in ours.items()}
        if {name: (a.dtype, a.shape) for name, a in saved.items()} != wanted or not rows:
            return False
        actions = within_bounds(spec, saved["actions"].numpy())
        return bool(is_legal(spec, saved["masks"].numpy(), actions).all())

    def sequences(self) -> tuple[np.ndarray, np.ndarray]:
        """Its decisions' flat places, each seat's in turn, and which follow the one before."""
        steps, slots = self.decided.shape
        order = self.order.T if self.order.any() else np.arange(steps)
        places = order * slots + np.arange(slots)[:, None]
        ended = self.ended.take(places)
        ended[:, -1] = True
        # An episode may end at a step at which its slot only waited.
        episodes, decided = ended.cumsum() - ended.ravel(), self.decided.take(places).ravel()
        return places.ravel()[decided], np.diff(episodes[decided], prepend=-1) == 0

    def upload(self, array: np.ndarray) -> Tensor:
        return upload(array, self.device)


@torch.no_grad()
def take_samples(rollout: Rollout, scale: ReturnScale, settings: Settings) -> Samples:
    """The rollout's decisions with their advantages. Their targets are still returns."""
    discounts = cast(float, settings.gae_gamma) ** rollout.upload(rollout.elapsed).float()
    decided = rollout.upload(rollout.decided)
    cut_off = discounts * scale.to_returns(_cut_off_values(rollout, decided))
    rewards = rollout.upload(rollout.rewards) + cut_off.where(rollout.upload(rollout.truncated), 0)
    discounts.masked_fill_(rollout.upload(rollout.ended), 0)
    values = scale.to_returns(rollout.values)
    order = rollout.upload(rollout.order).long() if rollout.order.any() else None
    returns = lambda_returns(rewards, discounts, values, decided, settings.gae_lambda, order)
    advantages = returns - values[:-1]
    if pull := cast(float, settings.ppo_kl_coef):
        # This gives the gradient of KL(policy, copy). Like the entropy's weight, the pull is in
        # the units of normalised advantages.
        spread = advantages.where(decided, 0).square().sum().div(decided.sum().clamp_min(1)).sqrt()
        advantages -= pull * spread * rollout.drift

    samples = Samples(
        observations={name: array.flatten(0, 1) for name, array in rollout.observations.items()},
        masks=rollout.masks.flatten(0, 1),
        actions=rollout.actions.flatten(0, 1),
        log_probs=rollout.log_probs.flatten(0, 1),
        advantages=advantages.flatten(),
        targets=returns.flatten(),
    )
    if rollout.is_recurrent:
        places, follows = map(rollout.upload, rollout.sequences())
        samples = samples.take(places)
        samples.observations[FOLLOWS] = follows
    elif not rollout.decided.all():
        samples = samples.take(rollout.upload(np.flatnonzero(rollout.decided)))
    return samples


def _cut_off_values(rollout: Rollout, decided: Tensor) -> Tensor:
    """No more extreme than the values of the rollout's decisions.

    The critic never trains on a final observation. If that is unlike any other, as where it shows
    the time, its guess and the scale of the returns would drive each other up without end.
    """
    if not rollout.bounds_cut_offs:
        return rollout.final_values
    values = rollout.values[:-1]
    least, most = values.where(decided, torch.inf).min(), values.where(decided, -torch.inf).max()
    return rollout.final_values.clamp(least, most)


def observe_returns(
    returns: Tensor, advantages: Tensor, scale: ReturnScale, settings: Settings
) -> float:
    """Checks the returns and scales to them. Gives the variance that the critic explained."""
    if not len(returns):
        return 0.0
    check_returns(returns)
    if settings.standardize_returns:
        scale.observe(returns)
    return explained_variance(advantages, returns)
