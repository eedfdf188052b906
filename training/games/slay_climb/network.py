"""The two towers as the network of slay/Climb-v0, and each alone as that of its own env."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from envs.slay import climb_schema as climb
from envs.slay.content import CHARACTERS
from envs.slay.run_schema import RunSchema
from envs.slay.schema import Schema
from envs.spec import OBSERVATION
from training.games.slay_climb.choices import ChoiceTower
from training.games.slay_climb.fights import FightTower
from training.networks.base import DenseNetwork, Observations
from training.networks.kernels import runs_natively
from training.networks.settings import NetworkSettings

STAGE, CHARACTER = climb.INDEX["stage"], climb.INDEX["character"]


class ClimbNetwork(DenseNetwork):
    """A value is the fight tower's in a fight, and otherwise the chance of winning the run."""

    has_fixed_shapes = reads_in_place = True

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        self.fights = FightTower(settings, climb.FIGHT, CHARACTERS)
        self.choices = ChoiceTower(settings, climb.CHOICE, CHARACTERS)

    @property
    def critic(self) -> nn.Module:
        """The run's critic, with the choices that share its trunk, learns at `critic_lr`."""
        return self.choices

    def fight(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values, for observations of fights."""
        return self.fights(features[:, climb.FIGHT_BLOCK], features[:, CHARACTER])

    def choose(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and the log-chances by act, for observations of choices."""
        own = features[:, climb.CHOICE_BLOCK]
        trunk = self.choices.see(own, features[:, CHARACTER])
        return self.choices.logits(own, trunk), self.choices.log_chances(own, trunk)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        """Both towers see every row, and the other's rows as zeros."""
        features = observations[OBSERVATION].float()
        between = features[:, STAGE, None] == climb.BETWEEN_FIGHTS
        logits, values = self.fight(features * ~between)
        choices, log_chances = self.choose(features * between)
        choices = pad(choices, (0, climb.ACTIONS - climb.CHOICE.ACTIONS))
        return choices.where(between, logits), log_chances[:, -1].exp().where(between[:, 0], values)

    def legal_logits(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        features = observations[OBSERVATION]
        if not runs_natively(self.fights.card.weight):
            return self(observations)
        between = features[:, STAGE] == climb.BETWEEN_FIGHTS
        logits, values = torch.zeros(len(features), climb.ACTIONS), torch.zeros(len(features))
        if not between.all():
            logits[~between], values[~between] = self.fight(features[~between])
        if between.any():
            choices, log_chances = self.choose(features[between])
            logits[between, : climb.CHOICE.ACTIONS] = choices
            values[between] = log_chances[:, -1].exp()
        return logits, values


def _sole_character(features: Tensor) -> Tensor:
    return torch.zeros_like(features[:, 0].float())


class FightNetwork(DenseNetwork):
    """The `climb` architecture of slay/Combat-v2."""

    has_fixed_shapes = reads_in_place = True

    def __init__(self, settings: NetworkSettings, layout: Schema) -> None:
        super().__init__()
        self.tower = FightTower(settings, layout, [layout.character])

    @property
    def critic(self) -> nn.Module:
        return self.tower.critic

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        features = observations[OBSERVATION]
        return self.tower(features, _sole_character(features))


class ChoiceNetwork(DenseNetwork):
    """The `climb` architecture of slay/Run-v4."""

    has_fixed_shapes = reads_in_place = True
    #: What the tower's odds of winning are multiplied by.
    odds: Tensor

    def __init__(self, settings: NetworkSettings, layout: RunSchema) -> None:
        super().__init__()
        self.tower = ChoiceTower(settings, layout, [layout.character])
        self.register_buffer("odds", torch.ones(1))

    @property
    def critic(self) -> nn.Module:
        return self.tower.critic

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        features, tower = observations[OBSERVATION], self.tower
        trunk = tower.see(features, _sole_character(features))
        chances = tower.log_chances(features, trunk)[:, -1].exp()
        chances = self.odds * chances / (self.odds * chances + 1 - chances)
        # The added term is 0 until this env trains it, for returns that are no chances.
        values = chances + tower.critic(trunk)[:, -1]
        return tower.logits(features, trunk), values
