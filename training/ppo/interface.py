"""What a training loop gives to a PPO model and gets back. This module loads no torch.

    network = training.networks.build.build_network(spec, NetworkSettings(), game, custom, seed=0)
    device = training.ppo.device.resolve_device("auto")
    model = training.ppo.model.PackedPPO(batches, network, PPOSettings(), device=device, seed=0)
    while model.num_timesteps < total_steps:
        collected, updated = model.iterate(Hyperparameters())

`training.ppo.stock.StockPPO` takes the same arguments, with one batch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from envs.errors import SparringError

if TYPE_CHECKING:
    from pathlib import Path

    from stable_baselines3.common.callbacks import BaseCallback
    from torch import Tensor

    from envs.batch import Batch
    from training.networks.base import Network

#: Polled at every step of the envs and before every minibatch. True ends the work there.
StopCheck = Callable[[], bool]


def never() -> bool:
    return False


class TrainingError(SparringError):
    """A NaN, an empty mask, a failed env or too little memory. No bad weight has been applied."""


@dataclass(frozen=True)
class PPOSettings:
    """The shape of an update. Any of it may differ when a state is restored."""

    #: Decisions in a rollout, rounded up to a whole number of steps of all the slots.
    steps_per_update: int = 16_384
    #: Samples in one optimiser step.
    ppo_batch_size: int = 2_048
    #: Samples computed at a time. It changes memory and speed, and not the gradient.
    ppo_minibatch_size: int = 2_048
    ppo_epochs: int = 1
    #: The critic learns returns less their running mean, over their running deviation.
    standardize_returns: bool = True
    #: 0, or 1 to collect each rollout while the one before it is being optimised.
    max_policy_lag: int = 0

    def __post_init__(self) -> None:
        for name in ("steps_per_update", "ppo_batch_size", "ppo_minibatch_size", "ppo_epochs"):
            if getattr(self, name) < 1:
                raise SparringError(f"{name} is {getattr(self, name)}. Use 1 or more.")
        if self.max_policy_lag not in (0, 1):
            raise SparringError(f"max_policy_lag is {self.max_policy_lag}. Use 0 or 1.")

    def horizon(self, slots: int) -> int:
        """The steps that each slot takes in a rollout."""
        return -(-self.steps_per_update // slots)


@dataclass(frozen=True)
class Hyperparameters:
    """What may change at every update."""

    policy_lr: float = 3e-4
    critic_lr: float = 3e-4
    ppo_ent_coef: float = 0.01
    ppo_clip_range: float = 0.2
    gae_gamma: float = 0.99
    gae_lambda: float = 0.95
    value_coef: float = 0.5
    max_grad_norm: float = 0.5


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
    #: A stop check or a callback cut the rollout short, and it will not be optimised.
    stopped: bool
    seconds: float
    #: Spent inside the batches, summed over the actor groups.
    env_seconds: float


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
    #: 0 where the returns do not vary.
    explained_variance: float
    #: Updates between the weights that collected the rollout and those that this one began with.
    policy_lag: int
    seconds: float


@dataclass(frozen=True)
class State:
    """All that a model needs to carry on, its batches' states included."""

    #: Contiguous copies on the CPU, ready for safetensors. The weights are under `network.`.
    tensors: dict[str, Tensor] = field(default_factory=dict)
    #: Ready for JSON.
    meta: dict[str, Any] = field(default_factory=dict)


class Positions(NamedTuple):
    #: By `Spec.fields`: [N, ...], as the env gives them.
    observations: dict[str, np.ndarray]
    #: uint8 [N, byte], packed.
    masks: np.ndarray


class Model(Protocol):
    """An SB3 algorithm that can be driven one update at a time.

    It resets its one-seat batches itself, from the seed, and leaves closing them to the caller.
    Callbacks need `set_logger`, `callback.init_callback(model)` and `callback.on_training_start`
    first. After a stop the model can be saved or carry on, but only a run that stops between
    iterations resumes to the same bits as an unbroken one.
    """

    #: Decisions collected.
    num_timesteps: int
    samples_optimized: int
    updates: int
    network: Network

    def iterate(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> tuple[Collected, Updated | None]:
        """`collect` and `update`, side by side where `max_policy_lag` allows."""

    def collect(
        self,
        hyperparameters: Hyperparameters,
        callback: BaseCallback | None = None,
        stop: StopCheck = never,
    ) -> Collected:
        """Gathers one rollout, with its advantages."""

    def update(self, hyperparameters: Hyperparameters, stop: StopCheck = never) -> Updated | None:
        """Optimises the rollout that is due.

        None means that no optimiser step was taken: after a stop, or on the first iteration at a
        `max_policy_lag` of 1.
        """

    def set_batches(self, batches: Sequence[Batch]) -> None:
        """Moves to other batches with the same spaces, and starts fresh episodes."""

    def choose_acceleration(self, *, measure_on_cpu: bool = False) -> Acceleration:
        """Measures BF16 and torch.compile, and returns the fastest for `set_acceleration`.

        Unless asked, a CPU is not timed, so that one seed gives one result and starts at once: it
        gets BF16 if it has the instructions.
        """

    def set_acceleration(self, acceleration: Acceleration) -> Acceleration:
        """Returns what is in use: a part that fails on this machine is dropped with a warning."""

    def positions(self, count: int) -> Positions:
        """Copies of the decisions that the envs are at, repeated if they are too few."""

    def get_state(self) -> State: ...

    def set_state(self, state: State, *, keep_episodes: bool = True) -> bool:
        """Returns whether the episodes carry on too. Otherwise fresh ones start.

        Pass `keep_episodes=False` when the env's options have changed.
        """

    def save(self, path: str | Path) -> None:
        """Writes a zip that stock `MaskablePPO.load` opens. It takes an open binary file too."""
