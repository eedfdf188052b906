"""The network of slay/Combat-v2.

Each card in hand and each monster becomes a token. The tokens and the player's numbers feed a
trunk, and one of three heads scores each legal action from the tokens that it points at. Only the
cards, monsters and actions that are there are computed, which is most of the speed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from envs.slay import schema
from envs.slay.schema import FIELDS, HAND_SLOTS, INDEX, MONSTER_SLOTS, NAMES, POTION_SLOTS, block
from envs.spec import OBSERVATION
from training.games.slay_layers import MAX_INPUT, TRUNK_PER_TOKEN, Numbers, Pointer, Table, pick
from training.networks.base import Observations, SparseNetwork
from training.networks.settings import NetworkSettings

TYPICAL_POWER = 3
POTIONS = len(NAMES["potion"])
#: As plain Python, since torch.compile ends a graph at each look into a NumPy record.
BLOCKS = {name: block(name) for name in ("hand", "potions", "candidates", *schema.PILES)}
FIGHT = {name: int(INDEX["fight"][name]) for name in ("task", "encounter")}


def column(kind: str, name: str) -> int:
    return [field.name for field in FIELDS[kind]].index(name)


def typical(kind: str) -> list[int]:
    return [field.typical for field in FIELDS[kind]]


class Tokens(NamedTuple):
    """The occupied slots of a block, in all rows."""

    rows: Tensor
    records: Tensor
    #: [tokens, width]
    vectors: Tensor
    #: [N, slots]: 1 + a slot's token, or 0 for an empty slot.
    places: Tensor
    #: [N, width]: each row's sum.
    pooled: Tensor


class Tokeniser(nn.Module):
    def __init__(self, name: str, kind: str, sizes: list[int], width: int) -> None:
        super().__init__()
        self.block, self.slots = block(name), len(INDEX[name])
        self.numbers = Numbers(sizes, width)
        # A record's indices come before its numbers.
        indices = [field.name for field in FIELDS[kind] if not field.typical]
        self.tables = nn.ModuleList(Table(len(NAMES[index]), width) for index in indices)

    def forward(self, features: Tensor) -> Tokens:
        slots = features[:, self.block].unflatten(1, (self.slots, -1))
        occupied = slots[:, :, 0] > 0
        rows, columns = occupied.nonzero().unbind(1)
        records = slots.flatten(0, 1).index_select(0, rows * self.slots + columns)
        vectors = self.numbers(records)
        for at, table in enumerate(self.tables):
            vectors.add_(table(records[:, at]))
        vectors.relu_()
        places = occupied.flatten().cumsum(0).view_as(occupied) * occupied
        pooled = vectors.new_zeros(features.shape[0], vectors.shape[1]).index_add_(0, rows, vectors)
        return Tokens(rows, records, vectors, places, pooled)


class NormalHead(nn.Module):
    """Cards, potions and ending the turn: a subject, a target, and what one does to the other."""

    subject_of: Tensor
    target_of: Tensor
    aim_of: Tensor
    aimed: Tensor

    def __init__(self, trunk: int, width: int, deep: bool) -> None:
        super().__init__()
        # The subjects that are not cards: using each potion, discarding it, and ending the turn.
        self.others = Table(2 * POTIONS + 1, width)
        self.card = nn.Linear(width, width) if deep else nn.Identity()
        self.monster = nn.Linear(width, width)
        self.aim = Numbers(typical("aim"), width, bias=False)
        self.pointer = Pointer(trunk, width, deep)

        subject, target = np.divmod(np.arange(schema.FIRST_PICK), MONSTER_SLOTS)
        subject[schema.FIRST_DISCARD :] = HAND_SLOTS + POTION_SLOTS + np.arange(POTION_SLOTS + 1)
        always_zero = INDEX["relics"][0]
        aim = np.full((schema.FIRST_PICK, len(FIELDS["aim"])), always_zero, np.int64)
        for at, field in enumerate(FIELDS["aim"]):
            aim[: schema.FIRST_POTION, at] = INDEX["hand"]["aims"][field.name].ravel()
        aimed = np.isin(np.arange(2 * POTIONS + 1), schema.TARGETED_POTIONS).astype(np.int64)
        tables = {"subject_of": subject, "target_of": target, "aim_of": aim, "aimed": aimed}
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table), persistent=False)

    def forward(self, seen: Seen, rows: Tensor, actions: Tensor) -> Tensor:
        features, hand, monsters, trunk = seen
        potions = features[:, BLOCKS["potions"]].long()
        end_turn = torch.full_like(potions[:, :1], 2 * POTIONS)
        places = torch.cat([hand.places + 2 * POTIONS, potions, potions + POTIONS, end_turn], 1)
        subject = pick(places, rows, self.subject_of.index_select(0, actions))
        targeted = hand.records[:, column("card", "targeted")].long()
        aimed = torch.cat([self.aimed, targeted]).index_select(0, subject)
        target = pick(monsters.places, rows, self.target_of.index_select(0, actions)) * aimed
        aim = pick(features, rows[:, None], self.aim_of.index_select(0, actions)) * aimed[:, None]

        shift, query = self.pointer(trunk)
        # The shift is added once for each monster, which is less work than once for each action.
        targets = self.monster(monsters.vectors) + shift.index_select(0, monsters.rows)
        target = torch.where(target > 0, target - 1 + features.shape[0], rows)
        subjects = torch.cat([self.others.weight, self.card(hand.vectors).float()])
        vectors = subjects.index_select(0, subject)
        vectors.add_(torch.cat([shift, targets]).index_select(0, target))
        vectors.addmm_(self.aim.scaled(aim), self.aim.weight.T)
        return self.pointer.score(vectors, query.index_select(0, rows))


class CardPicker(nn.Module):
    """Scores cards for the task of a selection."""

    def __init__(self, trunk: int, width: int, kind: str) -> None:
        super().__init__()
        self.card, self.numbers = Table(len(NAMES["card"]), width), Numbers(typical(kind), width)
        self.task = Table(len(NAMES["task"]), trunk, spread=1)
        self.pointer = Pointer(trunk, width, deep=False)

    def forward(self, seen: Seen, records: Tensor, rows: Tensor) -> Tensor:
        tasks = seen.features[:, FIGHT["task"]].index_select(0, rows)
        shift, query = self.pointer(seen.trunk.index_select(0, rows) + self.task(tasks))
        return self.pointer.score(self.card(records[:, 0]) + self.numbers(records) + shift, query)


class SingleSelectHead(nn.Module):
    def __init__(self, trunk: int, width: int) -> None:
        super().__init__()
        self.picker = CardPicker(trunk, width, "candidate")

    def forward(self, seen: Seen, rows: Tensor, actions: Tensor) -> Tensor:
        # Skipping points at an empty candidate, which learns a vector of its own.
        size = len(FIELDS["candidate"])
        first = BLOCKS["candidates"].start + (actions - schema.FIRST_PICK) * size
        columns = first[:, None] + torch.arange(size, device=rows.device)
        return self.picker(seen, pick(seen.features, rows[:, None], columns), rows)


class MultiSelectHead(nn.Module):
    """A subset of the hand scores the sum of its cards."""

    members: Tensor

    def __init__(self, trunk: int, width: int) -> None:
        super().__init__()
        self.picker = CardPicker(trunk, width, "card")
        members = torch.arange(2**HAND_SLOTS)[:, None] >> torch.arange(HAND_SLOTS) & 1
        self.register_buffer("members", members.float(), persistent=False)

    def forward(self, seen: Seen, rows: Tensor, actions: Tensor) -> Tensor:
        # By the pairs and not the route, so that any mask can be scored, and so can none.
        choosing = torch.zeros(seen.features.shape[0], device=rows.device).scatter_(0, rows, 1) > 0
        chooser = choosing.nonzero()[:, 0]
        hands = seen.features.index_select(0, chooser)[:, BLOCKS["hand"]]
        records = hands.unflatten(1, (HAND_SLOTS, -1)).flatten(0, 1)
        owners = chooser[:, None].expand(-1, HAND_SLOTS).flatten()
        scores = self.picker(seen, records, owners).unflatten(0, (chooser.shape[0], HAND_SLOTS))
        scores = scores.index_select(0, choosing.cumsum(0).index_select(0, rows) - 1)
        return (scores * self.members.index_select(0, actions - schema.FIRST_SUBSET)).sum(1)


class Seen(NamedTuple):
    """What every head is given."""

    features: Tensor
    hand: Tokens
    monsters: Tokens
    trunk: Tensor


class CombatNetwork(SparseNetwork):
    """The `strong` architecture adds every card in the three piles, and a deeper normal head."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        strong, trunk = settings.architecture == "strong", settings.trunk_channels
        width = max(trunk // TRUNK_PER_TOKEN, 1)
        self.reads = schema.FEATURES if strong else BLOCKS["candidates"].stop

        powers = [TYPICAL_POWER] * len(NAMES["power"])
        # Scaled so that holding a relic counts most, and its counter still shows.
        relics = [TYPICAL_POWER] * len(NAMES["relic"])
        sizes = typical("fight") + 2 * typical("pile") + powers + [0] * POTION_SLOTS + relics
        self.player = Numbers(sizes, trunk)
        self.encounter = Table(len(NAMES["encounter"]), trunk)
        self.hand = Tokeniser("hand", "card", typical("card"), width)
        monster_powers = [TYPICAL_POWER] * len(NAMES["monster_power"])
        self.monsters = Tokeniser("monsters", "monster", typical("monster") + monster_powers, width)
        self.piles = Piles(width, trunk) if strong else None
        self.pooled = nn.Linear(2 * width + POTIONS, trunk, bias=False)
        self.blocks = nn.ModuleList(nn.Linear(trunk, trunk) for _ in range(settings.trunk_blocks))

        self.normal = NormalHead(trunk, width, deep=strong)
        self.single_select = SingleSelectHead(trunk, width)
        self.multi_select = MultiSelectHead(trunk, width)
        hidden = settings.critic_hidden
        self.critic = nn.Sequential(nn.Linear(trunk, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def pack(self, observations: Observations) -> Observations:
        return {OBSERVATION: observations[OBSERVATION][..., : self.reads]}

    def see(self, observations: Observations) -> Seen:
        features = self.pack(observations)[OBSERVATION].contiguous()
        hand, monsters = self.hand(features), self.monsters(features)
        potions = hand.pooled.new_zeros(features.shape[0], POTIONS)
        potions.scatter_(1, features[:, BLOCKS["potions"]].long(), 1)
        trunk = self.player(features)
        trunk.add_(self.pooled(torch.cat([hand.pooled, monsters.pooled, potions], 1)))
        trunk.add_(self.encounter(features[:, FIGHT["encounter"]]))
        if self.piles is not None:
            trunk.add_(self.piles(features))
        trunk.relu_()
        for layer in self.blocks:
            trunk = trunk + layer(trunk).relu_()
        return Seen(features, hand, monsters, trunk)

    def values(self, observations: Observations) -> Tensor:
        return self.critic(self.see(observations).trunk)[:, 0]

    def forward(
        self, observations: Observations, rows: Tensor, actions: Tensor
    ) -> tuple[Tensor, Tensor]:
        seen = self.see(observations)
        routes = (actions >= schema.FIRST_PICK).long() + (actions >= schema.FIRST_SUBSET).long()
        scores = torch.zeros(actions.shape[0], device=actions.device)
        for route, head in enumerate((self.normal, self.single_select, self.multi_select)):
            pairs = (routes == route).nonzero()[:, 0]
            scored = head(seen, rows.index_select(0, pairs), actions.index_select(0, pairs))
            scores = scores.index_add(0, pairs, scored)
        return scores, self.critic(seen.trunk)[:, 0]


class Piles(nn.Module):
    """Each card in the draw, discard and exhaust piles."""

    def __init__(self, width: int, trunk: int) -> None:
        super().__init__()
        self.cards = nn.Linear(2 * len(NAMES["card"]), width)
        self.merge = nn.Linear(len(schema.PILES) * width, trunk, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        counts = features[:, BLOCKS[schema.PILES[0]].start :].float().clamp(max=MAX_INPUT)
        piles = self.cards(counts.unflatten(1, (len(schema.PILES), -1)))
        return self.merge(piles.relu().flatten(1))
