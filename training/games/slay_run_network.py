"""The network of slay/Run-v4.

The deck, the relics and the potions are bags that feed a trunk, with the hero's numbers and the
path ahead. Each choice on offer becomes a vector, which the trunk points at.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from envs.slay.run_schema import FIELDS, INDEX, LAYOUT, NAMES, PATH
from envs.slay.schema import block
from envs.spec import OBSERVATION
from training.games.slay_layers import TRUNK_PER_TOKEN, Numbers, Pointer, Table, pick
from training.networks.base import Observations, SparseNetwork
from training.networks.settings import NetworkSettings

TYPICAL_COPIES, TYPICAL_ROUTE, TYPICAL_DISTANCE = 2, 100, 5
FLOORS = 57
#: Adam moves a weight by about its rate in a step, which is slow for one that is a whole logit.
LIKING_GAIN = 4.0
CANDIDATE = {field.name: at for at, field in enumerate(FIELDS["candidate"])}
CARDS, RELICS, POTIONS = (len(NAMES[name]) for name in ("card", "relic", "potion"))
ITEMS = CARDS + RELICS + POTIONS
#: As plain Python, since torch.compile ends a graph at each look into a NumPy record.
STARTS = {name: block(name, LAYOUT).start for name in ("candidates", "paths")}
RUN = {field.name: int(INDEX["run"][field.name]) for field in FIELDS["run"]}


def typical(kind: str) -> list[int]:
    return [field.typical for field in FIELDS[kind]]


def path_sizes() -> list[int]:
    sizes = np.ones((), PATH)
    sizes["routes"], sizes["nearest"] = TYPICAL_ROUTE, TYPICAL_DISTANCE
    return [int(size) for name in PATH.names or () for size in sizes[name].ravel()]


def run_field(features: Tensor, name: str) -> Tensor:
    return features[:, RUN[name]]


def rows_from(features: Tensor, rows: Tensor, starts: Tensor, length: int) -> Tensor:
    columns = starts[:, None] + torch.arange(length, device=rows.device)
    return pick(features, rows[:, None], columns)


class Choices(nn.Module):
    """Scores each choice on offer."""

    def __init__(self, trunk: int, width: int) -> None:
        super().__init__()
        self.kind, self.perk = Table(len(NAMES["kind"]), width), Table(len(NAMES["perk"]), width)
        # What a choice is about: an item and what is done with it, or an event's option.
        self.item = Table(len(NAMES["use"]) * ITEMS, width, spread=0.05)
        self.option = Table(len(NAMES["option"]), width, spread=0.05)
        self.numbers = Numbers(typical("candidate"), width)
        self.path = Numbers(path_sizes(), width)
        self.pointer = Pointer(trunk, width, deep=True)
        # An item's own worth: plain, for each copy held, if upgraded, and after Act 1.
        self.liking = Table(len(NAMES["use"]) * ITEMS, 4, spread=0)

    def forward(self, features: Tensor, trunk: Tensor, rows: Tensor, actions: Tensor) -> Tensor:
        starts = STARTS["candidates"] + actions * len(CANDIDATE)
        records = rows_from(features, rows, starts, len(CANDIDATE)).long()
        of = {name: records[:, at] for name, at in CANDIDATE.items()}
        item = torch.where(of["potion"] > 0, CARDS + RELICS + of["potion"], of["card"])
        item = torch.where(of["relic"] > 0, CARDS + of["relic"], item) + ITEMS * of["use"]

        shift, query = self.pointer(trunk)
        vectors = self.numbers(records) + shift.index_select(0, rows)
        vectors.add_(self.kind(of["kind"])).add_(self.perk(of["perk"]))
        vectors.add_(self.item(item)).add_(self.option(of["option"]))
        rooms = (of["column"] > 0).nonzero()[:, 0]
        length = self.path.in_features
        starts = STARTS["paths"] + of["column"].index_select(0, rooms) * length
        paths = rows_from(features, rows.index_select(0, rooms), starts, length)
        vectors = vectors.index_add(0, rooms, self.path(paths))

        late = run_field(features, "act").index_select(0, rows) > 1
        terms = [item > 0, of["copies"].clamp(max=4) / TYPICAL_COPIES, of["upgrades"] > 0, late]
        liking = (self.liking(item) * torch.stack([term.float() for term in terms], 1)).sum(1)
        return self.pointer.score(vectors, query.index_select(0, rows)) + LIKING_GAIN * liking


class RunNetwork(SparseNetwork):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        trunk, hidden = settings.trunk_channels, settings.critic_hidden
        bags = [TYPICAL_COPIES] * 2 * CARDS + [1] * (RELICS + POTIONS)
        self.hero = Numbers(typical("run") + bags + path_sizes(), trunk)
        self.screen, self.boss = (
            Table(len(NAMES["screen"]), trunk),
            Table(len(NAMES["boss"]), trunk),
        )
        self.floor = Table(FLOORS, trunk, spread=0.05)
        self.blocks = nn.ModuleList(nn.Linear(trunk, trunk) for _ in range(settings.trunk_blocks))
        self.choices = Choices(trunk, max(trunk // TRUNK_PER_TOKEN, 1))
        self.critic = nn.Sequential(nn.Linear(trunk, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def see(self, features: Tensor) -> Tensor:
        trunk = self.hero(features).float()
        trunk.add_(self.screen(run_field(features, "screen")))
        trunk.add_(self.boss(run_field(features, "boss")))
        trunk.add_(self.floor(run_field(features, "floor").clamp(0, FLOORS - 1)))
        trunk.relu_()
        for layer in self.blocks:
            trunk = trunk + layer(trunk).relu_()
        return trunk

    def values(self, observations: Observations) -> Tensor:
        return self.critic(self.see(observations[OBSERVATION]))[:, 0]

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = observations[OBSERVATION].contiguous()
        trunk = self.see(features)
        return self.choices(features, trunk, rows, actions), self.critic(trunk)[:, 0]
