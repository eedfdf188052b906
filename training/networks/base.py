"""What the trainer asks of a network."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from envs.spec import Spec

#: By `Spec.fields`: [N, ...], in the env's own types, after `Network.pack`.
Observations = dict[str, Tensor]


class Network(nn.Module):
    """A policy and its critic. Subclass `DenseNetwork` or `SparseNetwork`.

    Parameters under the attribute `critic` learn at the critic's rate. `forward` is traced for the
    export, so it must not branch in Python on a tensor's values or on a batch's size.
    """

    #: Whether `forward` runs with no shape that depends on a tensor's values, as CUDA graphs need.
    has_fixed_shapes = False
    #: Whether `forward` takes rows with gaps between them and writes to none, so that it can be
    #: given the env's own arrays.
    reads_in_place = False
    #: The floats that it carries from one decision to the next: see memory.py.
    memory_size = 0
    #: Whether its gradient flows back through those, so that it trains on sequences.
    is_recurrent = False

    def pack(self, observations: Observations) -> Observations:
        """Narrows observations to what `forward` reads, which is all that a rollout stores.

        It uses no weights and no buffers, since it runs on the host as well as on the device.
        Packing twice is packing once.
        """
        return observations

    def values(self, observations: Observations) -> Tensor:
        """The critic's output alone: [N]."""
        raise NotImplementedError

    def exploration(self, observations: Observations, scores: Tensor) -> Tensor | None:
        """[N]: from `forward`'s scores, what PPO raises along with the entropy, at its weight.

        It is for a policy whose exploring the entropy alone would steer badly.
        """
        return None


class DenseNetwork(Network):
    """Scores every action."""

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        """Logits [N, Spec.mask_bits], laid out as the mask is, and values [N].

        A dependent component's logits are its flat ones plus the row of its table that the earlier
        component picks. A score for each of `Spec.reals` follows the logits: its tanh places the
        mean between the bounds.
        """
        raise NotImplementedError

    def values(self, observations: Observations) -> Tensor:
        return self(observations)[1]

    def legal_logits(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        """`forward`, which may skip the logits that no action under the packed `masks` reads."""
        return self(observations)


class SparseNetwork(Network):
    """Scores the legal actions alone, for a wide Discrete space or independent components."""

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Scores [K] and values [N].

        `rows` and `actions` are int64 [K]: the legal pairs, sorted by row and then by action. With
        several components, an action is a place in the flat mask. K is 0 where only the values are
        wanted. In a CUDA graph, repeats of the pairs follow them, and their scores are ignored.
        """
        raise NotImplementedError

    def pair_costs(self) -> np.ndarray | None:
        """By action: the places that one of its pairs needs in a CUDA graph, if not always 1."""
        return None

    def values(self, observations: Observations) -> Tensor:
        device = next(iter(observations.values())).device
        no_pairs = torch.zeros(0, dtype=torch.int64, device=device)
        return self(observations, no_pairs, no_pairs)[1]


def score_count(spec: Spec) -> int:
    """The width of a DenseNetwork's first output."""
    return spec.mask_bits + spec.reals


def example_observations(spec: Spec, rows: int) -> Observations:
    """Unpacked observations that lie within the space, and as near zero as it allows."""
    nearest = {name: np.clip(0, box.low, box.high) for name, box in spec.fields.items()}
    return {
        name: torch.from_numpy(np.stack([nearest[name]] * rows).astype(box.dtype))
        for name, box in spec.fields.items()
    }
