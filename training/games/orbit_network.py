"""The network of Orbit Wars.

Each planet is a token. Tokens attend to each other, nearer ones more, and a pointer head scores
each legal launch from its own signals and the tokens of its source and its target. Holding scores
0. Positions enter as distances alone, so the network plays alike however the map is turned.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from _sparring_native.orbit.env import LENGTH_UNIT, SIGNAL_UNIT
from torch import Tensor, nn

from envs.orbit.schema import BLOCKS, CHOICES, ORDERS, PLANETS
from envs.spec import OBSERVATION
from training.networks.base import Observations, SparseNetwork
from training.networks.settings import NetworkSettings

#: The distance at which attention has at first fallen to 1/e.
NEIGHBOURHOOD = 25
KEY_WIDTH = 8
#: An untrained planet holds most of the time: fleets sent at random only scatter its ships.
FIRST_LAUNCH_SCORE = -2.0
#: Pooled tokens are sums over this, so that a count of planets shows.
TYPICAL_GROUP = 8
#: What is pooled apart: the planets that end up the seat's, a rival's or neutral.
SIDES = (1, -1, 0)
ABSENT = -1e4
ACTIONS = PLANETS * ORDERS


def rows_of(features: Tensor, name: str) -> Tensor:
    """A block as [N, row, column]."""
    return features[:, BLOCKS[name].span].unflatten(1, (BLOCKS[name].rows, -1))


def column(rows: Tensor, block: str, name: str) -> Tensor:
    return rows[..., BLOCKS[block].columns.index(name)]


def signals(rows: Tensor, block: str) -> Tensor:
    return rows[..., len(BLOCKS[block].facts) :].float() * (1 / SIGNAL_UNIT)


class Board(NamedTuple):
    """Only the planets that are there have tokens, which lie in one list for the whole batch."""

    #: [N, planet]: its token. An absent planet has a neighbour's, which nothing then weighs.
    tokens: Tensor
    #: [token]: its place in [N, planet], flattened.
    places: Tensor
    #: [N, planet, planet]: less the squared distance, and far less where the second is absent.
    nearness: Tensor

    def spread(self, vectors: Tensor) -> Tensor:
        return vectors.index_select(0, self.tokens.flatten()).unflatten(0, (-1, PLANETS))


class Attention(nn.Module):
    """One head of self-attention with a bias towards near planets, and a residual layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sizes = [KEY_WIDTH, KEY_WIDTH, max(width // 2, 1)]
        self.project = nn.Linear(width, sum(self.sizes))
        self.mix = nn.Linear(width + self.sizes[2], width)

    def forward(self, vectors: Tensor, board: Board) -> Tensor:
        queries, keys, values = board.spread(self.project(vectors)).split(self.sizes, 2)
        weights = (board.nearness + queries @ keys.transpose(1, 2)).softmax(2)
        heard = (weights @ values).flatten(0, 1).index_select(0, board.places)
        return vectors + self.mix(torch.cat([vectors, heard], 1)).relu_()


class OrbitNetwork(SparseNetwork):
    sides: Tensor

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width, hidden = settings.trunk_channels, settings.critic_hidden
        game, planet, choice = (len(block.signals) for block in BLOCKS.values())
        self.game = nn.Linear(game, width, bias=False)
        self.planet = nn.Linear(planet, width)
        self.blocks = nn.ModuleList(Attention(width) for _ in range(settings.trunk_blocks))
        self.launch = nn.Linear(choice, width)
        self.ends = nn.Linear(2 * width, width, bias=False)
        score = nn.Linear(width, 1)
        nn.init.constant_(score.bias, FIRST_LAUNCH_SCORE)
        self.pointer = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), score)
        self.critic = nn.Sequential(
            nn.Linear(game + len(SIDES) * width, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, 1),
        )
        self.register_buffer("sides", torch.tensor(SIDES)[:, None] * SIGNAL_UNIT, persistent=False)

    def see(self, features: Tensor) -> tuple[Board, Tensor, Tensor]:
        """The board, its tokens' vectors, and the values."""
        planets = rows_of(features, "planets")
        present = column(planets, "planets", "kind") > 0
        # Row 0 always counts, so that a blank observation has a token too.
        present = present | (torch.arange(PLANETS, device=features.device) == 0)
        places = present.flatten().nonzero()[:, 0]
        tokens = present.flatten().cumsum(0).view_as(present) - 1
        board = Board(tokens, places, self.nearness(planets, present))

        game = signals(rows_of(features, "game")[:, 0], "game")
        vectors = self.planet(signals(planets.flatten(0, 1).index_select(0, places), "planets"))
        vectors = vectors.add_(self.game(game).index_select(0, places // PLANETS)).relu_()
        for block in self.blocks:
            vectors = block(vectors, board)

        groups = (column(planets, "planets", "final_side")[:, None] == self.sides) & present[
            :, None
        ]
        pooled = (groups.float() / TYPICAL_GROUP) @ board.spread(vectors)
        return board, vectors, self.critic(torch.cat([game, pooled.flatten(1)], 1))[:, 0]

    @staticmethod
    def nearness(planets: Tensor, present: Tensor) -> Tensor:
        """Leaves out the first planet's own squared length, which a softmax ignores."""
        at = BLOCKS["planets"].columns.index("x")
        points = planets[..., at : at + 2] / (LENGTH_UNIT * NEIGHBOURHOOD)
        offset = torch.where(present[..., None], -(points * points).sum(2, keepdim=True), ABSENT)
        first = nn.functional.pad(2 * points, (0, 1), value=1.0)
        return first @ torch.cat([points, offset], 2).transpose(1, 2)

    def values(self, observations: Observations) -> Tensor:
        return self.see(observations[OBSERVATION])[2]

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = observations[OBSERVATION]
        board, vectors, values = self.see(features)
        choices = rows_of(features, "choices")
        listed = (column(choices, "choices", "order") > 0).nonzero()
        owners, places = listed[:, 0], listed[:, 1]
        choices = choices[owners, places]
        source, target, order = (
            column(choices, "choices", name).long() for name in ("source", "target", "order")
        )
        ends = torch.stack([source, target], 1) + owners[:, None] * PLANETS
        tokens = board.tokens.flatten().index_select(0, ends.flatten())
        pairs = vectors.index_select(0, tokens).view(-1, 2 * vectors.shape[1])
        scores = self.pointer(self.launch(signals(choices, "choices")) + self.ends(pairs))[:, 0]

        # By row and action: 1 + its place in the row's list, or 0 for holding.
        count, places = features.shape[0], places + 1
        found = features.new_zeros(count * ACTIONS, dtype=torch.uint8)
        found = found.scatter_(
            0, owners * ACTIONS + source * ORDERS + order, places.to(torch.uint8)
        )
        by_place = scores.new_zeros(count * (1 + CHOICES))
        by_place = by_place.scatter(0, owners * (1 + CHOICES) + places, scores)
        wanted = rows * (1 + CHOICES) + found.index_select(0, rows * ACTIONS + actions)
        return by_place.index_select(0, wanted), values
