"""The network of tank/Duel-v1."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from envs.spec import OBSERVATION, Spec
from envs.tank.schema import AIM_COLUMNS, AIMS, BATTLE_FEATURES, MOVE_COLUMNS, MOVES
from training.networks.base import DenseNetwork, Observations
from training.networks.default import QUIET_GAIN, critic_head, linear
from training.networks.kernels import remembered
from training.networks.operators import Mlp, Residual, layers_of
from training.networks.settings import NetworkSettings

#: By column: the logits that a weight of 1 is worth. The rest are chances, which differ by little.
CHANCE_GAIN = 50.0
MOVE_GAINS = {"retreat": 6.0, "wall": 3.0, "off_centre": 6.0, "speed": 2.0, "onward": 3.0}
AIM_GAINS = {"factor": 1.5, "factor_squared": 2.0, "out_of_reach": 3.0, "late": 1.0}
AIM_GAINS |= {"log_of_best": 4.0, "cover": 100.0, "next_cover": 100.0}
#: It starts as a careless surfer, so that its first games are already worth learning from.
FIRST_MOVE_WEIGHTS = {"blend": -2.0, "next_best": -1.0, "retreat": 0.5}
FIRST_AIM_WEIGHTS = {"log_of_best": 1.0, "out_of_reach": -1.0}


class DuelNetwork(DenseNetwork):
    """A trunk reads the situation, and says how much each column of the table counts in it.

    A move or an aim scores the weighted sum of its row. So what is learnt of one holds for all.
    """

    has_fixed_shapes = True
    gains: Tensor

    def __init__(self, spec: Spec, settings: NetworkSettings) -> None:
        super().__init__()
        width, columns = settings.trunk_channels, len(MOVE_COLUMNS)
        self.trunk = nn.Sequential(
            linear(len(BATTLE_FEATURES), width),
            nn.ReLU(),
            *(
                Residual(linear(width, width), linear(width, width, QUIET_GAIN))
                for _ in range(settings.trunk_blocks)
            ),
        )
        self.weighing = linear(width, 2 * columns, QUIET_GAIN)
        self.power = linear(width, spec.components[-1], QUIET_GAIN)
        self.critic = critic_head(width, settings.critic_hidden)
        gains = [MOVE_GAINS.get(name, CHANCE_GAIN) for name in MOVE_COLUMNS]
        gains += [AIM_GAINS.get(name, CHANCE_GAIN / 4) for name in AIM_COLUMNS]
        self.register_buffer("gains", torch.tensor(gains), persistent=False)
        first = [FIRST_MOVE_WEIGHTS.get(name, 0.0) for name in MOVE_COLUMNS]
        first += [FIRST_AIM_WEIGHTS.get(name, 0.0) for name in AIM_COLUMNS]
        self.weighing.bias = nn.Parameter(torch.tensor(first))

    @remembered
    def operands(self) -> Mlp:
        heads = layers_of(self.weighing), layers_of(self.power)
        return Mlp(layers_of(self.trunk), *heads, critic=layers_of(self.critic))

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        features, named = observations[OBSERVATION], len(BATTLE_FEATURES)
        _, weights, powers, values = self.operands()(features[:, :named].contiguous())
        table = features[:, named:].reshape(-1, MOVES, len(MOVE_COLUMNS))
        # The table is scored both as moves and as aims. The mask leaves a choice of just one kind.
        scores = (weights * self.gains).reshape(-1, 2, len(MOVE_COLUMNS)) @ table.transpose(1, 2)
        return torch.cat([scores.flatten(1)[:, : MOVES + AIMS], powers], dim=1), values
