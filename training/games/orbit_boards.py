"""A batch of Orbit Wars' observations, with the operations that its network does on them.

Only the planets that are there have tokens, which lie in one list for the whole batch. In a CUDA
graph, every planet and every launch has a place, there or not.
`PaddedBoards` defines each operation in plain torch, and `PackedBoards` does it natively.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from _sparring_native import boards as native
from _sparring_native.orbit.env import LENGTH_UNIT, SIGNAL_UNIT
from _sparring_native.orbit.tokens import list_launches, list_planets
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from envs.orbit.schema import ORDERS, PLANETS, WIDE, Block, Schema
from training.networks.kernels import as_array, in_graph, runs_natively
from training.networks.operators import Term, encode_at, pool

#: The distance at which attention has at first fallen to 1/e.
NEIGHBOURHOOD = 25
KEY_WIDTH = 8
#: Pooled tokens are sums over this, so that a count of planets shows.
TYPICAL_GROUP = 8
#: What is pooled apart: the planets that end up the seat's, a rival's or neutral.
SIDES = (1, -1, 0)
ABSENT = -1e4
ACTIONS = PLANETS * ORDERS
#: A column has the same place in both layouts.
BLOCKS = WIDE.blocks


class Launches(NamedTuple):
    #: [launch, signal]
    signals: Tensor
    #: The tokens of each one's source and target, in turn.
    ends: Tensor
    #: From scores [launch, 1] to those of the pairs that were asked for. Those not listed score 0.
    place: Callable[[Tensor], Tensor]


def rows_of(features: Tensor, block: Block) -> Tensor:
    """A block as [N, row, column]."""
    return features[:, block.span].unflatten(1, (block.rows, -1))


def column(rows: Tensor, block: str, name: str) -> Tensor:
    return rows[..., BLOCKS[block].columns.index(name)]


def signals(rows: Tensor, block: str) -> Tensor:
    return rows[..., len(BLOCKS[block].facts) :].float() * (1 / SIGNAL_UNIT)


def add_ends(roles: Tensor, ends: Tensor) -> Tensor:
    """For each of `Launches.ends`' pairs: `roles[2 * source] + roles[2 * target + 1]`."""
    sources, targets = 2 * ends.view(-1, 2)[:, 0], 2 * ends.view(-1, 2)[:, 1] + 1
    if not runs_natively(roles):
        return roles.index_select(0, sources) + roles.index_select(0, targets)
    no_records, rows = torch.zeros((1, 1), dtype=torch.int16), torch.zeros_like(sources)
    return encode_at(no_records, rows, None, None, [Term(roles, sources), Term(roles, targets)])


class PaddedBoards:
    def __init__(self, features: Tensor, sides: Tensor, schema: Schema) -> None:
        """`sides` is `SIDES` as a column of signals."""
        planets = rows_of(features, schema.blocks["planets"])
        present = column(planets, "planets", "kind") > 0
        # Row 0 always counts, so that a blank observation has a token too.
        present = present | (torch.arange(PLANETS, device=features.device) == 0)
        self._features, self._choices = features, schema.blocks["choices"]
        #: [token]: its place in [N, planet], flattened.
        self._places = _places_of(present.flatten())
        #: [N, planet]: its token. An absent planet has a neighbour's, which nothing then weighs.
        if in_graph():
            self._tokens = (self._places.view_as(present) * present).cummax(1).values
        else:
            self._tokens = present.flatten().cumsum(0).view_as(present) - 1
        self._nearness = _nearness(planets, present)
        self._groups = (column(planets, "planets", "final_side")[:, None] == sides) & present[
            :, None
        ]

        #: The signals: [N, signal] and [token, signal].
        self.game = signals(rows_of(features, schema.blocks["game"])[:, 0], "game")
        self.planets = signals(planets.flatten(0, 1).index_select(0, self._places), "planets")
        #: [token]: its row of the batch.
        self.owners = self._places // PLANETS

    def attend(self, vectors: Tensor, project: nn.Linear, mix: nn.Linear) -> Tensor:
        """One head of self-attention with a bias towards near planets, and a residual layer."""
        sizes = [KEY_WIDTH, KEY_WIDTH, project.out_features - 2 * KEY_WIDTH]
        queries, keys, values = self._spread(project(vectors)).split(sizes, 2)
        weights = (self._nearness + queries @ keys.transpose(1, 2)).softmax(2)
        heard = (weights @ values).flatten(0, 1).index_select(0, self._places)
        return vectors + mix(torch.cat([vectors, heard], 1)).relu_()

    def pool_sides(self, vectors: Tensor) -> Tensor:
        """[N, side * width]"""
        return ((self._groups.float() / TYPICAL_GROUP) @ self._spread(vectors)).flatten(1)

    def launches(self, rows: Tensor, actions: Tensor) -> Launches:
        features, count = self._features, self._features.shape[0]
        choices, room = rows_of(features, self._choices), self._choices.rows
        listed = _places_of((column(choices, "choices", "order") > 0).flatten())
        owners, places = listed // room, listed % room
        choices = choices[owners, places]
        source, target, order = (
            column(choices, "choices", name).long() for name in ("source", "target", "order")
        )
        ends = torch.stack([source, target], 1) + owners[:, None] * PLANETS

        # By row and action: 1 + its place in the row's list, or 0 for holding.
        places = places + 1
        found = features.new_zeros(count * ACTIONS, dtype=torch.uint8)
        found = found.scatter_(
            0, owners * ACTIONS + source * ORDERS + order, (places * (order > 0)).to(torch.uint8)
        )
        wanted = rows * (1 + room) + found.index_select(0, rows * ACTIONS + actions)

        def place(scores: Tensor) -> Tensor:
            by_place = scores.new_zeros(count * (1 + room))
            by_place = by_place.scatter(0, owners * (1 + room) + places, scores[:, 0])
            return by_place.index_select(0, wanted)

        tokens = self._tokens.flatten().index_select(0, ends.flatten())
        return Launches(signals(choices, "choices"), tokens, place)

    def _spread(self, vectors: Tensor) -> Tensor:
        return vectors.index_select(0, self._tokens.flatten()).unflatten(0, (-1, PLANETS))


