"""What an algorithm takes, gives back and raises. This module loads no torch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from envs.errors import SparringError
from envs.figures import Figures

if TYPE_CHECKING:
    from torch import Tensor

BAD_GRADIENT = (
    "the loss or its gradient is not finite, so it was not applied. Lower policy_lr and critic_lr, "
    "or check the network."
)
#: Polled at every step of the envs and before every minibatch. True ends the work there.
StopCheck = Callable[[], bool]


def never() -> bool:
    return False


class TrainingError(SparringError):
    """A NaN, an empty mask, a failed env or too little memory. No bad weight has been applied."""


class StepFault(Exception):
    """Becomes a TrainingError once the model has put the env and the step before its message."""

    #: Set where other work may have counted more steps since.
    step: int | None = None


@contextmanager
def at_step(step: int) -> Iterator[None]:
    try:
        yield
    except StepFault as fault:
        fault.step = step
        raise


class Draw(IntEnum):
    """What a seed is for."""

    EPISODES = 0
    ACTIONS = 1
    SHUFFLE = 2
    DROPOUT = 3


@dataclass(frozen=True)
class Acceleration:
    """How the network is run. A run stores its choice, since results depend on it."""

    bf16: bool = False
    compile: bool = False


@dataclass(frozen=True)
class Episodes:
    """The episodes that ended, a row each. `select(game_over)` gives the games that ended."""

    returns: np.ndarray
    #: Decisions, without the forced moves.
    lengths: np.ndarray
    #: 1 for a win, -1 for a loss, otherwise 0.
    outcomes: np.ndarray
    truncated: np.ndarray
    game_over: np.ndarray
    #: The return of the game so far, this episode included.
    game_returns: np.ndarray
    #: [episode, term], by `Spec.reward_terms`: summed over the episode.
    reward_terms: np.ndarray
    #: [episode, stat], by `Spec.stats`.
    stats: np.ndarray

    def __len__(self) -> int:
        return len(self.returns)

    def select(self, where: np.ndarray) -> Episodes:
        return Episodes(*(getattr(self, each.name)[where] for each in fields(self)))

    @staticmethod
    def join(parts: Sequence[Episodes]) -> Episodes:
        names = [each.name for each in fields(Episodes)]
        return Episodes(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


@dataclass(frozen=True)
class Collected:
    #: Choices that the policy made, which is what `num_timesteps` counts.
    decisions: int
    #: Moves that the envs played: the decisions and the forced ones.
    moves: int
    episodes: Episodes
    #: Why, for each episode that a fault in the env truncated.
    failures: tuple[str, ...]
    #: What the algorithm's update takes. None if a stop or a callback cut the rollout short.
    experience: Any
    seconds: float
    #: Spent inside the batches, summed over the actor groups.
    env_seconds: float
    #: The numbers in a user's env's `info`.
    figures: Figures = field(default_factory=dict)

    @property
    def stopped(self) -> bool:
        return self.experience is None


@dataclass(frozen=True)
class Updated:
    """Losses and rates are means over the samples."""

    #: Samples optimised, each once an epoch.
    samples: int
    optimizer_steps: int
    loss: float
    policy_loss: float
    value_loss: float
    entropy: float
    approx_kl: float
    clip_fraction: float
    #: Before clipping.
    grad_norm: float
    seconds: float
    #: 0 where the returns do not vary.
    explained_variance: float = 0.0
    #: Updates between the weights that collected the rollout and those that this one began with.
    policy_lag: int = 0

    def figures(self) -> dict[str, float]:
        """For the metrics."""
        return asdict(self)


@dataclass(frozen=True)
class State:
    """All that a model needs to carry on, its batches' states included."""

    #: Contiguous copies on the CPU, ready for safetensors. The weights are under `network.`.
    tensors: dict[str, Tensor]
    #: Ready for JSON.
    meta: dict[str, Any]


class Positions(NamedTuple):
    #: By `Spec.fields`: [N, ...], as the env gives them.
    observations: dict[str, np.ndarray]
    #: uint8 [N, byte], packed.
    masks: np.ndarray
