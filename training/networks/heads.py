"""Distributions over the legal actions.

An action is int64 [N, component], or with continuous parts float32 [N, Spec.action_width].
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from _sparring_native import kernels as native
from torch import Tensor
from torch.autograd.function import once_differentiable

from envs.masks import bit_meanings, legal_pairs
from envs.spec import Spec
from training.networks.base import DenseNetwork, Observations
from training.networks.gaussian import normal_entropy, normal_log_probs, normal_quantiles
from training.networks.kernels import as_array, graph_room, runs_natively

#: What a row draws when no action is legal, or when a score is not a number.
NO_ACTION = -1
#: The logit of an illegal action. It is finite, so that its product with a zero is zero.
ILLEGAL = -1e30
#: Keeps a uniform draw off zero, where its noise would be infinite.
MIN_UNIFORM = 1e-20

#: A Network, or a compiled or mixed-precision stand-in for it.
Forward = Callable[..., tuple[Tensor, ...]]


class Head(ABC):
    #: What the network gave: logits [N, mask bit], or one for each legal pair.
    scores: Tensor
    #: From a network that remembers: each row's memory for its next decision.
    memory: Tensor | None = None

    @abstractmethod
    def table(self) -> Tensor:
        """Log-probabilities [N, mask bit], which are about `ILLEGAL` where the mask forbids.

        A dependent component's are in its table, given the earlier value. Its flat bits hold 0.
        """

    @abstractmethod
    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        """Actions, and their log-probabilities [N]."""

    @abstractmethod
    def sample_by(self, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        """`sample`, by draws [N, component] from [0, 1): each is a quantile of its component."""

    @abstractmethod
    def greedy(self) -> Tensor:
        """The likeliest value of each component in turn, and the lowest among equals.

        `Spec.action_groups` and `Spec.waits_above` say where it is the likeliest of a group.
        """

    @abstractmethod
    def log_prob(self, actions: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self) -> Tensor: ...

    @abstractmethod
    def barrier(self, actions: Tensor) -> Tensor:
        """[N]: minus the legal values' mean log-probability, summed over the components.

        A dependent component is given the earlier value in `actions`.
        """

    def log_prob_and_entropy(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """For actions of any integer type."""
        return self.log_prob(actions.long()), self.entropy()


class RaggedHead(Head):
    """One categorical for each row and component, over its own run of the (row, bit) pairs."""

    def __init__(self, scores: Tensor, rows: Tensor, bits: Tensor, count: int, spec: Spec) -> None:
        self.scores, self._shape = scores, (count, len(spec.components))
        self._groups, self._values = rows, bits
        self._spec, self._pairs = spec, (rows, bits)
        if len(spec.components) > 1:
            components, values = _bit_meanings(spec.components, bits.device)
            self._groups = components.index_select(0, bits).add_(rows, alpha=self._shape[1])
            self._values = values.index_select(0, bits)
        shifted = scores - self._group_max(scores.detach()).index_select(0, self._groups)
        totals = self._group_sum(shifted.exp())
        self._log_probs = shifted - totals.log().index_select(0, self._groups)

    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self._best(self._log_probs + _gumbel(self._log_probs, generator))

    def sample_by(self, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        table = self.table()
        return DenseHead(table, table != ILLEGAL, self._spec).sample_by(uniforms)

    def greedy(self) -> Tensor:
        if not self._spec.action_groups:
            return self._best(self._log_probs)[0]
        return self._best(_likeliest_group_only(self.table(), self._spec)[self._pairs])[0]

    def log_prob(self, actions: Tensor) -> Tensor:
        taken = self._values == actions.reshape(-1).index_select(0, self._groups)
        return self._row_sum(self._log_probs * taken)

    def entropy(self) -> Tensor:
        return -self._row_sum(self._log_probs.exp() * self._log_probs)

    def barrier(self, actions: Tensor) -> Tensor:
        real = (self._values != NO_ACTION).float()
        counts = self._group_sum(real).index_select(0, self._groups).clamp(min=1)
        return -self._row_sum(self._log_probs * (real / counts))

    def table(self) -> Tensor:
        (rows, bits), width = self._pairs, self._spec.mask_bits
        table = self._log_probs.new_full((self._shape[0] * width,), ILLEGAL)
        return table.scatter_reduce(0, rows * width + bits, self._log_probs, "amax").view(-1, width)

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


class PaddedHead(RaggedHead):
    """A RaggedHead over pairs of which only the first are `real`."""

    def __init__(
        self, scores: Tensor, rows: Tensor, bits: Tensor, real: Tensor, count: int, spec: Spec
    ) -> None:
        super().__init__(scores.where(real, ILLEGAL), rows, bits, count, spec)
        self._real, self._values = real, self._values.where(real, NO_ACTION)

    def sample_by(self, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        count = math.prod(self._shape)
        every = torch.arange(count + 1, device=uniforms.device)
        edges = torch.searchsorted(self._groups.where(self._real, count), every)
        starts, ends = edges[:-1], edges[1:]
        # One running total serves all the rows, so it needs float64, and one NaN must not spread.
        totals = self._log_probs.exp().nan_to_num(0).cumsum(0, dtype=torch.float64)
        bounds = torch.nn.functional.pad(totals, (1, 0))[edges]
        drawn = bounds[:-1].lerp(bounds[1:], uniforms.flatten().double())
        places = torch.searchsorted(totals, drawn, right=True).clamp(starts, ends - 1)
        log_probs = self._log_probs[places].where(starts < ends, torch.nan).view(self._shape).sum(1)
        actions = self._values[places].view(self._shape)
        return actions.masked_fill(log_probs.isnan().unsqueeze(1), NO_ACTION), log_probs


class DenseHead(Head):
    """A masked categorical for each component, given the earlier one that it may depend on."""

    def __init__(self, logits: Tensor, masks: Tensor, spec: Spec) -> None:
        self.scores, self._depends_on, self._spec = logits, spec.depends_on, spec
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
        return self.sample_by(_uniforms(self._log_probs[0], self._spec, generator))

    def sample_by(self, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        def rank(component: int, log_probs: Tensor) -> Tensor:
            probs = log_probs.softmax(1)
            totals = probs.cumsum(1)
            is_past = totals > uniforms[:, component, None] * totals[:, -1:]
            # The first value past the draw, or the likeliest where rounding leaves none.
            return probs.masked_fill(is_past & (probs > 0), 2)

        return self._best(rank)

    def greedy(self) -> Tensor:
        return self._best(lambda _, log_probs: _likeliest_group_only(log_probs, self._spec))[0]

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

    def barrier(self, actions: Tensor) -> Tensor:
        chosen, terms = list(actions.split(1, dim=1)), []
        for component, tables in enumerate(zip(self._log_probs, self._masks, strict=True)):
            log_probs, legal = (self._given(table, component, chosen) for table in tables)
            terms.append(log_probs.where(legal, 0).sum(1) / legal.sum(1))
        return -torch.stack(terms).sum(0)

    def table(self) -> Tensor:
        parts = self._log_probs
        flat = [torch.zeros_like(each[:, 0]) if each.dim() > 2 else each for each in parts]
        return torch.cat(flat + [each.flatten(1) for each in parts if each.dim() > 2], dim=1)

    def _given(self, table: Tensor, component: int, chosen: list[Tensor]) -> Tensor:
        if component not in self._depends_on:
            return table
        earlier = chosen[self._depends_on[component]]
        return table.take_along_dim(earlier.unsqueeze(2), dim=1).squeeze(1)

    def _best(self, rank: Callable[[int, Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        chosen: list[Tensor] = []
        terms = []
        for component, table in enumerate(self._log_probs):
            log_probs = self._given(table, component, chosen)
            choice = rank(component, log_probs).argmax(1, keepdim=True)
            legal = self._given(self._masks[component], component, chosen).gather(1, choice)
            terms.append(torch.where(legal, log_probs.gather(1, choice), torch.nan))
            chosen.append(choice)
        total = torch.cat(terms, dim=1).sum(1)
        return torch.cat(chosen, dim=1).masked_fill(total.isnan().unsqueeze(1), NO_ACTION), total


class NativeHead(Head):
    """A DenseHead or a RaggedHead on the CPU, which touches only the legal actions."""

    def __init__(
        self, scores: Tensor, masks: Tensor, pairs: tuple[Tensor, ...], spec: Spec
    ) -> None:
        self.scores, self._masks, self._pairs, self._spec = scores, masks, pairs, spec
        space = [(size, spec.depends_on.get(at, -1)) for at, size in enumerate(spec.components)]
        if pairs:
            rows, bits = map(as_array, pairs)
            found = native.Categoricals.of_pairs(space, as_array(scores), rows, bits, len(masks))
        else:
            found = native.Categoricals.of_logits(space, as_array(scores), as_array(masks))
        self.categoricals = found

    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self.sample_by(_uniforms(self._masks, self._spec, generator))

    def sample_by(self, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        actions, log_probs = self.categoricals.sample(as_array(uniforms))
        return torch.from_numpy(actions), torch.from_numpy(log_probs)

    def greedy(self) -> Tensor:
        return _plain_head(self.scores, self._masks, self._pairs, self._spec).greedy()

    def table(self) -> Tensor:
        return _plain_head(self.scores, self._masks, self._pairs, self._spec).table()

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_prob_and_entropy(actions)[0]

    def entropy(self) -> Tensor:
        shape = len(self._masks), len(self._spec.components)
        return self.log_prob_and_entropy(torch.zeros(shape, dtype=torch.int64))[1]

    def barrier(self, actions: Tensor) -> Tensor:
        return _plain_head(self.scores, self._masks, self._pairs, self._spec).barrier(actions)

    def log_prob_and_entropy(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        return _Evaluate.apply(self.scores, self.categoricals, actions)


class MixedHead(Head):
    """A `discrete` head, if the actions have such parts, and a normal for each continuous one."""

    def __init__(self, scores: Tensor, masks: Tensor, spec: Spec) -> None:
        self.scores, self._spec, self._count = scores, spec, len(spec.components)
        logits, self.means, self.log_deviations = scores.split(
            [spec.mask_bits, spec.reals, spec.reals], 1
        )
        self.discrete = _discrete_head(logits, masks, (), spec) if self._count else None

    def table(self) -> Tensor:
        return self.discrete.table() if self.discrete else self.scores[:, :0]

    def sample(self, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
        return self.sample_by(_uniforms(self.scores, self._spec, generator))

    def sample_by(self, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        noise = normal_quantiles(uniforms[:, self._count :])
        reals = self.means.addcmul(self.log_deviations.exp(), noise)
        log_probs = normal_log_probs(noise, self.log_deviations)
        if self.discrete is None:
            return reals, log_probs
        chosen, more = self.discrete.sample_by(uniforms[:, : self._count])
        return torch.cat([chosen.float(), reals], 1), log_probs + more

    def greedy(self) -> Tensor:
        chosen = [self.discrete.greedy().float()] if self.discrete else []
        return torch.cat([*chosen, self.means], 1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_prob_and_entropy(actions)[0]

    def entropy(self) -> Tensor:
        return normal_entropy(self.log_deviations) + (
            self.discrete.entropy() if self.discrete else 0
        )

    def barrier(self, actions: Tensor) -> Tensor:
        if self.discrete is None:
            return self.scores.new_zeros(len(actions))
        return self.discrete.barrier(actions[:, : self._count].long())

    def log_prob_and_entropy(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        noise = (actions[:, self._count :] - self.means) / self.log_deviations.exp()
        own = normal_log_probs(noise, self.log_deviations), normal_entropy(self.log_deviations)
        if self.discrete is None:
            return own
        more = self.discrete.log_prob_and_entropy(actions[:, : self._count].long())
        return own[0] + more[0], own[1] + more[1]


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, categoricals: Any, actions: Tensor) -> Any:
        ctx.categoricals, ctx.shape = categoricals, scores.shape
        ctx.actions = actions.numpy().astype("int64", order="C")
        return tuple(map(torch.from_numpy, categoricals.evaluate(ctx.actions)))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        found = ctx.categoricals.backward(ctx.actions, *map(as_array, gradients))
        return torch.from_numpy(found.reshape(ctx.shape)), None, None


def _uniforms(like: Tensor, spec: Spec, generator: torch.Generator | None) -> Tensor:
    return torch.rand(len(like), spec.action_width, generator=generator, device=like.device)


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


@cache
def _set_bits(device: torch.device) -> tuple[Tensor, Tensor]:
    """By a byte's value: how many bits it has set, and which they are, from the highest."""
    found = [[bit for bit in range(7, -1, -1) if value >> bit & 1] for value in range(256)]
    counts = torch.tensor([len(bits) for bits in found], dtype=torch.int32, device=device)
    return counts, torch.tensor([(bits + [0] * 8)[:8] for bits in found], device=device)


