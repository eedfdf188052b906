"""Distributions over the legal actions. An action is int64 [N, component]."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from envs.masks import bit_meanings, legal_pairs
from envs.spec import Spec, unpack_masks
from training.networks.base import Observations

#: What a row draws when no action is legal, or when a score is not a number.
NO_ACTION = -1
#: The logit of an illegal action. It is finite, so that its product with a zero is zero.
ILLEGAL = -1e30
#: Keeps a uniform draw off zero, where its noise would be infinite.
MIN_UNIFORM = 1e-20

#: A Network, or a compiled or mixed-precision stand-in for it.
Forward = Callable[..., tuple[Tensor, Tensor]]


class Head(ABC):
    @abstractmethod
    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        """Actions, and their log-probabilities [N]."""

    @abstractmethod
    def greedy(self) -> Tensor:
        """The likeliest value of each component in turn, and the lowest among equals.

        `Spec.action_groups` and `Spec.waits_above` say where it is the likeliest of a group.
        """

    @abstractmethod
    def log_prob(self, actions: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self) -> Tensor: ...


class RaggedHead(Head):
    """One categorical for each row and component, over its own run of the (row, bit) pairs."""

    def __init__(self, scores: Tensor, rows: Tensor, bits: Tensor, count: int, spec: Spec) -> None:
        self._shape = count, len(spec.components)
        self._groups, self._values = rows, bits
        self._spec = spec
        if len(spec.components) > 1:
            components, values = _bit_meanings(spec.components, bits.device)
            self._groups = components.index_select(0, bits).add_(rows, alpha=self._shape[1])
            self._values = values.index_select(0, bits)
        shifted = scores - self._group_max(scores.detach()).index_select(0, self._groups)
        totals = self._group_sum(shifted.exp())
        self._log_probs = shifted - totals.log().index_select(0, self._groups)

    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self._best(self._log_probs + _gumbel(self._log_probs, generator))

    def greedy(self) -> Tensor:
        if not self._spec.action_groups:
            return self._best(self._log_probs)[0]
        pairs = self._groups, self._values
        table = self._log_probs.new_full((self._shape[0], self._spec.mask_bits), ILLEGAL)
        ranks = _likeliest_group_only(table.index_put(pairs, self._log_probs), self._spec)
        return self._best(ranks[pairs])[0]

    def log_prob(self, actions: Tensor) -> Tensor:
        taken = self._values == actions.reshape(-1).index_select(0, self._groups)
        return self._row_sum(self._log_probs * taken)

    def entropy(self) -> Tensor:
        return -self._row_sum(self._log_probs.exp() * self._log_probs)

    def _row_sum(self, terms: Tensor) -> Tensor:
        return self._group_sum(terms).view(self._shape).sum(1)

    def _group_sum(self, terms: Tensor) -> Tensor:
        return terms.new_zeros(math.prod(self._shape)).scatter_add(0, self._groups, terms)

    def _group_max(self, terms: Tensor) -> Tensor:
        lowest = terms.new_full((math.prod(self._shape),), -torch.inf)
        return lowest.scatter_reduce_(0, self._groups, terms, "amax")

    def _best(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        # One pair past the end stands for the groups that have no best: the empty and the NaN ones.
        past_end = len(keys)
        is_best = keys == self._group_max(keys).index_select(0, self._groups)
        # Apple's GPUs cannot reduce int64.
        places = torch.arange(past_end, dtype=torch.int32, device=keys.device).where(
            is_best, past_end
        )
        first = places.new_full((math.prod(self._shape),), past_end)
        first.scatter_reduce_(0, self._groups, places, "amin")
        values = torch.nn.functional.pad(self._values, (0, 1), value=NO_ACTION)
        log_probs = torch.nn.functional.pad(self._log_probs, (0, 1))
        return (
            values.index_select(0, first).view(self._shape),
            log_probs.index_select(0, first).view(self._shape).sum(1),
        )


class DenseHead(Head):
    """A masked categorical for each component, given the earlier one that it may depend on."""

    def __init__(self, logits: Tensor, masks: Tensor, spec: Spec) -> None:
        self._depends_on, self._spec = spec.depends_on, spec
        #: By component: [N, value], or [N, earlier value, value].
        self._log_probs: list[Tensor] = []
        self._masks: list[Tensor] = []
        start = 0
        for component, size in enumerate(spec.components):
            part, mask = logits[:, start : start + size], masks[:, start : start + size]
            start += size
            if component in spec.depends_on:
                shape = (spec.components[spec.depends_on[component]], size)
                table = spec.mask_tables[component]
                span = slice(table, table + shape[0] * size)
                part = part.unsqueeze(1) + logits[:, span].unflatten(1, shape)
                mask = masks[:, span].unflatten(1, shape)
            self._log_probs.append(torch.where(mask, part, ILLEGAL).log_softmax(-1))
            self._masks.append(mask)

    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self._best(lambda log_probs: log_probs + _gumbel(log_probs, generator))

    def greedy(self) -> Tensor:
        return self._best(lambda log_probs: _likeliest_group_only(log_probs, self._spec))[0]

    def log_prob(self, actions: Tensor) -> Tensor:
        chosen = list(actions.split(1, dim=1))
        terms = [
            self._given(table, component, chosen).gather(1, chosen[component])
            for component, table in enumerate(self._log_probs)
        ]
        return torch.cat(terms, dim=1).sum(1)

    def entropy(self) -> Tensor:
        marginals: list[Tensor] = []
        terms = []
        for component, log_probs in enumerate(self._log_probs):
            # The same as exp(), which is several times slower on an illegal action's logit.
            probs = log_probs.softmax(-1)
            if component in self._depends_on:
                probs = probs * marginals[self._depends_on[component]].unsqueeze(2)
            marginals.append(probs.sum(1) if component in self._depends_on else probs)
            terms.append((probs * log_probs).flatten(1).sum(1))
        return -torch.stack(terms).sum(0)

    def _given(self, table: Tensor, component: int, chosen: list[Tensor]) -> Tensor:
        if component not in self._depends_on:
            return table
        earlier = chosen[self._depends_on[component]]
        return table.take_along_dim(earlier.unsqueeze(2), dim=1).squeeze(1)

    def _best(self, rank: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        chosen: list[Tensor] = []
        terms = []
        for component, table in enumerate(self._log_probs):
            log_probs = self._given(table, component, chosen)
            choice = rank(log_probs).argmax(1, keepdim=True)
            legal = self._given(self._masks[component], component, chosen).gather(1, choice)
            terms.append(torch.where(legal, log_probs.gather(1, choice), torch.nan))
            chosen.append(choice)
        total = torch.cat(terms, dim=1).sum(1)
        return torch.cat(chosen, dim=1).masked_fill(total.isnan().unsqueeze(1), NO_ACTION), total


def _likeliest_group_only(log_probs: Tensor, spec: Spec) -> Tensor:
    if not (groups := spec.action_groups):
        return log_probs
    totals = torch.stack([part.logsumexp(1) for part in log_probs.split(list(groups), 1)], 1)
    chosen = totals.argmax(1, keepdim=True)
    if spec.waits_above is not None:
        acts = totals[:, :1] < math.log(spec.waits_above)
        chosen = acts * (1 + totals[:, 1:].argmax(1, keepdim=True))
    return log_probs.where(_bit_meanings(groups, log_probs.device)[0] == chosen, ILLEGAL)


def _gumbel(like: Tensor, generator: torch.Generator | None) -> Tensor:
    """Noise whose sum with log-probabilities is greatest at a sample of them."""
    uniform = torch.rand(like.shape, generator=generator, device=like.device)
    return uniform.clamp_min_(MIN_UNIFORM).log_().neg_().log_().neg_()


@cache
def _bit_meanings(components: tuple[int, ...], device: torch.device) -> tuple[Tensor, ...]:
    return tuple(torch.tensor(table, device=device) for table in bit_meanings(components))


@cache
def _bit_values(device: torch.device) -> Tensor:
    return torch.tensor([1 << bit for bit in range(8)], dtype=torch.uint8, device=device)


def unpack_with_torch(packed: Tensor, bits: int) -> Tensor:
    """`unpack_masks` on any device."""
    return (packed.unsqueeze(2) & _bit_values(packed.device)).bool().flatten(1)[:, :bits]


def evaluate(
    forward: Forward, sparse: bool, spec: Spec, observations: Observations, masks: Tensor
) -> tuple[Head, Tensor]:
    """The distribution and the values, in float32, for packed observations and packed masks."""
    # NumPy finds and unpacks bits several times faster than torch does on a CPU.
    on_host = masks.device.type == "cpu"
    if not sparse:
        logits, values = forward(observations)
        if on_host:
            legal = torch.from_numpy(unpack_masks(masks.numpy(), spec.mask_bits))
        else:
            legal = unpack_with_torch(masks, spec.mask_bits)
        return DenseHead(logits.float(), legal, spec), values.float()
    if on_host:
        rows, actions = map(torch.from_numpy, legal_pairs(masks.numpy()))
    else:
        rows, actions = unpack_with_torch(masks, spec.mask_bits).nonzero().T.contiguous()
    scores, values = forward(observations, rows, actions)
    return RaggedHead(scores.float(), rows, actions, len(masks), spec), values.float()
