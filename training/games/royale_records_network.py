"""The network of royale/Battle-v1, which reads records of what cards and units do.

It reads no card's id, and both lanes share their weights, so it plays a mirrored battle the same.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from _sparring_native import royale as native
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from envs.royale.records import BATTLE, CARDS, LANE_COUNT, LANES, PLAYS, UNITS, Table
from envs.royale.schema import COLUMNS, HAND_SIZE, ROWS, TILES, WAIT
from envs.spec import OBSERVATION
from training.networks.addends import Projection
from training.networks.base import DenseNetwork, Observations
from training.networks.operators import (
    Layer,
    Residual,
    Term,
    encode,
    encode_at,
    layers_of,
    mlp,
    mlp_with_heads,
    pick,
    pool,
)
from training.networks.recall import recall
from training.networks.settings import NetworkSettings

#: The first records of the cards are the hand's and the abilities', from which plays come.
SOURCES = HAND_SIZE + native.buttons
#: The cards are summed as the hand, the abilities, the rest of the deck and the enemy's.
CARD_GROUPS = (HAND_SIZE, native.buttons, native.deck_size - HAND_SIZE, native.deck_size)
#: In each lane, the units are summed by side and by half of the arena.
UNIT_GROUPS = 4
#: What the sums are divided by.
CARDS_SUMMED, UNITS_SUMMED = 4, 3
#: A card's map of the arena is a sum of this many smooth ones for each lane.
MAPS = 8
#: At first, how much likelier waiting is than a card, as a logit. A player that plays each card as
#: soon as it can never holds a costly one, and so never learns what it does.
PATIENCE = 2.5
#: At first, how much less likely any other tile is than the listed ones together, as a logit.
UNLISTED = 11.0
LAST_LAYER_GAIN = 0.05
#: In `exploration`: the chance of a play that it pulls towards, and the weights of its two pulls.
USUAL_PLAY_CHANCE, WHEN_WEIGHT, WHAT_WEIGHT = 0.07, 4, 30


def _linear(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def _first_maps() -> Tensor:
    """[map, row, column of the left lane]: waves along the rows, level or sloping across."""
    waves = (torch.arange(MAPS // 2)[:, None] * math.pi * (torch.arange(ROWS) + 0.5) / ROWS).cos()
    across = torch.stack([torch.ones(COLUMNS // 2), torch.linspace(-1, 1, COLUMNS // 2)])
    return (waves[:, None, :, None] * across[None, :, None, :]).flatten(0, 1)


class Listed(NamedTuple):
    """The plays that a batch of observations lists, each [play]."""

    rows: Tensor
    starts: Tensor
    #: Among all the samples' logits, flattened.
    places: Tensor
    #: Among all the samples' sources and lanes, flattened.
    plans: Tensor
    #: The record of the nearest enemy plus one, or 0.
    enemies: Tensor
    #: Of an even split among its card's places, so that a card is no likelier for having more.
    log_shares: Tensor


class Reader(nn.Module):
    """A layer over the figures of a table's records."""

    def __init__(self, table: Table, width: int, label: str = "") -> None:
        super().__init__()
        self.table, self.label = table, label
        self.linear = _linear(len(table.figures), width)
        self.scale: Tensor
        scale = torch.full((len(table.figures),), 1 / native.figure_step)
        self.register_buffer("scale", scale, persistent=False)

    @property
    def projection(self) -> Projection:
        return Projection(self.linear.weight, self.linear.bias, self.scale)

    def find(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """For each record that is not empty: its sample, and the byte at which it starts."""
        table = self.table
        marks = seen[:, table.start + table.column(self.label) : table.end : table.size]
        rows, places = marks.nonzero().T.contiguous()
        return rows, places * table.size + table.start


class RecordsNetwork(DenseNetwork):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.trunk_channels
        lane, whole = 2 * width, 3 * width
        lane_figures = LANES.count // LANE_COUNT * LANES.size
        self.cards = Reader(CARDS, width, "card")
        self.units = Reader(UNITS, width, "group")
        self.plays = Reader(PLAYS, width, "source")
        self.lane = _linear(UNIT_GROUPS * width + lane_figures, lane)
        self.trunk = nn.Sequential(
            _linear(lane + len(CARD_GROUPS) * width + BATTLE.size, whole),
            nn.ReLU(),
            *(
                Residual(_linear(whole, whole), _linear(whole, whole, 0.3))
                for _ in range(settings.trunk_blocks - 1)
            ),
        )
        self.wait = nn.Sequential(
            _linear(whole, width), nn.ReLU(), _linear(width, 1, LAST_LAYER_GAIN)
        )
        self.critic = nn.Sequential(
            _linear(whole, settings.critic_hidden), nn.ReLU(), _linear(settings.critic_hidden, 1, 1)
        )
        self.battle_plan = _linear(whole, width, 0.7)
        self.lane_plan = _linear(lane, width, 0.7)
        self.card_plan = _linear(width, width, 0.7)
        self.plan = _linear(width, width, 0.7)
        self.plan_maps = _linear(width, MAPS, LAST_LAYER_GAIN)
        self.maps = nn.Parameter(_first_maps())
        self.target = _linear(width, width, 0.5)
        self.score = nn.Sequential(
            _linear(width, -(-width // 2)), nn.ReLU(), _linear(-(-width // 2), 1, LAST_LAYER_GAIN)
        )
        self.card_groups: Tensor
        groups = torch.eye(len(CARD_GROUPS)).repeat_interleave(torch.tensor(CARD_GROUPS), dim=1)
        self.register_buffer("card_groups", groups / CARDS_SUMMED, persistent=False)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        seen = observations[OBSERVATION]
        count = seen.shape[0]
        cards, lanes, targets, situation = self._read(seen)
        _, battle, wait, values = mlp_with_heads(
            situation,
            layers_of(self.trunk),
            [Layer(self.battle_plan)],
            layers_of(self.wait),
            layers_of(self.critic),
        )
        # [sample, source, lane, width]: what each card would be for, in each lane.
        by_lane = mlp(lanes, [Layer(self.lane_plan)]) + battle.unsqueeze(1)
        by_card = mlp(cards[:, :SOURCES], [Layer(self.card_plan)])
        plans = (by_card.unsqueeze(2) + by_lane.unsqueeze(1)).relu()

        weights = mlp(plans[:, :HAND_SIZE], [Layer(self.plan_maps)]).flatten(2)
        tiles = (weights @ self._both_lanes()).flatten(1)
        logits = torch.cat(
            [wait + PATIENCE + UNLISTED, tiles, tiles.new_zeros(count, native.buttons)], dim=1
        ).float()
        listed = self._listed(seen)
        scores = self._score(seen, listed, plans.flatten(0, 2), targets)
        logits = logits.flatten().scatter(0, listed.places, scores.float() + UNLISTED)
        return logits.view(count, -1), values.squeeze(1)

    def values(self, observations: Observations) -> Tensor:
        situation = self._read(observations[OBSERVATION])[3]
        return mlp(situation, layers_of(self.trunk, self.critic)).squeeze(1)

    def exploration(self, observations: Observations, scores: Tensor) -> Tensor:
        """Minus two KL divergences from the first policy: of when it plays, and of what and where.

        The entropy cannot keep the places open: at a weight that would, it plays every card at
        once, since there are many ways to play and one to wait.
        """
        seen = observations[OBSERVATION]
        listed = self._listed(seen)
        rows, zeros = listed.rows, scores.new_zeros(len(seen))
        logits = scores.flatten().index_select(0, listed.places)
        best = zeros.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)
        total = zeros.index_add(0, rows, (logits - best[rows]).exp()).clamp(min=1).log() + best
        log_shares = logits - total.index_select(0, rows)
        cards = zeros.index_add(0, rows, listed.log_shares.exp()).clamp(min=1)
        surprise = log_shares - listed.log_shares + cards.log()[rows]
        what = zeros.index_add(0, rows, log_shares.exp() * surprise)
        odds = total - scores[:, WAIT]
        plays = odds.sigmoid()
        when = plays * (logsigmoid(odds) - math.log(USUAL_PLAY_CHANCE))
        when = when + (1 - plays) * (logsigmoid(-odds) - math.log(1 - USUAL_PLAY_CHANCE))
        return -WHEN_WEIGHT * when - WHAT_WEIGHT * plays.detach() * what

    def _read(self, seen: Tensor) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor], Tensor]:
        """The cards' vectors, the lanes', the units' with each sample's first, and a summary."""
        count = seen.shape[0]
        records = seen[:, CARDS.start : CARDS.end].unflatten(1, (CARDS.count, CARDS.size))
        cards = encode(records, self.cards.projection, relu=True)

        rows, starts = self.units.find(seen)
        units = encode_at(seen, rows, starts, self.units.projection, relu=True)
        groups = LANE_COUNT * UNIT_GROUPS
        group = rows * groups + pick(seen, rows, starts + UNITS.column("group")) - 1
        sums = pool(units, group, count * groups).view(count, LANE_COUNT, -1)
        # A swarm is not fifteen times what one of its units is.
        sums = (1 + sums / UNITS_SUMMED).log() * 2

        figures = seen[:, BATTLE.start : LANES.end] / native.figure_step
        lane_figures = figures[:, BATTLE.size :].unflatten(1, (LANE_COUNT, -1))
        lanes = mlp(torch.cat([sums, lane_figures], dim=2), [Layer(self.lane, relu=True)])
        summed = (self.card_groups @ cards).flatten(1)
        situation = torch.cat([lanes.mean(1), summed, figures[:, : BATTLE.size]], dim=1)

        marks = seen[:, UNITS.start + UNITS.column("group") : UNITS.end : UNITS.size]
        sizes = (marks > 0).long().sum(1)
        return cards, lanes, (units, sizes.cumsum(0) - sizes), recall(situation)

    def _both_lanes(self) -> Tensor:
        """[lane and map, tile]"""
        left = torch.cat([self.maps, torch.zeros_like(self.maps)], dim=2)
        return torch.cat([left, left.flip(2)]).flatten(1)

    def _listed(self, seen: Tensor) -> Listed:
        rows, starts = self.plays.find(seen)
        labels = pick(seen, rows, starts + len(PLAYS.figures), len(PLAYS.labels))
        source, row, column, enemy = labels.unbind(1)
        source = source - 1
        action = torch.where(
            source < HAND_SIZE,
            1 + source * TILES + row * COLUMNS + column,
            native.actions + source - HAND_SIZE,
        )
        count = pick(seen, rows, CARDS.start + source * CARDS.size + CARDS.column("plays"))
        return Listed(
            rows,
            starts,
            places=rows * (native.actions + native.buttons) + action,
            plans=(rows * SOURCES + source) * LANE_COUNT + column // (COLUMNS // LANE_COUNT),
            enemies=enemy,
            log_shares=-count.clamp(min=1).float().log(),
        )

    def _score(
        self, seen: Tensor, listed: Listed, plans: Tensor, targets: tuple[Tensor, Tensor]
    ) -> Tensor:
        units, firsts = targets
        nearest = torch.where(listed.enemies > 0, firsts[listed.rows] + listed.enemies, 0)
        enemies = torch.cat([units.new_zeros(1, units.shape[1]), mlp(units, [Layer(self.target)])])
        terms = [Term(mlp(plans, [Layer(self.plan)]), listed.plans), Term(enemies, nearest)]
        hidden = encode_at(
            seen, listed.rows, listed.starts, self.plays.projection, terms, relu=True
        )
        return mlp(hidden, layers_of(self.score)).squeeze(1) + listed.log_shares