def padded_pairs(masks: Tensor, room: int) -> tuple[Tensor, Tensor, Tensor]:
    """`legal_pairs`, repeated until they are `room`, and how many they really are.

    Repeats are safe to score, and their gradients do not all meet in one row.
    """
    counts, from_highest = _set_bits(masks.device)
    values = masks.flatten().int()
    ends = counts.index_select(0, values).cumsum(0, dtype=torch.int32)
    places = torch.arange(room, dtype=torch.int32, device=masks.device) % ends[-1].clamp(min=1)
    at = torch.searchsorted(ends, places, right=True).clamp(max=len(ends) - 1)
    bits = from_highest[values[at], ends[at] - places - 1]
    return at // masks.shape[1], bits.add(at % masks.shape[1], alpha=8), ends[-1]


def evaluate(
    forward: Forward, sparse: bool, spec: Spec, observations: Observations, masks: Tensor
) -> tuple[Head, Tensor]:
    """The distribution and the values, in float32, for packed observations and packed masks."""
    if sparse and (room := graph_room()):
        rows, bits, count = padded_pairs(masks, room)
        scores, values, *memory = forward(observations, rows, bits)
        real = torch.arange(room, device=masks.device) < count
        padded = PaddedHead(scores.float(), rows, bits, real, len(masks), spec)
        padded.memory = memory[0] if memory else None
        return padded, values.float().where(count <= room, torch.nan)
    pairs: tuple[Tensor, ...] = ()
    if sparse and masks.is_cpu:
        pairs = tuple(map(torch.from_numpy, legal_pairs(masks.numpy())))
    elif sparse:
        pairs = tuple(unpack_with_torch(masks, spec.mask_bits).nonzero().T.contiguous())
    if isinstance(forward, DenseNetwork):
        scores, values, *memory = forward.legal_logits(observations, masks)
    else:
        scores, values, *memory = forward(observations, *pairs)
    scores = scores.float()
    head = (
        MixedHead(scores, masks, spec) if spec.reals else _discrete_head(scores, masks, pairs, spec)
    )
    head.memory = memory[0] if memory else None
    return head, values.float()


def as_actions(stored: Tensor) -> Tensor:
    """A rollout's actions in the type that a head takes."""
    return stored if stored.is_floating_point() else stored.long()


def _discrete_head(scores: Tensor, masks: Tensor, pairs: tuple[Tensor, ...], spec: Spec) -> Head:
    return (NativeHead if runs_natively(scores) else _plain_head)(scores, masks, pairs, spec)


def _plain_head(scores: Tensor, masks: Tensor, pairs: tuple[Tensor, ...], spec: Spec) -> Head:
    if pairs:
        return RaggedHead(scores, pairs[0], pairs[1], len(masks), spec)
    return DenseHead(scores, unpack_with_torch(masks, spec.mask_bits), spec)