def _places_of(flags: Tensor) -> Tensor:
    return torch.arange(len(flags), device=flags.device) if in_graph() else flags.nonzero()[:, 0]


def _nearness(planets: Tensor, present: Tensor) -> Tensor:
    """[N, planet, planet]: less the squared distance, and far less where the second is absent.

    It leaves out the first planet's own squared length, which a softmax ignores.
    """
    at = BLOCKS["planets"].columns.index("x")
    points = planets[..., at : at + 2] / (LENGTH_UNIT * NEIGHBOURHOOD)
    offset = torch.where(present[..., None], -(points * points).sum(2, keepdim=True), ABSENT)
    if points.is_cuda:  # A GPU's matrix products would round the distances.
        return (2 * points[:, :, None] * points[:, None]).sum(3) + offset.transpose(1, 2)
    first = nn.functional.pad(2 * points, (0, 1), value=1.0)
    return first @ torch.cat([points, offset], 2).transpose(1, 2)


class PackedBoards:
    def __init__(self, features: Tensor) -> None:
        self._features = as_array(features)
        *given, self._tokens, self._points, self._starts, groups = list_planets(
            self._features, LENGTH_UNIT * NEIGHBOURHOOD
        )
        self.game, self.planets, self.owners = map(torch.from_numpy, given)
        #: [token]: its place in [N, side], where one more side takes those that have none.
        self._groups = torch.from_numpy(groups)

    def attend(self, vectors: Tensor, project: nn.Linear, mix: nn.Linear) -> Tensor:
        weights = project.weight, project.bias, mix.weight, mix.bias
        return _Attend.apply((self._points, self._starts), vectors, *weights)

    def pool_sides(self, vectors: Tensor) -> Tensor:
        count, sides, width = len(self.game), len(SIDES), vectors.shape[1]
        sums = pool(vectors, self._groups, count * (sides + 1)).view(count, (sides + 1) * width)
        return sums[:, : sides * width] / TYPICAL_GROUP

    def launches(self, rows: Tensor, actions: Tensor) -> Launches:
        found = list_launches(self._features, self._tokens, as_array(rows), as_array(actions))
        listed, ends, pairs = map(torch.from_numpy, found)
        return Launches(listed, ends, lambda scores: pool(scores, pairs, len(rows)).view(-1))


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, places: tuple[Any, Any], *inputs: Tensor) -> Tensor:
        vectors, *weights = map(as_array, inputs)
        ctx.attention = vectors, *places, KEY_WIDTH, *weights
        ctx.save_for_backward(*inputs)
        result, *ctx.activations = native.attend(ctx.attention)
        return torch.from_numpy(result)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        projected, heard, mixed = ctx.activations
        found = native.attend_backward(ctx.attention, projected, heard, mixed, as_array(gradient))
        pairs = zip(found, ctx.saved_tensors, strict=True)
        return None, *(torch.from_numpy(each.reshape(like.shape)) for each, like in pairs)
