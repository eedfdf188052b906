"""Gives any network scaled observations, memory or continuous actions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from training.networks.base import DenseNetwork, Network, Observations, SparseNetwork
from training.networks.default import DefaultNetwork, without_doubles
from training.networks.gaussian import Gaussian
from training.networks.memory import FOLLOWS, MEMORY, Memory, Pass
from training.networks.normalizer import Normalizer
from training.networks.recall import recalling


class Extended(Network):
    """`inner`, between the parts that a run asks for.

    With memory, a pass returns each row's next memory after the scores and the values. A network
    that never calls `recall` has a `side` network, which does, and whose outputs are added to its
    own.
    """

    def __init__(
        self,
        inner: Network,
        normalizer: Normalizer | None,
        memory: Memory | None,
        side: DefaultNetwork | None,
        gaussian: Gaussian | None,
    ) -> None:
        super().__init__()
        self.inner, self.normalizer, self.memory = inner, normalizer, memory
        self.side, self.gaussian = side, gaussian
        self.has_fixed_shapes = inner.has_fixed_shapes
        self.memory_size = memory.size if memory else 0
        self.is_recurrent = bool(memory and memory.recurrent)

    @property
    def critic(self) -> nn.Module | None:
        own = getattr(self.inner, "critic", None)
        return own if self.side is None else nn.ModuleList(filter(None, [own, self.side.critic]))

    def pack(self, observations: Observations) -> Observations:
        """Observations that come without a memory are at the start of their episodes."""
        fields = {name: a for name, a in observations.items() if name not in (MEMORY, FOLLOWS)}
        own = {name: a for name, a in observations.items() if name not in fields}
        if self.memory_size and MEMORY not in own:
            first = next(iter(fields.values()))
            own[MEMORY] = torch.zeros(first.shape[0], self.memory_size, device=first.device)
        return (self.inner.pack(fields) if self.side is None else without_doubles(fields)) | own

    def values(self, observations: Observations) -> Tensor:
        return self._run(lambda seen: (None, self.inner.values(seen)), observations)[1]

    def exploration(self, observations: Observations, scores: Tensor) -> Tensor | None:
        return self.inner.exploration(observations, scores)

    def take_weights(self, other: Network) -> None:
        """Starts to play as `other` does, which is this network without its LSTM or GRU."""
        assert self.memory and self.memory.recurrent
        heads = [self.side.policy, self.side.critic[-1]] if self.side else []
        for parameter in nn.ModuleList([self.memory.recurrent.out, *heads]).parameters():
            nn.init.zeros_(parameter)
        if isinstance(other, Extended):
            self.load_state_dict(other.state_dict(), strict=False)
        else:
            self.inner.load_state_dict(other.state_dict())

    def _run(
        self, inner: Callable[[Observations], Any], observations: Observations, *pairs: Tensor
    ) -> Any:
        seen = dict(observations)
        before, follows = seen.pop(MEMORY, None), seen.pop(FOLLOWS, None)
        if (normalizer := self.normalizer) is not None:
            seen = normalizer.forward(seen)
        if (memory := self.memory) is None:
            scores, values = inner(seen)
            return self._with_reals(scores), values

        assert before is not None
        this = Pass(memory, seen, before, follows)
        if self.side is None:
            with recalling(this.recall if memory.recalls else None):
                scores, values = inner(this.observations)
        else:
            scores, values = inner(self.inner.pack(this.observations))
            with recalling(this.recall):
                more_scores, more_values = self.side(this.observations)
            values = values + more_values
            if scores is not None:
                scores = scores + (more_scores[pairs] if pairs else more_scores)
        return self._with_reals(scores), values, this.after()

    def _with_reals(self, scores: Tensor | None) -> Tensor | None:
        gaussian = self.gaussian
        return scores if gaussian is None or scores is None else gaussian.forward(scores)


class ExtendedDense(Extended, DenseNetwork):
    inner: DenseNetwork

    def forward(self, observations: Observations) -> Any:
        return self._run(self.inner, observations)

    def legal_logits(self, observations: Observations, masks: Tensor) -> Any:
        return self._run(lambda seen: self.inner.legal_logits(seen, masks), observations)


class ExtendedSparse(Extended, SparseNetwork):
    inner: SparseNetwork

    def forward(self, observations: Observations, rows: Tensor, actions: Tensor) -> Any:
        return self._run(lambda seen: self.inner(seen, rows, actions), observations, rows, actions)

    def pair_costs(self) -> np.ndarray | None:
        return self.inner.pair_costs()


def normalizer_of(network: nn.Module) -> Normalizer | None:
    return network.normalizer if isinstance(network, Extended) else None
