"""The network of slay/Run-v4.

The deck, the relics and the potions are bags that feed a trunk, with the hero's numbers and the
path ahead. Each choice on offer becomes a vector, which the trunk points at.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from envs.slay import run_schema
from envs.slay.content import IRONCLAD
from envs.slay.schema import Layout
from envs.spec import OBSERVATION
from training.games.slay_layers import (
    TRUNK_PER_TOKEN,
    Numbers,
    Pointer,
    SlayNetwork,
    Table,
    columns,
    typical,
)
from training.networks.base import Observations
from training.networks.kernels import remembered
from training.networks.operators import (
    Layer,
    Mlp,
    Term,
    encode,
    encode_at,
    layers_of,
    match,
    mlp,
    pick,
    take,
)
from training.networks.recall import recall
from training.networks.settings import NetworkSettings

TYPICAL_COPIES, TYPICAL_ROUTE, TYPICAL_DISTANCE = 2, 100, 5
FLOORS = 57
#: Adam moves a weight by about its rate in a step, which is slow for one that is a whole logit.
LIKING_GAIN = 4.0
COMPUTED_WITH = ("use", "card", "relic", "potion", "column", "upgrades", "copies")


def path_sizes(layout: Layout) -> list[int]:
    sizes = np.ones((), layout.LAYOUT["paths"].base)
    sizes["routes"], sizes["nearest"] = TYPICAL_ROUTE, TYPICAL_DISTANCE
    return [int(size) for name in sizes.dtype.names or () for size in sizes[name].ravel()]


class Choices(nn.Module):
    """Scores each choice on offer."""

    def __init__(self, layout: Layout, trunk: int, width: int) -> None:
        super().__init__()
        counts = {name: len(names) for name, names in layout.NAMES.items()}
        self.columns = columns(layout, "candidate")
        self.starts = {name: layout.block(name).start for name in ("candidates", "paths")}
        # Cards, relics and potions are items, in that order.
        self.first_relic, self.first_potion = counts["card"], counts["card"] + counts["relic"]
        self.items = self.first_potion + counts["potion"]

        self.kind, self.perk = Table(counts["kind"], width), Table(counts["perk"], width)
        # What a choice is about: an item and what is done with it, or an event's option.
        self.item = Table(counts["use"] * self.items, width, spread=0.05)
        self.option = Table(counts["option"], width, spread=0.05)
        self.numbers = Numbers(typical(layout, "candidate"), width)
        self.path = Numbers(path_sizes(layout), width)
        self.pointer = Pointer(trunk, width, deep=True)
        # An item's own worth: plain, for each copy held, if upgraded, and after Act 1.
        self.liking = Table(counts["use"] * self.items, 4, spread=0)

    def forward(
        self, features: Tensor, projected: Tensor, acts: Tensor, rows: Tensor, actions: Tensor
    ) -> Tensor:
        size = len(self.columns)
        records = pick(features, rows, self.starts["candidates"] + actions * size, size)
        of = {name: records[:, self.columns[name]] for name in COMPUTED_WITH}
        item = torch.where(of["potion"] > 0, self.first_potion + of["potion"], of["card"])
        item = torch.where(of["relic"] > 0, self.first_relic + of["relic"], item)
        item = item + self.items * of["use"]

        shift, query = self.pointer.split(projected)
        paths = self.starts["paths"] + of["column"] * self.path.in_features
        paths = paths.where(of["column"] > 0, -1)
        add = take(self.item.weight, item)
        context = encode_at(features, rows, paths, self.path.projection(), [Term(shift)], add)
        tables = {"kind": self.kind, "perk": self.perk, "option": self.option}
        terms = [Term(table.weight, self.columns[name]) for name, table in tables.items()]
        terms.append(Term(context))
        vectors = encode(records.float(), self.numbers.projection(), terms, relu=True)

        late = acts.index_select(0, rows) > 1
        facts = [item > 0, of["copies"].clamp(max=4) / TYPICAL_COPIES, of["upgrades"] > 0, late]
        liking = match(torch.stack([fact.float() for fact in facts], 1), self.liking.weight, item)
        return self.pointer.score(vectors, query, rows) + LIKING_GAIN * liking


class RunNetwork(SlayNetwork):
    def __init__(self, settings: NetworkSettings, layout: Layout | None = None) -> None:
        super().__init__()
        layout = layout or run_schema.schema_for(IRONCLAD)
        trunk, hidden, names = settings.trunk_channels, settings.critic_hidden, layout.NAMES
        self.character, self.run = layout.character, columns(layout, "run")
        bags = [TYPICAL_COPIES] * layout.INDEX["deck"].size
        bags += [1] * (len(names["relic"]) + len(names["potion"]))
        self.hero = Numbers(typical(layout, "run") + bags + path_sizes(layout), trunk)
        self.screen = Table(len(names["screen"]), trunk)
        self.boss = Table(len(names["boss"]), trunk)
        self.floor = Table(FLOORS, trunk, spread=0.05)
        self.blocks = nn.ModuleList(nn.Linear(trunk, trunk) for _ in range(settings.trunk_blocks))
        self.choices = Choices(layout, trunk, max(trunk // TRUNK_PER_TOKEN, 1))
        self.critic = nn.Sequential(nn.Linear(trunk, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    @remembered
    def trunk(self) -> Mlp:
        project = [Layer(self.choices.pointer.project)]
        return Mlp(self.block_layers(), project, critic=layers_of(self.critic))

    def see(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The pointer's shift and query, and the values."""
        floors = features[:, self.run["floor"]].long().clamp(0, FLOORS - 1)
        terms = [
            Term(self.screen.weight, self.run["screen"]),
            Term(self.boss.weight, self.run["boss"]),
            Term(take(self.floor.weight, floors)),
        ]
        trunk = encode(features, self.hero.projection(), terms, relu=True)
        if self.blocks:
            _, projected, values = self.trunk()(trunk)
            return projected, values
        trunk = recall(trunk)
        values = mlp(trunk, layers_of(self.critic)).squeeze(1)
        return mlp(trunk, [Layer(self.choices.pointer.project)]), values

    def values(self, observations: Observations) -> Tensor:
        return self.see(observations[OBSERVATION])[1]

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = observations[OBSERVATION]
        projected, values = self.see(features)
        acts = features[:, self.run["act"]]
        return self.choices(features, projected, acts, rows, actions), values
