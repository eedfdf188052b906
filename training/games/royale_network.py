"""Clash Royale's network: a residual trunk over the arena, and a head of card, then tile."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from _sparring_native import royale as native
from torch import Tensor, nn
from torch.nn.functional import linear, one_hot

from envs.royale.schema import (
    AMOUNT_PLANES,
    COLUMNS,
    FIELDS,
    FULL_BYTE,
    GRID_SIZE,
    HAND_SIZE,
    LEGAL_PLANES,
    PLANES,
    ROWS,
    TILES,
)
from envs.spec import OBSERVATION
from training.games.royale_operators import encode_cells, read_seen, score_plays
from training.networks.base import DenseNetwork, Observations
from training.networks.kernels import runs_natively
from training.networks.operators import Layer, layers_of, mlp
from training.networks.recall import recall
from training.networks.settings import NetworkSettings

#: The trunk sees cells of this many tiles, which makes it a twelfth of the cost. The head still
#: scores every tile, from the planes themselves.
CELL = native.cell
CELLS = (ROWS // CELL[0], COLUMNS // CELL[1])
#: The head's map of where a card goes is a sum of this many smooth bumps, by row and by column.
BUMPS = native.bumps
CARD_WIDTH, CONTEXT_WIDTH, SUMMARY_WIDTH, PLAN_WIDTH = 16, 64, 128, 64
#: How far, in tiles, a unit draws a play towards itself.
PULL_RADIUS = 1.3
#: What each of the observation's numbers is divided by.
SCALES = {
    "elixir": 100,
    "seconds_left": 90,
    "overtime": 1,
    "elixir_rate": 2,
    "crowns": 1,
    "towers": 200,
    "kings_awake": 1,
    "costs": 5,
}
#: By what a plane holds: what it is divided by.
PLANE_SCALES = {"hp": 32, "count": 1, "damage": 20, "range": 4, "spell": 2}
#: At first, how much likelier waiting is than a card, as a logit. A player that plays each card as
#: soon as it can never holds a costly one, and so never learns what it does.
PATIENCE = 1.5
#: Far below any logit, and still finite in BF16.
BARRED = -1e4
LAST_LAYER_GAIN = 0.05
LOWEST_BUMP = 1e-3


def _bumps(centres: Tensor, length: int, radius: float) -> Tensor:
    """[centre, place]: a bell curve around each centre."""
    places = torch.arange(length) + 0.5
    heights = (-((places - centres[:, None]) / radius).square() / 2).exp()
    # The far tails are denormal, which makes every product with them slow.
    return heights.where(heights > LOWEST_BUMP, 0)


def _spread(count: int, length: int) -> Tensor:
    step = length / count
    return _bumps((torch.arange(count) + 0.5) * step, length, 0.6 * step)


def _pull(length: int) -> Tensor:
    return _bumps(torch.arange(length) + 0.5, length, PULL_RADIUS)


def _over_columns(coarse: Tensor, spread: Tensor) -> Tensor:
    """From [sample, card, coarse row and column] to [coarse row, sample and card and column]."""
    by_row = coarse.unflatten(2, (-1, spread.shape[0])).permute(2, 0, 1, 3)
    return (by_row.flatten(0, 2) @ spread).view(by_row.shape[0], -1)


class Occupied(NamedTuple):
    """The few tiles that hold anything. Reading only these halves the cost of the network."""

    #: [tile]: which observation of the batch.
    sample: Tensor
    row: Tensor
    column: Tensor
    #: [tile, plane], scaled.
    amounts: Tensor


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, cells: Tensor) -> Tensor:
        return (cells + self.second(self.first(cells).relu())).relu()


class CardThenTile(nn.Module):
    """Logits whose softmax is P(wait or card) times P(tile | card), over the legal tiles."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.sizes = [1, channels, len(AMOUNT_PLANES), math.prod(BUMPS)]
        self.wait = nn.Linear(SUMMARY_WIDTH, 1)
        self.situation = nn.Linear(SUMMARY_WIDTH, PLAN_WIDTH)
        self.card = nn.Embedding(FULL_BYTE + 1, 2 * PLAN_WIDTH)
        self.plan = nn.Linear(PLAN_WIDTH, sum(self.sizes))
        with torch.no_grad():
            self.card.weight.mul_(0.5)
            for layer in (self.wait, self.plan):
                layer.weight.mul_(LAST_LAYER_GAIN)
                layer.bias.zero_()
            self.wait.bias.fill_(PATIENCE)
        self.to_rows: Tensor
        self.cell_columns: Tensor
        self.bump_columns: Tensor
        self.column_pull: Tensor
        to_rows = torch.cat([_spread(CELLS[0], ROWS), _spread(BUMPS[0], ROWS), _pull(ROWS)])
        self.register_buffer("to_rows", to_rows.T.contiguous(), persistent=False)
        self.register_buffer("cell_columns", _spread(CELLS[1], COLUMNS), persistent=False)
        self.register_buffer("bump_columns", _spread(BUMPS[1], COLUMNS), persistent=False)
        self.register_buffer("column_pull", _pull(COLUMNS), persistent=False)

    def forward(
        self, summary: Tensor, cells: Tensor, occupied: Occupied, hand: Tensor, legal: Tensor
    ) -> Tensor:
        cards, of_cells, of_planes, bumps = self.plans(summary, hand).split(self.sizes, dim=2)
        # Three maps for each card, spread over the columns and then all at once over the rows.
        maps = [
            _over_columns(of_cells @ cells.transpose(1, 2), self.cell_columns),
            _over_columns(bumps, self.bump_columns),
            self._drawn(of_planes, occupied),
        ]
        tiles = (self.to_rows @ torch.cat(maps)).unflatten(1, (-1, HAND_SIZE, COLUMNS))
        tiles = tiles.permute(1, 2, 0, 3).flatten(2)
        plays = cards + tiles.float().where(legal, BARRED).log_softmax(2)
        return torch.cat([self.wait(summary).float(), plays.flatten(1)], dim=1)

    def plans(self, summary: Tensor, hand: Tensor) -> Tensor:
        """[sample, card, `sizes`]: each card's own logit, and the weights of its three maps."""
        gain, shift = self.card(hand).chunk(2, dim=2)
        situation = mlp(summary, [Layer(self.situation)]).unsqueeze(1)
        return mlp((situation * (1 + gain) + shift).relu(), [Layer(self.plan)])

    def _drawn(self, of_planes: Tensor, occupied: Occupied) -> Tensor:
        """How much the units draw each card, laid out as `_over_columns` lays out a map."""
        count = of_planes.shape[0]
        weights = of_planes.index_select(0, occupied.sample) * occupied.amounts.unsqueeze(1)
        pulls = self.column_pull.index_select(0, occupied.column)
        pulls = (weights.sum(2, keepdim=True) * pulls.unsqueeze(1)).flatten(1)
        drawn = pulls.new_zeros(ROWS * count, HAND_SIZE * COLUMNS)
        return drawn.index_add(0, occupied.row * count + occupied.sample, pulls).view(ROWS, -1)


