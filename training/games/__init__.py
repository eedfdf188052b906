"""Each game's training record: its network, presets, curricula, baseline and promotion rules.

A game's `Game.training` names its record. Importing one loads no torch.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from envs.errors import unknown
from envs.registry import game_of
from training.networks.settings import ARCHITECTURES, NetworkSettings

if TYPE_CHECKING:
    from envs.spec import Spec
    from evaluation.contest import Contest
    from training.networks.base import Network

#: Collects and optimises one rollout, and returns the steps of game time that were played for it.
Update = Callable[[], float]

#: The defaults of RoyaleLearn's `Learner`, whose schedules follow steps and not the run's length.
ROYALELEARN: dict[str, Any] = {
    "n_envs": 8,
    "trunk_channels": 32,
    "trunk_blocks": 2,
    "critic_hidden": 64,
    "steps_per_update": 1024,
    "ppo_batch_size": 512,
    "ppo_minibatch_size": 128,
    "ppo_epochs": 3,
    "policy_lr": 2e-4,
    "critic_lr": 2e-4,
    "ppo_ent_coef": "0:0.01,30M:0.003",
    "ppo_clip_range": 0.2,
    "gae_gamma": "0:0.997,20M:0.999",
    "gae_lambda": 0.99,
    "standardize_returns": True,
}
#: For an env with no presets of its own. They apply only when named.
GENERAL_PRESETS = {"royalelearn": ROYALELEARN}


@dataclass(frozen=True)
class Baseline:
    """The trainer that a game's community already uses, for `evaluation.benchmark --train`."""

    name: str
    #: The package that it needs, and the extra that installs that.
    package: str
    extra: str
    #: (threads, device) -> its training, with its own defaults.
    open: Callable[[int, str], AbstractContextManager[Update]]
    #: From our env's options: how many of its steps pass in one of our moves.
    steps_per_move: Callable[[Mapping[str, Any]], float]


@dataclass(frozen=True)
class Promotion:
    """What a game adds to `training.promote`."""

    #: The policy's folder within production, where the game's bot has several policies.
    part: str | None = None
    #: By env option: the other part that it names, which is taken from production.
    partners: Mapping[str, str] = field(default_factory=dict)
    #: What a candidate must also pass, by name: a contest -> JSON with `passed` and a `summary`.
    checks: Mapping[str, Callable[[Contest], dict[str, Any]]] = field(default_factory=dict)


def general_network(spec: Spec, settings: NetworkSettings) -> Network:
    from training.networks import build

    return build.general_network(spec, settings)


@dataclass(frozen=True)
class GameTraining:
    #: Tuned settings by name. The first is the default.
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: The default instead for a clone, and for a run that starts from other weights.
    warm_preset: str | None = None
    #: The presets that a GPU enlarges. Their schedules must not count steps.
    scaled_on_gpu: tuple[str, ...] = ()
    #: Tables of stages by name, as a curriculum's TOML file has them.
    curricula: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: It imports its network when it is called.
    network: Callable[[Spec, NetworkSettings], Network] = general_network
    #: What the `architecture` setting may be, besides auto.
    architectures: tuple[str, ...] = ARCHITECTURES
    #: `module:name` of what makes the game's own form of PPO, which trains in one process.
    algorithm: str | None = None
    #: Whether an opponent could foresee greedy play, so that its exports sample.
    mixes: bool = False
    baseline: Baseline | None = None
    promotion: Promotion = Promotion()

    def build_network(self, spec: Spec, settings: NetworkSettings) -> Network:
        if settings.architecture not in ("auto", *self.architectures):
            raise unknown("architecture", settings.architecture, self.architectures)
        return self.network(spec, settings)


GENERAL = GameTraining()


def training_of(env: object) -> GameTraining:
    """The record of one of our ids. Any other env has the general one."""
    game = game_of(env)
    return pkgutil.resolve_name(game.training) if game and game.training else GENERAL
