"""The network of Orbit Wars.

Each planet is a token. Tokens attend to each other, nearer ones more, and a pointer head scores
each legal launch from its own signals and the tokens of its source and its target. Holding scores
0. Positions enter as distances alone, so the network plays alike however the map is turned.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from _sparring_native.orbit.env import SIGNAL_UNIT
from torch import Tensor, nn

from envs.orbit.schema import ORDERS, SHORTLIST, WIDE
from envs.spec import OBSERVATION
from training.games.orbit_boards import (
    ACTIONS,
    KEY_WIDTH,
    SIDES,
    PackedBoards,
    PaddedBoards,
    add_ends,
)
from training.networks.base import Observations, SparseNetwork
from training.networks.kernels import remembered, runs_natively
from training.networks.operators import Layer, Mlp, layers_of, take
from training.networks.recall import is_recalling, recall
from training.networks.settings import NetworkSettings

#: An untrained planet holds most of the time: fleets sent at random only scatter its ships.
FIRST_LAUNCH_SCORE = -2.0
#: Of a legal launch that the observation had no room for. Those are the slowest.
UNLISTED_SCORE = -12.0

Boards = PackedBoards | PaddedBoards


class Operands(NamedTuple):
    game: Mlp
    planet: Mlp
    ends: Mlp
    pointer: Mlp
    critic: Mlp


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        values = max(width // 2, 1)
        self.project = nn.Linear(width, 2 * KEY_WIDTH + values)
        self.mix = nn.Linear(width + values, width)

    def forward(self, vectors: Tensor, boards: Boards) -> Tensor:
        return boards.attend(vectors, self.project, self.mix)


class OrbitNetwork(SparseNetwork):
    sides: Tensor
    has_fixed_shapes = True
    schema = SHORTLIST

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width, hidden = settings.trunk_channels, settings.critic_hidden
        game, planet, choice = (len(block.signals) for block in self.schema.blocks.values())
        self.game = nn.Linear(game, width, bias=False)
        self.planet = nn.Linear(planet, width)
        self.blocks = nn.ModuleList(Attention(width) for _ in range(settings.trunk_blocks))
        self.launch = nn.Linear(choice, width)
        self.ends, inner = self.pointer_shape(width)
        score = nn.Linear(inner, 1)
        nn.init.constant_(score.bias, FIRST_LAUNCH_SCORE)
        self.pointer = nn.Sequential(nn.ReLU(), nn.Linear(width, inner), nn.ReLU(), score)
        self.critic = nn.Sequential(
            nn.Linear(game + len(SIDES) * width, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, 1),
        )
        self.register_buffer("sides", torch.tensor(SIDES)[:, None] * SIGNAL_UNIT, persistent=False)

    @staticmethod
    def pointer_shape(width: int) -> tuple[nn.Linear, int]:
        """The layer over a launch's two tokens, and the width of the pointer's second layer."""
        return nn.Linear(2 * width, width, bias=False), width

    @remembered
    def operands(self) -> Operands:
        return Operands(
            Mlp([Layer(self.game)]),
            Mlp([Layer(self.planet, relu=True)]),
            Mlp([Layer(self.ends)]),
            Mlp(layers_of(self.launch, self.pointer)),
            Mlp(layers_of(self.critic)),
        )

    def see(self, features: Tensor, layers: Operands) -> tuple[Boards, Tensor, Tensor]:
        """The boards, their tokens' vectors, and the values."""
        packs = runs_natively(self.planet.weight) and features.dtype == torch.int16
        boards = (
            PackedBoards(features) if packs else PaddedBoards(features, self.sides, self.schema)
        )
        (game,) = layers.game(boards.game)
        (vectors,) = layers.planet(boards.planets, take(game, boards.owners))
        for block in self.blocks:
            vectors = block(vectors, boards)
        if is_recalling():  # Each planet hears what the whole board calls to mind.
            summary = game + boards.pool_sides(vectors).unflatten(1, (len(SIDES), -1)).mean(1)
            vectors = vectors + take(recall(summary) - summary, boards.owners)
        (values,) = layers.critic(torch.cat([boards.game, boards.pool_sides(vectors)], 1))
        return boards, vectors, values.squeeze(1)

    def values(self, observations: Observations) -> Tensor:
        return self.see(observations[OBSERVATION], self.operands())[2]

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        layers = self.operands()
        boards, vectors, values = self.see(observations[OBSERVATION], layers)
        launches = boards.launches(rows, actions)
        (ends,) = layers.ends(take(vectors, launches.ends).view(-1, self.ends.in_features))
        (scores,) = layers.pointer(launches.signals, ends)
        return launches.place(scores), values


class WideNetwork(OrbitNetwork):
    """For several times the launches: each token is projected once, and the pointer narrows."""

    unlisted: Tensor
    schema = WIDE

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings)
        is_launch = torch.arange(ACTIONS) % ORDERS != 0
        self.register_buffer("unlisted", is_launch * UNLISTED_SCORE, persistent=False)

    @staticmethod
    def pointer_shape(width: int) -> tuple[nn.Linear, int]:
        return nn.Linear(width, 2 * width, bias=False), max(width // 3, 1)

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        layers = self.operands()
        boards, vectors, values = self.see(observations[OBSERVATION], layers)
        launches = boards.launches(rows, actions)
        # Each token as a source, and then as a target.
        roles = layers.ends(vectors)[0].view(-1, self.ends.in_features)
        (scores,) = layers.pointer(launches.signals, add_ends(roles, launches.ends))
        listed = launches.place(scores - UNLISTED_SCORE)
        return listed + self.unlisted.index_select(0, actions), values
