"""What the learner tells its actors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import torch

from training.league import League, Record
from training.networks.base import Network
from training.ppo.state import snapshot
from training.settings.schema import Settings

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Setup:
    """What stays the same for a whole launch."""

    settings: Settings
    network: Network
    graduated: bool
    learners_node: str


@dataclass(frozen=True)
class Brief:
    """Comes with every call, so that an actor which Ray has restarted needs nothing else.

    It holds references into the object store, and an actor fetches only those that are new to it.
    """

    #: To a parcel of the `Setup`.
    setup: Any
    stage: int
    #: By place in the league: its record, and a reference to its weights.
    league: Mapping[str, tuple[Record, Any]]


@dataclass(frozen=True)
class Order:
    """For one piece of a rollout."""

    #: A reference to the policy's.
    weights: Any
    bf16: bool
    steps: int
    action_seed: int
    #: For an actor that has no games under way.
    episode_seed: int
    #: The run's decisions so far, for errors to name.
    run_steps: int


class ActorConfig:
    """Puts each of the league's snapshots in the object store once."""

    #: Both as in `Brief`.
    setup: Any
    stage: int

    def __init__(self, league: League) -> None:
        self._league = league
        self._sent: dict[str, tuple[Record, Any]] = {}

    def __call__(self) -> Brief:
        for place, frozen in self._league.places().items():
            # A place gets a new record with each new snapshot.
            if frozen.record and frozen.record is not self._sent.get(place, (None,))[0]:
                self._sent[place] = frozen.record, ray.put(as_arrays(frozen.network.state_dict()))
        return Brief(self.setup, self.stage, dict(self._sent))


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    """Which the object store holds without pickling them."""
    return {name: tensor.numpy() for name, tensor in snapshot(tensors).items()}


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