class RoyaleNetwork(DenseNetwork):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        channels, cells = settings.trunk_channels, math.prod(CELLS)
        scales = [
            SCALES[name] for name in SCALES for _ in range(FIELDS[name].start, FIELDS[name].stop)
        ]
        self.scales: Tensor
        self.plane_scales: Tensor
        self.register_buffer("scales", 1 / torch.tensor(scales), persistent=False)
        divisors = [PLANE_SCALES[name.rpartition("_")[2]] for name in AMOUNT_PLANES]
        self.register_buffer("plane_scales", 1 / torch.tensor(divisors), persistent=False)
        self.cards = nn.Embedding(FULL_BYTE + 1, CARD_WIDTH)
        # The hand, the next card, and the enemy's latest plays, which it no longer holds.
        self.context = nn.Linear(len(scales) + 3 * CARD_WIDTH, CONTEXT_WIDTH)
        self.stem = nn.Linear(len(AMOUNT_PLANES) * math.prod(CELL), channels)
        self.places = nn.Parameter(torch.zeros(*CELLS, channels))
        self.blocks = nn.Sequential(*(Block(channels) for _ in range(settings.trunk_blocks)))
        self.summary = nn.Linear(channels * cells, SUMMARY_WIDTH)
        self.recall = nn.Linear(CONTEXT_WIDTH, SUMMARY_WIDTH)
        self.head = CardThenTile(channels)
        self.critic = nn.Sequential(
            nn.Linear(SUMMARY_WIDTH, settings.critic_hidden),
            nn.ReLU(),
            nn.Linear(settings.critic_hidden, 1),
        )
        with torch.no_grad():
            self.cards.weight.mul_(0.3)
            # Nearly every input is zero, so the usual scale would leave the trunk silent.
            self.stem.weight.normal_(std=0.25)

    def forward(self, observations: Observations) -> tuple[Tensor, Tensor]:
        seen = observations[OBSERVATION]
        occupied = self._occupied(seen)
        summary, cells = self._trunk(seen, occupied)
        first_legal = PLANES.index(LEGAL_PLANES[0]) * TILES
        legal = seen[:, first_legal:GRID_SIZE].unflatten(1, (HAND_SIZE, TILES)).bool()
        logits = self.head(summary, cells, occupied, seen[:, FIELDS["hand"]].long(), legal)
        return logits, self._value(summary)

    def legal_logits(self, observations: Observations, masks: Tensor) -> tuple[Tensor, Tensor]:
        seen, head = observations[OBSERVATION], self.head
        if not self._runs_natively(seen):
            return self(observations)
        found = read_seen(seen, self.plane_scales)
        summary, cells = self._trunk(seen, found=found)
        plans = head.plans(summary, seen[:, FIELDS["hand"]].long())
        spreads = head.to_rows, head.cell_columns, head.bump_columns, head.column_pull
        wait = mlp(summary, [Layer(head.wait)])
        logits = score_plays(found, spreads, cells, plans, wait)
        return logits, self._value(summary)

    def values(self, observations: Observations) -> Tensor:
        return self._value(self._trunk(observations[OBSERVATION])[0])

    def _runs_natively(self, seen: Tensor) -> bool:
        return runs_natively(self.stem.weight) and seen.dtype == torch.uint8

    def _value(self, summary: Tensor) -> Tensor:
        return mlp(summary, layers_of(self.critic)).squeeze(1)

    def _trunk(
        self, seen: Tensor, occupied: Occupied | None = None, found: native.Seen | None = None
    ) -> tuple[Tensor, Tensor]:
        """The summary, and the cells' vectors [sample, cell, channel]."""
        biases = self.places + self.stem.bias
        if self._runs_natively(seen):
            layers = [layer for block in self.blocks for layer in block.children()]
            found = found or read_seen(seen, self.plane_scales)
            cells = encode_cells(found, self.stem.weight, biases, layers)
        else:
            cells = (self._stem(occupied or self._occupied(seen), seen.shape[0]) + biases).relu()
            cells = self.blocks(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1, 2)
        recalled = mlp(self._context(seen), [Layer(self.context, relu=True), Layer(self.recall)])
        return recall(mlp(cells.flatten(1), [Layer(self.summary, relu=True)], recalled)), cells

    def _occupied(self, seen: Tensor) -> Occupied:
        planes = seen[:, : len(AMOUNT_PLANES) * TILES].unflatten(1, (-1, TILES))
        sample, tile = planes.amax(1).nonzero().unbind(1)
        amounts = planes.transpose(1, 2)[sample, tile] * self.plane_scales
        return Occupied(sample, tile // COLUMNS, tile % COLUMNS, amounts)

    def _stem(self, occupied: Occupied, count: int) -> Tensor:
        """What a convolution with a cell's size and stride gives, less its bias."""
        sample, row, column, amounts = occupied
        within = one_hot(row % CELL[0] * CELL[1] + column % CELL[1], math.prod(CELL))
        found = linear(
            (amounts.unsqueeze(2) * within.float().unsqueeze(1)).flatten(1), self.stem.weight
        )
        cell = (sample * CELLS[0] + row // CELL[0]) * CELLS[1] + column // CELL[1]
        cells = found.new_zeros(count * math.prod(CELLS), found.shape[1])
        return cells.index_add(0, cell, found).unflatten(0, (-1, *CELLS))

    def _context(self, seen: Tensor) -> Tensor:
        numbers = seen[:, FIELDS["elixir"].start : FIELDS["costs"].stop] * self.scales
        groups = [seen[:, FIELDS[name]] for name in ("hand", "next_card", "enemy_plays")]
        cards = [self.cards(group[:, :HAND_SIZE].long()).sum(1) for group in groups]
        return torch.cat([numbers, *cards], dim=1)
